// SPDX-License-Identifier: GPL-2.0
/* The user half of a sample: frames, registers and live stack.  See sampler.c for the rules. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <stacktap/arch_user.h>
#include <stacktap/compat.h>
#include "sampler.h"

/*
 * A child of vfork() wakes its parent a little before it lets go of their memory, and
 * its frames are then overwritten.  Masked interrupts keep the parent from being freed.
 */
static bool has_returned_stack(const struct task_struct *task, const struct mm_struct *mm)
{
	return !task->vfork_done && READ_ONCE(rcu_dereference_raw(task->real_parent)->mm) == mm;
}

/*
 * From the middle of execve() the registers are the old program's and the memory
 * is the new one's.  The guard is released before the new one has any code.
 */
static bool has_user_side(struct task_struct *task, const struct mm_struct *mm)
{
	if (likely(!(task->flags & (ST_PF_KERNEL_ONLY | PF_EXITING)) && !task->in_execve))
		return mm;
	if (!mm || (task->flags & ST_PF_KERNEL_ONLY) || has_returned_stack(task, mm))
		return false;
	return !task->in_execve ||
	       (mm->start_code && mutex_is_locked(&task->signal->cred_guard_mutex));
}

/* stack_vm counts every mapping that grows down, but the main stack is all but always alone. */
static struct st_range main_stack(const struct mm_struct *mm)
{
	unsigned long high = mm->start_stack & -sizeof(long), top = PAGE_ALIGN(mm->env_end);
	unsigned long low = top - (READ_ONCE(mm->stack_vm) << PAGE_SHIFT);

	if (unlikely(low > high || high > top || top > TASK_SIZE_MAX))
		return (struct st_range){};
	return (struct st_range){ low, high };
}

/* Thread libraries put the thread pointer just above the stack.  Below SP, it limits nothing. */
static unsigned long dump_stack_to(void *to, struct st_user *user, size_t most)
{
	unsigned long sp = st_user_sp(user->regs);
	size_t size = st_user_thread_pointer(user->task, user->regs) - sp;

	if (st_range_holds(&user->stack, sp, 0))
		size = user->stack.high - sp;
	/* perf's format wants whole 64-bit words. */
	most = ALIGN_DOWN(most, sizeof(u64));
	size = st_user_readable(user, sp, size < most ? ALIGN(size, sizeof(u64)) : most);
	return size ? ALIGN_DOWN(st_user_copy(user, to, sp, size), sizeof(u64)) : 0;
}

static void walk_user(struct st_sample *sample, struct st_user *user, bool reachable)
{
	unsigned long *first = st_sample_user_frames(sample);
	struct st_trace trace = { first + 1, first + sample->spec.depth };

	*first = st_user_pc(user->regs) | ST_FRAME_EXACT;
	sample->user_end = reachable ? st_user_walk(user, &trace) : ST_END_FAULT;
	sample->user_frames = trace.next - first;
}

void *st_sample_user(struct st_sample *sample, struct task_struct *task,
		     enum st_probe_context context)
{
	struct st_sample_spec spec = sample->spec;
	struct mm_struct *mm = task->mm;
	struct st_user_access access;
	struct st_user user;
	bool reachable;

	if (!has_user_side(task, mm))
		return st_sample_user_frames(sample);
	user.task = task;
	user.regs = task_pt_regs(task);
	user.stack = main_stack(mm);
	user.window = user.stack;
	user.queued = false;
	st_user_get_maps(&user);
	reachable = st_user_reachable() && (context != ST_MAY_READ_IF_SAFE ||
					    st_user_faults_are_safe());

	access = st_user_access_begin();
	user.opened = st_user_open();
	if (spec.user_stack)
		walk_user(sample, &user, reachable);
	if (unlikely(spec.user_regs)) {
		sample->user_bits = st_user_is_32bit(user.regs) ? 32 : 64;
		st_save_user_regs(user.regs, st_sample_regs(sample));
		if (spec.stack_dump && reachable)
			sample->dump_size = dump_stack_to(st_sample_dump(sample), &user,
							  spec.stack_dump);
	}
	st_user_close(user.opened);
	st_user_access_end(access);

	sample->handle = user.handle;
	if (unlikely(user.queued))
		st_worker_wake(context == ST_MAY_WAKE);
	return st_sample_dump(sample) + sample->dump_size;
}
