/* SPDX-License-Identifier: GPL-2.0 */
/* A format turns a stream of samples into bytes.  Each is a file or a folder in format/. */
#ifndef STACKTAP_CORE_FORMAT_H
#define STACKTAP_CORE_FORMAT_H

#include "lib/buf.h"
#include "merge.h"
#include "stack.h"

struct st_stream {
	struct st_buf buf;
	void *state;		/* the format's own, zeroed at first */
	struct st_entry entry;
	struct st_stack kernel;	/* these two are @entry's, if it is a sample */
	struct st_user_stack user;
	bool repeat;		/* @kernel is that of the sample before */
};

/* Each operation adds to the stream's buffer.  It may sleep, under the instance's lock. */
struct st_format {
	size_t state_size;
	void (*begin)(struct st_stream *stream);	/* optional */
	void (*sample)(struct st_stream *stream);
	void (*loss)(struct st_stream *stream);
	st_evict_t *forget_symbol;			/* optional; its data is the stream */
};

#endif
