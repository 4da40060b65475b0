/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reader's side, all under st_lock: merge the CPUs' samples, name their
 * frames, put them in a format, and hand that out through a pipe.
 */
#ifndef STACKTAP_OUTPUT_H
#define STACKTAP_OUTPUT_H

#include <linux/fs.h>
#include <stacktap/sample.h>
#include <stacktap/symbol.h>

/* The next thing in the stream: a sample, or else a loss. */
struct st_entry {
	const struct st_sample *sample;
	u64 missed;
	u64 time;
	unsigned int cpu;
};

/* Entries come in batches.  A batch ends at a time before which no more can come. */
struct st_merge {
	u64 horizon;
	u64 last_time;
	bool stalled;		/* the next sample waits for the worker */
};

void st_merge_begin_batch(struct st_merge *merge);
/* False once the batch is over, or has stalled.  The entry stays until it is consumed. */
bool st_merge_peek(struct st_merge *merge, struct st_entry *entry);
void st_merge_consume(struct st_merge *merge, const struct st_entry *entry);

/* A kernel stack as it is shown. */
struct st_stack {
	unsigned int count;
	enum st_end end;
	struct st_frame {
		unsigned long word;
		const struct st_symbol *symbol;
	} frames[ST_MAX_DEPTH];
};

int st_stack_resolve(struct st_stack *stack, const struct st_sample *sample);

/* A user stack as it is shown.  With no frames it has no marker either. */
struct st_user_stack {
	const struct st_snapshot *snapshot;	/* NULL if there is none */
	unsigned int count;
	unsigned int unnamed;
	enum st_end end;
	struct st_user_frame {
		unsigned long word;
		const struct st_mapping *mapping;	/* NULL if the frame is unnamed */
	} frames[ST_MAX_DEPTH];
};

/* In its file, or else its address. */
static inline u64 st_user_frame_offset(const struct st_user_frame *frame)
{
	const struct st_mapping *mapping = frame->mapping;
	u64 addr = st_frame_address(frame->word);

	return mapping ? addr - mapping->range.low + mapping->offset : addr;
}

void st_user_stack_resolve(struct st_user_stack *stack, const struct st_sample *sample);

/* The frame that says how a walk ended, or NULL for one that reached its root. */
const char *st_marker(enum st_end end);

/* Bytes on their way out.  Once it could not grow it stays failed. */
struct st_buf {
	char *data;
	size_t len;
	size_t size;
	bool failed;
};

/* Add @len bytes for the caller to fill; or NULL. */
void *st_buf_extend(struct st_buf *buf, size_t len);
void st_buf_add(struct st_buf *buf, const void *from, size_t len);
__printf(2, 3) void st_buf_printf(struct st_buf *buf, const char *fmt, ...);
/* Add a name so that it cannot break a line, add a field or steer a terminal. */
void st_buf_add_name(struct st_buf *buf, const char *name, size_t len);
void st_buf_add_string(struct st_buf *buf, const char *name);

/* A stream that is being read. */
struct st_stream {
	struct st_buf buf;
	void *state;		/* the format's own, zeroed at first */
	struct st_entry entry;
	struct st_stack kernel;	/* these two are @entry's, if it is a sample */
	struct st_user_stack user;
	bool repeat;		/* they, and the task, are those of the entry before */
};

/* Each call adds to the stream's buffer.  After a failure there, it adds nothing more. */
struct st_format {
	size_t state_size;
	void (*begin)(struct st_stream *stream);	/* optional */
	void (*sample)(struct st_stream *stream);
	void (*loss)(struct st_stream *stream);
	void (*end)(struct st_stream *stream);		/* optional; only frees */
};

extern const struct st_format st_text_format, st_perf_format;

/* A file that consumes the rings.  Its format is its inode's private data. */
extern const struct file_operations st_pipe_fops;
/* The rings have been cleared under the reader. */
void st_pipe_forget(void);
/* The rings are about to be overwritten under the reader. */
void st_pipe_let_go(void);
bool st_pipe_is_open(void);

/* No sample from before @time is left in a ring, so drop the kernel's names for them. */
void st_expire(u64 time);

/* In count mode, move all that the rings hold into the sums. */
void st_fold(void);

enum { ST_LABEL_TEXT = 'T', ST_LABEL_FILE = 'F' };

extern const struct file_operations st_folded_fops;
int st_build_ids_show(struct seq_file *seq);

#endif
