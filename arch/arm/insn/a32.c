// SPDX-License-Identifier: GPL-2.0
/* The ARM instruction set.  In doubt, an instruction clobbers more than it really does. */
#include "insn.h"

/* Bits of the instructions that address memory. */
#define PRE_INDEXED	BIT(24)
#define UPWARDS		BIT(23)
#define WRITES_BACK	BIT(21)
#define LOADS		BIT(20)

#define SETS_FLAGS	BIT(20)
#define IMMEDIATE	BIT(25)

enum { ALU_SUB = 2, ALU_ADD = 4, ALU_TST = 8, ALU_CMN = 11, ALU_MOV = 13 };

static u32 reg_at(u32 opcode, unsigned int low)
{
	return BIT(st_arm_bits(opcode, low + 3, low));
}

static s32 directed(u32 opcode, u32 amount)
{
	return opcode & UPWARDS ? amount : -amount;
}

static bool moves_base(u32 opcode)
{
	return !(opcode & PRE_INDEXED) || opcode & WRITES_BACK;
}

static void decode_alu(u32 opcode, struct st_arm_insn *insn)
{
	u32 amount = ror32(opcode & 0xff, 2 * st_arm_bits(opcode, 11, 8));
	u32 alu = st_arm_bits(opcode, 24, 21);

	if (alu >= ALU_TST && alu <= ALU_CMN)
		return;

	if (insn->rd == ST_PC && opcode & SETS_FLAGS) {
		insn->op = ST_OP_STOP;
	} else if (opcode & IMMEDIATE && (alu == ALU_ADD || alu == ALU_SUB)) {
		insn->op = ST_OP_ADD;
		insn->offset = st_arm_addend(amount, alu == ALU_SUB);
	} else if (!(opcode & IMMEDIATE) && alu == ALU_MOV && !st_arm_bits(opcode, 11, 4)) {
		insn->op = ST_OP_ADD;
		insn->rn = opcode & 0xf;
	} else if (alu == ALU_ADD && insn->rd == ST_PC && insn->rn == ST_PC) {
		/* A computed jump, whose first case will do for all. */
		insn->op = ST_OP_BRANCH;
		insn->offset = 8;
	} else {
		insn->clobbers = BIT(insn->rd);
	}
}

/* A transfer of whole words at a constant offset. */
static void decode_words(u32 opcode, bool load, u32 regs, u32 amount, struct st_arm_insn *insn)
{
	insn->op = load ? ST_OP_LOAD : ST_OP_STORE;
	insn->regs = regs;
	insn->offset = opcode & PRE_INDEXED ? directed(opcode, amount) : 0;
	insn->writeback = moves_base(opcode) ? directed(opcode, amount) : 0;
}

static void decode_other_transfer(u32 opcode, u32 loaded, struct st_arm_insn *insn)
{
	insn->clobbers = loaded | (moves_base(opcode) ? BIT(insn->rn) : 0);
}

static void decode_single(u32 opcode, struct st_arm_insn *insn)
{
	bool by_register = opcode & BIT(25), byte = opcode & BIT(22);

	if (by_register || byte) {
		decode_other_transfer(opcode, opcode & LOADS ? BIT(insn->rd) : 0, insn);
	} else if (opcode & LOADS && insn->rd == ST_PC && insn->rn == ST_PC) {
		insn->op = ST_OP_VENEER;
		insn->offset = 8 + directed(opcode, opcode & 0xfff);
	} else {
		decode_words(opcode, opcode & LOADS, BIT(insn->rd), opcode & 0xfff, insn);
	}
}

/* Halfwords, signed bytes and doublewords. */
static void decode_extra(u32 opcode, struct st_arm_insn *insn)
{
	bool pair = !(opcode & LOADS) && opcode & BIT(6);
	bool load = pair ? !(opcode & BIT(5)) : opcode & LOADS;
	u32 regs = (pair ? 3 : 1) << insn->rd;

	if (pair && opcode & BIT(22))
		decode_words(opcode, load, regs, st_arm_bits(opcode, 11, 8) << 4 | (opcode & 0xf),
			     insn);
	else
		decode_other_transfer(opcode, load ? regs : 0, insn);
}

static void decode_multiple(u32 opcode, struct st_arm_insn *insn)
{
	u32 size = 4 * hweight32(opcode & 0xffff);

	if (opcode & BIT(22)) {
		insn->op = ST_OP_STOP;
		return;
	}
	insn->op = opcode & LOADS ? ST_OP_LOAD : ST_OP_STORE;
	insn->regs = opcode;
	if (opcode & UPWARDS)
		insn->offset = opcode & PRE_INDEXED ? 4 : 0;
	else
		insn->offset = (opcode & PRE_INDEXED ? 0 : 4) - size;
	insn->writeback = opcode & WRITES_BACK ? directed(opcode, size) : 0;
}

static void decode_multiply_or_exclusive(u32 opcode, struct st_arm_insn *insn)
{
	if (opcode & BIT(24)) {
		bool loads_pair = st_arm_bits(opcode, 23, 20) == 0xb;

		/* A store-release has no result, and the PC in that field. */
		insn->clobbers = (loads_pair ? 3 : 1) << insn->rd & ~BIT(ST_PC);
	} else {
		bool is_long = st_arm_bits(opcode, 23, 20) >= 8 || st_arm_bits(opcode, 23, 20) == 4;

		insn->clobbers = reg_at(opcode, 16) | (is_long ? reg_at(opcode, 12) : 0);
	}
}

/* What stands in the place of comparisons that would set no flags. */
static void decode_miscellaneous(u32 opcode, struct st_arm_insn *insn)
{
	u32 kind = st_arm_bits(opcode, 7, 4), variant = st_arm_bits(opcode, 22, 21);

	if (opcode & IMMEDIATE) {			/* MOVW, MOVT; MSR, hints */
		insn->clobbers = variant & 1 ? 0 : BIT(insn->rd);
	} else if (kind == 1 && variant == 1) {		/* BX */
		insn->op = ST_OP_ADD;
		insn->rd = ST_PC;
		insn->rn = opcode & 0xf;
	} else if (kind == 3 && variant == 1) {		/* BLX */
		insn->op = ST_OP_CALL;
	} else if (kind == 2 || kind == 6 || (kind == 7 && variant < 2)) {
		insn->op = ST_OP_STOP;			/* BXJ, ERET, BKPT */
	} else if (kind >= 8) {				/* multiplies of halfwords */
		insn->clobbers = reg_at(opcode, 16) | (variant == 2 ? reg_at(opcode, 12) : 0);
	} else if (kind != 7) {				/* MRS, CLZ; MSR has the PC there */
		insn->clobbers = BIT(insn->rd) & ~BIT(ST_PC);
	}
}

static void decode_data(u32 opcode, struct st_arm_insn *insn)
{
	if ((opcode & 0x020000f0) == 0x00000090)
		decode_multiply_or_exclusive(opcode, insn);
	else if ((opcode & 0x02000090) == 0x00000090)
		decode_extra(opcode, insn);
	else if ((opcode & 0x01900000) == 0x01000000)
		decode_miscellaneous(opcode, insn);
	else
		decode_alu(opcode, insn);
}

static void decode_media(u32 opcode, struct st_arm_insn *insn)
{
	u32 kind = st_arm_bits(opcode, 24, 20);

	if (kind == 0x1f && st_arm_bits(opcode, 7, 5) == 7)
		insn->op = ST_OP_STOP;
	else if (kind >= 0x10 && kind <= 0x18)		/* multiplies and divides */
		insn->clobbers = reg_at(opcode, 16) | (kind == 0x14 ? reg_at(opcode, 12) : 0);
	else
		insn->clobbers = BIT(insn->rd);
}

static void decode_coprocessor(u32 opcode, struct st_arm_insn *insn)
{
	/* ARMv8 has given these coprocessors' numbers to NEON's arithmetic. */
	if (BIT(st_arm_bits(opcode, 11, 8)) & (BIT(8) | BIT(12) | BIT(13)))
		return;
	if ((opcode & 0x0fe00000) == 0x0c400000) {		/* MCRR, MRRC */
		insn->clobbers = opcode & LOADS ? reg_at(opcode, 16) | reg_at(opcode, 12) : 0;
	} else if ((opcode & 0x0e200000) == 0x0c200000) {	/* VPUSH, VPOP and their kin */
		insn->op = ST_OP_ADD;
		insn->rd = insn->rn;
		insn->offset = directed(opcode, 4 * (opcode & 0xff));
	} else if ((opcode & 0x0f100010) == 0x0e100010) {	/* MRC; the PC means the flags */
		insn->clobbers = BIT(insn->rd) & ~BIT(ST_PC);
	}
}

static void decode_unconditional(u32 opcode, struct st_arm_insn *insn)
{
	switch (st_arm_bits(opcode, 27, 25)) {
	case 2:		/* NEON transfers, beside barriers and preloads */
		if ((opcode & 0x01100000) == 0 && (opcode & 0xf) != ST_PC)
			insn->clobbers = BIT(insn->rn);
		break;
	case 4:		/* SRS, RFE */
		insn->op = ST_OP_STOP;
		break;
	case 5:
		insn->op = ST_OP_CALL;
		break;
	case 6 ... 7:
		decode_coprocessor(opcode, insn);
	}
}

void st_arm_decode_a32(u32 opcode, struct st_arm_insn *insn)
{
	*insn = (struct st_arm_insn){
		.conditional = opcode >> 28 < 0xe,
		.size = 4,
		.rd = st_arm_bits(opcode, 15, 12),
		.rn = st_arm_bits(opcode, 19, 16),
	};
	if (opcode >> 28 == 0xf) {
		decode_unconditional(opcode, insn);
		return;
	}

	switch (st_arm_bits(opcode, 27, 25)) {
	case 0 ... 1:
		decode_data(opcode, insn);
		break;
	case 2 ... 3:
		if ((opcode & 0x02000010) == 0x02000010)
			decode_media(opcode, insn);
		else
			decode_single(opcode, insn);
		break;
	case 4:
		decode_multiple(opcode, insn);
		break;
	case 5:
		insn->op = opcode & BIT(24) ? ST_OP_CALL : ST_OP_BRANCH;
		insn->offset = 8 + 4 * sign_extend32(opcode, 23);
		break;
	default:
		decode_coprocessor(opcode, insn);
	}
}
