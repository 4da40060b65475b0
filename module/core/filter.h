/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a hit is wanted is decided before any walk.  A board may turn away nearly all
 * hits, so the inline part takes no lock, masks no interrupt and makes no call.
 */
#ifndef STACKTAP_CORE_FILTER_H
#define STACKTAP_CORE_FILTER_H

#include <linux/percpu.h>
#include <linux/sched.h>
#include "user/user.h"
#include "settings.h"

enum { ST_BY_PID = 1, ST_BY_TID = 2, ST_BY_CPU = 4, ST_BY_COMM = 8, ST_BY_PERIOD = 16 };

/* This is not NULL, which a task has for its struct pid late in its exit. */
#define ST_NO_READER	((const struct pid *)-1L)

struct st_filter_cpu {
	unsigned long comm[TASK_COMM_LEN / sizeof(long)];	/* the last that was matched here */
	u32 stamp;		/* the filter's at that time, plus one if it passed */
	bool wanted;		/* this CPU is */
};

/* Each field may change under a hit.  A bitmap stays once it is there. */
struct st_filter {
	unsigned int tests;
	u32 comm_stamp;		/* even and not 0; it changes with @names */
	struct st_filter_cpu __percpu *cpus;
	const struct pid *reader;
	unsigned long *pid_map;
	unsigned long *tid_map;
	unsigned int period;
	bool self;
	bool follows_forks;
	u64 pids_since;
	struct st_names names;	/* updated without a lock, and always NUL-terminated */
	struct st_ids pids;	/* what the bitmaps started from */
	struct st_ids tids;
};

/* The name is read first: an interrupt may match this task meanwhile, but no other. */
static __always_inline bool st_comm_is_cached(const struct st_filter_cpu *cpu, u32 stamp)
{
	unsigned long comm[ARRAY_SIZE(cpu->comm)], differs = 0;
	unsigned int i;

	__builtin_memcpy(comm, current->comm, sizeof(comm));
	for (i = 0; i < ARRAY_SIZE(comm); i++)
		differs |= comm[i] ^ cpu->comm[i];
	barrier();	/* pairs with those in comm_passes() */
	return !differs && cpu->stamp == stamp;
}

/* No is final.  Yes is, too, unless @tests has ST_BY_COMM.  Preemption is off. */
static __always_inline bool st_filter_may_pass(const struct st_filter *filter, unsigned int tests)
{
	const struct st_filter_cpu *cpu = raw_cpu_ptr(filter->cpus);
	const struct task_struct *task = current;

	if (tests & ST_BY_COMM && st_comm_is_cached(cpu, READ_ONCE(filter->comm_stamp)))
		return false;
	if (tests & ST_BY_CPU && !READ_ONCE(cpu->wanted))
		return false;
	/* Without tracepoints no fork is seen, so st_filter_passes() looks at ancestors. */
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tests & ST_BY_PID &&
	    !test_bit((u32)task->tgid, READ_ONCE(filter->pid_map)))
		return false;
	return !(tests & ST_BY_TID) || test_bit((u32)task->pid, READ_ONCE(filter->tid_map));
}

/* Whether the current task and CPU pass every test.  Any context. */
bool st_filter_passes(struct st_filter *filter);

/* Whether any task passes the tests of ids and names.  Under RCU, or with preemption off. */
bool st_filter_passes_task(const struct st_filter *filter, const struct task_struct *task);

static inline bool st_filter_passes_cpu(const struct st_filter *filter, unsigned int cpu)
{
	return !(READ_ONCE(filter->tests) & ST_BY_CPU) ||
	       READ_ONCE(per_cpu_ptr(filter->cpus, cpu)->wanted);
}

/* Count a hit in @skipped.  Returns its weight, which is 0 if @period skips it.  Any context. */
unsigned int st_period_weigh(atomic_t *skipped, unsigned int period);

static __always_inline bool st_is_ours(const struct st_filter *filter,
				       const struct task_struct *task)
{
	return task->thread_pid == READ_ONCE(filter->reader) || task == READ_ONCE(st_worker_task);
}

/* Whether this hit is the doing of the instance's reader or of the worker, and is not wanted. */
static __always_inline bool st_is_self(const struct st_filter *filter)
{
	return unlikely(st_is_ours(filter, current)) && in_task() && !READ_ONCE(filter->self);
}

/* Name the task that reads the samples, or NULL.  This takes no reference. */
static inline void st_filter_set_reader(struct st_filter *filter, const struct pid *reader)
{
	WRITE_ONCE(filter->reader, reader ?: ST_NO_READER);
}

/* Follow @settings.  Sleeps, under the instance's lock.  A first id waits for every CPU. */
int st_filter_update(struct st_filter *filter, const struct st_settings *settings,
		     struct st_errmsg *msg);

/* For an instance's creation, and for its end after the last hit.  Both sleep. */
int st_filter_init(struct st_filter *filter);
void st_filter_exit(struct st_filter *filter);

#endif
