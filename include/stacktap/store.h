/* SPDX-License-Identifier: GPL-2.0 */
/* Where samples wait: a ring and a set of counters for each CPU. */
#ifndef STACKTAP_STORE_H
#define STACKTAP_STORE_H

#include <linux/percpu.h>
#include <linux/seq_file.h>
#include <linux/wait.h>
#include <asm/local.h>
#include <stacktap/ring.h>
#include <stacktap/settings.h>
#include <stacktap/walk.h>

/* Fails sooner than wake the OOM killer. */
#define GFP_STORE	(GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct st_sample;

/* Written by the one sample that a CPU has in flight. */
struct st_counts {
	u64 hits;		/* but for those that were recursion */
	u64 lost;
	u64 throttled;
	u64 overwritten;
	u64 skipped_ticks;	/* cpu-clock came too late for them, so they are no hits */
	u64 deferred;		/* walks that the worker finished before they were stored */
	u64 kernel_ends[ST_END_COUNT];	/* one for each sample */
	u64 user_ends[ST_END_COUNT];
};

struct st_cpu {
	struct st_ring ring;
	struct st_repeats *repeats;	/* in count mode; else NULL */
	bool busy;			/* a sample is in flight */
	local_t recursion;		/* hits while @busy, perhaps from an NMI */
	struct st_counts counts;
	unsigned long rate_since;	/* max_rate's second began at these jiffies */
	unsigned int rate_used;
	u64 pace_began;			/* a sample in an interrupt did at this time */
	u64 paid_until;			/* those so far are within their share by then */
	u64 missed_shown;		/* the reader's: how much of st_missed() it has told */
};

DECLARE_PER_CPU(struct st_cpu, st_cpus);

/* The sampling path's, for a ring that has no room at hand. */
bool st_store_find_room(struct st_cpu *cpu, u32 size);

/* Whether the worker owes @sample something, and the rings can wait for @patience jiffies. */
bool st_store_should_wait(const struct st_sample *sample, unsigned long patience);

/* The rest may sleep, and is under st_lock unless it says otherwise. */

/* The buffer_kb and the mode that the store was made for.  The first is 0 while there is none. */
unsigned int st_store_kb(void);
enum st_mode st_store_mode(void);
unsigned int st_store_largest_dump(unsigned int kb);
/* What the unread samples and the sums take. */
u64 st_store_bytes(void);
/* Refuse a size that this board cannot spare. */
int st_store_check(unsigned int kb, struct st_why *why);
/* Change an empty store for a new one, or for none.  The gate may be left held. */
int st_store_remake(unsigned int kb, enum st_mode mode, struct st_why *why);
/* Drop the samples and zero the counters.  The gate is shut. */
void st_store_clear(void);
/* These two take no lock. */
int st_store_init(void);
void st_store_exit(void);
/* Call @func while no sample can be in flight on CPU @nr. */
void st_between_samples(unsigned int nr, void (*func)(struct st_cpu *cpu, void *data), void *data);

/* Start or stop the thread that folds the rings in count mode, unless that has been done. */
int st_keeper_start(struct st_why *why);
void st_keeper_stop(void);
/* Have it fold now, to free the handles that the rings hold.  This needs no lock. */
void st_keeper_kick(void);

/* The hits on @cpu that gave no sample. */
u64 st_missed(const struct st_cpu *cpu);
/* Those of all CPUs that no stream has told of, and those that the sums had no room for. */
u64 st_all_missed(void);
/* The reader found that these walks ended otherwise than the walkers thought. */
void st_stats_revise(const struct st_sample *sample, u32 hits, enum st_end kernel,
		     enum st_end user, unsigned int unnamed_frames);
/* They were stored, and have been lost since. */
void st_stats_revoke(const struct st_sample *sample, u32 hits);
/* The worker has finished a stored sample's walk.  It is the only caller, and holds no lock. */
void st_stats_finished(enum st_end end);
void st_stats_clear(void);
int st_stats_show(struct seq_file *seq);

/* Waking the reader.  None of this needs st_lock. */
extern wait_queue_head_t st_reader_queue;

/* Ask for a wake-up when a ring fills and, unless @timeout is 0, after that many jiffies. */
void st_wake_arm(unsigned long timeout);
/* Whether a wake-up has come since the last st_wake_take(). */
bool st_wake_due(void);
bool st_wake_take(void);
void st_wake_now(void);
/* A ring is filling.  Any context. */
void st_wake_soon(void);
void st_wake_init(void);
void st_wake_exit(void);

#endif
