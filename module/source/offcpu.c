// SPDX-License-Identifier: GPL-2.0
/*
 * off-cpu samples a task as it goes to sleep, and stores the sample when the task next runs,
 * with the time between as its weight.
 *
 * Meanwhile the sample is pending, in a table that takes as much memory as the rings do.
 */
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "core/pending.h"
#include "lib/hook.h"
#include "sources.h"

#define NAME		"off-cpu"
#define MIN_BITS	7
#define MAX_BITS	16

/* Ids are given out in turn, so they spread evenly and need few ways. */
#define WAYS		8

/* The key of a wait that ended after sampling had stopped. */
#define ENDED		((void *)-1L)

struct slot {
	struct st_pending pending;
	u64 ended;
	u64 sample[];
};

struct waits {
	bool running;
	struct st_sample_spec spec;
	struct st_table table;
	unsigned int min_block_us;
	u64 cleared;		/* no wait counts from before this time */
};

static struct st_sample *sample_of(struct slot *slot)
{
	return (struct st_sample *)slot->sample;
}

static const void *key_of(const struct task_struct *task)
{
	return (void *)(long)task->pid;
}

static void leave_slot(struct slot *slot)
{
	st_pending_publish(&slot->pending, (unsigned long)slot->sample);
}

static bool take_slot(struct slot *slot)
{
	return st_pending_take(&slot->pending, st_pending_peek(&slot->pending));
}

static void free_slot(struct slot *slot)
{
	st_sample_put(sample_of(slot));
	st_table_remove(slot);
}

static struct st_sample *find_room(struct st_probe *probe)
{
	struct waits *waits = probe->data;
	struct slot *slot = st_table_add(&waits->table, key_of(current));

	return slot ? sample_of(slot) : NULL;
}

static u64 microseconds_waited(const struct waits *waits, struct slot *slot)
{
	u64 start = max(sample_of(slot)->time, READ_ONCE(waits->cleared));

	return slot->ended > start ? div_u64(slot->ended - start, NSEC_PER_USEC) : 0;
}

static void end_wait(struct st_probe *probe, struct slot *slot)
{
	const struct waits *waits = probe->data;
	u64 weight;

	slot->ended = ktime_get_mono_fast_ns();
	weight = microseconds_waited(waits, slot);
	if (weight < READ_ONCE(waits->min_block_us) ||
	    st_sample_release(probe, sample_of(slot), weight, false)) {
		free_slot(slot);
	} else {
		WRITE_ONCE(slot->pending.key, ENDED);
		leave_slot(slot);
	}
}

static void st_switch_probe(st_probe_switch, void *data, bool preempt, struct task_struct *prev,
			    struct task_struct *next)
{
	struct st_probe *probe = data;
	const struct waits *waits = probe->data;
	unsigned int state = st_task_state(prev);
	struct st_sample *sample;
	struct slot *slot;

	/* Pairs with the release in start(). */
	if (!smp_load_acquire(&waits->running))
		return;
	slot = next->pid ? st_pending_take_key(&waits->table, key_of(next)) : NULL;
	if (slot)
		end_wait(probe, slot);

	if (!prev->pid || preempt || state == TASK_RUNNING || state == TASK_DEAD)
		return;
	sample = st_probe_and_hold(probe, waits->spec, find_room);
	if (sample)
		leave_slot((void *)sample - offsetof(struct slot, sample));
}

ST_KEEP_NAME(st_probe_switch);

/* These all go to one ring, and must not push a flight recorder's last moments out of it. */
static void store_open_waits(struct st_probe *probe)
{
	const struct st_buffers *buffers = probe->instance->buffers;
	const struct waits *waits = probe->data;
	u64 now = ktime_get_mono_fast_ns(), weight;
	struct slot *slot;
	long room;

	/* A load that fails gives up its buffers before its probes. */
	if (!buffers)
		return;
	room = buffers->mode->overwrites ? buffers->kb * SZ_1K / 2 : LONG_MAX;
	st_for_each_entry(slot, &waits->table) {
		if (!take_slot(slot))
			continue;
		if (slot->pending.key != ENDED)
			slot->ended = now;
		weight = microseconds_waited(waits, slot);
		if (weight >= waits->min_block_us) {
			room -= sample_of(slot)->record.size;
			local_irq_disable();
			st_sample_release(probe, room >= 0 ? sample_of(slot) : NULL, weight, true);
			local_irq_enable();
		}
		free_slot(slot);
	}
}

static void stop(struct st_probe *probe)
{
	struct waits *waits = probe->data;

	if (!waits->running)
		return;
	WRITE_ONCE(waits->running, false);
	st_sampler_sync(probe->instance);
	store_open_waits(probe);
}

/* A CPU that was stuck in our probe when it stopped may have filled a slot since. */
static void free_table(struct waits *waits)
{
	struct slot *slot;

	kick_all_cpus_sync();
	st_for_each_entry(slot, &waits->table)
		if (take_slot(slot))
			free_slot(slot);
	st_table_destroy(&waits->table);
}

/* The old table goes only once there is a new one, so that a refusal changes nothing. */
static int start(struct st_probe *probe, const struct st_settings *settings, struct st_errmsg *msg)
{
	struct st_sample_spec spec = {
		.depth = settings->depth,
		.user_stack = settings->user_stack,
	};
	u32 size = sizeof(struct slot) + st_largest_sample(spec);
	u32 fit = settings->buffer_kb * SZ_1K / size * num_possible_cpus();
	unsigned int bits = clamp(ilog2(fit | 1), MIN_BITS, MAX_BITS);
	struct waits *waits = probe->data;
	struct st_table table;

	WRITE_ONCE(waits->min_block_us, settings->min_block_us);
	if (waits->running && bits == waits->table.bits &&
	    !memcmp(&waits->spec, &spec, sizeof(spec)))
		return 0;
	if (st_table_init(&table, bits, WAYS, size))
		return st_errorf(msg, -ENOMEM,
				 "no memory for " NAME "'s %zu KB; lower buffer_kb or depth",
				 st_table_size(&table) / SZ_1K);
	stop(probe);
	free_table(waits);
	waits->spec = spec;
	waits->table = table;
	/* Pairs with the acquire in st_probe_switch(), which then sees the table. */
	smp_store_release(&waits->running, true);
	return 0;
}

static void clear(struct st_probe *probe)
{
	WRITE_ONCE(((struct waits *)probe->data)->cleared, ktime_get_mono_fast_ns());
}

static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct waits *waits = kzalloc(sizeof(*waits), GFP_KERNEL);

	probe->data = waits;
	if (waits && !st_hook_register("sched_switch", st_probe_switch, probe))
		return 0;
	kfree(waits);
	probe->data = NULL;
	return st_errorf(msg, -ENOMEM, "no memory for a probe on " NAME);
}

static void detach(struct st_probe *probe)
{
	st_hook_unregister("sched_switch", st_probe_switch, probe);
	free_table(probe->data);
	kfree(probe->data);
}

static int offcpu_init(void)
{
	return st_event_add(&st_offcpu_source, NULL, NAME, ST_NO_DATA, NULL);
}

const struct st_source st_offcpu_source = {
	.prefix = NAME,
	.obstacle = IS_ENABLED(CONFIG_TRACEPOINTS) ? NULL : ST_NO_TRACEPOINTS,
	.init = offcpu_init,
	.attach = attach,
	.detach = detach,
	.start = start,
	.stop = stop,
	.clear = clear,
};
