// SPDX-License-Identifier: GPL-2.0
/* Counting the hits that never reach the sampler. */
#include "in_sample.h"

void st_count_recursion(struct st_instance *instance, unsigned long hits)
{
	if (!st_is_stopped(&instance->sampler))
		local_add(hits, &raw_cpu_ptr(instance->cpus)->recursion);
}

void st_count_skipped_ticks(struct st_instance *instance, u64 ticks)
{
	if (!st_is_stopped(&instance->sampler))
		raw_cpu_ptr(instance->cpus)->counts[ST_NR_SKIPPED_TICKS] += ticks;
}

void st_count_dropped(struct st_instance *instance, unsigned long hits)
{
	struct st_cpu *cpu;
	unsigned long flags;
	bool *busy;

	raw_local_irq_save(flags);
	cpu = raw_cpu_ptr(instance->cpus);
	busy = raw_cpu_ptr(&st_in_sample);
	if (READ_ONCE(*busy)) {
		st_count_recursion(instance, hits);
	} else if (hits && st_enter_sample(instance, busy, false)) {
		cpu->counts[ST_NR_HITS] += hits;
		st_count_miss(cpu, ST_NR_LOST);
		cpu->counts[ST_NR_LOST] += hits - 1;
		st_leave_sample(busy, false);
	}
	raw_local_irq_restore(flags);
}

void st_count_lost(struct st_instance *instance, unsigned long hits)
{
	unsigned long flags;

	raw_local_irq_save(flags);
	if (!st_is_stopped(&instance->sampler))
		st_count_dropped(instance, hits);
	raw_local_irq_restore(flags);
}

void st_count_missed(struct st_instance *instance, unsigned long nested, unsigned long lost)
{
	unsigned long flags;

	raw_local_irq_save(flags);
	if (READ_ONCE(instance->sampler.state) < ST_CLEARING) {
		local_add(nested, &raw_cpu_ptr(instance->cpus)->recursion);
		st_count_dropped(instance, lost);
	}
	raw_local_irq_restore(flags);
}
