// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/slab.h>
#include <asm/irq_regs.h>
#include <stacktap/compat.h>
#include "instance.h"
#include "ticker.h"

#define MAX_REST_NS	(10 * NSEC_PER_MSEC)

struct st_tick {
	struct hrtimer hrtimer;
	struct st_ticker *ticker;
	s64 last_delay;
};

struct st_ticker {
	struct st_probe *probe;
	st_tick_t *func;
	struct st_tick __percpu *timers;
	struct hlist_node hotplug;
	unsigned long interval_ns;	/* 0 while it is stopped */
	struct cpumask cpus;		/* as in the settings */
};

static int hotplug_state;

/* A coarse timer is late by its nature. */
static s64 delay_at(const struct st_tick *timer, ktime_t now)
{
	return now - hrtimer_get_expires(&timer->hrtimer) - hrtimer_resolution;
}

s64 st_tick_delay(const struct st_tick *tick)
{
	return delay_at(tick, ktime_get());
}

/*
 * On a slow board, one tick could last until the next is due, and no task would run.  Its
 * cost lies mostly outside this handler, but shows in how late the handler ends.  One late
 * tick shows only that interrupts were off.
 */
static ktime_t end_of_rest(struct st_tick *timer)
{
	ktime_t now = ktime_get();
	s64 delay = delay_at(timer, now);
	s64 rest = clamp_t(s64, 2 * min(delay, timer->last_delay), 0, MAX_REST_NS);

	timer->last_delay = delay;
	return now + rest;
}

static enum hrtimer_restart timer_expires(struct hrtimer *hrtimer)
{
	struct st_tick *timer = container_of(hrtimer, struct st_tick, hrtimer);
	unsigned long interval = READ_ONCE(timer->ticker->interval_ns);
	struct st_probe *probe = timer->ticker->probe;
	const struct pt_regs *regs = get_irq_regs();
	u64 due;

	if (!interval)
		return HRTIMER_NORESTART;
	if (regs)
		timer->ticker->func(probe, timer, regs);
	due = hrtimer_forward(hrtimer, end_of_rest(timer), interval);
	st_count_skipped_ticks(probe->instance, due - !!regs);
	return HRTIMER_RESTART;
}

/* This runs on the timer's own CPU. */
static void arm_timer(void *data)
{
	struct st_ticker *ticker = data;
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
	arm_timer(container_of(node, struct st_ticker, hotplug));
	return 0;
}

static int cpu_goes(unsigned int cpu, struct hlist_node *node)
{
	struct st_ticker *ticker = container_of(node, struct st_ticker, hotplug);

	hrtimer_cancel(&per_cpu_ptr(ticker->timers, cpu)->hrtimer);
	return 0;
}

void st_ticker_start(struct st_ticker *ticker, const struct st_settings *settings,
		     struct st_errmsg *msg)
{
	unsigned long interval = st_probe_period(ticker->probe) ?:
				 NSEC_PER_SEC / settings->frequency;

	if (interval == ticker->interval_ns && cpumask_equal(&ticker->cpus, &settings->cpus))
		return;
	cpus_read_lock();
	WRITE_ONCE(ticker->interval_ns, interval);
	cpumask_copy(&ticker->cpus, &settings->cpus);
	on_each_cpu(arm_timer, ticker, true);
	cpus_read_unlock();

	if (interval < hrtimer_resolution)
		st_errorf(msg, 0,
			  "this kernel's timers reach only %u Hz; enable CONFIG_HIGH_RES_TIMERS",
			  (unsigned int)NSEC_PER_SEC / hrtimer_resolution);
}

/* A timer that is running just now comes once more, and then stops by itself. */
void st_ticker_stop(struct st_ticker *ticker)
{
	unsigned int cpu;

	WRITE_ONCE(ticker->interval_ns, 0);
	for_each_possible_cpu(cpu)
		hrtimer_try_to_cancel(&per_cpu_ptr(ticker->timers, cpu)->hrtimer);
}

struct st_ticker *st_ticker_create(struct st_probe *probe, st_tick_t *func)
{
	struct st_ticker *ticker = kzalloc(sizeof(*ticker), GFP_KERNEL);
	unsigned int cpu;

	if (ticker)
		ticker->timers = alloc_percpu(struct st_tick);
	if (!ticker || !ticker->timers) {
		kfree(ticker);
		return NULL;
	}
	ticker->probe = probe;
	ticker->func = func;
	for_each_possible_cpu(cpu) {
		struct st_tick *timer = per_cpu_ptr(ticker->timers, cpu);

		timer->ticker = ticker;
		st_hrtimer_setup(&timer->hrtimer, timer_expires, HRTIMER_MODE_REL_PINNED_HARD);
	}
	cpuhp_state_add_instance_nocalls(hotplug_state, &ticker->hotplug);
	return ticker;
}

void st_ticker_destroy(struct st_ticker *ticker)
{
	unsigned int cpu;

	cpuhp_state_remove_instance_nocalls(hotplug_state, &ticker->hotplug);
	for_each_possible_cpu(cpu)
		cpu_goes(cpu, &ticker->hotplug);
	free_percpu(ticker->timers);
	kfree(ticker);
}

int st_tickers_init(void)
{
	hotplug_state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "stacktap/timer:online",
						cpu_comes, cpu_goes);
	return min(hotplug_state, 0);
}

void st_tickers_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
