// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/mm.h>
#include "instance.h"
#include "live.h"

#define MAX_BITS	22

/* A table may have millions of entries, so this reschedules about once in a page of them. */
static unsigned long peek_in_scan(const struct st_object *object)
{
	if (offset_in_page(object) < sizeof(*object))
		cond_resched();
	return st_pending_peek(&object->pending);
}

/* Masked interrupts keep the buffers from being freed. */
bool st_object_release(struct st_instance *instance, const void *key)
{
	const struct st_buffers *buffers;
	struct st_object *object = NULL;
	unsigned long flags;
	bool ready;

	raw_local_irq_save(flags);
	buffers = READ_ONCE(instance->buffers);
	/* Pairs with the release in st_objects_prepare(). */
	ready = buffers && smp_load_acquire(&buffers->objects.ready);
	if (ready)
		object = st_pending_take_key(&buffers->objects.table, key);
	if (object)
		st_table_remove(object);
	raw_local_irq_restore(flags);
	return ready;
}

int st_objects_prepare(struct st_instance *instance, struct st_errmsg *msg)
{
	struct st_objects *objects = &instance->buffers->objects;
	size_t size = (size_t)instance->buffers->kb * SZ_1K * num_possible_cpus();
	unsigned int bits = min(ilog2(size / sizeof(struct st_object)), MAX_BITS);

	lockdep_assert_held(&instance->lock);
	if (objects->ready)
		return 0;
	if (st_table_init(&objects->table, bits, ST_TABLE_WAYS, sizeof(struct st_object)))
		return st_errorf(msg, -ENOMEM, "no memory to follow %u objects; lower buffer_kb",
				 1U << bits);
	/* Pairs with the acquires in st_object_release() and the sampler. */
	smp_store_release(&objects->ready, true);
	return 0;
}

unsigned long st_objects_drop(struct st_objects *objects, bool (*test)(const void *key))
{
	struct st_object *object;
	unsigned long count = 0;

	/* One that has no stack yet belongs to the sample that is adding it. */
	st_for_each_entry(object, &objects->table) {
		unsigned long stack = peek_in_scan(object);

		if (!stack || (test && !test(READ_ONCE(object->pending.key))))
			continue;
		local_irq_disable();
		if (st_pending_take(&object->pending, stack)) {
			st_table_remove(object);
			count++;
		}
		local_irq_enable();
	}
	return count;
}

/* Sums need no time, so a sample's has all bits set until it takes the number of its sum. */
void st_set_sum(struct st_sample *sample, u32 number)
{
	sample->time = number;
}

void st_objects_follow(struct st_objects *objects)
{
	struct st_object *object;

	st_for_each_entry(object, &objects->table) {
		unsigned long stack = peek_in_scan(object);
		const struct st_sample *sample = (void *)stack;

		if (stack && !(stack & 1) && sample->time != U64_MAX)
			cmpxchg(&object->pending.sample, stack,
				2 * (unsigned long)sample->time + 1);
	}
}

void st_objects_weigh(const struct st_objects *objects, u64 *weights, u32 last)
{
	const struct st_object *object;

	st_for_each_entry(object, &objects->table) {
		unsigned long stack = peek_in_scan(object), number = stack / 2, weight;

		if (!(stack & 1) || !number || number > last)
			continue;
		weight = READ_ONCE(object->weight);
		smp_rmb();	/* an entry that has been reused meanwhile has another stack */
		if (READ_ONCE(object->pending.sample) == stack && READ_ONCE(object->pending.key))
			weights[number] += weight;
	}
}
