// SPDX-License-Identifier: GPL-2.0
/*
 * off-cpu samples a task as it goes to sleep, and stores the sample when the task next runs,
 * with the time between as its weight.
 *
 * Meanwhile the sample lies in a fixed table, which takes as much memory as the rings do and
 * has room for at least MIN_SETS * WAYS tasks.  Whoever makes a slot BUSY owns it.
 */
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <stacktap/compat.h>
#include "lib/hook.h"
#include "sources.h"

#define NAME		"off-cpu"
#define WAYS		8
#define MIN_SETS	16
#define MAX_SETS	8192

#define FREE		0
#define BUSY		(-1)
#define ENDED		(-2)	/* after sampling had stopped, so the sample is still here */

struct shape {
	struct st_sample_spec spec;
	u32 sets;
	u32 slot_size;
};

struct slot {
	pid_t tid;		/* or FREE, BUSY or ENDED */
	u64 ended;
	u64 sample[];
};

struct waits {
	bool running;
	struct shape shape;
	void *table;
	unsigned int min_block_us;
	u64 cleared;		/* no wait counts from before this time */
};

static struct st_sample *sample_of(struct slot *slot)
{
	return (struct st_sample *)slot->sample;
}

/* Ids are given out in turn, so their low bits spread them evenly. */
static struct slot *slot_of(const struct waits *waits, pid_t tid, unsigned int way)
{
	size_t set = tid & (waits->shape.sets - 1);

	return waits->table + (set * WAYS + way) * waits->shape.slot_size;
}

static bool take_slot(struct slot *slot, pid_t tid)
{
	/* Pairs with the release in leave_slot(). */
	return READ_ONCE(slot->tid) == tid && cmpxchg(&slot->tid, tid, BUSY) == tid;
}

static void leave_slot(struct slot *slot, pid_t tid)
{
	if (tid == FREE)
		st_sample_put(sample_of(slot));
	/* Pairs with the cmpxchg() in take_slot(), whose caller then sees the sample. */
	smp_store_release(&slot->tid, tid);
}

static struct slot *find_slot(const struct waits *waits, pid_t tid, pid_t holding)
{
	unsigned int way;

	for (way = 0; way < WAYS; way++)
		if (take_slot(slot_of(waits, tid, way), holding))
			return slot_of(waits, tid, way);
	return NULL;
}

static struct st_sample *find_room(struct st_probe *probe)
{
	struct slot *slot = find_slot(probe->data, current->pid, FREE);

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
	bool done;
	u64 weight;

	slot->ended = ktime_get_mono_fast_ns();
	weight = microseconds_waited(waits, slot);
	done = weight < READ_ONCE(waits->min_block_us) ||
	       st_sample_release(probe, sample_of(slot), weight, false);
	leave_slot(slot, done ? FREE : ENDED);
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
	slot = next->pid ? find_slot(waits, next->pid, next->pid) : NULL;
	if (slot)
		end_wait(probe, slot);

	if (!prev->pid || preempt || state == TASK_RUNNING || state == TASK_DEAD)
		return;
	sample = st_probe_and_hold(probe, waits->shape.spec, find_room);
	if (sample)
		leave_slot((void *)sample - offsetof(struct slot, sample), prev->pid);
}

/* These all go to one ring, and must not push a flight recorder's last moments out of it. */
static void store_open_waits(struct st_probe *probe)
{
	const struct st_buffers *buffers = probe->instance->buffers;
	const struct waits *waits = probe->data;
	u64 now = ktime_get_mono_fast_ns(), weight;
	unsigned int i;
	long room;

	/* A load that fails gives up its buffers before its probes. */
	if (!buffers)
		return;
	room = buffers->mode->overwrites ? buffers->kb * SZ_1K / 2 : LONG_MAX;
	for (i = 0; i < waits->shape.sets * WAYS; i++) {
		struct slot *slot = slot_of(waits, i / WAYS, i % WAYS);
		pid_t tid = READ_ONCE(slot->tid);

		if (tid == FREE || tid == BUSY || !take_slot(slot, tid))
			continue;
		if (tid != ENDED)
			slot->ended = now;
		weight = microseconds_waited(waits, slot);
		if (weight >= waits->min_block_us) {
			room -= sample_of(slot)->record.size;
			local_irq_disable();
			st_sample_release(probe, room >= 0 ? sample_of(slot) : NULL, weight, true);
			local_irq_enable();
		}
		leave_slot(slot, FREE);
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
	unsigned int i;

	kick_all_cpus_sync();
	for (i = 0; i < waits->shape.sets * WAYS; i++) {
		struct slot *slot = slot_of(waits, i / WAYS, i % WAYS);

		if (slot->tid != FREE)
			leave_slot(slot, FREE);
	}
	vfree(waits->table);
}

static struct shape shape_for(const struct st_settings *settings)
{
	struct shape shape = { .spec.depth = settings->depth };
	u32 sets;

	shape.spec.user_stack = settings->user_stack;
	shape.slot_size = sizeof(struct slot) + st_largest_sample(shape.spec);
	sets = settings->buffer_kb * SZ_1K / WAYS / shape.slot_size * num_possible_cpus();
	shape.sets = rounddown_pow_of_two(clamp_t(u32, sets, MIN_SETS, MAX_SETS));
	return shape;
}

/* The old table goes only once there is a new one, so that a refusal changes nothing. */
static int start(struct st_probe *probe, const struct st_settings *settings, struct st_errmsg *msg)
{
	struct shape shape = shape_for(settings);
	size_t size = (size_t)shape.sets * WAYS * shape.slot_size;
	struct waits *waits = probe->data;
	void *table;

	WRITE_ONCE(waits->min_block_us, settings->min_block_us);
	if (waits->running && !memcmp(&waits->shape, &shape, sizeof(shape)))
		return 0;
	table = size >> PAGE_SHIFT < si_mem_available() ? __vmalloc(size, ST_GFP_BUFFER) : NULL;
	if (!table)
		return st_errorf(msg, -ENOMEM,
				 "no memory for " NAME "'s %zu KB; lower buffer_kb or depth",
				 size / SZ_1K);
	stop(probe);
	free_table(waits);
	waits->shape = shape;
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
