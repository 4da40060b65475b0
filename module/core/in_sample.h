/* SPDX-License-Identifier: GPL-2.0 */
/* What a CPU holds while it writes to its ring or its counters.  Interrupts are masked. */
#ifndef STACKTAP_CORE_IN_SAMPLE_H
#define STACKTAP_CORE_IN_SAMPLE_H

#include <linux/irqflags.h>
#include <linux/percpu.h>
#include "instance.h"

/* A CPU takes one sample at a time, of whichever instance, since the walkers keep state. */
DECLARE_PER_CPU(bool, st_in_sample);

static inline bool st_is_stopped(const struct st_sampler *sampler)
{
	return READ_ONCE(sampler->state) >= ST_CLEARING || READ_ONCE(sampler->triggered);
}

void st_count_recursion(struct st_instance *instance, unsigned long hits);

static __always_inline bool st_enter_sample(struct st_instance *instance, bool *busy,
					    bool irqs_were_on)
{
	if (unlikely(READ_ONCE(*busy))) {
		st_count_recursion(instance, 1);
		return false;
	}
	WRITE_ONCE(*busy, true);
	barrier();	/* for the test above, in a hit from within this one */
	/* Now that it cannot recurse, tell lockdep: a fault or a wake-up would confuse it. */
	if (irqs_were_on)
		trace_hardirqs_off();
	return true;
}

static __always_inline void st_leave_sample(bool *busy, bool irqs_were_on)
{
	if (irqs_were_on)
		trace_hardirqs_on();
	/* Pairs with the acquire in st_cpu_in_sample(), which then sees the ring at rest. */
	smp_store_release(busy, false);
}

static inline void st_count_miss(struct st_cpu *cpu, enum st_counter counter)
{
	/* Pairs with the barrier in peek_last_loss(), which then sees the samples before. */
	smp_wmb();
	cpu->counts[counter]++;
}

#endif
