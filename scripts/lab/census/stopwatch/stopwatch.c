// SPDX-License-Identifier: GPL-2.0
/*
 * Times stacktap's samples of system calls and of its timer, for the census.
 * It is for a guest with one CPU.  A hit that a filter turns away is timed too.
 */

#include <linux/hrtimer.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/sched/clock.h>
#include <linux/tracepoint.h>

#define LONG_SAMPLE	20000

static unsigned long long total;
static unsigned long longest, over, ticks;
module_param(total, ullong, 0600);
module_param(longest, ulong, 0600);
module_param(over, ulong, 0600);
module_param(ticks, ulong, 0600);

static void *timer_function, *sampling_function;
static unsigned long flags;
static u64 start;

static void add(u64 time)
{
	total += time;
	over += time > LONG_SAMPLE;
	longest = max_t(unsigned long, longest, time);
}

/* Interrupts stay masked in between, so that none of them is counted. */
static void before_call(void *unused)
{
	unsigned long now;

	raw_local_irq_save(now);
	flags = now;
	start = sched_clock();
}

static void after_call(void *unused)
{
	if (!start)
		return;
	add(sched_clock() - start);
	start = 0;
	raw_local_irq_restore(flags);
}

static void before_timer(void *unused, struct hrtimer *timer)
{
	timer_function = timer->function;
	start = sched_clock();
}

/* stacktap has other timers than the one that samples, so that is known by its function. */
static void after_timer(void *unused)
{
	u64 time = sched_clock() - start;
	static char name[KSYM_SYMBOL_LEN];

	start = 0;
	if (!sampling_function && timer_function) {
		sprint_symbol(name, (unsigned long)timer_function);
		if (strstarts(name, "timer_expires+") && strstr(name, "[stacktap"))
			sampling_function = timer_function;
	}
	if (timer_function && timer_function == sampling_function) {
		ticks++;
		add(time);
	}
	timer_function = NULL;
}

/* The second half of each pair is attached first, and detached last. */
static struct probe {
	const char *name;
	void *function;
	int priority;
	struct tracepoint *tracepoint;
} probes[] = {
	{ .name = "sys_enter", .function = after_call, .priority = -1 },
	{ .name = "sys_enter", .function = before_call, .priority = 1 },
	{ .name = "hrtimer_expire_exit", .function = after_timer },
	{ .name = "hrtimer_expire_entry", .function = before_timer },
};

static void find(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

static void detach(unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint, probes[count].function, NULL);
	tracepoint_synchronize_unregister();
}

static int __init stopwatch_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		struct probe *probe = &probes[i];
		int priority = TRACEPOINT_DEFAULT_PRIO + probe->priority;
		int err = -ENOENT;

		for_each_kernel_tracepoint(find, probe);
		if (probe->tracepoint)
			err = tracepoint_probe_register_prio(probe->tracepoint, probe->function,
							     NULL, priority);
		if (err) {
			detach(i);
			return err;
		}
	}
	return 0;
}
module_init(stopwatch_init);

static void __exit stopwatch_exit(void)
{
	detach(ARRAY_SIZE(probes));
}
module_exit(stopwatch_exit);

MODULE_DESCRIPTION("Times stacktap's samples, for its census");
MODULE_LICENSE("GPL");
