/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Count mode's first stage.  A sample that equals one in its CPU's ring adds to that
 * record's weight, and takes no room.  The keeper later folds the ring into the sums.
 *
 * So the writer changes records that it has committed, and the reader must first
 * freeze them: it starts a new round, on the writer's own CPU.
 */
#ifndef STACKTAP_REPEATS_H
#define STACKTAP_REPEATS_H

#include <linux/hash.h>
#include <stacktap/sample.h>
#include <stacktap/store.h>

#define ST_REPEAT_BITS	11

/* The latest record of each hash.  A slot from another round is empty. */
struct st_repeats {
	u32 round;
	struct {
		u32 round;
		u32 offset;
	} slots[1 << ST_REPEAT_BITS];
};

/*
 * Both loops take two words at a time, from the end.  The word before the frames is the
 * event, and that before the task's name is 0 in this mode, so either may be taken too.
 */
static __always_inline u32 st_repeat_slot(const struct st_sample *sample, const unsigned long *end)
{
	unsigned long hash = (unsigned long)sample->handle + sample->comm[0] +
			     (unsigned long)sample->event;

	for (; end > sample->frames; end -= 2)
		hash = (hash * 5 + end[-1]) * 5 + end[-2];
	return hash_long(hash, ST_REPEAT_BITS);
}

/* @old has room for as many frames.  If it has fewer, their counts differ. */
static __always_inline bool st_is_repeat(const struct st_sample *sample, const unsigned long *end,
					 const struct st_sample *old)
{
	const unsigned long *other = (const void *)old + ((const void *)end - (const void *)sample);

	for (; end > sample->comm; end -= 2, other -= 2)
		if (end[-1] != other[-1] || end[-2] != other[-2])
			return false;
	return true;
}

/* If not, @sample is about to be committed. */
static __always_inline bool st_merge_repeat(struct st_cpu *cpu, struct st_sample *sample,
					    const unsigned long *end)
{
	struct st_repeats *repeats = cpu->repeats;
	u32 slot = st_repeat_slot(sample, end);
	struct st_sample *old = (void *)cpu->ring.data + repeats->slots[slot].offset;

	if (repeats->slots[slot].round == repeats->round && st_is_repeat(sample, end, old)) {
		old->weight += sample->weight;
		old->hits++;
		return true;
	}
	repeats->slots[slot].round = repeats->round;
	repeats->slots[slot].offset = cpu->ring.head;
	sample->hits = 1;
	return false;
}

#endif
