/* SPDX-License-Identifier: GPL-2.0 */
/* The sampling path, from a probe's hit to a record in a ring. */
#ifndef STACKTAP_CORE_SAMPLER_H
#define STACKTAP_CORE_SAMPLER_H

#include <linux/cpumask.h>
#include "ksym/ksym.h"
#include "field.h"
#include "sample.h"

struct st_instance;
struct st_probe;
struct st_shown;

enum st_state {
	ST_RUNNING,
	ST_PAUSED,	/* the buffers are being replaced, and hits are counted as lost */
	ST_CLEARING,	/* there are no hits, and what ends now would be cleared anyway */
	ST_STOPPED,	/* there are no hits */
};

/* What the path needs of an instance's settings.  Each field may change under a hit. */
struct st_sampler {
	bool limited;		/* by @state, by @crashing, by @max_rate or by stop_on */
	bool sums;		/* the mode does */
	bool persists;
	struct st_sample_spec spec;
	u32 room;		/* for the largest sample that @spec allows, or a larger */
	enum st_state state;
	unsigned int max_rate;
	bool crashing;		/* its rings are being printed, so it acts as if paused */
	int triggered;		/* an event of stop_on has been hit, so there are no more hits */
	struct cpumask stuck;	/* these did not answer the last st_sampler_sync() */
};

/*
 * The ways in, from any context and under any lock.  A reader hides our frames that lead from
 * a tracepoint to the walk, and knows them by names that start with "st_probe".  A static
 * one needs ST_KEEP_NAME().
 */

/* A tracepoint has been hit.  This takes none of its arguments, but only a struct st_probe. */
void st_probe(void *probe);

/* Where the kernel's walk starts. */
enum st_start {
	ST_FROM_HERE,
	ST_FROM_ENTRY,		/* of a function, which a kprobe has stopped */
	ST_FROM_RETURN,		/* in the caller of such a function, under a kretprobe */
	ST_FROM_INTERRUPT,	/* which the source has asked for, at its own pace */
	/* These two give the stacks of the subject, and are only for st_sample_thread(). */
	ST_FROM_SWITCH,		/* that took it off its CPU */
	ST_FROM_NOWHERE,	/* it could not be walked */
};

struct st_hit {
	enum st_start start;
	union {
		const struct st_stopped *entry;
		const struct pt_regs *regs;	/* of the interrupt */
	};
	unsigned int spent_returns;	/* of a return: st_count_spent_returns() */
	const struct task_struct *subject;	/* the filters test it in place of current */
	const void *object;		/* the key of the one that it stands for; or NULL */
	u64 weight;			/* or 0, for a hit that just counts */
	struct st_values values;	/* the source sets those that are not the task's */
};

/* Any other hit, and one of a probe that has terms. */
void st_probe_hit(struct st_probe *probe, struct st_hit *hit);

/* Whether a hit in the current task could be wanted, so that its record is worth making. */
bool st_probe_wants_task(const struct st_probe *probe);

/* The same for a subject.  Preemption is off. */
bool st_probe_wants_subject(const struct st_probe *probe, const struct task_struct *task);

/* Count hits that the source had no room for. */
void st_count_lost(struct st_instance *instance, unsigned long hits);

/* The same for what a source has kept and must give up, even after sampling has stopped. */
void st_count_dropped(struct st_instance *instance, unsigned long hits);

/*
 * Count hits that the kernel kept from us, because a probe was running or for lack of room.
 * They have no time, so they count even if stop_on has been hit since.
 */
void st_count_missed(struct st_instance *instance, unsigned long nested, unsigned long lost);

/* Count ticks that came too late to be taken.  In the source's interrupt. */
void st_count_skipped_ticks(struct st_instance *instance, u64 ticks);

/*
 * Take a sample whose weight is not known yet.  If the current task is wanted, this fills what
 * @find_room gives it, and returns that; where that is NULL, the hit is lost.  The caller must
 * st_sample_put() the result in the end.  Interrupts are masked.
 */
struct st_sample *st_probe_and_hold(struct st_probe *probe, struct st_sample_spec spec,
				    struct st_sample *(*find_room)(struct st_probe *probe));

/*
 * Store a copy of such a sample, or count it as lost if @held is NULL.  Returns false if
 * sampling has stopped, unless @regardless.  Interrupts are masked.
 */
bool st_sample_release(struct st_probe *probe, const struct st_sample *held, u64 weight,
		       bool regardless);

/* Walk the caller's kernel stack into @sample, which has room for ST_MAX_DEPTH frames. */
void st_sample_aside(struct st_sample *sample);

/*
 * Fill @sample for no instance, with the stacks of @hit's subject.  If that is not the current
 * task, it keeps its stack meanwhile, and its address space is ours.  The caller must
 * st_sample_put() the result.  Interrupts are masked.
 */
void st_sample_thread(struct st_sample *sample, const struct st_event *event,
		      struct st_sample_spec spec, const struct st_shown *shown,
		      const struct st_hit *hit);

/* Whether @cpu is in the middle of a sample.  If not, its rings are at rest.  Any context. */
bool st_cpu_in_sample(unsigned int cpu);

/* Keep new samples out of the rings, or let them in again.  This waits for none.  Any context. */
void st_sampler_set_crashing(struct st_instance *instance, bool crashing);

/* What the code that was hit allows of a sample's user half. */
enum st_probe_context {
	ST_MAY_WAKE,		/* interrupts were on, so it holds none of the scheduler's locks */
	ST_MAY_READ,
	ST_MAY_READ_IF_SAFE,	/* it may be any code at all, as under a kprobe */
};

/* Add @task's user side, if it has one.  Returns where the record ends. */
void *st_sample_user(struct st_sample *sample, struct task_struct *task,
		     enum st_probe_context context);

/* The rest sleeps, and needs the instance's lock. */

/* Follow the instance's settings.  A change in what a sample holds waits for every CPU. */
void st_sampler_configure(struct st_instance *instance);

/* Wait for the samples that are in flight.  The wait is bounded, and names a CPU that is stuck. */
void st_sampler_sync(struct st_instance *instance);

/* Change the state.  A change includes st_sampler_sync(). */
void st_sampler_set_state(struct st_instance *instance, enum st_state state);

/* Whether a sample that the last sync could not wait for may still be in flight on @cpu. */
bool st_sample_is_stuck(struct st_instance *instance, unsigned int cpu);

#endif
