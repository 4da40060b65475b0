// SPDX-License-Identifier: GPL-2.0
/* The Thumb-2 instruction set.  In doubt, an instruction clobbers more than it really does. */
#include "insn.h"

#define LOADS	BIT(20)

/* The PC in the place of a result means that there is none. */
static u32 result_at(u32 opcode, unsigned int low)
{
	return BIT(st_arm_bits(opcode, low + 3, low)) & ~BIT(ST_PC);
}

static void add(struct st_arm_insn *insn, u8 rd, u8 rn, u32 amount, bool subtract)
{
	insn->op = ST_OP_ADD;
	insn->rd = rd;
	insn->rn = rn;
	insn->offset = st_arm_addend(amount, subtract);
}

static void branch(struct st_arm_insn *insn, s32 offset, bool conditional)
{
	insn->op = ST_OP_BRANCH;
	insn->offset = 4 + offset;
	insn->conditional = conditional;
}

static void transfer(struct st_arm_insn *insn, bool load, u8 rn, u32 regs, s32 offset)
{
	insn->op = load ? ST_OP_LOAD : ST_OP_STORE;
	insn->rn = rn;
	insn->regs = regs;
	insn->offset = offset;
}

static void decode_high_regs(u32 opcode, struct st_arm_insn *insn)
{
	u8 rd = (opcode >> 4 & 8) | (opcode & 7), rm = st_arm_bits(opcode, 6, 3);

	switch (st_arm_bits(opcode, 9, 8)) {
	case 0:
		/* A computed jump's first case will do for all. */
		if (rd == ST_PC)
			branch(insn, 0, false);
		else
			insn->clobbers = BIT(rd);
		break;
	case 2:
		add(insn, rd, rm, 0, false);
		break;
	case 3:
		if (opcode & BIT(7))
			insn->op = ST_OP_CALL;
		else
			add(insn, ST_PC, rm, 0, false);
	}
}

static void decode_push_or_pop(u32 opcode, struct st_arm_insn *insn)
{
	bool pop = opcode & BIT(11);
	u32 regs = (opcode & 0xff) | (opcode & BIT(8) ? BIT(pop ? ST_PC : ST_LR) : 0);
	s32 size = 4 * hweight32(regs);

	transfer(insn, pop, ST_SP, regs, pop ? 0 : -size);
	insn->writeback = pop ? size : -size;
}

static void decode_narrow(u32 opcode, struct st_arm_insn *insn)
{
	u8 low = opcode & 7, high = st_arm_bits(opcode, 10, 8), byte = opcode;

	switch (opcode >> 8) {
	case 0x00 ... 0x1f:	/* shifts and sums */
	case 0x40 ... 0x41:
	case 0x43:
	case 0x56 ... 0x5f:	/* loads */
	case 0x68 ... 0x6f:
	case 0x78 ... 0x7f:
	case 0x88 ... 0x8f:
	case 0xb2:		/* extensions and reversals */
	case 0xba:
		insn->clobbers = BIT(low);
		break;
	case 0x42:		/* RSB, among comparisons */
		insn->clobbers = byte >> 6 == 1 ? BIT(low) : 0;
		break;
	case 0x20 ... 0x27:	/* constants and addresses */
	case 0x48 ... 0x4f:
	case 0xa0 ... 0xa7:
	case 0xc0 ... 0xc7:	/* STM */
		insn->clobbers = BIT(high);
		break;
	case 0xc8 ... 0xcf:	/* LDM */
		insn->clobbers = BIT(high) | byte;
		break;
	case 0x30 ... 0x3f:
		add(insn, high, high, byte, opcode & BIT(11));
		break;
	case 0xa8 ... 0xaf:
		add(insn, high, ST_SP, 4 * byte, false);
		break;
	case 0xb0:
		add(insn, ST_SP, ST_SP, 4 * (byte & 0x7f), byte & 0x80);
		break;
	case 0x44 ... 0x47:
		decode_high_regs(opcode, insn);
		break;
	case 0x90 ... 0x9f:
		transfer(insn, opcode & BIT(11), ST_SP, BIT(high), 4 * byte);
		break;
	case 0xb4 ... 0xb5:
	case 0xbc ... 0xbd:
		decode_push_or_pop(opcode, insn);
		break;
	case 0xbf:		/* IT, or a hint */
		insn->governs = st_arm_it_length(byte);
		break;
	case 0xb1:		/* CBZ, CBNZ */
	case 0xb3:
	case 0xb9:
	case 0xbb:
		branch(insn, (opcode >> 3 & 0x40) | (opcode >> 2 & 0x3e), true);
		break;
	case 0xd0 ... 0xdd:
		branch(insn, 2 * sign_extend32(opcode, 7), true);
		break;
	case 0xe0 ... 0xe7:
		branch(insn, 2 * sign_extend32(opcode, 10), false);
		break;
	case 0xbe:		/* BKPT, UDF */
	case 0xde:
		insn->op = ST_OP_STOP;
	}
}

/* @amount from the base; indexed before the transfer or after it, and kept or not. */
static void index_by(struct st_arm_insn *insn, s32 amount, bool before, bool kept)
{
	insn->offset = before ? amount : 0;
	insn->writeback = kept ? amount : 0;
}

static void decode_pair(u32 opcode, struct st_arm_insn *insn)
{
	u32 first = result_at(opcode, 12), second = result_at(opcode, 8);
	s32 amount = 4 * (opcode & 0xff);

	if (first < second)
		transfer(insn, opcode & LOADS, insn->rn, first | second, 0);
	else
		transfer(insn, opcode & LOADS, insn->rn, 0, 0);
	if (first >= second && opcode & LOADS)
		insn->clobbers = first | second;
	index_by(insn, opcode & BIT(23) ? amount : -amount, opcode & BIT(24), opcode & BIT(21));
}

static void decode_exclusive(u32 opcode, struct st_arm_insn *insn)
{
	if ((opcode & 0x009ffff0) == 0x009ff000)	/* TBB */
		insn->op = ST_OP_SWITCH;
	else if ((opcode & 0x0090ffe0) == 0x0090f000)	/* TBH, or a table elsewhere */
		insn->clobbers = BIT(ST_PC);
	else if (opcode & LOADS)
		insn->clobbers = result_at(opcode, 12) | result_at(opcode, 8);
	else
		insn->clobbers = result_at(opcode, opcode & BIT(23) ? 0 : 8);
}

static void decode_single(u32 opcode, struct st_arm_insn *insn)
{
	bool word = st_arm_bits(opcode, 22, 21) == 2, load = opcode & LOADS;
	u32 rt = word ? BIT(st_arm_bits(opcode, 15, 12)) : result_at(opcode, 12);
	s32 far = opcode & 0xfff, near = opcode & 0xff;

	if (!load && opcode & BIT(24)) {				/* NEON */
		insn->clobbers = (opcode & 0xf) == ST_PC ? 0 : BIT(insn->rn);
	} else if (insn->rn == ST_PC && rt == BIT(ST_PC)) {
		insn->op = ST_OP_VENEER;
		insn->offset = 4 + (opcode & BIT(23) ? far : -far);
	} else if (insn->rn == ST_PC || !(opcode & (BIT(23) | BIT(11)))) {
		insn->clobbers = load ? rt : 0;
	} else {
		transfer(insn, load, insn->rn, word ? rt : 0, far);
		insn->clobbers = load && !word ? rt : 0;
		if (!(opcode & BIT(23)))
			index_by(insn, opcode & BIT(9) ? near : -near, opcode & BIT(10),
				 opcode & BIT(8));
	}
}

static u32 expand_constant(u32 field)
{
	static const u32 patterns[] = { 1, 0x00010001, 0x01000100, 0x01010101 };

	if (field < 0x400)
		return (field & 0xff) * patterns[field >> 8];
	return ror32(0x80 | (field & 0x7f), field >> 7);
}

static void decode_immediate(u32 opcode, struct st_arm_insn *insn)
{
	u32 field = (opcode >> 15 & 0x800) | (opcode >> 4 & 0x700) | (opcode & 0xff);
	u32 kind = st_arm_bits(opcode, 25, 21);
	u8 rd = st_arm_bits(opcode, 11, 8);

	if (rd == ST_PC)
		return;
	if (kind == 0x08 || kind == 0x0d)
		add(insn, rd, insn->rn, expand_constant(field), kind == 0x0d);
	else if (kind == 0x10 || kind == 0x15)
		add(insn, rd, insn->rn, field, kind == 0x15);
	else
		insn->clobbers = BIT(rd);
}

static s32 long_offset(u32 opcode)
{
	u32 sign = opcode >> 26 & 1;
	u32 top = ((opcode >> 12 & 2) | (opcode >> 11 & 1)) ^ (sign ? 0 : 3);

	return 2 * sign_extend32(sign << 23 | top << 21 | st_arm_bits(opcode, 25, 16) << 11 |
				 (opcode & 0x7ff), 23);
}

static s32 conditional_offset(u32 opcode)
{
	u32 top = (opcode >> 24 & 4) | (opcode >> 10 & 2) | (opcode >> 13 & 1);

	return 2 * sign_extend32(top << 17 | st_arm_bits(opcode, 21, 16) << 11 | (opcode & 0x7ff),
				 19);
}

static void decode_control(u32 opcode, struct st_arm_insn *insn)
{
	u32 kind = st_arm_bits(opcode, 26, 20);

	if (opcode & BIT(14))
		insn->op = ST_OP_CALL;
	else if (opcode & BIT(12))
		branch(insn, long_offset(opcode), false);
	else if (st_arm_bits(opcode, 25, 23) != 7)
		branch(insn, conditional_offset(opcode), true);
	else if (kind == 0x3c || kind == 0x3d || (kind == 0x7f && opcode & BIT(13)))
		insn->op = ST_OP_STOP;			/* BXJ, SUBS PC, UDF */
	else if (kind == 0x3e || kind == 0x3f)
		insn->clobbers = result_at(opcode, 8);	/* MRS */
}

/* Multiple and coprocessor transfers are encoded as ARM's are. */
static void decode_as_arm(u32 opcode, struct st_arm_insn *insn)
{
	st_arm_decode_a32(opcode & ~BIT(28), insn);
}

static void decode_wide(u32 opcode, struct st_arm_insn *insn)
{
	insn->rn = st_arm_bits(opcode, 19, 16);

	switch (opcode >> 24) {
	case 0xe8 ... 0xe9:
		if (opcode & BIT(22) && opcode & (BIT(24) | BIT(21)))
			decode_pair(opcode, insn);
		else if (opcode & BIT(22))
			decode_exclusive(opcode, insn);
		else if (!(opcode & BIT(24)) == !(opcode & BIT(23)))	/* SRS, RFE */
			insn->op = ST_OP_STOP;
		else
			decode_as_arm(opcode, insn);
		break;
	case 0xea ... 0xeb:
		if ((opcode & 0xffeff0f0) == 0xea4f0000)
			add(insn, st_arm_bits(opcode, 11, 8), opcode & 0xf, 0, false);
		else
			insn->clobbers = result_at(opcode, 8);
		break;
	case 0xf0 ... 0xf7:
		if (opcode & BIT(15))
			decode_control(opcode, insn);
		else
			decode_immediate(opcode, insn);
		break;
	case 0xf8 ... 0xf9:
		decode_single(opcode, insn);
		break;
	case 0xfa ... 0xfb:	/* arithmetic; long multiplies have two results */
		insn->clobbers = result_at(opcode, 8);
		if (opcode >> 23 == 0xfb8 >> 3)
			insn->clobbers |= result_at(opcode, 12);
		break;
	default:
		decode_as_arm(opcode, insn);
	}
}

void st_arm_decode_t32(u32 opcode, struct st_arm_insn *insn)
{
	*insn = (struct st_arm_insn){ .size = opcode >> 16 ? 4 : 2 };
	if (insn->size == 4)
		decode_wide(opcode, insn);
	else
		decode_narrow(opcode, insn);
}
