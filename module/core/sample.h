/* SPDX-License-Identifier: GPL-2.0 */
/* The record that a sample leaves in a ring.  It is no ABI. */
#ifndef STACKTAP_CORE_SAMPLE_H
#define STACKTAP_CORE_SAMPLE_H

#include <linux/sched.h>
#include <stacktap/arch_user.h>
#include "lib/ring.h"
#include "user/user.h"

/* A walk goes this far past the depth, because the reader drops tracing's own frames. */
#define ST_SPARE_FRAMES	6

/* What a sample holds, in one word, so that the sampling path sees it change all at once. */
struct st_sample_spec {
	u32 depth : 14;
	u32 user_stack : 1;
	u32 user_regs : 1;
	u32 stack_dump : 16;
};

/* The kernel's frames are followed by the user's, its registers, its stack and the hit's values. */
struct st_sample {
	struct st_record record;
	union {
		u32 missed;	/* the low bits of st_missed() on its CPU, just before */
		u32 hits;	/* if the mode sums: how many this record stands for */
	};
	u64 time;
	u64 weight;
	pid_t pid;
	pid_t tid;
	unsigned long dump_size;	/* a multiple of 8 */

	/* From here on there is no padding, and st_samples_equal() compares it all. */
	unsigned long comm[TASK_COMM_LEN / sizeof(long)];
	u16 kernel_frames;
	u16 kernel_end;
	u16 user_frames;
	u16 user_end;		/* if there are @user_frames */
	struct st_sample_spec spec;
	u8 user_bits;		/* 32 or 64 if there are registers, else 0 */
	u8 revised;		/* a reader has passed it to st_stats_revise() */
	u16 values_size;
	struct st_handle *handle;	/* to its mappings, and the rest of its walk; or NULL */
	const struct st_event *event;
	unsigned long frames[];
};

/* The sample at @pos of @ring, or NULL at its head. */
static inline struct st_sample *st_sample_at(const struct st_ring *ring, u32 pos)
{
	return (struct st_sample *)st_ring_peek(ring, pos);
}

static inline const char *st_sample_comm(const struct st_sample *sample)
{
	return (const char *)sample->comm;
}

static inline unsigned long *st_sample_user_frames(const struct st_sample *sample)
{
	return (unsigned long *)sample->frames + sample->kernel_frames;
}

static inline unsigned long *st_sample_regs(const struct st_sample *sample)
{
	return st_sample_user_frames(sample) + sample->user_frames;
}

/* The bytes from the user's SP upward. */
static inline void *st_sample_dump(const struct st_sample *sample)
{
	return st_sample_regs(sample) + (sample->user_bits ? ST_USER_REGS : 0);
}

/* A struct st_kept, if the sample has a @values_size. */
static inline void *st_sample_values(const struct st_sample *sample)
{
	return st_sample_dump(sample) + sample->dump_size;
}

/* Drop what a sample refers to, as it leaves a ring or a table.  Any context. */
static inline void st_sample_put(const struct st_sample *sample)
{
	if (sample->handle)
		st_handle_put(sample->handle);
}

/* The frames that the worker has added, if it has by the first call of this.  Any context. */
static inline const struct st_tail *st_sample_tail(const struct st_sample *sample)
{
	if (sample->user_end != ST_END_UNFINISHED || !sample->handle)
		return NULL;
	return st_handle_settle(sample->handle);
}

static inline u32 st_sample_size(unsigned int words, unsigned int dump_size)
{
	return ALIGN(offsetof(struct st_sample, frames) + words * sizeof(unsigned long) + dump_size,
		     ST_RECORD_ALIGN);
}

static inline u32 st_largest_sample(struct st_sample_spec spec)
{
	unsigned int words = spec.depth + ST_SPARE_FRAMES;

	words += spec.user_stack ? spec.depth : 0;
	words += spec.user_regs ? ST_USER_REGS : 0;
	return st_sample_size(words, spec.stack_dump);
}

#endif
