/* SPDX-License-Identifier: GPL-2.0 */
/* A sample as text, for when no reader will come.  This takes no lock and allocates nothing. */
#ifndef STACKTAP_CORE_RENDER_H
#define STACKTAP_CORE_RENDER_H

#include <linux/sizes.h>
#include "format.h"

#define ST_MAX_RENDERED	SZ_32K

/* It starts as all zeroes. */
struct st_renderer {
	struct st_stream stream;
	struct st_symbols symbols;
	unsigned long names[SZ_32K / sizeof(long)];
	char text[ST_MAX_RENDERED];
};

/* This is set at load.  It must make lines of text, and have no state. */
extern const struct st_format *st_render_format;

/* How much may be asked of a sample's handle. */
enum st_render_user {
	ST_RENDER_ALL,
	ST_RENDER_FILES,	/* it is still in flight, and the worker may yet finish its walk */
	ST_RENDER_ADDRESSES,	/* nothing */
};

/* Returns the text, which lasts until the next call.  Interrupts are masked. */
const struct st_buf *st_render(struct st_renderer *renderer, struct st_sample *sample,
			       unsigned int cpu, enum st_render_user user);

#endif
