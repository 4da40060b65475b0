// SPDX-License-Identifier: GPL-2.0
/* kprobe:FUNCTION, as the function's module comes and goes. */
#include <linux/slab.h>
#include "function.h"

static const struct st_field fields[] = {
	ST_ARG_FIELD(1), ST_ARG_FIELD(2), ST_ARG_FIELD(3),
	ST_ARG_FIELD(4), ST_ARG_FIELD(5), ST_ARG_FIELD(6),
	{}
};

#ifdef CONFIG_KPROBES
struct st_kprobe {
	struct kprobe kp;
	struct st_probe *probe;
	atomic_long_t counted;		/* of kp.nmissed */
};

/* The kernel runs no handler within another, and only counts those hits. */
static void count_missed(struct st_kprobe *kprobe)
{
	unsigned long missed = st_newly_missed(&kprobe->counted, READ_ONCE(kprobe->kp.nmissed));

	if (missed)
		st_count_missed(kprobe->probe->instance, missed, 0);
}

static int on_entry(struct kprobe *kp, struct pt_regs *regs)
{
	struct st_kprobe *kprobe = container_of(kp, struct st_kprobe, kp);
	struct st_stopped entry;
	struct st_call call;
	struct st_hit hit = {
		.start = ST_FROM_ENTRY,
		.entry = &entry,
		.values = { .record = &call, .size = sizeof(call.args) },
	};

	/* Nothing waits for a sample on a CPU that is coming or going.  Tracepoints skip it too. */
	if (!cpu_online(raw_smp_processor_id()))
		return 0;
	st_enter_function(regs, &entry, &call);
	st_probe_hit(kprobe->probe, &hit);
	count_missed(kprobe);
	return 0;
}

static void count(struct st_probe *probe)
{
	count_missed(probe->data);
}

/* A function that is missing by now has gone with its module, and may come back. */
static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct st_kprobe *kprobe = kzalloc(sizeof(*kprobe), GFP_KERNEL);
	const char *function = st_function_of(probe->event->name);
	int err;

	if (!kprobe)
		return st_refuse_function(function, -ENOMEM, msg);
	kprobe->probe = probe;
	kprobe->kp.symbol_name = function;
	kprobe->kp.pre_handler = on_entry;
	err = register_kprobe(&kprobe->kp);
	if (err) {
		kfree(kprobe);
		return err == -ENOENT ? 0 : st_refuse_function(function, err, msg);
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
	.prefix = "kprobe:",
	.fields = fields,
#ifdef CONFIG_KPROBES
	.lookup = st_look_up_function,
	.attach = attach,
	.detach = detach,
	.is_stale = is_stale,
	.count = count,
#else
	.obstacle = ST_NO_KPROBES,
#endif
};
