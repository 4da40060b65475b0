// SPDX-License-Identifier: GPL-2.0
/* cpu-clock is a timer on each CPU that is online and wanted, for as long as sampling runs. */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/slab.h>
#include <asm/irq_regs.h>
#include <stacktap/compat.h>
#include "sources.h"

#define NAME		"cpu-clock"
#define MAX_REST_NS	(10 * NSEC_PER_MSEC)

struct record {
	u64 late_us;
};

static const struct st_field fields[] = {
	ST_FIELD(struct record, late_us, "late_us", ST_NUMBER, .c_type = "u64"),
	{}
};

struct tick {
	struct hrtimer hrtimer;
	struct ticker *ticker;
	s64 last_delay;
};

struct ticker {
	struct st_probe *probe;
	struct tick __percpu *timers;
	struct hlist_node hotplug;
	unsigned long interval_ns;	/* 0 while it is stopped */
	struct cpumask cpus;		/* as in the settings */
};

static int hotplug_state;

/* A coarse timer is late by its nature. */
static s64 delay_at(const struct tick *timer, ktime_t now)
{
	return now - hrtimer_get_expires(&timer->hrtimer) - hrtimer_resolution;
}

/*
 * On a slow board, one tick could last until the next is due, and no task would run.  Its
 * cost lies mostly outside this handler, but shows in how late the handler ends.  One late
 * tick shows only that interrupts were off.
 */
static ktime_t end_of_rest(struct tick *timer)
{
	ktime_t now = ktime_get();
	s64 delay = delay_at(timer, now);
	s64 rest = clamp_t(s64, 2 * min(delay, timer->last_delay), 0, MAX_REST_NS);

	timer->last_delay = delay;
	return now + rest;
}

static void sample(const struct tick *timer, struct st_probe *probe, const struct pt_regs *regs)
{
	struct st_hit hit = { .start = ST_FROM_INTERRUPT, .regs = regs, .weight = 1 };
	struct record record;

	if (probe->needs == ST_NEEDS_RECORD) {
		record.late_us = div_u64(max(delay_at(timer, ktime_get()), 0LL), NSEC_PER_USEC);
		hit.values = (struct st_values){ .record = &record, .size = sizeof(record) };
	}
	st_probe_hit(probe, &hit);
}

static enum hrtimer_restart on_tick(struct hrtimer *hrtimer)
{
	struct tick *timer = container_of(hrtimer, struct tick, hrtimer);
	unsigned long interval = READ_ONCE(timer->ticker->interval_ns);
	struct st_probe *probe = timer->ticker->probe;
	const struct pt_regs *regs = get_irq_regs();
	u64 due;

	if (!interval)
		return HRTIMER_NORESTART;
	if (regs)
		sample(timer, probe, regs);
	due = hrtimer_forward(hrtimer, end_of_rest(timer), interval);
	st_count_skipped_ticks(probe->instance, due - !!regs);
	return HRTIMER_RESTART;
}

/* This runs on the timer's own CPU. */
static void arm_timer(void *data)
{
	struct ticker *ticker = data;
	struct hrtimer *hrtimer = &this_cpu_ptr(ticker->timers)->hrtimer;
	unsigned long interval = READ_ONCE(ticker->interval_ns);

	if (interval && (cpumask_empty(&ticker->cpus) ||
			 cpumask_test_cpu(smp_processor_id(), &ticker->cpus)))
		hrtimer_start(hrtimer, interval, HRTIMER_MODE_REL_PINNED_HARD);
	else
		hrtimer_try_to_cancel(hrtimer);
}

static int cpu_comes(unsigned int cpu, struct hlist_node *node)
{
	arm_timer(container_of(node, struct ticker, hotplug));
	return 0;
}

static int cpu_goes(unsigned int cpu, struct hlist_node *node)
{
	struct ticker *ticker = container_of(node, struct ticker, hotplug);

	hrtimer_cancel(&per_cpu_ptr(ticker->timers, cpu)->hrtimer);
	return 0;
}

static int start(struct st_probe *probe, const struct st_settings *settings, struct st_errmsg *msg)
{
	unsigned long interval = st_probe_period(probe) ?: NSEC_PER_SEC / settings->frequency;
	struct ticker *ticker = probe->data;

	if (interval == ticker->interval_ns && cpumask_equal(&ticker->cpus, &settings->cpus))
		return 0;
	cpus_read_lock();
	WRITE_ONCE(ticker->interval_ns, interval);
	cpumask_copy(&ticker->cpus, &settings->cpus);
	on_each_cpu(arm_timer, ticker, true);
	cpus_read_unlock();

	if (interval < hrtimer_resolution)
		st_errorf(msg, 0,
			  "this kernel's timers reach only %u Hz; enable CONFIG_HIGH_RES_TIMERS",
			  (unsigned int)NSEC_PER_SEC / hrtimer_resolution);
	return 0;
}

/* A timer that is running just now comes once more, and then stops by itself. */
static void stop(struct st_probe *probe)
{
	struct ticker *ticker = probe->data;
	unsigned int cpu;

	WRITE_ONCE(ticker->interval_ns, 0);
	for_each_possible_cpu(cpu)
		hrtimer_try_to_cancel(&per_cpu_ptr(ticker->timers, cpu)->hrtimer);
}

static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct ticker *ticker = kzalloc(sizeof(*ticker), GFP_KERNEL);
	unsigned int cpu;

	if (ticker)
		ticker->timers = alloc_percpu(struct tick);
	if (!ticker || !ticker->timers) {
		kfree(ticker);
		return st_errorf(msg, -ENOMEM, "no memory for the timers of " NAME);
	}
	ticker->probe = probe;
	for_each_possible_cpu(cpu) {
		struct tick *timer = per_cpu_ptr(ticker->timers, cpu);

		timer->ticker = ticker;
		st_hrtimer_setup(&timer->hrtimer, on_tick, HRTIMER_MODE_REL_PINNED_HARD);
	}
	probe->data = ticker;
	return cpuhp_state_add_instance_nocalls(hotplug_state, &ticker->hotplug);
}

static void detach(struct st_probe *probe)
{
	struct ticker *ticker = probe->data;
	unsigned int cpu;

	cpuhp_state_remove_instance_nocalls(hotplug_state, &ticker->hotplug);
	for_each_possible_cpu(cpu)
		cpu_goes(cpu, &ticker->hotplug);
	free_percpu(ticker->timers);
	kfree(ticker);
}

static int timer_init(void)
{
	int err = st_event_add(&st_timer_source, NULL, NAME, ST_NO_DATA, NULL);

	if (err)
		return err;
	hotplug_state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "stacktap/timer:online",
						cpu_comes, cpu_goes);
	return min(hotplug_state, 0);
}

static void timer_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}

const struct st_source st_timer_source = {
	.prefix = NAME,
	.least_period = 100 * NSEC_PER_USEC,
	.fields = fields,
	.init = timer_init,
	.exit = timer_exit,
	.attach = attach,
	.detach = detach,
	.start = start,
	.stop = stop,
};
