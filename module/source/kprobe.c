// SPDX-License-Identifier: GPL-2.0
/* kprobe:FUNCTION, as the function's module comes and goes. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/parser.h>
#include <linux/slab.h>
#include <stacktap/arch.h>
#include "sources.h"

#define PREFIX	"kprobe:"

#ifdef CONFIG_KPROBES
struct st_kprobe {
	struct kprobe kp;
	struct st_probe *probe;
	atomic_long_t counted;		/* of kp.nmissed */
};

/* The kernel runs no handler within another, and only counts those hits. */
static void count_missed(struct st_kprobe *kprobe)
{
	long missed = READ_ONCE(kprobe->kp.nmissed), counted = atomic_long_read(&kprobe->counted);

	if (missed - counted > 0 && atomic_long_try_cmpxchg(&kprobe->counted, &counted, missed))
		st_count_recursion(kprobe->probe->instance, missed - counted);
}

static int on_entry(struct kprobe *kp, struct pt_regs *regs)
{
	struct st_kprobe *kprobe = container_of(kp, struct st_kprobe, kp);

	/* Nothing waits for a sample on a CPU that is coming or going.  Tracepoints skip it too. */
	if (!cpu_online(raw_smp_processor_id()))
		return 0;
	st_sample_entry(kprobe->probe, regs);
	count_missed(kprobe);
	return 0;
}

static void count(struct st_probe *probe)
{
	preempt_disable();
	count_missed(probe->data);
	preempt_enable();
}

static int refuse(const char *function, int err, struct st_errmsg *msg)
{
	if (err == -ENOENT)
		return st_errorf(msg, err,
				 "no function '%s'; see /proc/kallsyms, since it may be inlined or renamed",
				 function);
	if (err == -ENOMEM)
		return st_errorf(msg, err, "no memory for a kprobe on %s", function);
	if (err == -ENOSPC)
		return st_errorf(msg, err, "no room for another event; reload stacktap");
	return st_errorf(msg, -EPERM,
			 "the kernel allows no kprobe on %s (error %d); try one of its callers",
			 function, err);
}

static const char *hazard_of(const struct kprobe *kp)
{
	/* Any code may call these without naming them, and the kernel's blacklist has none. */
	static const char * const unseen[] = {
		"*asan_*", "*memset", "__*memset*", "*preempt_schedule_notrace", "rcu_is_watching",
	};
	unsigned int i;

	if (within_module((unsigned long)kp->addr, THIS_MODULE))
		return "it is part of stacktap";
	for (i = 0; i < ARRAY_SIZE(unseen); i++)
		if (match_wildcard(unseen[i], kp->symbol_name))
			return "the kernel's own kprobe handler runs it";
	return st_arch_kprobe_hazard(kp);
}

/* A kprobe that is disabled is looked up and checked, but never planted. */
static int lookup(const char *name, struct st_errmsg *msg)
{
	const char *function = name + strlen(PREFIX), *hazard;
	struct kprobe kp = { .symbol_name = function, .flags = KPROBE_FLAG_DISABLED };
	int err;

	if (!*function || strpbrk(function, "*?:"))
		return st_errorf(msg, -EINVAL,
				 "a kprobe takes one function's full name, as in kprobe:vfs_read");
	err = register_kprobe(&kp);
	if (err)
		return refuse(function, err, msg);
	hazard = hazard_of(&kp);
	unregister_kprobe(&kp);
	if (hazard)
		return st_errorf(msg, -EPERM, "%s is unsafe here: %s", name, hazard);
	err = st_event_add(&st_kprobe_source, NULL, name, ST_NO_DATA, NULL);
	return err ? refuse(function, err, msg) : 0;
}

/* A function that is missing by now has gone with its module, and may come back. */
static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct st_kprobe *kprobe = kzalloc(sizeof(*kprobe), GFP_KERNEL);
	const char *function = probe->event->name + strlen(PREFIX);
	int err;

	if (!kprobe)
		return refuse(function, -ENOMEM, msg);
	kprobe->probe = probe;
	kprobe->kp.symbol_name = function;
	kprobe->kp.pre_handler = on_entry;
	err = register_kprobe(&kprobe->kp);
	if (err) {
		kfree(kprobe);
		return err == -ENOENT ? 0 : refuse(function, err, msg);
	}
	probe->data = kprobe;
	return 0;
}

static void detach(struct st_probe *probe)
{
	struct st_kprobe *kprobe = probe->data;

	unregister_kprobe(&kprobe->kp);
	kfree(kprobe);
}

static bool is_stale(const struct st_probe *probe)
{
	return kprobe_gone(&((struct st_kprobe *)probe->data)->kp);
}
#endif

const struct st_source st_kprobe_source = {
	.prefix = PREFIX,
#ifdef CONFIG_KPROBES
	.lookup = lookup,
	.attach = attach,
	.detach = detach,
	.is_stale = is_stale,
	.count = count,
#else
	.obstacle = "this kernel has no kprobes; enable CONFIG_KPROBES",
#endif
};
