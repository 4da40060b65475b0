// SPDX-License-Identifier: GPL-2.0
/*
 * run-delay samples what a CPU runs while a task waits for it: at each tick, and at the switch
 * that ends the wait.  Each sample weighs the part of the wait that no earlier one has.
 *
 * The hooks run under the lock of their task's runqueue.  A tick does not, but it only moves a
 * wait's count on, and masked interrupts keep the task from being freed.
 */
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "lib/hook.h"
#include "lib/table.h"
#include "core/ticker.h"
#include "subject.h"

#define NAME		"run-delay"
#define TABLE_BITS	11

static const struct st_field fields[] = ST_SUBJECT_FIELDS("delay_us");

/* Times are the low bits of a count of microseconds, so that one xchg() moves them on. */
struct wait {
	const struct task_struct *task;
	u32 began;
	atomic_t sampled_until;
};

struct waits {
	bool running;
	struct st_ticker *ticker;
	struct st_table table;
	DECLARE_BITMAP(waiting, ST_TABLE_ENTRIES(TABLE_BITS));	/* spares a tick the whole table */
};

static u32 now_us(void)
{
	return div_u64(ktime_get_mono_fast_ns(), NSEC_PER_USEC);
}

static void begin_wait(struct st_probe *probe, const struct task_struct *task)
{
	struct waits *waits = probe->data;
	struct wait *wait;

	if (!task->pid || !st_probe_wants_subject(probe, task) ||
	    st_table_find(&waits->table, task))
		return;
	wait = st_table_add(&waits->table, task);
	if (!wait) {
		st_count_lost(probe->instance, 1);
		return;
	}
	wait->began = now_us();
	atomic_set(&wait->sampled_until, wait->began);
	smp_mb__before_atomic();	/* pairs with the barrier in on_tick() */
	set_bit(wait - (struct wait *)waits->table.entries, waits->waiting);
}

static void end_wait(struct waits *waits, struct wait *wait)
{
	if (!wait)
		return;
	clear_bit(wait - (struct wait *)waits->table.entries, waits->waiting);
	st_table_remove(wait);
}

static __always_inline void sample(struct st_probe *probe, struct wait *wait, struct st_hit *hit)
{
	u32 now = now_us();
	s32 more = now - atomic_xchg(&wait->sampled_until, now);

	hit->weight = more;
	if (more > 0)
		st_hit_for_subject(probe, hit, now - wait->began);
}

/* A task that is still on its CPU does not wait, and may wake itself without the lock. */
static void on_wakeup(void *data, struct task_struct *task)
{
	struct st_probe *probe = data;

	if (READ_ONCE(((struct waits *)probe->data)->running) && !st_task_on_cpu(task))
		begin_wait(probe, task);
}

static void st_switch_probe(st_probe_run, void *data, bool preempt, struct task_struct *prev,
			    struct task_struct *next)
{
	struct st_probe *probe = data;
	struct waits *waits = probe->data;
	struct wait *wait;

	if (!READ_ONCE(waits->running))
		return;
	wait = next->pid ? st_table_find(&waits->table, next) : NULL;
	if (wait)
		sample(probe, wait, &(struct st_hit){ .subject = next });
	end_wait(waits, wait);

	/* It has an entry if it came to this CPU while sampling was just starting. */
	end_wait(waits, prev->pid ? st_table_find(&waits->table, prev) : NULL);
	if (preempt || st_task_state(prev) == TASK_RUNNING)
		begin_wait(probe, prev);
}

ST_KEEP_NAME(st_probe_run);

static void on_tick(struct st_probe *probe, const struct st_tick *tick, const struct pt_regs *regs)
{
	struct waits *waits = probe->data;
	unsigned int i;

	if (!READ_ONCE(waits->running))
		return;
	for_each_set_bit(i, waits->waiting, ST_TABLE_ENTRIES(TABLE_BITS)) {
		struct wait *wait = (struct wait *)waits->table.entries + i;
		struct st_hit hit = { .start = ST_FROM_INTERRUPT, .regs = regs };

		smp_rmb();	/* pairs with the barrier in begin_wait() */
		hit.subject = READ_ONCE(wait->task);
		if (hit.subject && hit.subject != current &&
		    task_cpu(hit.subject) == smp_processor_id())
			sample(probe, wait, &hit);
	}
}

/* Switches go unseen while it is stopped, so the table's tasks may have gone. */
static int start(struct st_probe *probe, const struct st_settings *settings, struct st_errmsg *msg)
{
	struct waits *waits = probe->data;

	if (!waits->running) {
		kick_all_cpus_sync();
		st_table_clear(&waits->table);
		bitmap_zero(waits->waiting, ST_TABLE_ENTRIES(TABLE_BITS));
		kick_all_cpus_sync();
		WRITE_ONCE(waits->running, true);
	}
	st_ticker_start(waits->ticker, settings, msg);
	return 0;
}

static void stop(struct st_probe *probe)
{
	struct waits *waits = probe->data;

	WRITE_ONCE(waits->running, false);
	st_ticker_stop(waits->ticker);
}

static const struct st_hook hooks[] = {
	{ "sched_switch", st_probe_run },
	{ "sched_wakeup", on_wakeup },
	{ "sched_wakeup_new", on_wakeup },
	{}
};

static void free_waits(struct st_probe *probe)
{
	struct waits *waits = probe->data;

	if (waits->ticker)
		st_ticker_destroy(waits->ticker);
	st_table_destroy(&waits->table);
	kfree(waits);
	probe->data = NULL;
}

static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct waits *waits = kzalloc(sizeof(*waits), GFP_KERNEL);

	probe->data = waits;
	if (waits) {
		waits->ticker = st_ticker_create(probe, on_tick);
		if (waits->ticker &&
		    !st_table_init(&waits->table, TABLE_BITS, ST_TABLE_WAYS, sizeof(struct wait)) &&
		    !st_hooks_register(hooks, probe))
			return 0;
		free_waits(probe);
	}
	return st_errorf(msg, -ENOMEM, "no memory for a probe on " NAME);
}

static void detach(struct st_probe *probe)
{
	st_hooks_unregister(hooks, probe);
	free_waits(probe);
}

static int rundelay_init(void)
{
	return st_event_add(&st_rundelay_source, NULL, NAME, ST_NO_DATA, NULL);
}

const struct st_source st_rundelay_source = {
	.prefix = NAME,
	.obstacle = IS_ENABLED(CONFIG_TRACEPOINTS) ? NULL : ST_NO_TRACEPOINTS,
	.least_period = ST_LEAST_TICK_NS,
	.fields = fields,
	.init = rundelay_init,
	.attach = attach,
	.detach = detach,
	.start = start,
	.stop = stop,
};
