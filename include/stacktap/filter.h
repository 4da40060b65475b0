/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a hit is wanted, decided before any walk.  A board may turn away nearly
 * all of them, so this takes no lock, masks no interrupt and makes no call.
 */
#ifndef STACKTAP_FILTER_H
#define STACKTAP_FILTER_H

#include <linux/percpu.h>
#include <linux/sched.h>
#include <stacktap/settings.h>

enum { ST_BY_PID = 1, ST_BY_TID = 2, ST_BY_CPU = 4, ST_BY_COMM = 8, ST_BY_PERIOD = 16 };

enum st_thread { ST_WORKER, ST_KEEPER, ST_THREADS };

/* Not NULL, which a task has for its struct pid late in its exit. */
#define ST_NO_READER	((const struct pid *)-1L)

/* Each field may change under a hit.  A bitmap, once there, stays. */
struct st_filter {
	unsigned int tests;
	unsigned int period;
	unsigned long *pids;
	unsigned long *tids;
	u32 comm_stamp;		/* even and not 0; it changes with the list of names */
	bool self;
	const struct pid *reader;
	const struct task_struct *threads[ST_THREADS];
};

/* The last name that a CPU has judged.  @stamp is the list's, plus one if it matched. */
struct st_verdict {
	unsigned long comm[TASK_COMM_LEN / sizeof(long)];
	u32 stamp;
	bool cpu_wanted;
};

extern struct st_filter st_filter;
DECLARE_PER_CPU(struct st_verdict, st_verdicts);

/* The name comes first: an interrupt may judge this task meanwhile, but no other. */
static __always_inline bool st_was_judged(const struct st_verdict *last, u32 stamp)
{
	unsigned long comm[ARRAY_SIZE(last->comm)], differs = 0;
	unsigned int i;

	__builtin_memcpy(comm, current->comm, sizeof(comm));
	for (i = 0; i < ARRAY_SIZE(comm); i++)
		differs |= comm[i] ^ last->comm[i];
	barrier();	/* pairs with those in comm_passes() */
	return !differs && last->stamp == stamp;
}

/* No is final.  Yes is, too, unless @tests has ST_BY_COMM.  Preemption is off. */
static __always_inline bool st_filter_may_pass(unsigned int tests)
{
	const struct st_verdict *last = raw_cpu_ptr(&st_verdicts);
	const struct task_struct *task = current;

	if (tests & ST_BY_COMM && st_was_judged(last, READ_ONCE(st_filter.comm_stamp)))
		return false;
	if (tests & ST_BY_CPU && !READ_ONCE(last->cpu_wanted))
		return false;
	/* Without tracepoints no fork is seen, so st_filter_passes() looks at ancestors. */
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tests & ST_BY_PID &&
	    !test_bit((u32)task->tgid, READ_ONCE(st_filter.pids)))
		return false;
	return !(tests & ST_BY_TID) || test_bit((u32)task->pid, READ_ONCE(st_filter.tids));
}

/* The whole answer, for the current task and CPU.  Any context. */
bool st_filter_passes(void);
/* The weight of this hit of @event, which is 0 if the period passes over it. */
unsigned int st_filter_weigh(struct st_event *event);

/* Whether this is our own doing.  The worker borrows an mm now and then. */
static __always_inline bool st_is_self(void)
{
	struct task_struct *task = current;
	const struct pid *reader = READ_ONCE(st_filter.reader);
	bool ours = !(task->flags & PF_KTHREAD) ? task_pid(task) == reader :
		    task == READ_ONCE(st_filter.threads[ST_WORKER]) ||
		    task == READ_ONCE(st_filter.threads[ST_KEEPER]);

	return unlikely(ours) && in_task() && !READ_ONCE(st_filter.self);
}

/* These name the tasks whose own hits are not sampled, or NULL.  They take no reference. */
static inline void st_filter_set_reader(const struct pid *reader)
{
	WRITE_ONCE(st_filter.reader, reader ?: ST_NO_READER);
}

static inline void st_filter_set_thread(enum st_thread which, const struct task_struct *thread)
{
	WRITE_ONCE(st_filter.threads[which], thread);
}

/* This may sleep, and is under st_lock. */
int st_filter_apply(const struct st_settings *settings, struct st_why *why);
/* No probe of ours runs any more. */
void st_filter_exit(void);

#endif
