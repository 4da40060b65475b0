// SPDX-License-Identifier: GPL-2.0
/*
 * off-cpu: a task is sampled as it goes to sleep, and the sample is stored when it
 * next runs, with the time between as its weight.
 *
 * Meanwhile the sample lies in a fixed table, which takes as much memory as the
 * rings do and has room for at least MIN_SETS * WAYS tasks.  A slot is touched only
 * while its task is switched, and the scheduler orders those moments for us.
 */
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <stacktap/compat.h>
#include <stacktap/sample.h>
#include <stacktap/source.h>
#include <stacktap/store.h>

#define WAYS		8
#define MIN_SETS	16
#define MAX_SETS	8192

#define FREE		0
#define ENDED		(-1)	/* after sampling had stopped, so the sample is still here */

struct shape {
	struct st_wanted wanted;
	u32 sets;
	u32 sample_size;
};

static struct shape shape;
static struct slot {
	pid_t tid;		/* or FREE, or ENDED */
	u64 ended;
} *slots;			/* then their samples */
static unsigned int min_block_us;
static u64 earliest;

static struct st_sample *sample_of(const struct slot *slot)
{
	return (void *)&slots[shape.sets * WAYS] + (slot - slots) * shape.sample_size;
}

/* Ids are given out in turn, so their low bits spread them evenly. */
static struct slot *first_way(pid_t tid)
{
	return &slots[(tid & (shape.sets - 1)) * WAYS];
}

static struct st_sample *claim_slot(void)
{
	struct slot *slot, *first = first_way(current->pid);

	/* Pairs with the release in free_slot(). */
	for (slot = first; slot < first + WAYS; slot++)
		if (READ_ONCE(slot->tid) == FREE && cmpxchg(&slot->tid, FREE, current->pid) == FREE)
			return sample_of(slot);
	return NULL;
}

static u64 microseconds_waited(const struct slot *slot)
{
	u64 start = max(sample_of(slot)->time, READ_ONCE(earliest));

	return slot->ended > start ? div_u64(slot->ended - start, NSEC_PER_USEC) : 0;
}

static void free_slot(struct slot *slot)
{
	st_sample_put(sample_of(slot));
	/* Pairs with the cmpxchg() in claim_slot(), after which the sample is overwritten. */
	smp_store_release(&slot->tid, FREE);
}

static void end_wait(struct slot *slot)
{
	u64 weight;

	slot->ended = ktime_get_mono_fast_ns();
	weight = microseconds_waited(slot);
	if (weight < READ_ONCE(min_block_us) ||
	    st_sample_release(st_offcpu_event, sample_of(slot), weight, false)) {
		free_slot(slot);
		return;
	}
	/* Pairs with the acquire in st_offcpu_restart_waits(), which may free the slot. */
	smp_store_release(&slot->tid, ENDED);
}

static void st_switch_probe(st_probe_switch, void *unused, bool preempt, struct task_struct *prev,
			    struct task_struct *next)
{
	struct slot *slot, *first = first_way(next->pid);
	unsigned int state = st_task_state(prev);

	for (slot = first; next->pid && slot < first + WAYS; slot++)
		if (READ_ONCE(slot->tid) == next->pid)
			end_wait(slot);

	if (prev->pid && !preempt && state != TASK_RUNNING && state != TASK_DEAD)
		st_probe_and_hold(st_offcpu_event, shape.wanted, claim_slot);
}

#define for_each_slot(slot) \
	for (slot = slots; slots && slot < slots + shape.sets * WAYS; slot++)

void st_offcpu_restart_waits(void)
{
	struct slot *slot;

	WRITE_ONCE(earliest, ktime_get_mono_fast_ns());
	for_each_slot(slot) {
		/* Pairs with the release in end_wait(). */
		if (smp_load_acquire(&slot->tid) == ENDED)
			free_slot(slot);
	}
}

/* These all go to one ring, and must not push a flight recorder's last moments out of it. */
static void store_open_waits(void)
{
	long room = st_store_mode() == ST_MODE_FLIGHT ? st_store_kb() * SZ_1K / 2 : LONG_MAX;
	u64 now = ktime_get_mono_fast_ns(), weight;
	struct slot *slot;

	for_each_slot(slot) {
		if (slot->tid != ENDED)
			slot->ended = now;
		weight = microseconds_waited(slot);
		if (slot->tid == FREE || slot->ended < earliest || weight < min_block_us)
			continue;
		room -= sample_of(slot)->record.size;
		local_irq_disable();
		st_sample_release(st_offcpu_event, room >= 0 ? sample_of(slot) : NULL, weight,
				  true);
		local_irq_enable();
	}
}

static void stop(void)
{
	struct slot *slot;

	st_tracepoint_unhook("sched_switch", st_probe_switch);
	store_open_waits();
	for_each_slot(slot)
		if (slot->tid != FREE)
			free_slot(slot);
	vfree(slots);
	slots = NULL;
}

/* The old table goes only once there is a new one, so that a refusal changes nothing. */
static int restart(struct shape next, struct st_why *why)
{
	size_t size = (size_t)next.sets * WAYS * (sizeof(*slots) + next.sample_size);
	void *table = size >> PAGE_SHIFT < si_mem_available() ? __vmalloc(size, GFP_STORE) : NULL;

	if (table) {
		if (slots)
			stop();
		shape = next;
		slots = table;
		if (!st_tracepoint_hook("sched_switch", st_probe_switch))
			return 0;
		vfree(table);
		slots = NULL;
	}
	return st_explain(why, -ENOMEM, "no memory for off-cpu's %zu KB; lower buffer_kb or depth",
			  size / SZ_1K);
}

static struct shape shape_for(const struct st_settings *settings)
{
	struct shape next = { { .depth = settings->depth, .user_stack = settings->user_stack } };
	u32 sets;

	next.sample_size = st_largest_sample(next.wanted);
	sets = settings->buffer_kb * SZ_1K / WAYS / next.sample_size * num_possible_cpus();
	next.sets = rounddown_pow_of_two(clamp_t(u32, sets, MIN_SETS, MAX_SETS));
	return next;
}

int st_offcpu_apply(const struct st_settings *settings, struct st_why *why)
{
	bool runs = st_offcpu_event->wanted && st_sampling(settings);
	struct shape next = shape_for(settings);

	WRITE_ONCE(min_block_us, settings->min_block_us);
	if (runs && (!slots || memcmp(&shape, &next, sizeof(shape))))
		return restart(next, why);
	if (!runs && slots)
		stop();
	return 0;
}
