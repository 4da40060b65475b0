/* SPDX-License-Identifier: GPL-2.0 */
/* Where an instance's samples wait: a ring for each CPU, and whatever its mode adds. */
#ifndef STACKTAP_CORE_BUFFERS_H
#define STACKTAP_CORE_BUFFERS_H

#include <linux/sizes.h>
#include <asm/local.h>
#include "dedup.h"
#include "live.h"
#include "settings.h"
#include "stats.h"

/* An instance's state on one CPU.  The sample in flight there writes all but the last field. */
struct st_cpu {
	struct st_ring ring;
	struct st_dedup *dedup;		/* if the mode sums; else NULL */
	local_t recursion;		/* hits during another sample, perhaps from an NMI */
	u64 counts[ST_COUNTERS];
	unsigned long rate_since;	/* max_rate's second began at these jiffies */
	unsigned int rate_used;
	u64 missed_shown;		/* how much of st_missed() a reader has told */
};

struct st_buffers {
	const struct st_mode *mode;
	unsigned int kb;
	void *state;		/* the mode's own; or NULL */
	struct st_objects objects;
	void *memory[];		/* for each CPU: its dedup table if it has one, then its ring */
};

static inline unsigned int st_largest_dump(unsigned int kb)
{
	return min_t(unsigned int, kb * SZ_1K / 4, ST_MAX_DUMP);
}

/* Drop the oldest sample of @ring, as its only reader.  False if it is empty.  Any context. */
bool st_drop_oldest(struct st_ring *ring);

/* A make_room() that loses the new sample, and wakes the reader of a ring that is half full. */
bool st_make_room_or_wake(struct st_instance *instance, struct st_cpu *cpu, u32 size);

/* Whether the worker owes @sample something, and the rings can wait for @patience jiffies. */
bool st_buffers_should_wait(const struct st_instance *instance, const struct st_sample *sample,
			    unsigned long patience);

/* The rest may sleep, and needs the instance's lock. */

/* What the unread samples and the sums take. */
u64 st_buffers_used(const struct st_instance *instance);

/* Refuse a size that this board cannot spare, beside the other instances. */
int st_buffers_check(const struct st_instance *instance, unsigned int kb, struct st_errmsg *msg);

/* Make the buffers suit @next.  A change waits for every CPU, and may leave sampling paused. */
int st_buffers_update(struct st_instance *instance, const struct st_settings *next,
		      struct st_errmsg *msg);

/* Empty the rings into the sums, if the mode has any.  The wait is bounded. */
void st_buffers_flush(struct st_instance *instance);

/* Drop the samples and the sums.  Sampling does not run. */
void st_buffers_clear(struct st_instance *instance);

/* Free them, once nothing else uses the instance.  This needs no lock, and waits for every CPU. */
void st_buffers_exit(struct st_instance *instance);

#endif
