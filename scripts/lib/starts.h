/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the functions of a stripped file start, so that a table has one row for each.  Without
 * .eh_frame_hdr this is a guess from calls and prologues.  It never gives or changes a name.
 */
#ifndef LIB_STARTS_H
#define LIB_STARTS_H

#include <linux/types.h>

struct st_section {
	const u8 *bytes;
	u64 address;
	u64 size;
	bool big_endian;
};

struct st_starts {
	u16 machine;		/* as ELF numbers it */
	struct st_section text;
	u8 *marks;		/* st_starts_size() bytes of zeroes, from the caller */
};

static inline size_t st_starts_size(const struct st_starts *starts)
{
	return starts->text.size / 16 + 1;
}

/* @table is .eh_frame_hdr, and may be empty. */
void st_find_starts(struct st_starts *starts, const struct st_section *table);

/* Add a start that is known otherwise, such as a symbol's end. */
void st_mark_start(struct st_starts *starts, u64 address);

/* Returns false if @address is not in the text. */
bool st_start_of(const struct st_starts *starts, u64 address, u64 *start);

/* Whether a call ends at @address.  This needs no marks. */
bool st_is_after_call(const struct st_starts *starts, u64 address);

#endif
