// SPDX-License-Identifier: GPL-2.0
/* perf's pipe-mode stream, cut into records. */
#include <errno.h>
#include <string.h>
#include "records.h"
#include "text.h"

#define MAGIC			"PERFILE2"
#define SWAPPED_MAGIC		"2ELIFREP"
#define MAGIC_SIZE		8
#define PIPE_HEADER_SIZE	16
#define FILE_HEADER_SIZE	104
#define RECORD_HEADER_SIZE	8

struct stream {
	FILE *input;
	const char *name;
	u64 offset;	/* of the record that is being read */
};

static bool reject(const struct stream *stream, const char *verdict, const char *cause)
{
	st_warn("%s: %s at offset %llu: %s", stream->name, verdict, stream->offset, cause);
	return false;
}

static bool reject_unreadable(const struct stream *stream)
{
	return reject(stream, "cannot read", strerror(errno));
}

static bool end_short(const struct stream *stream)
{
	if (ferror(stream->input))
		return reject_unreadable(stream);
	st_warn("%s: cut off in the record at offset %llu; all before it was read",
		stream->name, stream->offset);
	return true;
}

static bool read_as_text(struct stream *stream, const char *path, const u8 *ahead, size_t size)
{
	struct st_console console = { .input = stream->input, .ahead = ahead, .ahead_size = size };
	bool found = st_read_text(&console, path);

	stream->offset = console.line_offset;
	if (ferror(stream->input))
		return reject_unreadable(stream);
	if (console.fault)
		return reject(stream, "past a limit", console.fault);
	stream->offset = 0;
	return found || reject(stream, "no capture",
			       "it does not start with PERFILE2, and holds no samples as text");
}

static bool check_header(struct stream *stream, const u8 *header, size_t got)
{
	u64 size = st_load(header + MAGIC_SIZE, 8, false);

	if (!got)
		return reject(stream, "no capture", "it is empty");
	stream->offset = got;
	if (got < PIPE_HEADER_SIZE)
		return reject(stream, "no capture", "it is cut off in its header");
	if (size == PIPE_HEADER_SIZE)
		return true;
	stream->offset = MAGIC_SIZE;
	if (size == FILE_HEADER_SIZE)
		return reject(stream, "no capture",
			      "'perf record' wrote it, or --perf-data did; use 'perf report'");
	return reject(stream, "damaged", "the header has the wrong size");
}

static bool read_records(struct stream *stream)
{
	static u8 body[UINT16_MAX];
	u8 header[RECORD_HEADER_SIZE];
	size_t got;

	while ((got = fread(header, 1, sizeof(header), stream->input)) == sizeof(header)) {
		size_t size = st_load(header + 6, 2, false);
		struct st_record record = {
			.type = st_load(header, 4, false),
			.misc = st_load(header + 4, 2, false),
			.next = body,
			.left = size - sizeof(header),
		};

		if (size < sizeof(header))
			return reject(stream, "damaged", "a record is smaller than its header");
		/* Ours starts by naming the board. */
		if (stream->offset == PIPE_HEADER_SIZE && record.type == ST_RECORD_HEADER_ATTR)
			return reject(stream, "no capture", "perf wrote it; use 'perf report'");
		if (!st_is_record_type(record.type))
			return reject(stream, "damaged", "a record is of no known type");
		if (fread(body, 1, record.left, stream->input) != record.left)
			return end_short(stream);

		st_apply_record(&record);
		if (record.damage)
			return reject(stream, "damaged", record.damage);
		if (record.excess)
			return reject(stream, "past a limit", record.excess);
		stream->offset += size;
		st_show_progress(stream->input, stream->offset);
	}
	return got || ferror(stream->input) ? end_short(stream) : true;
}

bool st_read_capture(FILE *input, const char *path)
{
	struct stream stream = { input, path ? st_make_name(path) : "standard input", 0 };
	u8 header[PIPE_HEADER_SIZE] = {};
	size_t got;

	got = fread(header, 1, sizeof(header), input);
	if (ferror(input))
		return reject_unreadable(&stream);
	if (!memcmp(header, SWAPPED_MAGIC, MAGIC_SIZE))
		return reject(&stream, "no capture", "big-endian perf data is not stacktap's");
	if (memcmp(header, MAGIC, got < MAGIC_SIZE ? got : MAGIC_SIZE))
		return read_as_text(&stream, path, header, got);
	return check_header(&stream, header, got) && read_records(&stream);
}
