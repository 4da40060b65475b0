// SPDX-License-Identifier: GPL-2.0
/*
 * A batch does not wait for the samples that are in flight as it begins.  Such a sample comes
 * in a later batch, and is given the time of the entry before it if its own is earlier.  That
 * time still lies between the sample's start and its end.
 */
#include <linux/ktime.h>
#include "instance.h"
#include "merge.h"

/* Most samples take less than this, and so keep their own time. */
#define IN_FLIGHT_NS	(100 * NSEC_PER_USEC)

/* A sample is promised to the reader within 0.2 s, and a stalled reader looks again each tick. */
#define WORKER_PATIENCE	(HZ * 17 / 100)

static struct st_cpu *cpu_of(const struct st_merge *merge, unsigned int nr)
{
	return per_cpu_ptr(merge->instance->cpus, nr);
}

void st_merge_rewind(struct st_merge *merge)
{
	struct st_instance *instance = merge->instance;
	unsigned int nr;

	lockdep_assert_held(&instance->lock);
	for_each_possible_cpu(nr) {
		struct st_cursor *cursor = &merge->cursors[nr];

		cursor->skip = instance->settings.mode->overwrites &&
			       st_sample_is_stuck(instance, nr);
		cursor->pos = READ_ONCE(cpu_of(merge, nr)->ring.tail);
		cursor->missed = cpu_of(merge, nr)->missed_shown;
	}
}

void st_merge_begin_batch(struct st_merge *merge)
{
	lockdep_assert_held(&merge->instance->lock);
	merge->horizon = ktime_get_mono_fast_ns() - IN_FLIGHT_NS;
}

/*
 * A sample carries only the low bits of its CPU's count.  Should they mislead,
 * the rest of the loss is told when the ring runs empty.
 */
static u64 missed_before(const struct st_merge *merge, const struct st_entry *entry)
{
	u64 shown = merge->cursors[entry->cpu].missed;
	u32 missed = entry->sample->missed - (u32)shown;

	return missed && missed <= st_missed(cpu_of(merge, entry->cpu)) - shown ? missed : 0;
}

static struct st_sample *next_sample(const struct st_merge *merge, unsigned int nr)
{
	const struct st_cursor *cursor = &merge->cursors[nr];

	return cursor->skip ? NULL : st_sample_at(&cpu_of(merge, nr)->ring, cursor->pos);
}

static noinline struct st_sample *compare_cpus(struct st_merge *merge, u64 horizon)
{
	struct st_sample *oldest = NULL;
	unsigned int nr;

	merge->rival_time = merge->horizon;
	for_each_possible_cpu(nr) {
		struct st_sample *sample = next_sample(merge, nr);

		if (sample && sample->time < horizon) {
			horizon = sample->time;
			merge->first_cpu = nr;
			swap(sample, oldest);
		}
		if (sample)
			merge->rival_time = min(merge->rival_time, sample->time);
	}
	return oldest;
}

static bool peek_sample(struct st_merge *merge, u64 horizon, struct st_entry *entry)
{
	struct st_sample *sample = next_sample(merge, merge->first_cpu);

	if (!sample || sample->time >= merge->rival_time)
		sample = compare_cpus(merge, horizon);
	if (!sample)
		return false;
	*entry = (struct st_entry){ .sample = sample, .time = sample->time };
	entry->cpu = merge->first_cpu;
	entry->missed = missed_before(merge, entry);
	if (entry->missed)
		entry->sample = NULL;
	return true;
}

/* Find a loss that no sample has followed yet. */
static bool peek_last_loss(const struct st_merge *merge, struct st_entry *entry)
{
	unsigned int nr;

	for_each_possible_cpu(nr) {
		s64 missed = st_missed(cpu_of(merge, nr)) - merge->cursors[nr].missed;

		/* Count first, then look: pairs with the barrier in st_count_miss(). */
		smp_rmb();
		if (missed > 0 && !next_sample(merge, nr)) {
			*entry = (struct st_entry){
				.missed = missed,
				.time = merge->horizon,
				.cpu = nr,
			};
			return true;
		}
	}
	return false;
}

/* Once sampling has stopped, the worker has had its time already. */
bool st_merge_peek(struct st_merge *merge, struct st_entry *entry)
{
	const struct st_instance *instance = merge->instance;
	bool enabled = instance->settings.enable;

	lockdep_assert_held(&instance->lock);
	merge->stalled = false;
	if (!peek_sample(merge, enabled ? merge->horizon : U64_MAX, entry)) {
		if (!peek_last_loss(merge, entry))
			return false;
	} else if (entry->sample && enabled &&
		   st_buffers_should_wait(instance, entry->sample, WORKER_PATIENCE)) {
		merge->stalled = true;
		return false;
	}
	entry->time = max(entry->time, merge->last_time);
	return true;
}

void st_merge_advance(struct st_merge *merge, const struct st_entry *entry)
{
	struct st_cursor *cursor = &merge->cursors[entry->cpu];

	lockdep_assert_held(&merge->instance->lock);
	merge->before_last = *cursor;
	merge->last_cpu = entry->cpu;
	merge->last_time = entry->time;
	if (entry->sample)
		cursor->pos = st_ring_after(&cpu_of(merge, entry->cpu)->ring,
					    &entry->sample->record);
	cursor->missed += entry->missed;
}

void st_merge_commit(struct st_merge *merge, bool all)
{
	unsigned int nr;

	lockdep_assert_held(&merge->instance->lock);
	for_each_possible_cpu(nr) {
		const struct st_cursor *end = &merge->cursors[nr];
		struct st_cpu *cpu = cpu_of(merge, nr);

		if (!all && nr == merge->last_cpu)
			end = &merge->before_last;
		while (!end->skip && cpu->ring.tail != end->pos)
			st_drop_oldest(&cpu->ring);
		cpu->missed_shown = end->missed;
	}
}
