/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of a terminal's log, as the board wrote them. */
#ifndef REPORT_CONSOLE_H
#define REPORT_CONSOLE_H

#include <stdio.h>
#include "util.h"

struct st_console {
	FILE *input;
	const u8 *ahead;	/* what has been read from @input already */
	size_t ahead_size;
	u64 offset;
	u64 line_offset;
	u64 sample_offset;	/* the reader's to set: where it last found a sample */
	const char *fault;	/* the limit that the input has passed */
	int pushed_back;	/* a character, or 0 */
	bool after_lf;
	bool blank_due;		/* a second CR has turned out to end a line of its own */
	bool is_unended;	/* the input ended in the line */
	bool had_time;		/* the line before had a logger's */
	size_t len;
	char *line;
};

/* Put the next line in @line, without its end.  The caller frees @line after the last. */
bool st_read_line(struct st_console *console);

/* If messages of the kernel's have broken into the line, join its parts. */
bool st_mend_line(struct st_console *console);

#endif
