// SPDX-License-Identifier: GPL-2.0
/* Reading instructions, and the few glances back that a forward scan needs. */
#include "code.h"

/* An IT instruction governs at most four others. */
#define IT_REACH	14

/* Variadic arguments, then the frame record. */
#define APCS_PUSHES	2

bool st_arm_decode_at(struct st_arm_code *code, u32 addr, struct st_arm_insn *insn)
{
	u32 opcode, second;

	if (!(addr & ST_ARM_THUMB)) {
		if (addr % 4 || !code->fetch(code, addr, 4, &opcode))
			return false;
		st_arm_decode_a32(opcode, insn);
		return true;
	}

	if (!code->fetch(code, addr - 1, 2, &opcode))
		return false;
	if (opcode >= 0xe800) {
		if (!code->fetch(code, addr + 1, 2, &second))
			return false;
		opcode = opcode << 16 | second;
	}
	st_arm_decode_t32(opcode, insn);
	return true;
}

static bool decode_before(struct st_arm_code *code, u32 addr, unsigned int size,
			  struct st_arm_insn *insn)
{
	return st_arm_decode_at(code, addr - size, insn) && insn->size == size;
}

/* Thumb cannot be read backwards, so both lengths are tried. */
static bool follows(struct st_arm_code *code, u32 addr, bool (*test)(const struct st_arm_insn *))
{
	struct st_arm_insn insn;

	return (decode_before(code, addr, 4, &insn) && test(&insn)) ||
	       (decode_before(code, addr, 2, &insn) && test(&insn));
}

static bool is_call(const struct st_arm_insn *insn)
{
	return insn->op == ST_OP_CALL;
}

static bool is_jump(const struct st_arm_insn *insn)
{
	return st_arm_written(insn) & BIT(ST_PC);
}

static bool is_move(const struct st_arm_insn *insn, unsigned int to, unsigned int from)
{
	return insn->op == ST_OP_ADD && insn->rd == to && insn->rn == from && !insn->offset;
}

static bool is_link(const struct st_arm_insn *insn)
{
	return is_move(insn, ST_LR, ST_PC);
}

static bool is_push_of_lr(const struct st_arm_insn *insn)
{
	return insn->op == ST_OP_STORE && insn->rn == ST_SP && insn->regs == BIT(ST_LR) &&
	       insn->writeback == -4;
}

/* Without BLX, an indirect call is "mov lr, pc" and a jump. */
bool st_arm_follows_call(struct st_arm_code *code, u32 addr)
{
	return follows(code, addr, is_call) ||
	       (follows(code, addr, is_jump) && follows(code, addr - 4, is_link));
}

bool st_arm_follows_push_of_lr(struct st_arm_code *code, u32 addr)
{
	return follows(code, addr, is_push_of_lr);
}

static bool moves_sp_and_stays(const struct st_arm_insn *insn)
{
	return st_arm_written(insn) & BIT(ST_SP) && !is_jump(insn);
}

static bool it_block_has_moved_sp(struct st_arm_code *code, u32 addr)
{
	struct st_arm_insn insn;
	u32 at = addr - 2;

	while (!st_arm_decode_at(code, at, &insn) || !insn.governs) {
		if (addr - at == IT_REACH)
			return true;
		at -= 2;
	}
	for (; at < addr && st_arm_decode_at(code, at, &insn); at += insn.size)
		if (moves_sp_and_stays(&insn))
			return true;
	return false;
}

bool st_arm_follows_conditional_pop(struct st_arm_code *code, u32 addr, bool in_it_block)
{
	struct st_arm_insn insn;
	unsigned int i;

	if (addr & ST_ARM_THUMB)
		return in_it_block && it_block_has_moved_sp(code, addr);

	for (i = 0; i < 4 && st_arm_decode_at(code, addr - 4 * i, &insn) && insn.conditional; i++)
		if (i && moves_sp_and_stays(&insn))
			return true;
	return false;
}

s32 st_arm_find_ip(struct st_arm_code *code, u32 addr)
{
	struct st_arm_insn insn;
	unsigned int i;
	s32 above = 0;

	if (addr & ST_ARM_THUMB)
		return -1;

	for (i = 1; i <= APCS_PUSHES + 1 && st_arm_decode_at(code, addr - 4 * i, &insn); i++) {
		if (insn.conditional || insn.rn != ST_SP)
			break;
		if (is_move(&insn, ST_IP, ST_SP))
			return above;
		if (insn.op == ST_OP_STORE)
			above -= insn.writeback;
		else if (insn.op == ST_OP_ADD && insn.rd == ST_SP)
			above -= insn.offset;
		else
			break;
	}
	return -1;
}
