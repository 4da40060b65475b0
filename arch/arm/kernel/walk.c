// SPDX-License-Identifier: GPL-2.0
/*
 * The fast half of a walk: apply cached steps to the stack.  SP is the low end
 * of the stack that the walk is on, so that no step can read below it.
 */
#include <stacktap/memory.h>
#include "walk.h"

#define PSR_MODE	0x1f
#define PSR_MODE_SVC	0x13

/* The bits in which all interrupted kernel code has those of PSR_MODE_SVC. */
#define PSR_FIXED	(PSR_MODE | (ST_ARM_KERNEL_IS_THUMB ? 0 : ST_ARM_PSR_THUMB | ST_ARM_PSR_IT))

/* What an exception leaves between its pt_regs and the interrupted SP, for kprobes too. */
#define MAX_EXCEPTION_GAP	128

/* A system call's fifth and sixth arguments lie below the user's registers. */
#define SYSCALL_ARGS_SIZE	8

struct walk {
	u32 frame;
	u32 fp;
	u32 lr;			/* these two only while @frame is an interrupted PC */
	u32 psr;
	struct st_range stack;
	struct st_stacks *stacks;
	struct st_trace *trace;
};

static __always_inline u32 word_below(u32 sp, unsigned int words)
{
	return st_read_stack(sp - 4 * words);
}

static __always_inline u32 return_address(u32 lr)
{
	return lr & ~ST_FRAME_EXACT;
}

/* A module may yet be loaded where there is no code now, so such steps are not kept. */
static noinline struct st_arm_step fill_slot(const struct walk *walk, struct st_arm_slot *slot,
					     u32 frame)
{
	struct st_arm_step step = st_arm_compute_step(frame, walk->psr);

	if (step.kind != ST_STEP_NOT_CODE &&
	    (!(frame & ST_FRAME_EXACT) || st_arm_find_text(st_frame_address(frame)))) {
		slot->step = step;
		WRITE_ONCE(slot->frame, frame);
	}
	return step;
}

static __always_inline struct st_arm_step find_step(const struct walk *walk,
						    struct st_arm_cache *cache, u32 frame)
{
	struct st_arm_slot *slot = st_arm_cache_slot(cache, frame);

	return likely(READ_ONCE(slot->frame) == frame) ? slot->step : fill_slot(walk, slot, frame);
}

/* How much of the task's stack lies above SP, or more than any if SP is on another. */
static u32 height(const struct walk *walk)
{
	if (walk->stacks->next < walk->stacks->count)
		return ~0U;
	return walk->stack.high - walk->stack.low;
}

/* The entry code of system calls, exceptions from user mode and new threads. */
static bool is_at_user_regs(const struct walk *walk)
{
	u32 below = height(walk) - ST_ARM_STACK_GAP - ST_ARM_PT_REGS_SIZE;

	return below == 0 || below == SYSCALL_ARGS_SIZE;
}

static enum st_end end_with(struct walk *walk, u32 frame, enum st_end end)
{
	return st_trace_add(walk->trace, frame) ? end : ST_END_DEPTH;
}

static __always_inline enum st_end step_to(struct walk *walk, struct st_arm_step step, u32 sp)
{
	walk->stack.low = sp;
	if (step.fp)
		walk->fp = word_below(sp, step.fp);
	walk->frame = return_address(step.ra ? word_below(sp, step.ra) : walk->lr);
	return ST_GO_ON;
}

static __always_inline enum st_end step_by_sp(struct walk *walk, struct st_arm_step step)
{
	if (step.size > walk->stack.high - walk->stack.low)
		return ST_END_BOUNDS;
	return step_to(walk, step, walk->stack.low + step.size);
}

/* call_with_stack() has such a frame, so only here may the walk change stacks. */
static enum st_end step_by_fp(struct walk *walk, struct st_arm_step step)
{
	u32 saved = 4 * (step.ra > step.fp ? step.ra : step.fp);
	u32 sp = walk->fp + step.size;

	if (sp % 4)
		return ST_END_BOUNDS;
	if (!st_range_holds(&walk->stack, sp - saved, saved) &&
	    !st_stacks_enter(walk->stacks, &walk->stack, sp - saved, saved))
		return ST_END_BOUNDS;
	return step_to(walk, step, sp);
}

static u32 saved_reg(u32 regs, unsigned int reg)
{
	return st_read_stack(regs + 4 * reg);
}

static enum st_end step_exception(struct walk *walk, struct st_arm_step step)
{
	u32 regs = walk->stack.low + step.size;
	u32 sp;

	if (!st_range_holds(&walk->stack, regs, ST_ARM_PT_REGS_SIZE))
		return ST_END_BOUNDS;
	sp = saved_reg(regs, ST_SP);
	if (sp % 4 || sp - regs - ST_ARM_PT_REGS_SIZE > MAX_EXCEPTION_GAP || sp > walk->stack.high)
		return ST_END_BOUNDS;
	walk->psr = saved_reg(regs, ST_ARM_PSR);
	if ((walk->psr & PSR_FIXED) != PSR_MODE_SVC)
		return ST_END_NO_INFO;

	walk->stack.low = sp;
	walk->fp = saved_reg(regs, ST_ARM_FP);
	walk->lr = saved_reg(regs, ST_LR);
	walk->frame = saved_reg(regs, ST_PC) | ST_FRAME_EXACT;
	return ST_GO_ON;
}

static enum st_end step_slowly(struct walk *walk, struct st_arm_step step)
{
	/* An idle task's first function has no caller, whatever it saved as one. */
	if (height(walk) <= ST_ARM_STACK_GAP)
		return ST_END_ROOT;

	switch (step.kind) {
	case ST_STEP_NOT_CODE:
		return ST_END_NO_INFO;
	case ST_STEP_HOOKED:
		walk->frame = st_take_hooked_return(walk->trace);
		return st_is_hooked_return(walk->frame) ? ST_END_TRAMPOLINE : ST_GO_ON;
	case ST_STEP_UNCALLED:
		/* Entry code sets LR by hand.  Anywhere else, only tracers do. */
		if (!is_at_user_regs(walk))
			return ST_END_TRAMPOLINE;
		return end_with(walk, walk->frame | ST_FRAME_EXACT, ST_END_ROOT);
	case ST_STEP_STUCK:
		return end_with(walk, walk->frame, ST_END_NO_INFO);
	case ST_STEP_ENTRY:
		return end_with(walk, walk->frame,
				is_at_user_regs(walk) ? ST_END_ROOT : ST_END_NO_INFO);
	}

	if (!st_trace_add(walk->trace, walk->frame))
		return ST_END_DEPTH;

	switch (step.kind) {
	case ST_STEP_FRAME:
		return step_by_fp(walk, step);
	case ST_STEP_EXCEPTION:
		return step_exception(walk, step);
	default:
		return step_by_sp(walk, step);
	}
}

/* Take plain steps for as long as they are cached, and fit the stack and the trace. */
static __always_inline void step_quickly(struct walk *walk, struct st_arm_cache *cache)
{
	u32 frame = walk->frame, sp = walk->stack.low;
	u32 high = walk->stack.high - ST_ARM_STACK_GAP;
	struct st_trace trace = *walk->trace;

	for (;;) {
		const struct st_arm_slot *slot = st_arm_cache_slot(cache, frame);
		struct st_arm_step step = slot->step;

		if (READ_ONCE(slot->frame) != frame || step.kind != ST_STEP_PLAIN ||
		    sp + step.size > high || !st_trace_add(&trace, frame))
			break;
		sp += step.size;
		if (step.fp)
			walk->fp = word_below(sp, step.fp);
		frame = return_address(word_below(sp, step.ra));
	}

	walk->frame = frame;
	walk->stack.low = sp;
	walk->trace->next = trace.next;
}

/* The sampler's own frame is left like any other, but never reaches the trace. */
static __always_inline enum st_end leave_sampler(struct walk *walk, struct st_arm_cache *cache)
{
	struct st_arm_step step = find_step(walk, cache, walk->frame);

	if (likely(step.kind == ST_STEP_PLAIN))
		return step_by_sp(walk, step);
	return step.kind == ST_STEP_FRAME ? step_by_fp(walk, step) : ST_END_NO_INFO;
}

static __always_inline enum st_end walk_on(struct walk *walk, struct st_arm_cache *cache)
{
	enum st_end end;

	do {
		step_quickly(walk, cache);
		end = step_slowly(walk, find_step(walk, cache, walk->frame));
	} while (end == ST_GO_ON);
	return end;
}

enum st_end st_arm_walk_stopped(const struct st_stopped *at, u32 psr, struct st_stacks *stacks,
				struct st_arm_cache *cache, struct st_trace *trace)
{
	struct walk walk = {
		.frame = at->pc | ST_FRAME_EXACT,
		.fp = at->fp,
		.lr = at->lr,
		.psr = psr,
		.stacks = stacks,
		.trace = trace,
	};

	if (at->sp % 4 || !st_stacks_enter(stacks, &walk.stack, at->sp, 0))
		return end_with(&walk, walk.frame, ST_END_BOUNDS);
	walk.stack.low = at->sp;
	if (at->at_entry) {
		if (!st_trace_add(trace, walk.frame))
			return ST_END_DEPTH;
		walk.frame = return_address(at->lr);
	}
	return walk_on(&walk, cache);
}

enum st_end st_arm_walk(const struct st_regs *regs, struct st_stacks *stacks,
			struct st_arm_cache *cache, struct st_trace *trace)
{
	struct walk walk;
	enum st_end end;

	if (regs->sp % 4 || !st_stacks_enter(stacks, &walk.stack, regs->sp, 0))
		return ST_END_BOUNDS;
	walk.stack.low = regs->sp;
	walk.frame = regs->pc | ST_FRAME_EXACT;
	walk.fp = regs->fp;
	walk.lr = 0;
	walk.psr = ST_ARM_KERNEL_PSR;
	walk.stacks = stacks;
	walk.trace = trace;

	end = leave_sampler(&walk, cache);
	return end == ST_GO_ON ? walk_on(&walk, cache) : end;
}
