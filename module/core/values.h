/* SPDX-License-Identifier: GPL-2.0 */
/* The values that a sample keeps of its hit, and how they are shown. */
#ifndef STACKTAP_CORE_VALUES_H
#define STACKTAP_CORE_VALUES_H

#include "lib/buf.h"
#include "sample.h"
#include "terms.h"

/* It has no padding, and what is not shown is zero.  So samples with equal keys are equal. */
struct st_kept {
	struct st_shown shown;
	u32 size;
	u32 unknown;
	s32 pid;
	u32 cpu;
	unsigned long record[];
};

/* The most that a sample needs for a record of @size. */
static inline u32 st_kept_size(u32 size)
{
	return ALIGN(sizeof(struct st_kept) + size, ST_RECORD_ALIGN);
}

/* Keep what @shown asks for at @to, which has that room.  Returns its size.  Any context. */
u32 st_keep_values(struct st_kept *to, const struct st_shown *shown, bool keys_only,
		   const struct st_values *values);

/* These two sleep. */

/* Add the key of this number as name=value.  Returns false if @sample has no such key. */
bool st_buf_add_key(struct st_buf *buf, const struct st_sample *sample, unsigned int nr);

/* Add each value as name=value after a space, and then which of them are keys. */
void st_buf_add_values(struct st_buf *buf, const struct st_sample *sample);

#endif
