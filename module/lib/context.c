// SPDX-License-Identifier: GPL-2.0
/* Calls from interrupt context, for those who need to see its stacks. */
#include <linux/completion.h>
#include <linux/cpuhotplug.h>
#include <linux/interrupt.h>
#include <linux/mutex.h>
#include <stacktap/compat.h>
#include <stacktap/context.h>

/* One call at a time: a timer on the stack would need calls that differ by version. */
static DEFINE_MUTEX(call_lock);
static DECLARE_COMPLETION(call_done);
static void (*call_func)(void *);
static void *call_data;

static int hotplug_state;

static void make_call(void)
{
	call_func(call_data);
	complete(&call_done);
}

static enum hrtimer_restart call_from_timer(struct hrtimer *timer)
{
	make_call();
	return HRTIMER_NORESTART;
}

static void call_from_tasklet(struct tasklet_struct *tasklet)
{
	make_call();
}

static void begin_call(void (*func)(void *), void *data)
{
	mutex_lock(&call_lock);
	call_func = func;
	call_data = data;
}

void st_call_in_hardirq(void (*func)(void *), void *data)
{
	static struct hrtimer timer;

	begin_call(func, data);
	st_hrtimer_setup(&timer, call_from_timer, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&timer, 100 * NSEC_PER_USEC, HRTIMER_MODE_REL_PINNED_HARD);
	wait_for_completion(&call_done);
	hrtimer_cancel(&timer);
	mutex_unlock(&call_lock);
}

void st_call_in_softirq(void (*func)(void *), void *data)
{
	static DECLARE_TASKLET(tasklet, call_from_tasklet);

	begin_call(func, data);
	/* Enabling runs the tasklet at once; otherwise it would be left to ksoftirqd. */
	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
	wait_for_completion(&call_done);
	tasklet_kill(&tasklet);
	mutex_unlock(&call_lock);
}

int st_learn_cpus(int (*learn)(unsigned int cpu))
{
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "stacktap/irq_stack:online", learn,
					  NULL);
	if (hotplug_state >= 0)
		return 0;
	pr_err("cannot follow CPU hotplug: error %d\n", hotplug_state);
	return hotplug_state;
}

void st_learn_no_more_cpus(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}
