// SPDX-License-Identifier: GPL-2.0
/* The bytes of a record.  Each is a multiple of eight long. */
#include <linux/perf_event.h>
#include "stream.h"

void st_perf_add_padded(struct st_stream *stream, const void *from, size_t len, size_t size)
{
	char *to = st_buf_extend(&stream->buf, size);

	if (to)
		memcpy_and_pad(to, size, from, len, 0);
}

void st_perf_add_string(struct st_stream *stream, const char *string)
{
	size_t len = strlen(string);

	st_perf_add_padded(stream, string, len, ALIGN(len + 1, sizeof(u64)));
}

/* Every field is aligned to its size, and so is the buffer. */
void st_perf_add16(struct st_stream *stream, u16 value)
{
	__le16 *to = st_buf_extend(&stream->buf, sizeof(*to));

	if (to)
		*to = cpu_to_le16(value);
}

void st_perf_add32(struct st_stream *stream, u32 value)
{
	__le32 *to = st_buf_extend(&stream->buf, sizeof(*to));

	if (to)
		*to = cpu_to_le32(value);
}

void st_perf_add64(struct st_stream *stream, u64 value)
{
	__le64 *to = st_buf_extend(&stream->buf, sizeof(*to));

	if (to)
		*to = cpu_to_le64(value);
}

size_t st_perf_begin(struct st_stream *stream, u32 type, u16 misc)
{
	size_t start = stream->buf.len;

	st_perf_add64(stream, le64_to_cpu(st_perf_header(type, misc, 0)));
	return start;
}

void st_perf_end(struct st_stream *stream, size_t start)
{
	struct st_buf *buf = &stream->buf;

	if (!buf->failed)
		*(__le16 *)(buf->data + start + offsetof(struct perf_event_header, size)) =
			cpu_to_le16(buf->len - start);
}

void st_perf_end_with_id(struct st_stream *stream, size_t start)
{
	const struct st_entry *entry = &stream->entry;
	const struct st_perf *perf = stream->state;
	struct {
		__le32 pid, tid;
		__le64 time, cpu, id;
	} *to = st_buf_extend(&stream->buf, sizeof(*to));

	if (!to)
		return;
	to->pid = cpu_to_le32(entry->sample ? entry->sample->pid : 0);
	to->tid = cpu_to_le32(entry->sample ? entry->sample->tid : 0);
	to->time = cpu_to_le64(entry->time);
	to->cpu = cpu_to_le64(entry->cpu);
	to->id = cpu_to_le64(perf->id);
	st_perf_end(stream, start);
}
