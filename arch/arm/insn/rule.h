/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A rule gives a caller's registers in terms of its callee's.  It starts as the
 * identity, and unwind opcodes and instructions alike are then run on it, with
 * no stack at hand.  Nothing here is particular to the kernel.
 */
#ifndef STACKTAP_ARM_RULE_H
#define STACKTAP_ARM_RULE_H

#include <linux/bitops.h>
#include <linux/types.h>

enum {
	ST_R7 = 7,
	ST_R11 = 11,
	ST_IP,
	ST_SP,
	ST_LR,
	ST_PC,
	ST_ARM_REGS
};

#define ST_ARM_CALLER_SAVED	(0x000f | BIT(ST_IP) | BIT(ST_LR))

enum st_arm_kind {
	ST_UNKNOWN,
	ST_SUM,		/* the callee's @reg, plus @offset */
	ST_SAVED,	/* the word at that address */
};

struct st_arm_value {
	s32 offset : 26;
	u32 reg : 4;
	u32 kind : 2;
};

#define ST_ARM_MAX_OFFSET	0x1000000

struct st_arm_rule {
	struct st_arm_value reg[ST_ARM_REGS];
};

static inline struct st_arm_value st_arm_unknown(void)
{
	return (struct st_arm_value){ .kind = ST_UNKNOWN };
}

static inline bool st_arm_same(struct st_arm_value a, struct st_arm_value b)
{
	return a.kind == b.kind && a.reg == b.reg && a.offset == b.offset;
}

static inline bool st_arm_is_untouched(struct st_arm_value value, unsigned int reg)
{
	return value.kind == ST_SUM && value.reg == reg && !value.offset;
}

static inline struct st_arm_value st_arm_add(struct st_arm_value value, s32 amount)
{
	s64 offset = (s64)value.offset + amount;

	if (!amount)
		return value;
	if (value.kind != ST_SUM || offset > ST_ARM_MAX_OFFSET || offset < -ST_ARM_MAX_OFFSET)
		return st_arm_unknown();
	value.offset = offset;
	return value;
}

static inline struct st_arm_value st_arm_word_at(struct st_arm_value address)
{
	if (address.kind != ST_SUM)
		return st_arm_unknown();
	address.kind = ST_SAVED;
	return address;
}

static inline void st_arm_rule_init(struct st_arm_rule *rule)
{
	unsigned int reg;

	for (reg = 0; reg < ST_PC; reg++)
		rule->reg[reg] = (struct st_arm_value){ .kind = ST_SUM, .reg = reg };
	rule->reg[ST_PC] = st_arm_unknown();
}

/* What a function's unwind data had to say. */
enum st_arm_unwound {
	ST_UNWOUND_CALL,	/* the rule's PC is a return address */
	ST_UNWOUND_EXCEPTION,	/* the rule's PC was interrupted */
	ST_UNWOUND_NO_DATA,	/* the rule is as it was */
	ST_UNWOUND_BAD_DATA,	/* the rule is spoilt */
};

#endif
