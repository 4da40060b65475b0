/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of ARM code that keeps a frame pointer in r11, as rules. */
#ifndef STACKTAP_ARM_RECORD_H
#define STACKTAP_ARM_RECORD_H

#include "../insn/rule.h"

/* A variadic function's arguments lie above either record, so its caller's SP comes out low. */
static inline enum st_arm_unwound st_arm_unwind_record(struct st_arm_rule *rule, s32 fp_at,
						       s32 lr_at, s32 end)
{
	struct st_arm_value fp = rule->reg[ST_R11];

	rule->reg[ST_R11] = st_arm_word_at(st_arm_add(fp, fp_at));
	rule->reg[ST_LR] = st_arm_word_at(st_arm_add(fp, lr_at));
	rule->reg[ST_SP] = st_arm_add(fp, end);
	rule->reg[ST_PC] = rule->reg[ST_LR];
	return ST_UNWOUND_CALL;
}

/* GCC's -mapcs: FP points at the last of FP, SP, LR and PC. */
static inline enum st_arm_unwound st_arm_unwind_apcs(struct st_arm_rule *rule)
{
	return st_arm_unwind_record(rule, -12, -4, 4);
}

/* Clang: FP points at the first of FP and LR. */
static inline enum st_arm_unwound st_arm_unwind_aapcs(struct st_arm_rule *rule)
{
	return st_arm_unwind_record(rule, 0, 4, 8);
}

/* An exception's entry code has no record.  SP points at r0 to r15. */
static inline enum st_arm_unwound st_arm_unwind_exception(struct st_arm_rule *rule)
{
	struct st_arm_value sp = rule->reg[ST_SP];
	unsigned int reg;

	for (reg = 0; reg < ST_ARM_REGS; reg++)
		rule->reg[reg] = st_arm_word_at(st_arm_add(sp, 4 * reg));
	return ST_UNWOUND_EXCEPTION;
}

#endif
