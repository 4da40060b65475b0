// SPDX-License-Identifier: GPL-2.0
/*
 * The slow half of filter.h.  A list of ids costs a bit for each that the kernel
 * could give out: 4 KB on a 32-bit board, and 512 KB on a 64-bit one.
 */
#include <linux/mm.h>
#include <linux/parser.h>
#include <linux/slab.h>
#include <stacktap/filter.h>
#include <stacktap/source.h>

#define MAX_ANCESTORS	32

struct st_filter st_filter __read_mostly = { .comm_stamp = 2, .reader = ST_NO_READER };
DEFINE_PER_CPU(struct st_verdict, st_verdicts);

/* What is in force.  A hit may see the names half changed, but always sees them end. */
static struct st_ids pids, tids;
static struct st_names names;
static u64 pids_since;
static bool follows_forks;

static bool names_match(const char *comm)
{
	const char *glob;

	for (glob = names.globs; *glob; glob += strlen(glob) + 1)
		if (match_wildcard(glob, comm))
			return true;
	return false;
}

/* An interrupt that comes between judges the same task, and finds no stamp half made. */
static bool comm_passes(void)
{
	struct st_verdict *last = raw_cpu_ptr(&st_verdicts);
	/* Pairs with the release in apply_names(). */
	u32 stamp = smp_load_acquire(&st_filter.comm_stamp);
	char comm[TASK_COMM_LEN + 1] = {};
	bool matched;

	if (st_was_judged(last, stamp + 1))
		return true;
	memcpy(comm, current->comm, TASK_COMM_LEN);
	matched = names_match(comm);

	WRITE_ONCE(last->stamp, 0);
	barrier();	/* both are for an interrupt on this CPU, which tests these */
	memcpy(last->comm, comm, TASK_COMM_LEN);
	barrier();
	WRITE_ONCE(last->stamp, stamp + matched);
	return matched;
}

/* Preemption is off, so no ancestor can be freed. */
static bool descends_from_pids(const struct task_struct *task)
{
	unsigned int steps;

	for (steps = 0; steps < MAX_ANCESTORS && pid_alive(task); steps++) {
		if (test_bit(task->tgid, st_filter.pids))
			return true;
		if (task->group_leader->start_time < pids_since)
			break;
		task = rcu_dereference_sched(task->real_parent);
	}
	return false;
}

bool st_filter_passes(void)
{
	unsigned int tests = READ_ONCE(st_filter.tests);
	bool passes;

	preempt_disable_notrace();
	passes = st_filter_may_pass(tests) && (!(tests & ST_BY_COMM) || comm_passes()) &&
		 (IS_ENABLED(CONFIG_TRACEPOINTS) || !(tests & ST_BY_PID) ||
		  descends_from_pids(current));
	preempt_enable_notrace();
	return passes;
}

/* Each event counts for itself, or two that take turns would hide one another. */
unsigned int st_filter_weigh(struct st_event *event)
{
	unsigned int period = READ_ONCE(st_filter.period);
	int seen = atomic_read(&event->passed_over), next;

	if (period == 1 || READ_ONCE(event->stops))
		return 1;
	do
		next = seen + 1 < period ? seen + 1 : 0;
	while (!atomic_try_cmpxchg_relaxed(&event->passed_over, &seen, next));
	return next ? 0 : period;
}

/* Every new task passes here before it runs, so no id is taken for its last owner's. */
static void follow_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	unsigned long *processes = READ_ONCE(st_filter.pids), *threads = READ_ONCE(st_filter.tids);

	if (processes && child->pid == child->tgid)
		assign_bit(child->tgid, processes, test_bit(parent->tgid, processes));
	if (threads)
		clear_bit(child->pid, threads);
}

static int fit_fork_hook(bool needed)
{
	int err = 0;

	if (needed && !follows_forks)
		err = st_tracepoint_hook("sched_process_fork", follow_fork);
	else if (!needed && follows_forks)
		st_tracepoint_unhook("sched_process_fork", follow_fork);
	follows_forks = needed && !err;
	return err;
}

static int alloc_bitmap(unsigned long **bitmap, const struct st_ids *ids)
{
	if (*bitmap || !ids->count)
		return 0;
	WRITE_ONCE(*bitmap, kvzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long),
				     GFP_KERNEL | __GFP_NOWARN));
	/* Every CPU has seen it before it is told to use it. */
	kick_all_cpus_sync();
	return *bitmap ? 0 : -ENOMEM;
}

/* A list that has only grown keeps the children that it has gathered. */
static bool apply_ids(unsigned long *bitmap, struct st_ids *old, const struct st_ids *ids)
{
	bool grown = old->count && ids->count >= old->count &&
		     !memcmp(old->ids, ids->ids, old->count * sizeof(*ids->ids));
	unsigned int i;

	for (i = grown ? old->count : 0; i < ids->count; i++)
		set_bit(ids->ids[i], bitmap);
	if (!grown && ids->count) {
		for_each_set_bit(i, bitmap, PID_MAX_LIMIT)
			if (!st_ids_hold(ids, i))
				clear_bit(i, bitmap);
	}
	*old = *ids;
	return grown;
}

static void apply_names(const struct st_names *next)
{
	if (!memcmp(&names, next, sizeof(names)))
		return;
	names = *next;
	/* Pairs with the acquire in comm_passes(), which then sees these names. */
	smp_store_release(&st_filter.comm_stamp, st_filter.comm_stamp + 2 ?: 2);
}

static unsigned int tests_of(const struct st_settings *settings)
{
	return (settings->pids.count ? ST_BY_PID : 0) | (settings->tids.count ? ST_BY_TID : 0) |
	       (cpumask_empty(&settings->cpus) ? 0 : ST_BY_CPU) |
	       (*settings->comm.globs ? ST_BY_COMM : 0) | (settings->period > 1 ? ST_BY_PERIOD : 0);
}

int st_filter_apply(const struct st_settings *settings, struct st_why *why)
{
	unsigned int cpu, tests = tests_of(settings);
	int err = alloc_bitmap(&st_filter.pids, &settings->pids) ?:
		  alloc_bitmap(&st_filter.tids, &settings->tids) ?:
		  fit_fork_hook(tests & (ST_BY_PID | ST_BY_TID));

	if (err)
		return st_explain(why, err, "cannot follow tasks (error %d); free some memory",
				  err);

	if (!apply_ids(st_filter.pids, &pids, &settings->pids))
		pids_since = ktime_get_ns();
	apply_ids(st_filter.tids, &tids, &settings->tids);
	apply_names(&settings->comm);
	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu(st_verdicts, cpu).cpu_wanted, st_wants_cpu(settings, cpu));
	WRITE_ONCE(st_filter.self, settings->self);
	WRITE_ONCE(st_filter.period, settings->period);
	WRITE_ONCE(st_filter.tests, tests);
	return 0;
}

void st_filter_exit(void)
{
	kvfree(st_filter.pids);
	kvfree(st_filter.tids);
}
