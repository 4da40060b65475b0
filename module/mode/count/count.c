// SPDX-License-Identifier: GPL-2.0
/*
 * Count mode sums in two stages, because a probe can neither name a frame nor take a lock.
 * The sampler merges equal samples in each ring, and a flush moves those to the count tree.
 */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include "core/values.h"
#include "count.h"

/* The longest that the worker may take over a sample, before it is summed as it is. */
#define WORKER_PATIENCE	HZ

static struct st_buf *begin_label(struct st_count *count, char kind)
{
	count->label.len = 0;
	count->label.failed = false;
	st_buf_add(&count->label, &kind, 1);
	return &count->label;
}

/* Returns the number of the label that has been put together, or 0 if there is no room for it. */
static u32 end_label(struct st_count *count)
{
	const struct st_buf *buf = &count->label;

	return count->full || buf->failed ? 0 : st_tree_label(&count->tree, buf->data, buf->len);
}

static void descend(struct st_count *count, u32 label, u64 offset)
{
	count->node = label && !count->full ?
		      st_tree_child(&count->tree, count->node, label, offset) : 0;
	count->full = !count->node;
}

static u32 text_label(struct st_count *count, const char *name, const char *suffix)
{
	struct st_buf *buf = begin_label(count, ST_LABEL_TEXT);

	st_buf_add_string(buf, name);
	st_buf_add(buf, suffix, strlen(suffix));
	return end_label(count);
}

static u32 file_label(struct st_count *count, const struct st_file *file)
{
	struct st_buf *buf = begin_label(count, ST_LABEL_FILE);

	if (file->build_id.size)
		st_buf_printf(buf, "%*phN ", file->build_id.size, file->build_id.bytes);
	else
		st_buf_add(buf, "- ", 2);
	st_buf_add_string(buf, file->path);
	return end_label(count);
}

static void add_text(struct st_count *count, const char *name)
{
	if (name)
		descend(count, text_label(count, name, ""), 0);
}

static void add_kernel_frame(struct st_count *count, struct st_symbol *symbol)
{
	u32 label = symbol->label ?: text_label(count, symbol->name, "_[k]");

	if (symbol != &st_unknown_symbol)
		symbol->label = label;
	descend(count, label, 0);
}

static void add_user_frame(struct st_count *count, const struct st_user_frame *frame)
{
	struct st_file_label *known;
	u64 id;

	if (!frame->mapping) {
		add_text(count, "[unknown]");
		return;
	}
	id = st_file_serial(frame->mapping->file);
	known = &count->files[id % ARRAY_SIZE(count->files)];
	if (known->serial != id || !known->label)
		*known = (struct st_file_label){ id, file_label(count, frame->mapping->file) };
	descend(count, known->label, frame->offset);
}

static void add_stacks(struct st_count *count, const struct st_sample *sample)
{
	char comm[TASK_COMM_LEN + 1] = {};
	struct st_user_frame frame = {};
	unsigned int i;

	memcpy(comm, sample->comm, TASK_COMM_LEN);
	add_text(count, sample->event->name);
	add_text(count, *comm ? comm : "[unnamed]");
	for (i = 0; st_buf_add_key(begin_label(count, ST_LABEL_TEXT), sample, i); i++)
		descend(count, end_label(count), 0);
	add_text(count, st_marker(count->user.end));
	for (i = count->user.count; i--;) {
		st_user_frame_resolve(&frame, &count->user, i);
		add_user_frame(count, &frame);
	}
	add_text(count, st_marker(count->kernel.end));
	for (i = count->kernel.count; i--;)
		add_kernel_frame(count, count->kernel.frames[i].symbol);
}

static void add_sample(struct st_instance *instance, struct st_count *count,
		       struct st_sample *sample)
{
	count->node = 0;
	count->full = st_stack_resolve(&count->kernel, &count->symbols, sample);
	if (!count->full) {
		st_user_stack_resolve(&count->user, sample);
		add_stacks(count, sample);
	}
	if (count->full) {
		count->lost += sample->hits;
		st_stats_revoke(instance, sample, sample->hits);
		st_set_sum(sample, 0);
		return;
	}
	st_set_sum(sample, count->node);
	st_tree_node(&count->tree, count->node)->weight += sample->weight;
	st_stats_revise(instance, sample, sample->hits, count->kernel.end, count->user.end,
			count->user.unnamed);
}

static void flush_ring(struct st_instance *instance, struct st_count *count, unsigned int nr)
{
	struct st_cpu *cpu = per_cpu_ptr(instance->cpus, nr);
	/* Pairs with the release in st_ring_commit(), so the records before are of older rounds. */
	u32 frozen = smp_load_acquire(&cpu->ring.head);
	struct st_objects *objects = &instance->buffers->objects;
	u32 pos = cpu->ring.tail;
	u64 deadline;

	if (pos == frozen)
		return;
	st_dedup_next_round(cpu->dedup);
	st_sampler_sync(instance);
	if (st_sample_is_stuck(instance, nr))
		return;

	/* The worker may be queued on a stuck CPU, and jiffies may stand still with that CPU. */
	deadline = ktime_get_ns() + 2 * jiffies_to_nsecs(WORKER_PATIENCE);
	while (pos != frozen) {
		struct st_sample *sample = st_sample_at(&cpu->ring, pos);

		while (st_buffers_should_wait(instance, sample, WORKER_PATIENCE) &&
		       ktime_get_ns() < deadline)
			usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
		add_sample(instance, count, sample);
		pos = st_ring_after(&cpu->ring, &sample->record);
		if (!objects->ready)
			st_drop_oldest(&cpu->ring);
		cond_resched();
	}
	st_objects_follow(objects);
	while (cpu->ring.tail != frozen)
		st_drop_oldest(&cpu->ring);
}

/* Every module that comes or goes brings a flush first, so today's symbols are the right ones. */
static void flush(struct st_instance *instance, void *state)
{
	struct st_count *count = state;
	unsigned int cpu;

	st_symbols_seek(&count->symbols, U64_MAX, NULL, NULL);
	for_each_possible_cpu(cpu)
		flush_ring(instance, count, cpu);
}

static void clear(void *state)
{
	static atomic64_t generations;
	struct st_count *count = state;

	st_tree_init(&count->tree, count->memory, count->size);
	st_symbols_clear(&count->symbols);
	memset(count->files, 0, sizeof(count->files));
	count->generation = atomic64_inc_return(&generations);
	count->lost = 0;
}

static size_t used(const void *state)
{
	return ((const struct st_count *)state)->tree.count * sizeof(struct st_node);
}

static void *create(size_t size)
{
	struct st_count *count = kvzalloc(sizeof(*count), GFP_KERNEL);

	if (!count)
		return NULL;
	count->size = size;
	count->memory = __vmalloc(size, ST_GFP_BUFFER);
	if (!count->memory) {
		kvfree(count);
		return NULL;
	}
	clear(count);
	return count;
}

static void destroy(void *state)
{
	struct st_count *count = state;

	st_symbols_clear(&count->symbols);
	kvfree(count->label.data);
	vfree(count->memory);
	kvfree(count);
}

const struct st_mode st_count_mode = {
	.name = "count",
	.sums = true,
	.make_room = st_make_room_or_wake,
	.create = create,
	.destroy = destroy,
	.flush = flush,
	.clear = clear,
	.used = used,
};
