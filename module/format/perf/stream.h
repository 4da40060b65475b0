/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's pipe-mode stream.  It is little-endian on every board, since perf cannot
 * swap all of these records, and it needs no other file from the board.
 *
 * perf builds its picture of the machine from the records before a sample.  So we
 * remember what it has been told, and tell it the rest just in time.
 *
 * These functions may sleep, and are called under the lock of the stream's instance.
 */
#ifndef STACKTAP_FORMAT_PERF_STREAM_H
#define STACKTAP_FORMAT_PERF_STREAM_H

#include "core/settings.h"
#include "format/formats.h"

/* An event has one attribute for each of these that its samples come with, with values or not. */
enum st_perf_shape { ST_PERF_CHAIN, ST_PERF_REGS, ST_PERF_DUMP, ST_PERF_SHAPES };

#define ST_PERF_IDS	(2 * ST_MAX_EVENTS * ST_PERF_SHAPES)

#define ST_PERF_TASKS	512

struct st_perf {
	DECLARE_BITMAP(described, ST_PERF_IDS);
	u64 id;			/* the latest attribute's, or 0 before the first */
	unsigned int samples;
	unsigned int vdsos;	/* how many have been sent */
	unsigned int kernel_length;
	__le64 kernel_chain[ST_MAX_DEPTH + 2];	/* the latest, with its context and its marker */

	/* A task that has lost its place here is just introduced again. */
	u64 generations;
	struct st_perf_process {
		pid_t pid;
		u64 snapshot_id;
		u64 generation;
	} processes[ST_PERF_TASKS];
	struct st_perf_thread {
		pid_t tid;
		u64 generation;		/* of its process */
		unsigned long comm[TASK_COMM_LEN / sizeof(long)];
	} threads[ST_PERF_TASKS];
};

static inline __le64 st_perf_header(u32 type, u16 misc, u16 size)
{
	return cpu_to_le64((u64)size << 48 | (u64)misc << 32 | type);
}

/* Start a record, and return where it starts. */
size_t st_perf_begin(struct st_stream *stream, u32 type, u16 misc);
void st_perf_add16(struct st_stream *stream, u16 value);
void st_perf_add32(struct st_stream *stream, u32 value);
void st_perf_add64(struct st_stream *stream, u64 value);
/* Add @size bytes: @len from @from, and then zeroes. */
void st_perf_add_padded(struct st_stream *stream, const void *from, size_t len, size_t size);
void st_perf_add_string(struct st_stream *stream, const char *string);
void st_perf_end(struct st_stream *stream, size_t start);
/* End a record of the kernel's kind, which says whose entry it comes before. */
void st_perf_end_with_id(struct st_stream *stream, size_t start);

/* Name the kernel and the markers, once. */
void st_perf_introduce_kernel(struct st_stream *stream);
u64 st_perf_marker(enum st_end end);
/* Put the sample's kernel frames in a chain, and name those functions that perf has yet to meet. */
__le64 *st_perf_add_kernel_frames(struct st_stream *stream, __le64 *next);
/* Have perf forget a function, since another module may take its place. */
void st_perf_forget_symbol(const struct st_symbol *symbol, void *stream);

/* Name the sample's task and its mappings, unless that has been done. */
void st_perf_introduce_task(struct st_stream *stream);

#endif
