/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two things that we want from an ELF file, of either word size and in our own byte
 * order.  The file is hostile, and may change as it is read.  This compiles on the host too.
 */
#ifndef STACKTAP_ELF_H
#define STACKTAP_ELF_H

#include <stacktap/build_id.h>

/* One call below reads the file at most this often. */
#define ST_ELF_MAX_READS	200

struct st_elf {
	bool (*read)(struct st_elf *elf, u64 offset, void *to, size_t size);
};

/* Get the GNU build id, or else Go's, or else an empty one.  Returns whether it is Go's. */
bool st_elf_build_id(struct st_elf *elf, struct st_build_id *id);

/* Returns the file offset of the entry point, with its Thumb bit; or 0. */
u32 st_elf_entry(struct st_elf *elf);

#endif
