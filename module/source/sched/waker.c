// SPDX-License-Identifier: GPL-2.0
/* waker samples whoever ends a task's sleep, with the length of that sleep as the weight. */
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "lib/hook.h"
#include "lib/table.h"
#include "subject.h"

#define NAME		"waker"
#define TABLE_BITS	12

static const struct st_field fields[] = ST_SUBJECT_FIELDS("slept_us");

/* A task has one from the switch that takes it off its CPU to the one that brings it back. */
struct sleep {
	const struct task_struct *task;
	bool has_begun;
	u64 began;
};

struct sleeps {
	bool running;
	struct st_table table;
};

static void on_switch_in(struct sleeps *sleeps, const struct task_struct *task)
{
	struct sleep *sleep = st_table_find(&sleeps->table, task);

	if (!sleep)
		return;
	sleep->has_begun = false;
	st_table_remove(sleep);
}

static void st_switch_probe(on_switch, void *data, bool preempt, struct task_struct *prev,
			    struct task_struct *next)
{
	struct st_probe *probe = data;
	struct sleeps *sleeps = probe->data;
	unsigned int state = st_task_state(prev);
	struct sleep *sleep;

	if (!READ_ONCE(sleeps->running))
		return;
	if (next->pid)
		on_switch_in(sleeps, next);
	if (!prev->pid || preempt || state == TASK_RUNNING || state == TASK_DEAD ||
	    !st_probe_wants_subject(probe, prev))
		return;
	sleep = st_table_add(&sleeps->table, prev);
	if (!sleep) {
		st_count_lost(probe->instance, 1);
		return;
	}
	sleep->began = ktime_get_mono_fast_ns();
	/* Pairs with the acquire in st_probe_waking(), which then sees the time. */
	smp_store_release(&sleep->has_begun, true);
}

/* This runs in the waker, while sched_wakeup may run on the CPU of the task that is woken. */
static void st_probe_waking(void *data, struct task_struct *task)
{
	struct st_probe *probe = data;
	const struct sleeps *sleeps = probe->data;
	struct st_hit hit = { .subject = task };
	const struct sleep *sleep;
	s64 slept;

	sleep = READ_ONCE(sleeps->running) ? st_table_find(&sleeps->table, task) : NULL;
	/* Pairs with the release in on_switch(). */
	if (!sleep || !smp_load_acquire(&sleep->has_begun))
		return;
	slept = ktime_get_mono_fast_ns() - sleep->began;
	hit.weight = div_u64(max_t(s64, slept, NSEC_PER_USEC), NSEC_PER_USEC);
	st_hit_for_subject(probe, &hit, hit.weight);
}

ST_KEEP_NAME(st_probe_waking);

/* Both hooks run with interrupts masked.  Switches go unseen while it is stopped. */
static int start(struct st_probe *probe, const struct st_settings *settings, struct st_errmsg *msg)
{
	struct sleeps *sleeps = probe->data;

	if (sleeps->running)
		return 0;
	kick_all_cpus_sync();
	st_table_clear(&sleeps->table);
	kick_all_cpus_sync();
	WRITE_ONCE(sleeps->running, true);
	return 0;
}

static void stop(struct st_probe *probe)
{
	WRITE_ONCE(((struct sleeps *)probe->data)->running, false);
}

static void free_sleeps(struct st_probe *probe)
{
	struct sleeps *sleeps = probe->data;

	st_table_destroy(&sleeps->table);
	kfree(sleeps);
	probe->data = NULL;
}

static const struct st_hook hooks[] = {
	{ "sched_switch", on_switch },
	{ "sched_waking", st_probe_waking },
	{}
};

static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct sleeps *sleeps = kzalloc(sizeof(*sleeps), GFP_KERNEL);

	probe->data = sleeps;
	if (sleeps) {
		if (!st_table_init(&sleeps->table, TABLE_BITS, ST_TABLE_WAYS,
				   sizeof(struct sleep)) &&
		    !st_hooks_register(hooks, probe))
			return 0;
		free_sleeps(probe);
	}
	return st_errorf(msg, -ENOMEM, "no memory for a probe on " NAME);
}

static void detach(struct st_probe *probe)
{
	st_hooks_unregister(hooks, probe);
	free_sleeps(probe);
}

static int waker_init(void)
{
	return st_event_add(&st_waker_source, NULL, NAME, ST_NO_DATA, NULL);
}

/* A tracepoint's bare name may start with ours. */
static bool owns(const char *name)
{
	return !strcmp(name, NAME);
}

const struct st_source st_waker_source = {
	.owns = owns,
	.obstacle = IS_ENABLED(CONFIG_TRACEPOINTS) ? NULL : ST_NO_TRACEPOINTS,
	.fields = fields,
	.init = waker_init,
	.attach = attach,
	.detach = detach,
	.start = start,
	.stop = stop,
};
