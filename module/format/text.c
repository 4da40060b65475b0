// SPDX-License-Identifier: GPL-2.0
/* trace_pipe's format, which is that of "perf script". */
#include <linux/math64.h>
#include "core/values.h"
#include "formats.h"

/* All of the first line but the task's name. */
static void add_head(struct st_buf *buf, const struct st_entry *entry, pid_t pid, pid_t tid,
		     u64 weight, const char *event)
{
	u32 nanoseconds;
	u64 seconds = div_u64_rem(entry->time, NSEC_PER_SEC, &nanoseconds);

	st_buf_printf(buf, " %5d/%-5d [%03u] %5llu.%06u: %10llu ", pid, tid, entry->cpu, seconds,
		      nanoseconds / (u32)NSEC_PER_USEC, weight);
	st_buf_add_string(buf, event);
	st_buf_add(buf, ":", 1);
	if (entry->sample)
		st_buf_add_values(buf, entry->sample);
	st_buf_add(buf, "\n", 1);
}

static void add_kernel_frame(struct st_buf *buf, const struct st_frame *frame)
{
	const struct st_symbol *symbol = frame->symbol;
	unsigned long addr = st_frame_address(frame->word);

	st_buf_printf(buf, "\t%lx ", addr);
	st_buf_add_string(buf, symbol->name);
	if (symbol != &st_unknown_symbol)
		st_buf_printf(buf, "+0x%lx", addr - symbol->code.low);
	st_buf_add(buf, " ([", 3);
	st_buf_add_string(buf, symbol->module ?: "kernel.kallsyms");
	st_buf_add(buf, "])\n", 3);
}

static void add_user_frame(struct st_buf *buf, const struct st_user_frame *frame)
{
	const struct st_mapping *mapping = frame->mapping;

	st_buf_printf(buf, "\t%llx [unknown] (", frame->offset);
	st_buf_add_string(buf, mapping ? mapping->file->path : "[unknown]");
	st_buf_add(buf, ")\n", 2);
}

static void add_marker(struct st_buf *buf, const char *marker)
{
	if (marker)
		st_buf_printf(buf, "\t0 %s ([" KBUILD_MODNAME "])\n", marker);
}

static void add_sample(struct st_stream *stream)
{
	const struct st_sample *sample = stream->entry.sample;
	const char *comm = st_sample_comm(sample);
	struct st_buf *buf = &stream->buf;
	struct st_user_frame frame = {};
	unsigned int i;

	/* A line with no name would start with a space, and pass for a frame. */
	if (*comm)
		st_buf_add_name(buf, comm, strnlen(comm, TASK_COMM_LEN));
	else
		st_buf_printf(buf, ":%d", sample->tid);
	add_head(buf, &stream->entry, sample->pid, sample->tid, sample->weight,
		 sample->event->name);
	for (i = 0; i < stream->kernel.count; i++)
		add_kernel_frame(buf, &stream->kernel.frames[i]);
	add_marker(buf, st_marker(stream->kernel.end));
	for (i = 0; i < stream->user.count; i++) {
		st_user_frame_resolve(&frame, &stream->user, i);
		add_user_frame(buf, &frame);
	}
	add_marker(buf, st_marker(stream->user.end));
	st_buf_add(buf, "\n", 1);
}

/* A loss has the shape of a sample, so that one grammar reads the whole stream. */
static void add_loss(struct st_stream *stream)
{
	const struct st_entry *entry = &stream->entry;
	struct st_buf *buf = &stream->buf;

	st_buf_printf(buf, "[lost]");
	add_head(buf, entry, 0, 0, entry->missed, KBUILD_MODNAME ":lost");
	add_marker(buf, "[lost]");
	st_buf_add(buf, "\n", 1);
}

const struct st_format st_text_format = {
	.sample = add_sample,
	.loss = add_loss,
};
