// SPDX-License-Identifier: GPL-2.0
/*
 * kretprobe:FUNCTION.  What a return handler is given differs from one architecture and kernel
 * to the next.  So the stack is walked from the registers of the function's entry, which still
 * describe its caller.
 */
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "lib/returns.h"
#include "function.h"

/* A call is lost if this many of the same function are under way. */
#define MAX_ACTIVE	512

static const struct st_field fields[] = {
	ST_ARG_FIELD(1), ST_ARG_FIELD(2), ST_ARG_FIELD(3),
	ST_ARG_FIELD(4), ST_ARG_FIELD(5), ST_ARG_FIELD(6),
	ST_FIELD(struct st_call, ret, "ret", ST_NUMBER, .c_type = "long", .width = sizeof(long),
		 .is_signed = true),
	ST_FIELD(struct st_call, duration_us, "duration_us", ST_NUMBER, .c_type = "u64"),
	{}
};

#ifdef CONFIG_KRETPROBES
struct st_kretprobe {
	struct kretprobe rp;
	struct st_probe *probe;
	atomic_long_t nested;		/* how much of rp.kp.nmissed has been counted */
	atomic_long_t lost;		/* likewise of rp.nmissed */
};

struct active {
	struct st_stopped entry;
	struct st_call call;
	u64 began;
};

static struct active *active_of(struct kretprobe_instance *instance)
{
	return PTR_ALIGN((void *)instance->data, __alignof__(struct active));
}

/* It is NULL once the probe is being detached. */
static struct st_kretprobe *kretprobe_of(struct kretprobe_instance *instance)
{
	struct kretprobe *rp = st_kretprobe_of(instance);

	return rp ? container_of(rp, struct st_kretprobe, rp) : NULL;
}

static void count_missed(struct st_kretprobe *kretprobe)
{
	struct st_instance *instance = kretprobe->probe->instance;
	unsigned long nested, lost;

	nested = st_newly_missed(&kretprobe->nested, READ_ONCE(kretprobe->rp.kp.nmissed));
	lost = st_newly_missed(&kretprobe->lost, READ_ONCE(kretprobe->rp.nmissed));
	if (nested || lost)
		st_count_missed(instance, nested, lost);
}

/* Returns 1 to leave the call alone, so that unwanted tasks take none of the room. */
static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct st_kretprobe *kretprobe = kretprobe_of(instance);
	struct active *active = active_of(instance);

	if (!kretprobe || !st_probe_wants_task(kretprobe->probe))
		return 1;
	st_enter_function(regs, &active->entry, &active->call);
	active->began = ktime_get_mono_fast_ns();
	return 0;
}

/* The function's type is not known.  An int that is an errno may come with its upper half clear. */
static s64 result_in(struct pt_regs *regs)
{
	long ret = regs_return_value(regs);

	return ret == (u32)ret && (int)ret >= -MAX_ERRNO && (int)ret < 0 ? (int)ret : ret;
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct st_kretprobe *kretprobe = kretprobe_of(instance);
	struct active *active = active_of(instance);
	s64 duration = ktime_get_mono_fast_ns() - active->began;
	struct st_hit hit = {
		.start = ST_FROM_RETURN,
		.entry = &active->entry,
		.values = { .record = &active->call, .size = sizeof(active->call) },
	};

	/* Nothing waits for a sample on a CPU that is coming or going. */
	if (!kretprobe || !cpu_online(raw_smp_processor_id()))
		return 0;
	hit.spent_returns = st_count_spent_returns(st_kretprobe_node(instance), active->entry.lr);
	active->entry.lr = st_kretprobe_caller(instance, regs);
	active->call.ret = result_in(regs);
	active->call.duration_us = div_u64(max(duration, 0LL), NSEC_PER_USEC);
	st_probe_hit(kretprobe->probe, &hit);
	count_missed(kretprobe);
	return 0;
}

/* Not every architecture keeps a return handler on its CPU, which detaching counts on. */
static int on_return_pinned(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	preempt_disable_notrace();
	on_return(instance, regs);
	preempt_enable_notrace();
	return 0;
}

static void count(struct st_probe *probe)
{
	count_missed(probe->data);
}

/* A function that is missing by now has gone with its module, and may come back. */
static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct st_kretprobe *kretprobe = kzalloc(sizeof(*kretprobe), GFP_KERNEL);
	const char *function = st_function_of(probe->event->name);
	int err;

	if (!kretprobe)
		return st_refuse_function(function, -ENOMEM, msg);
	kretprobe->probe = probe;
	kretprobe->rp.kp.symbol_name = function;
	kretprobe->rp.entry_handler = on_entry;
	kretprobe->rp.handler = on_return_pinned;
	kretprobe->rp.maxactive = MAX_ACTIVE;
	kretprobe->rp.data_size = sizeof(struct active) + __alignof__(struct active);
	err = register_kretprobe(&kretprobe->rp);
	if (err) {
		kfree(kretprobe);
		return err == -ENOENT ? 0 : st_refuse_function(function, err, msg);
	}
	probe->data = kretprobe;
	return 0;
}

static void detach(struct st_probe *probe)
{
	struct st_kretprobe *kretprobe = probe->data;

	unregister_kretprobe(&kretprobe->rp);
	kfree(kretprobe);
}

static bool is_stale(const struct st_probe *probe)
{
	return kprobe_gone(&((struct st_kretprobe *)probe->data)->rp.kp);
}
#endif

const struct st_source st_kretprobe_source = {
	.prefix = "kretprobe:",
	.fields = fields,
#ifdef CONFIG_KRETPROBES
	.lookup = st_look_up_function,
	.attach = attach,
	.detach = detach,
	.is_stale = is_stale,
	.count = count,
#else
	.obstacle = ST_NO_KPROBES,
#endif
};
