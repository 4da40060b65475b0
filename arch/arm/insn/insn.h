/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions, reduced to what they can do to a frame or to the flow of control. */
#ifndef STACKTAP_ARM_INSN_H
#define STACKTAP_ARM_INSN_H

#include "rule.h"

enum st_arm_op {
	ST_OP_OTHER,	/* nothing but @clobbers, which may hold the PC */
	ST_OP_ADD,	/* @rd = @rn + @offset, which covers moves and BX */
	ST_OP_LOAD,	/* @regs, in rising order from @rn + @offset; then @rn += @writeback */
	ST_OP_STORE,	/* likewise */
	ST_OP_BRANCH,	/* to @offset from this instruction */
	ST_OP_VENEER,	/* to the address that is stored at @offset from this one's word */
	ST_OP_SWITCH,	/* forward by one of the counts of halfwords in the bytes that follow */
	ST_OP_CALL,
	ST_OP_STOP,	/* a trap, or a return from an exception */
};

struct st_arm_insn {
	enum st_arm_op op;
	bool conditional;
	u8 governs;	/* how many of the next instructions this one makes conditional */
	u8 size;
	u8 rd;
	u8 rn;
	u16 regs;
	u16 clobbers;
	s32 offset;
	s32 writeback;
};

void st_arm_decode_a32(u32 opcode, struct st_arm_insn *insn);

/* The first halfword of a 32-bit instruction is the upper one of @opcode. */
void st_arm_decode_t32(u32 opcode, struct st_arm_insn *insn);

static inline u32 st_arm_bits(u32 opcode, unsigned int high, unsigned int low)
{
	return opcode >> low & ((2U << (high - low)) - 1);
}

/* Constants that no rule could hold all become one, of which a few can be summed safely. */
static inline s32 st_arm_addend(u32 amount, bool subtract)
{
	const s32 far = 4 * ST_ARM_MAX_OFFSET;
	s32 addend = subtract ? -amount : amount;

	return addend < -far || addend > far ? far : addend;
}

/* How many instructions an IT mask has yet to govern. */
static inline unsigned int st_arm_it_length(u32 mask)
{
	return mask & 0xf ? 4 - __ffs(mask) : 0;
}

/* Every register that @insn may change. */
static inline u32 st_arm_written(const struct st_arm_insn *insn)
{
	return insn->clobbers | (insn->op == ST_OP_ADD ? BIT(insn->rd) : 0) |
	       (insn->op == ST_OP_LOAD ? insn->regs : 0) | (insn->writeback ? BIT(insn->rn) : 0);
}

#endif
