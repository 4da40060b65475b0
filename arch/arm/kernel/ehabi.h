/* SPDX-License-Identifier: GPL-2.0 */
/* The tables of the Exception Handling ABI for the Arm Architecture, from any program. */
#ifndef STACKTAP_ARM_EHABI_H
#define STACKTAP_ARM_EHABI_H

#include "../insn/rule.h"

#define ST_EHABI_CANTUNWIND	1

/* An entry holds for all code up to the next, which may be several functions. */
struct st_ehabi_entry {
	u32 code;
	u32 data;
};

/* A view of .ARM.exidx, and through @read of .ARM.extab, in this machine's byte order. */
struct st_ehabi_index {
	const struct st_ehabi_entry *entries;
	u32 count;
	u32 addr;	/* of the entries, as the program sees them */
	bool (*read)(const struct st_ehabi_index *index, u32 addr, u32 *word);
};

/* The address that the place-relative @word, found at @addr, refers to. */
static inline u32 st_ehabi_target(u32 addr, u32 word)
{
	return addr + sign_extend32(word, 30);
}

/* Where the code of entry @nr starts. */
static inline u32 st_ehabi_code(const struct st_ehabi_index *index, u32 nr)
{
	return st_ehabi_target(index->addr + nr * 8, index->entries[nr].code) & ~1U;
}

/* Run the opcodes of entry @nr on @rule. */
enum st_arm_unwound st_ehabi_run(const struct st_ehabi_index *index, u32 nr,
				 struct st_arm_rule *rule);

/* Likewise for the code at @site.  They hold only between prologue and epilogue. */
enum st_arm_unwound st_ehabi_unwind(const struct st_ehabi_index *index, u32 site,
				    struct st_arm_rule *rule);

#endif
