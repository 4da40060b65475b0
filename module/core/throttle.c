// SPDX-License-Identifier: GPL-2.0
/*
 * A task that hits tracepoints slows only itself.  But one tick can hit dozens, and if
 * their samples last until the next, no task runs again.  So beyond a first burst,
 * samples in interrupts get a share of the CPU, and the other hits are throttled.
 */
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include "throttle.h"

#define ONE_PART_IN	3
#define BURST_NS	(ONE_PART_IN * 100 * NSEC_PER_MSEC)
/* A sample counts for at most this, as a hypervisor may take the CPU away in the middle of one. */
#define LONGEST_NS	NSEC_PER_MSEC

struct pace {
	u64 began;		/* the sample in flight did at this time */
	u64 paid_until;		/* those so far are within their share by then */
};

/* All instances have the one share between them. */
static DEFINE_PER_CPU(struct pace, paces);

bool st_is_over_rate(struct st_cpu *cpu, unsigned int max_rate)
{
	if (!cpu->rate_used || time_after_eq(jiffies, cpu->rate_since + HZ)) {
		cpu->rate_since = jiffies;
		cpu->rate_used = 0;
	}
	if (cpu->rate_used >= max_rate)
		return true;
	cpu->rate_used++;
	return false;
}

bool st_pace_begin(void)
{
	struct pace *pace = raw_cpu_ptr(&paces);

	pace->began = ktime_get_mono_fast_ns();
	return pace->paid_until <= pace->began + BURST_NS;
}

void st_pace_end(void)
{
	struct pace *pace = raw_cpu_ptr(&paces);
	u64 spent = min_t(u64, ktime_get_mono_fast_ns() - pace->began, LONGEST_NS);

	pace->paid_until = max(pace->paid_until, pace->began) + ONE_PART_IN * spent;
}
