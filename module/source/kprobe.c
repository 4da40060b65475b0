// SPDX-License-Identifier: GPL-2.0
/* kprobe:FUNCTION, as the function's module comes and goes. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/parser.h>
#include <linux/slab.h>
#include <stacktap/arch.h>
#include <stacktap/sample.h>
#include <stacktap/source.h>

struct st_kprobe {
	struct kprobe kp;
	struct st_event *event;
	atomic_long_t counted;		/* of kp.nmissed */
};

static const char *function_of(const struct st_event *event)
{
	return event->name + strlen(ST_KPROBE_PREFIX);
}

/* The kernel runs no handler within another, and only counts those hits. */
static void count_missed(struct st_kprobe *probe)
{
	long missed = READ_ONCE(probe->kp.nmissed), counted = atomic_long_read(&probe->counted);

	if (missed - counted > 0 && atomic_long_try_cmpxchg(&probe->counted, &counted, missed))
		st_count_recursion(missed - counted);
}

static int on_entry(struct kprobe *kp, struct pt_regs *regs)
{
	struct st_kprobe *probe = container_of(kp, struct st_kprobe, kp);

	/* Nothing waits for a sample on a CPU that is coming or going.  Tracepoints skip it too. */
	if (!cpu_online(raw_smp_processor_id()))
		return 0;
	st_sample_entry(probe->event, regs);
	count_missed(probe);
	return 0;
}

void st_kprobes_count_missed(void)
{
	struct st_event *event;

	preempt_disable();
	st_for_each_event(event)
		if (event->kprobe)
			count_missed(event->kprobe);
	preempt_enable();
}

static int refuse(const char *function, int err, struct st_why *why)
{
	if (err == -ENOENT)
		return st_explain(why, err,
				  "no function '%s'; see /proc/kallsyms, since it may be inlined or renamed",
				  function);
	if (err == -ENOMEM)
		return st_explain(why, err, "no memory for a kprobe on %s", function);
	return st_explain(why, -EPERM,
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

/* A probe that is disabled is looked up and judged, but never planted. */
int st_kprobe_check(const char *function, struct st_why *why)
{
	struct kprobe kp = { .symbol_name = function, .flags = KPROBE_FLAG_DISABLED };
	int err = register_kprobe(&kp);
	const char *hazard;

	if (err)
		return refuse(function, err, why);
	hazard = hazard_of(&kp);
	unregister_kprobe(&kp);
	if (!hazard)
		return 0;
	return st_explain(why, -EPERM, "kprobe:%s is unsafe here: %s", function, hazard);
}

static int attach(struct st_event *event)
{
	struct st_kprobe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	int err;

	if (!probe)
		return -ENOMEM;
	probe->event = event;
	probe->kp.symbol_name = function_of(event);
	probe->kp.pre_handler = on_entry;
	err = register_kprobe(&probe->kp);
	if (err)
		kfree(probe);
	else
		event->kprobe = probe;
	return err;
}

static void detach(struct st_event *event)
{
	unregister_kprobe(&event->kprobe->kp);
	kfree(event->kprobe);
	event->kprobe = NULL;
}

/* A function that is missing by now has gone with its module, and may come back. */
int st_kprobes_apply(struct st_why *why)
{
	struct st_event *event;
	int err;

	st_for_each_event(event) {
		if (event->kind != ST_KPROBE)
			continue;
		if (event->kprobe && (!event->wanted || kprobe_gone(&event->kprobe->kp)))
			detach(event);
		err = event->wanted && !event->kprobe ? attach(event) : 0;
		if (err && err != -ENOENT)
			return refuse(function_of(event), err, why);
	}
	return 0;
}

static int module_changed(struct notifier_block *block, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_GOING)
		return NOTIFY_DONE;
	mutex_lock(&st_lock);
	st_kprobes_count_missed();
	if (st_kprobes_apply(&st_last_error))
		pr_warn("%s\n", st_last_error.text);
	mutex_unlock(&st_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

int st_kprobes_init(void)
{
	return register_module_notifier(&module_notifier);
}

void st_kprobes_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
