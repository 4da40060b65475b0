/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where samples are summed, one that equals a record in its CPU's ring adds to that record's
 * weight, and takes no room.
 *
 * So the writer changes records that it has committed, and the reader must first freeze
 * them: it starts a new round, and waits until the writer's CPU has seen that.
 */
#ifndef STACKTAP_CORE_DEDUP_H
#define STACKTAP_CORE_DEDUP_H

#include <linux/hash.h>
#include "sample.h"

#define ST_DEDUP_BITS	11

/* The latest record of each hash.  A slot from another round is empty. */
struct st_dedup {
	u32 round;
	struct {
		u32 round;
		u32 offset;
	} slots[1 << ST_DEDUP_BITS];
};

static inline void st_dedup_next_round(struct st_dedup *dedup)
{
	WRITE_ONCE(dedup->round, dedup->round + 1);
}

/*
 * Both loops take two words at a time, from the end.  The word before the frames is the
 * event, and that before the task's name is 0 without a dump, so either may be taken too.
 */
static __always_inline u32 st_dedup_slot(const struct st_sample *sample, const unsigned long *end)
{
	unsigned long hash = (unsigned long)sample->handle + sample->comm[0] +
			     (unsigned long)sample->event;

	for (; end > sample->frames; end -= 2)
		hash = (hash * 5 + end[-1]) * 5 + end[-2];
	return hash_long(hash, ST_DEDUP_BITS);
}

/* @old has room for as many frames.  If it has fewer, their counts differ. */
static __always_inline bool st_samples_equal(const struct st_sample *sample,
					     const unsigned long *end, const struct st_sample *old)
{
	const unsigned long *other = (const void *)old + ((const void *)end - (const void *)sample);

	for (; end > sample->comm; end -= 2, other -= 2)
		if (end[-1] != other[-1] || end[-2] != other[-2])
			return false;
	return true;
}

/* Add @sample to an equal record, and return that.  With none, the caller commits it to @ring. */
static __always_inline struct st_sample *st_dedup_merge(struct st_dedup *dedup,
							const struct st_ring *ring,
							struct st_sample *sample,
							const unsigned long *end)
{
	u32 slot = st_dedup_slot(sample, end), round = READ_ONCE(dedup->round);
	struct st_sample *old = (void *)ring->data + dedup->slots[slot].offset;

	if (dedup->slots[slot].round == round && st_samples_equal(sample, end, old)) {
		old->weight += sample->weight;
		old->hits++;
		return old;
	}
	dedup->slots[slot].round = round;
	dedup->slots[slot].offset = ring->head;
	sample->hits = 1;
	return NULL;
}

#endif
