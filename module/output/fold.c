// SPDX-License-Identifier: GPL-2.0
/*
 * From the rings to the sums, in count mode.  A label is text as folded shows it,
 * behind one letter for its kind.  A file's has its build id and a space between.
 */
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <stacktap/output.h>
#include <stacktap/repeats.h>
#include <stacktap/sums.h>

/* The longest that the worker may take over a sample, before it is summed as it is. */
#define WORKER_PATIENCE	HZ

struct folding {
	struct st_stream stream;	/* its buffer holds one label at a time */
	u32 node;
	bool full;
};

static struct st_buf *begin_label(struct folding *folding, char kind)
{
	struct st_buf *buf = &folding->stream.buf;

	buf->len = 0;
	st_buf_add(buf, &kind, 1);
	return buf;
}

static void descend(struct folding *folding, u32 offset)
{
	const struct st_buf *buf = &folding->stream.buf;
	u32 label = folding->full || buf->failed ? 0 : st_sums_label(buf->data, buf->len);

	folding->node = label ? st_sums_child(folding->node, label, offset) : 0;
	folding->full = !folding->node;
}

static void add_text(struct folding *folding, const char *name, const char *suffix)
{
	struct st_buf *buf = begin_label(folding, ST_LABEL_TEXT);

	if (!name)
		return;
	st_buf_add_string(buf, name);
	st_buf_add(buf, suffix, strlen(suffix));
	descend(folding, 0);
}

static void add_user_frame(struct folding *folding, const struct st_user_frame *frame)
{
	const struct st_file *file = frame->mapping ? frame->mapping->file : NULL;
	struct st_buf *buf = begin_label(folding, ST_LABEL_FILE);

	if (!file) {
		add_text(folding, "[unknown]", "");
		return;
	}
	if (file->build_id_size)
		st_buf_printf(buf, "%*phN ", file->build_id_size, file->build_id);
	else
		st_buf_add(buf, "- ", 2);
	st_buf_add_string(buf, file->path);
	descend(folding, st_user_frame_offset(frame));
}

static void add_stacks(struct folding *folding, const struct st_sample *sample)
{
	const struct st_user_stack *user = &folding->stream.user;
	const struct st_stack *kernel = &folding->stream.kernel;
	char comm[TASK_COMM_LEN + 1] = {};
	unsigned int i;

	memcpy(comm, sample->comm, TASK_COMM_LEN);
	add_text(folding, sample->event->name, "");
	add_text(folding, *comm ? comm : "[unnamed]", "");
	add_text(folding, st_marker(user->end), "");
	for (i = user->count; i--;)
		add_user_frame(folding, &user->frames[i]);
	add_text(folding, st_marker(kernel->end), "");
	for (i = kernel->count; i--;)
		add_text(folding, kernel->frames[i].symbol->name, "_[k]");
}

static void fold_sample(struct folding *folding, const struct st_sample *sample)
{
	struct st_stream *stream = &folding->stream;

	folding->node = 0;
	folding->full = st_stack_resolve(&stream->kernel, sample);
	if (!folding->full) {
		st_user_stack_resolve(&stream->user, sample);
		add_stacks(folding, sample);
	}
	if (folding->full) {
		st_stats_revoke(sample, sample->hits);
		return;
	}
	st_sum(folding->node)->weight += sample->weight;
	st_stats_revise(sample, sample->hits, stream->kernel.end, stream->user.end,
			stream->user.unnamed);
}

static void freeze(struct st_cpu *cpu, void *head)
{
	cpu->repeats->round++;
	*(u32 *)head = cpu->ring.head;
}

static void fold_ring(struct folding *folding, unsigned int cpu)
{
	struct st_ring *ring = &per_cpu(st_cpus, cpu).ring;
	u32 frozen;

	st_between_samples(cpu, freeze, &frozen);
	while (ring->tail != frozen) {
		const struct st_sample *sample = (const void *)st_ring_peek(ring);

		while (st_store_should_wait(sample, WORKER_PATIENCE))
			schedule_timeout_idle(1);
		if (folding)
			fold_sample(folding, sample);
		else
			st_stats_revoke(sample, sample->hits);
		st_sample_put(sample);
		st_ring_consume(ring, &sample->record);
		cond_resched();
	}
}

void st_fold(void)
{
	u64 start = ktime_get_mono_fast_ns();
	struct folding *folding;
	unsigned int cpu;

	if (st_store_mode() != ST_MODE_COUNT)
		return;
	/* Without memory the samples are lost, since what names them may be about to go. */
	folding = kvzalloc(sizeof(*folding), GFP_KERNEL | __GFP_NOWARN);
	for_each_possible_cpu(cpu)
		fold_ring(folding, cpu);
	st_expire(start);
	if (folding)
		kvfree(folding->stream.buf.data);
	kvfree(folding);
}
