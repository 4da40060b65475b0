/* SPDX-License-Identifier: GPL-2.0 */
/* An instance's counters.  Each CPU counts for itself, and nobody else writes to its counts. */
#ifndef STACKTAP_CORE_STATS_H
#define STACKTAP_CORE_STATS_H

#include <linux/seq_file.h>
#include <stacktap/walk.h>

struct st_cpu;
struct st_instance;
struct st_sample;

enum st_counter {
	ST_NR_HITS,		/* but for those that were recursion */
	ST_NR_LOST,
	ST_NR_THROTTLED,
	ST_NR_OVERWRITTEN,
	ST_NR_SKIPPED_TICKS,	/* cpu-clock came too late for them, so they are no hits */
	ST_NR_DEFERRED,
	ST_NR_UNNAMED,
	ST_NR_KERNEL_ENDS,		/* one for each sample, by how its walk ended */
	ST_NR_USER_ENDS = ST_NR_KERNEL_ENDS + ST_END_COUNT,
	ST_COUNTERS = ST_NR_USER_ENDS + ST_END_COUNT
};

struct st_stats {
	/* Readers and clearing add these to the CPUs' counts, modulo 2^64. */
	u64 corrections[ST_COUNTERS];
	/* The worker counts here how the walks ended that were stored as unfinished. */
	u64 finished[ST_END_COUNT];
};

/* How many hits on @cpu have given no sample.  Any context. */
u64 st_missed(const struct st_cpu *cpu);

/* The rest needs the instance's lock. */

/* A reader has found how the walks of @sample really ended.  Only its first call counts. */
void st_stats_revise(struct st_instance *instance, struct st_sample *sample, u32 hits,
		     enum st_end kernel, enum st_end user, unsigned int unnamed_frames);

/* @sample was stored, and has been lost since. */
void st_stats_revoke(struct st_instance *instance, const struct st_sample *sample, u32 hits);

/* Make every counter read as zero.  Sampling does not run. */
void st_stats_clear(struct st_instance *instance);

/* Print the counters.  Sleeps, for a bounded time. */
int st_stats_show(struct st_instance *instance, struct seq_file *seq);

#endif
