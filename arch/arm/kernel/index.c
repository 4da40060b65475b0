// SPDX-License-Identifier: GPL-2.0
/*
 * The index lies after the read-only data.  Nothing else there is a long, sorted
 * run of pairs that each refer back to text.
 */
#include <stacktap/memory.h>
#include "ehabi.h"
#include "index.h"

#define ENTRY_SIZE	8

/* The smallest kernel has thousands, so a look every this many entries cannot miss it. */
#define MIN_ENTRIES	256

static bool is_data(const struct st_arm_landmarks *marks, u32 addr, u32 data)
{
	u32 extab = st_ehabi_target(addr, data);

	if (data & BIT(31))
		return data >> 24 == 0x80;
	if (data == ST_EHABI_CANTUNWIND)
		return true;
	return extab % 4 == 0 && extab > addr && extab < marks->data;
}

/* The code for which the entry at @addr holds, or 0 if that is no entry. */
static u32 code_of(const struct st_arm_landmarks *marks, u32 addr)
{
	struct st_ehabi_entry entry;
	u32 code;

	if (!st_read_text(&entry, addr, sizeof(entry)) || entry.code & BIT(31) ||
	    !is_data(marks, addr + 4, entry.data))
		return 0;
	code = st_ehabi_target(addr, entry.code);
	return code >= marks->start && code < marks->data ? code : 0;
}

/* Return the last entry in order from the one at @addr, going by @stride. */
static u32 end_of_run(const struct st_arm_landmarks *marks, u32 addr, s32 stride)
{
	u32 code = code_of(marks, addr);

	while (addr + stride >= marks->rodata && addr + stride < marks->data) {
		u32 next = code_of(marks, addr + stride);

		if (!next || (stride > 0 ? next < code : next > code))
			break;
		addr += stride;
		code = next;
	}
	return addr;
}

bool st_arm_find_index(const struct st_arm_landmarks *marks, struct st_range *found)
{
	u32 addr = (marks->rodata + ENTRY_SIZE - 1) & -ENTRY_SIZE;

	for (; addr < marks->data; addr += MIN_ENTRIES * ENTRY_SIZE) {
		u32 code = code_of(marks, addr);
		u32 first, last;

		if (!code || code >= marks->rodata)
			continue;
		first = end_of_run(marks, addr, -ENTRY_SIZE);
		last = end_of_run(marks, addr, ENTRY_SIZE);
		if (last - first >= MIN_ENTRIES * ENTRY_SIZE &&
		    code_of(marks, first) <= marks->text && code_of(marks, last) > marks->text) {
			*found = (struct st_range){ first, last + ENTRY_SIZE };
			return true;
		}
	}
	return false;
}
