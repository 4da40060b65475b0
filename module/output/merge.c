// SPDX-License-Identifier: GPL-2.0
/* One stream in time order, out of the CPUs' rings and their counts of loss. */
#include <linux/delay.h>
#include <linux/ktime.h>
#include <stacktap/output.h>
#include <stacktap/store.h>

/* Far longer than a CPU keeps a store to itself, so the writer needs no barrier. */
#define SETTLE_NS	(10 * NSEC_PER_USEC)

/* A sample is promised to the reader within 0.2 s, and a stalled reader looks again each tick. */
#define WORKER_PATIENCE	(HZ * 17 / 100)

/* Wait for the sample that is in flight, if any, but not for those after it. */
static void await_sample(struct st_cpu *cpu)
{
	u64 hits = READ_ONCE(cpu->counts.hits);

	/* Pairs with the release in the sampler's leave(). */
	while (smp_load_acquire(&cpu->busy)) {
		if (READ_ONCE(cpu->counts.hits) != hits) {
			ndelay(SETTLE_NS);
			smp_rmb();	/* the delay stands in for a partner */
			break;
		}
		cpu_relax();
	}
}

void st_merge_begin_batch(struct st_merge *merge)
{
	unsigned int cpu;

	merge->horizon = ktime_get_mono_fast_ns() - SETTLE_NS;
	for_each_possible_cpu(cpu)
		await_sample(&per_cpu(st_cpus, cpu));
}

/*
 * A sample carries only the low bits of its CPU's count.  Should they mislead,
 * the rest of the loss is told when the ring runs empty.
 */
static u64 missed_before(const struct st_cpu *cpu, const struct st_sample *sample)
{
	u32 missed = sample->missed - (u32)cpu->missed_shown;

	return missed && missed <= st_missed(cpu) - cpu->missed_shown ? missed : 0;
}

static const struct st_sample *oldest_sample(const struct st_cpu *cpu)
{
	return (const struct st_sample *)st_ring_peek(&cpu->ring);
}

static bool peek_sample(u64 horizon, struct st_entry *entry)
{
	unsigned int cpu;

	entry->sample = NULL;
	for_each_possible_cpu(cpu) {
		const struct st_sample *sample = oldest_sample(&per_cpu(st_cpus, cpu));

		if (sample && sample->time < horizon) {
			*entry = (struct st_entry){ sample, 0, sample->time, cpu };
			horizon = sample->time;
		}
	}
	if (!entry->sample)
		return false;
	entry->missed = missed_before(&per_cpu(st_cpus, entry->cpu), entry->sample);
	if (entry->missed)
		entry->sample = NULL;
	return true;
}

/* A loss that no sample has followed yet. */
static bool peek_last_loss(u64 horizon, struct st_entry *entry)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct st_cpu *state = &per_cpu(st_cpus, cpu);
		s64 missed = st_missed(state) - state->missed_shown;

		/* Count first, then look: pairs with the barrier in the sampler's count_miss(). */
		smp_rmb();
		if (missed > 0 && !oldest_sample(state)) {
			*entry = (struct st_entry){ NULL, missed, horizon, cpu };
			return true;
		}
	}
	return false;
}

/* Once sampling has stopped, the worker has had its time already. */
bool st_merge_peek(struct st_merge *merge, struct st_entry *entry)
{
	u64 horizon = st_settings.enable ? merge->horizon : U64_MAX;

	merge->stalled = false;
	if (!peek_sample(horizon, entry)) {
		st_expire(horizon);
		if (!peek_last_loss(merge->horizon, entry))
			return false;
	} else if (entry->sample && st_settings.enable &&
		   st_store_should_wait(entry->sample, WORKER_PATIENCE)) {
		merge->stalled = true;
		return false;
	}
	/* The fast clock can step back by nanoseconds while it is being tuned. */
	entry->time = max(entry->time, merge->last_time);
	return true;
}

void st_merge_consume(struct st_merge *merge, const struct st_entry *entry)
{
	struct st_cpu *cpu = &per_cpu(st_cpus, entry->cpu);

	if (entry->sample) {
		st_sample_put(entry->sample);
		st_ring_consume(&cpu->ring, &entry->sample->record);
	}
	cpu->missed_shown += entry->missed;
	merge->last_time = entry->time;
}
