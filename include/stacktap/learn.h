/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Deriving unwind rules from a program's instructions, with no tables and no symbols.
 * The code is hostile input.  This allocates nothing, takes no lock, and decodes at most
 * ST_LEARN_BUDGET instructions for one address.  It compiles on the host too.
 */
#ifndef STACKTAP_LEARN_H
#define STACKTAP_LEARN_H

#include <stacktap/unwind.h>

#define ST_LEARN_BUDGET	131072
#define ST_TEXT_BLOCK	1024

/*
 * The code of one file.  An address is an offset in that file, so a rule holds for every
 * process that maps it.  As in a return address, bit 0 is set for Thumb code.
 */
struct st_text {
	const struct st_abi *abi;
	u64 file;		/* no other code has this id, and it never changes; or 0 */
	bool big_endian;	/* its instructions are */
	u32 entry;		/* the ELF entry point; or 0 */

	/*
	 * Copy the aligned block at @addr, with zeroes past the end of the file.  A block
	 * that fails is taken for no code.  So after a failure that may pass, the caller
	 * keeps no rule, and can ask again.
	 */
	bool (*read)(struct st_text *text, u32 addr, u8 block[ST_TEXT_BLOCK]);

	/*
	 * Optional: @rule also holds for a PC that is interrupted from @start up to @end.
	 * These have no Thumb bit, and are of the instruction set that was asked about.
	 * Ranges come in no order and may overlap earlier ones.  No read follows the first.
	 */
	void (*found)(struct st_text *text, u32 start, u32 end, const struct st_rule *rule);

	/* Optional: the rule that has been kept for a PC interrupted at @addr; or NULL. */
	const struct st_rule *(*known)(struct st_text *text, u32 addr);

	/* Optional: a chance to reschedule, after every few thousand instructions of work. */
	void (*pause)(void);
};

/* The memory that learning works in, of st_learner_size bytes.  It starts as zeroes. */
struct st_learner;
extern const size_t st_learner_size;

/* The rule for a return to @addr.  It holds for that address alone. */
void st_learn_return(struct st_learner *learner, struct st_text *text, u32 addr,
		     struct st_rule *rule);

/*
 * The rule for a PC that was interrupted at @addr.  @lr is a hint: the link register, if
 * that points into the same file, or else 0.
 */
void st_learn_interrupted(struct st_learner *learner, struct st_text *text, u32 addr, u32 lr,
			  struct st_rule *rule);

#endif
