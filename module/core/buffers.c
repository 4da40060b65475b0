// SPDX-License-Identifier: GPL-2.0
/*
 * Each possible CPU has a ring, so that hotplug needs no care.  A ring costs its size, and
 * one largest sample more to spill into.  If the mode sums, the rings get a quarter of
 * buffer_kb, and the rest goes to the mode.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>
#include "instance.h"
#include "reader.h"
#include "values.h"

#define MIN_RING_KB	16
#define MAX_SUMS_SIZE	SZ_1G

/* This is the sum of buffer_kb over all buffers that exist. */
static atomic_long_t total_kb;

/* Settling keeps the worker from counting this sample's walk after the next clear. */
bool st_drop_oldest(struct st_ring *ring)
{
	const struct st_sample *oldest = st_sample_at(ring, ring->tail);

	if (!oldest)
		return false;
	st_sample_tail(oldest);
	st_sample_put(oldest);
	st_ring_consume(ring, &oldest->record);
	return true;
}

bool st_make_room_or_wake(struct st_instance *instance, struct st_cpu *cpu, u32 size)
{
	bool found = st_ring_find_room(&cpu->ring, size);

	if (!found || st_ring_used(&cpu->ring) >= cpu->ring.size / 2)
		st_wake_on_fill(instance);
	return found;
}

/* A stack that ends in a marker is a smaller harm than a sample that is lost. */
bool st_buffers_should_wait(const struct st_instance *instance, const struct st_sample *sample,
			    unsigned long patience)
{
	unsigned int cpu;

	if (!sample->handle || !st_handle_is_pending(sample->handle, patience))
		return false;
	for_each_possible_cpu(cpu) {
		const struct st_ring *ring = &per_cpu_ptr(instance->cpus, cpu)->ring;

		if (st_ring_used(ring) > ring->size / 8 * 5)
			return false;
	}
	return true;
}

u64 st_buffers_used(const struct st_instance *instance)
{
	const struct st_buffers *buffers = instance->buffers;
	u64 bytes = buffers && buffers->state ? buffers->mode->used(buffers->state) : 0;
	unsigned int cpu;

	lockdep_assert_held(&instance->lock);
	for_each_possible_cpu(cpu)
		bytes += st_ring_used(&per_cpu_ptr(instance->cpus, cpu)->ring);
	return bytes;
}

static size_t ring_size(const struct st_buffers *buffers)
{
	size_t kb = buffers->kb;

	return (buffers->mode->sums ? max_t(size_t, kb / 4, MIN_RING_KB) : kb) * SZ_1K;
}

static size_t dedup_size(const struct st_buffers *buffers)
{
	return buffers->mode->sums ? ALIGN(sizeof(struct st_dedup), ST_RECORD_ALIGN) : 0;
}

static long pages_to_kb_each(unsigned long pages)
{
	return (pages << (PAGE_SHIFT - 10)) / num_possible_cpus();
}

/* @others is the buffer_kb of the other instances. */
static int check_size(unsigned int kb, long others, struct st_errmsg *msg)
{
	long most = pages_to_kb_each(totalram_pages() / 2) - others;

	if (kb <= most)
		return 0;
	return st_errorf(msg, -ENOMEM,
			 "%u KB on each of %u CPUs is more than half of RAM%s; set buffer_kb to %ld or less",
			 kb, num_possible_cpus(), others ? ", with the other instances" : "",
			 max(most, 0L));
}

static long own_kb(const struct st_instance *instance)
{
	return instance->buffers ? instance->buffers->kb : 0;
}

int st_buffers_check(const struct st_instance *instance, unsigned int kb, struct st_errmsg *msg)
{
	lockdep_assert_held(&instance->lock);
	return check_size(kb, atomic_long_read(&total_kb) - own_kb(instance), msg);
}

static void free_buffers(struct st_buffers *buffers)
{
	unsigned int cpu;

	if (!buffers)
		return;
	for_each_possible_cpu(cpu)
		vfree(buffers->memory[cpu]);
	if (buffers->state)
		buffers->mode->destroy(buffers->state);
	st_table_destroy(&buffers->objects.table);
	atomic_long_sub(buffers->kb, &total_kb);
	kfree(buffers);
}

static bool alloc_memory(struct st_buffers *buffers)
{
	const struct st_sample_spec most = {
		.depth = ST_MAX_DEPTH,
		.user_stack = true,
		.user_regs = true,
		.stack_dump = st_largest_dump(buffers->kb),
	};
	size_t size = dedup_size(buffers) + ring_size(buffers) + st_largest_sample(most) +
		      st_kept_size(ST_MAX_RECORD);
	u64 rest = (u64)(buffers->kb - buffers->kb / 4) * SZ_1K * num_possible_cpus();
	unsigned int cpu;

	if (buffers->kb > pages_to_kb_each(si_mem_available()))
		return false;
	for_each_possible_cpu(cpu) {
		buffers->memory[cpu] = __vmalloc(size, ST_GFP_BUFFER);
		if (!buffers->memory[cpu])
			return false;
	}
	if (buffers->mode->sums)
		buffers->state = buffers->mode->create(min_t(u64, rest, MAX_SUMS_SIZE));
	return buffers->state || !buffers->mode->sums;
}

static struct st_buffers *alloc_buffers(const struct st_instance *instance,
					const struct st_settings *next, struct st_errmsg *msg)
{
	struct st_buffers *buffers = kzalloc(struct_size(buffers, memory, nr_cpu_ids), GFP_KERNEL);
	unsigned int kb = next->buffer_kb;
	int err = 0;

	if (buffers) {
		buffers->mode = next->mode;
		buffers->kb = kb;
		err = check_size(kb, atomic_long_fetch_add(kb, &total_kb) - own_kb(instance), msg);
	}
	if (!err && (!buffers || !alloc_memory(buffers)))
		err = st_errorf(msg, -ENOMEM,
				"no memory for %u KB on each of %u CPUs; lower buffer_kb", kb,
				num_possible_cpus());
	if (!err)
		return buffers;
	free_buffers(buffers);
	return ERR_PTR(err);
}

static void install(struct st_instance *instance, struct st_buffers *buffers)
{
	unsigned int nr;

	st_reader_release_rings(instance);
	instance->buffers = buffers;
	for_each_possible_cpu(nr) {
		struct st_cpu *cpu = per_cpu_ptr(instance->cpus, nr);

		cpu->ring = (struct st_ring){};
		cpu->dedup = NULL;
		if (!buffers)
			continue;
		cpu->ring.data = buffers->memory[nr] + dedup_size(buffers);
		cpu->ring.size = ring_size(buffers);
		if (buffers->mode->sums) {
			cpu->dedup = buffers->memory[nr];
			st_dedup_next_round(cpu->dedup);
		}
	}
}

static int refuse_if_used(const struct st_instance *instance, struct st_errmsg *msg)
{
	if (!st_buffers_used(instance))
		return 0;
	if (instance->buffers->mode->sums)
		return st_errorf(msg, -EBUSY,
				 "that would discard the sums; set enable to 0, read folded, then write 1 to clear");
	return st_errorf(msg, -EBUSY,
			 "that would discard unread samples; set enable to 0, then read them or write 1 to clear");
}

/* The buffers come with the first event, and then stay, since they may hold samples. */
int st_buffers_update(struct st_instance *instance, const struct st_settings *next,
		      struct st_errmsg *msg)
{
	struct st_buffers *old = instance->buffers, *new = NULL;
	bool needed = !st_selection_empty(&next->events);
	int err;

	lockdep_assert_held(&instance->lock);
	if (old ? old->kb == next->buffer_kb && old->mode == next->mode : !needed)
		return 0;
	err = refuse_if_used(instance, msg);
	if (err)
		return err;
	if (needed)
		new = alloc_buffers(instance, next, msg);
	if (IS_ERR(new))
		return PTR_ERR(new);

	if (instance->sampler.state == ST_RUNNING)
		st_sampler_set_state(instance, ST_PAUSED);
	/* Not even a stuck CPU may be left with the old memory, or miss the new. */
	kick_all_cpus_sync();
	err = refuse_if_used(instance, msg);
	if (!err)
		install(instance, new);
	kick_all_cpus_sync();
	free_buffers(err ? new : old);
	return err;
}

void st_buffers_flush(struct st_instance *instance)
{
	const struct st_buffers *buffers = instance->buffers;

	lockdep_assert_held(&instance->lock);
	if (buffers && buffers->state)
		buffers->mode->flush(instance, buffers->state);
}

static void drop_samples(struct st_cpu *cpu)
{
	while (st_drop_oldest(&cpu->ring))
		cond_resched();
	if (cpu->dedup)
		st_dedup_next_round(cpu->dedup);
}

void st_buffers_clear(struct st_instance *instance)
{
	struct st_buffers *buffers = instance->buffers;
	unsigned int cpu;

	lockdep_assert_held(&instance->lock);
	if (buffers)
		st_objects_drop(&buffers->objects, NULL);
	for_each_possible_cpu(cpu)
		if (!st_sample_is_stuck(instance, cpu))
			drop_samples(per_cpu_ptr(instance->cpus, cpu));
	if (buffers && buffers->state)
		buffers->mode->clear(buffers->state);
}

void st_buffers_exit(struct st_instance *instance)
{
	unsigned int cpu;

	kick_all_cpus_sync();
	for_each_possible_cpu(cpu)
		drop_samples(per_cpu_ptr(instance->cpus, cpu));
	/* The worker counts a walk with interrupts masked, so it is done with that after this. */
	kick_all_cpus_sync();
	free_buffers(instance->buffers);
}
