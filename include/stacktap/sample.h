/* SPDX-License-Identifier: GPL-2.0 */
/* The sampling path, and the record that it leaves.  The record is no ABI. */
#ifndef STACKTAP_SAMPLE_H
#define STACKTAP_SAMPLE_H

#include <linux/sched.h>
#include <stacktap/arch_user.h>
#include <stacktap/ring.h>
#include <stacktap/settings.h>
#include <stacktap/user.h>

/* A walk goes this far past the depth, because the reader drops tracing's own frames. */
#define ST_SPARE_FRAMES	3

/* What a sample holds, in one word, so that the sampling path sees it change all at once. */
struct st_wanted {
	u32 depth : 14;
	u32 user_stack : 1;
	u32 user_regs : 1;
	u32 stack_dump : 16;
};

/* The kernel's frames are followed by the user's, then its registers, then its stack. */
struct st_sample {
	struct st_record record;
	union {
		u32 missed;	/* the low bits of st_missed() on its CPU, just before */
		u32 hits;	/* in count mode: how many this record stands for */
	};
	u64 time;
	u64 weight;
	pid_t pid;
	pid_t tid;
	unsigned long dump_size;	/* a multiple of 8 */

	/* From here on there is no padding, and count mode compares it all. */
	unsigned long comm[TASK_COMM_LEN / sizeof(long)];
	u16 kernel_frames;
	u16 kernel_end;
	u16 user_frames;
	u16 user_end;		/* if there are @user_frames */
	struct st_wanted wanted;
	u32 user_bits;		/* 32 or 64 if there are registers, else 0 */
	struct st_handle *handle;	/* to its mappings, and the rest of its walk; or NULL */
	const struct st_event *event;
	unsigned long frames[];
};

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

static inline u32 st_largest_sample(struct st_wanted wanted)
{
	unsigned int words = wanted.depth + ST_SPARE_FRAMES;

	words += wanted.user_stack ? wanted.depth : 0;
	words += wanted.user_regs ? ST_USER_REGS : 0;
	return st_sample_size(words, wanted.stack_dump);
}

/* What the code that was hit allows of the user half. */
enum st_freedom {
	ST_MAY_WAKE,		/* interrupts were on, so it holds none of the scheduler's locks */
	ST_MAY_READ,
	ST_MAY_READ_IF_SAFE,	/* it may be any code at all, as under a kprobe */
};

/* Add the current task's user side, if it has one.  Returns where the record ends. */
void *st_sample_user(struct st_sample *sample, enum st_freedom freedom);

/*
 * The ways in, from any context.  The reader hides our frames that lead from a
 * tracepoint to the walk, and knows them by names that start with "st_probe".
 */

/* The probe of every tracepoint.  It takes none of their arguments. */
void st_probe(void *event);
/* A kprobe has stopped a function at its entry. */
void st_sample_entry(struct st_event *event, const struct pt_regs *regs);
/* A timer has stopped the CPU. */
void st_sample_tick(struct st_event *event, const struct pt_regs *regs);
/* Count hits that the kernel kept from us, because one of our probes was running. */
void st_count_recursion(unsigned long hits);

/*
 * A sample in two steps, with interrupts masked.  If the current task is wanted, the
 * first fills what @find_room gives it; where that is NULL, the hit is lost.  The
 * second stores it, or loses it if @held is NULL.  It returns false if sampling has
 * stopped, unless @regardless.  Either way the caller must st_sample_put() its own.
 */
void st_probe_and_hold(struct st_event *event, struct st_wanted wanted,
		       struct st_sample *(*find_room)(void));
bool st_sample_release(struct st_event *event, const struct st_sample *held, u64 weight,
		       bool regardless);

/* Walk the caller's kernel stack into @sample, which has room for ST_MAX_DEPTH frames. */
void st_sample_aside(struct st_sample *sample);

/* The rest may sleep, and is under st_lock. */

enum st_gate {
	ST_GATE_OPEN,
	ST_GATE_HELD,	/* storage is being changed, and hits are counted as lost */
	ST_GATE_SHUT,	/* there are no hits */
};

/* Once the gate is not open, no sample is in flight. */
void st_sampler_set_gate(enum st_gate gate);
void st_sampler_configure(const struct st_settings *settings);
/* Whether an event of stop_on has been hit.  There are no more hits until it is reset. */
bool st_sampler_tripped(void);
void st_sampler_reset_trip(void);

#endif
