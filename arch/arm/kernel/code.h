/* SPDX-License-Identifier: GPL-2.0 */
/* A program's instructions.  As in LR, an address has bit 0 set if its code is Thumb. */
#ifndef STACKTAP_ARM_CODE_H
#define STACKTAP_ARM_CODE_H

#include "../insn/insn.h"

#define ST_ARM_THUMB	1U

/* All that is known of a program.  These two get plain addresses. */
struct st_arm_code {
	/* Read @size bytes of code as one number, or fail. */
	bool (*fetch)(struct st_arm_code *code, u32 addr, unsigned int size, u32 *opcode);
	/* Undo on @rule the whole frame of the function that holds @site. */
	enum st_arm_unwound (*unwind)(struct st_arm_code *code, u32 site,
				      struct st_arm_rule *rule);
};

bool st_arm_decode_at(struct st_arm_code *code, u32 addr, struct st_arm_insn *insn);

/* What stands just before @addr. */
bool st_arm_follows_call(struct st_arm_code *code, u32 addr);
bool st_arm_follows_push_of_lr(struct st_arm_code *code, u32 addr);

/* Whether conditional instructions up to and including the one at @addr may have moved SP. */
bool st_arm_follows_conditional_pop(struct st_arm_code *code, u32 addr, bool in_it_block);

/* How far above SP the prologue of an APCS frame has left IP at @addr, or -1. */
s32 st_arm_find_ip(struct st_arm_code *code, u32 addr);

#endif
