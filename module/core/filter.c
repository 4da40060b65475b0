// SPDX-License-Identifier: GPL-2.0
/*
 * The slow half of filter.h.  A list of ids costs a bit for each that the kernel
 * could give out: 4 KB on a 32-bit board, and 512 KB on a 64-bit one.
 */
#include <linux/mm.h>
#include <linux/parser.h>
#include <linux/slab.h>
#include "lib/hook.h"
#include "filter.h"

#define MAX_ANCESTORS	32

static bool names_match(const struct st_names *names, const char *comm)
{
	const char *glob;

	for (glob = names->globs; *glob; glob += strlen(glob) + 1)
		if (match_wildcard(glob, comm))
			return true;
	return false;
}

/* An interrupt that comes between matches the same task, and never finds a half-made entry. */
static bool comm_passes(struct st_filter *filter)
{
	struct st_filter_cpu *cpu = raw_cpu_ptr(filter->cpus);
	/* Pairs with the release in update_names(). */
	u32 stamp = smp_load_acquire(&filter->comm_stamp);
	char comm[TASK_COMM_LEN + 1] = {};
	bool matched;

	if (st_comm_is_cached(cpu, stamp + 1))
		return true;
	memcpy(comm, current->comm, TASK_COMM_LEN);
	matched = names_match(&filter->names, comm);

	WRITE_ONCE(cpu->stamp, 0);
	barrier();	/* both are for an interrupt on this CPU, which tests these */
	memcpy(cpu->comm, comm, TASK_COMM_LEN);
	barrier();
	WRITE_ONCE(cpu->stamp, stamp + matched);
	return matched;
}

/* Under RCU or with preemption off, no ancestor can be freed. */
static bool descends_from_pids(const struct st_filter *filter, const struct task_struct *task)
{
	unsigned int steps;

	for (steps = 0; steps < MAX_ANCESTORS && pid_alive(task); steps++) {
		if (test_bit(task->tgid, filter->pid_map))
			return true;
		if (task->group_leader->start_time < filter->pids_since)
			break;
		task = rcu_dereference_raw(task->real_parent);
	}
	return false;
}

bool st_filter_passes(struct st_filter *filter)
{
	unsigned int tests = READ_ONCE(filter->tests);
	bool passes;

	preempt_disable_notrace();
	passes = st_filter_may_pass(filter, tests) &&
		 (!(tests & ST_BY_COMM) || comm_passes(filter)) &&
		 (IS_ENABLED(CONFIG_TRACEPOINTS) || !(tests & ST_BY_PID) ||
		  descends_from_pids(filter, current));
	preempt_enable_notrace();
	return passes;
}

bool st_filter_passes_task(const struct st_filter *filter, const struct task_struct *task)
{
	unsigned int tests = READ_ONCE(filter->tests);
	char comm[TASK_COMM_LEN + 1] = {};

	if (tests & ST_BY_PID && !(IS_ENABLED(CONFIG_TRACEPOINTS) ?
				   test_bit((u32)task->tgid, READ_ONCE(filter->pid_map)) :
				   descends_from_pids(filter, task)))
		return false;
	if (tests & ST_BY_TID && !test_bit((u32)task->pid, READ_ONCE(filter->tid_map)))
		return false;
	memcpy(comm, task->comm, TASK_COMM_LEN);
	return !(tests & ST_BY_COMM) || names_match(&filter->names, comm);
}

unsigned int st_period_weigh(atomic_t *skipped, unsigned int period)
{
	int seen = atomic_read(skipped), next;

	if (period <= 1)
		return 1;
	do
		next = seen + 1 < period ? seen + 1 : 0;
	while (!atomic_try_cmpxchg_relaxed(skipped, &seen, next));
	return next ? 0 : period;
}

/* Every new task passes here before it runs, so no id is taken for its last owner's. */
static void follow_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	const struct st_filter *filter = data;
	unsigned long *pids = READ_ONCE(filter->pid_map), *tids = READ_ONCE(filter->tid_map);

	if (pids && child->pid == child->tgid)
		assign_bit(child->tgid, pids, test_bit(parent->tgid, pids));
	if (tids)
		clear_bit(child->pid, tids);
}

static int follow_forks(struct st_filter *filter, bool needed)
{
	int err = 0;

	if (needed && !filter->follows_forks)
		err = st_hook_register("sched_process_fork", follow_fork, filter);
	else if (!needed && filter->follows_forks)
		st_hook_unregister("sched_process_fork", follow_fork, filter);
	filter->follows_forks = needed && !err;
	return err;
}

static bool alloc_bitmap(unsigned long **bitmap, const struct st_ids *ids)
{
	if (*bitmap || !ids->count)
		return true;
	WRITE_ONCE(*bitmap, kvzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long),
				     GFP_KERNEL | __GFP_NOWARN));
	/* Every CPU has seen it before it is told to use it. */
	kick_all_cpus_sync();
	return *bitmap;
}

/* A list that has only grown keeps the children that it has gathered.  Returns whether so. */
static bool update_ids(unsigned long *bitmap, struct st_ids *old, const struct st_ids *ids)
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

static void update_names(struct st_filter *filter, const struct st_names *names)
{
	if (!memcmp(&filter->names, names, sizeof(*names)))
		return;
	filter->names = *names;
	/* Pairs with the acquire in comm_passes(), which then sees these names. */
	smp_store_release(&filter->comm_stamp, filter->comm_stamp + 2 ?: 2);
}

static unsigned int tests_of(const struct st_settings *settings)
{
	return (settings->pids.count ? ST_BY_PID : 0) | (settings->tids.count ? ST_BY_TID : 0) |
	       (cpumask_empty(&settings->cpus) ? 0 : ST_BY_CPU) |
	       (*settings->comm.globs ? ST_BY_COMM : 0) | (settings->period > 1 ? ST_BY_PERIOD : 0);
}

int st_filter_update(struct st_filter *filter, const struct st_settings *settings,
		     struct st_errmsg *msg)
{
	unsigned int cpu, tests = tests_of(settings);

	if (!alloc_bitmap(&filter->pid_map, &settings->pids) ||
	    !alloc_bitmap(&filter->tid_map, &settings->tids) ||
	    follow_forks(filter, tests & (ST_BY_PID | ST_BY_TID)))
		return st_errorf(msg, -ENOMEM, "cannot follow tasks; free some memory");

	if (!update_ids(filter->pid_map, &filter->pids, &settings->pids))
		filter->pids_since = ktime_get_ns();
	update_ids(filter->tid_map, &filter->tids, &settings->tids);
	update_names(filter, &settings->comm);
	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu_ptr(filter->cpus, cpu)->wanted, st_wants_cpu(settings, cpu));
	WRITE_ONCE(filter->self, settings->self);
	WRITE_ONCE(filter->period, settings->period);
	WRITE_ONCE(filter->tests, tests);
	return 0;
}

int st_filter_init(struct st_filter *filter)
{
	filter->comm_stamp = 2;
	filter->reader = ST_NO_READER;
	filter->cpus = alloc_percpu(struct st_filter_cpu);
	return filter->cpus ? 0 : -ENOMEM;
}

void st_filter_exit(struct st_filter *filter)
{
	follow_forks(filter, false);
	kvfree(filter->pid_map);
	kvfree(filter->tid_map);
	free_percpu(filter->cpus);
}
