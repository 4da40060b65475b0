// SPDX-License-Identifier: GPL-2.0
/*
 * C-SKY ABIv2 programs, for learn.h.  insn.c does most of the decoding.  This adds what only
 * a program needs: the low registers, lists of registers, constants and literals.
 */
#include <linux/kernel.h>
#include <stacktap/decode.h>
#include "insn.h"

/* Places in struct pt_regs, whose order perf has. */
enum { TLS, LR, PC, SP = 4, R0 = 6, R16 = 20, NR_REGS = 35 };

#define TRAP_0		0xc0002020
/* No usual instruction starts so, but every small negative literal ends so. */
#define FIRST_NEGATIVE	0xff00
#define MAX_RUN		32

static u8 place_of(unsigned int reg)
{
	if (reg < ST_SP)
		return R0 + reg;
	if (reg <= ST_LR)
		return reg == ST_SP ? SP : LR;
	return reg < 31 ? R16 + reg - 16 : TLS;
}

static void clobber(struct st_user_insn *insn, unsigned int reg)
{
	insn->clobbers |= 1ULL << place_of(reg);
}

static void set_add(struct st_user_insn *insn, unsigned int rz, unsigned int rx, s32 amount)
{
	st_set_add(insn, place_of(rz), place_of(rx), amount);
}

static void set_sum(struct st_user_insn *insn, unsigned int rz, unsigned int rx, unsigned int ry,
		    bool subtract)
{
	st_set_add_regs(insn, place_of(rz), place_of(rx), place_of(ry), subtract);
}

static void set_constant(struct st_user_insn *insn, unsigned int rz, u32 value)
{
	st_set_add(insn, place_of(rz), ST_NO_REG, value);
}

static void set_literal(struct st_user_insn *insn, u32 addr, u32 words)
{
	insn->target = (addr & ~3) + 4 * words;
	insn->literal_size = 4;
}

static void add_regs(struct st_user_insn *insn, unsigned int first, unsigned int count)
{
	for (; count && insn->nr_regs < ARRAY_SIZE(insn->regs); count--)
		st_add_transferred(insn, place_of(first++ % 32));
}

/* From the lowest address: r4 and on, r15, r16 and on, r28.  A pop returns, so r15 is the PC. */
static void push_or_pop(u32 list, bool pop, struct st_user_insn *insn)
{
	add_regs(insn, 4, list & 15);
	if (list & BIT(4) && insn->nr_regs < ARRAY_SIZE(insn->regs))
		st_add_transferred(insn, pop ? PC : LR);
	add_regs(insn, 16, list >> 5 & 7);
	add_regs(insn, 28, list >> 8 & 1);

	insn->writeback = pop ? 4 * insn->nr_regs : -4 * insn->nr_regs;
	st_set_transfer(insn, pop, SP, pop ? 0 : insn->writeback);
	if (pop && !(list & BIT(4)))
		insn->clobbers = BIT(PC);
	insn->jump = list & BIT(4) ? ST_JUMP_RETURN : ST_JUMP_TAIL_CALL;
}

static void convert(const struct st_insn *from, u32 opcode, u32 addr, struct st_user_insn *insn)
{
	unsigned int i;

	switch (from->op) {
	case ST_OP_NONE:
		break;
	case ST_OP_WRITE:
		for (i = 0; i < from->count; i++)
			clobber(insn, (from->reg + i) % 32);
		break;
	case ST_OP_ADD:
		set_add(insn, from->reg, from->base, from->offset);
		break;
	case ST_OP_LOAD:
	case ST_OP_STORE:
		st_set_transfer(insn, from->op == ST_OP_LOAD, place_of(from->base), from->offset);
		add_regs(insn, from->reg, from->count);
		break;
	case ST_OP_PUSH_LR:
	case ST_OP_PUSH:
	case ST_OP_POP:
		push_or_pop(opcode & (insn->size == 2 ? 0x1f : 0x1ff), from->op == ST_OP_POP, insn);
		break;
	case ST_OP_CALL:
		insn->op = ST_DO_CALL;
		break;
	case ST_OP_BRANCH:
	case ST_OP_JUMP:
		st_set_branch(insn, ST_DO_BRANCH, addr + from->offset, from->op == ST_OP_BRANCH);
		break;
	case ST_OP_JUMP_POOL:
		set_literal(insn, addr, from->offset / 4);
		insn->clobbers = BIT(PC);
		insn->jump = ST_JUMP_TAIL_CALL;
		break;
	case ST_OP_JUMP_REG:
		st_set_add(insn, PC, place_of(from->reg), 0);
		insn->jump = from->reg == ST_LR ? ST_JUMP_RETURN : ST_JUMP_ANY;
		break;
	case ST_OP_DEAD_END:
		insn->op = ST_DO_STOP;
		break;
	}
}

static void decode_three_regs(u32 opcode, struct st_user_insn *insn)
{
	unsigned int rx = opcode >> 8 & 7, rz = opcode >> 5 & 7;
	s32 third = opcode >> 2 & 7;

	if (opcode & 2)
		set_add(insn, rz, rx, opcode & 1 ? -third - 1 : third + 1);
	else
		set_sum(insn, rz, rx, third, opcode & 1);
}

/* An instruction ends with any halfword that could not begin a wide one. */
static bool synchronize(struct st_decoder *decoder, u32 addr)
{
	unsigned int run = 0;

	if (st_fetch16(decoder, addr - 2) >= FIRST_NEGATIVE)
		return true;
	while (run < MAX_RUN && st_insn_is_wide(st_fetch16(decoder, addr - 2 - 2 * run)))
		run++;
	return run % 2 == 0;
}

/* GCC makes the size of a large frame by a MOVI, and then a shift of that register. */
static void shift_left(struct st_decoder *decoder, u32 opcode, u32 addr, struct st_user_insn *insn)
{
	unsigned int rx = opcode >> 8 & 7, rz = opcode >> 5 & 7;
	u32 before = st_fetch16(decoder, addr - 2);

	if (rx == rz && before >> 8 == (0x30 | rx) && synchronize(decoder, addr - 2))
		set_constant(insn, rz, (before & 0xff) << (opcode & 31));
	else
		clobber(insn, rz);
}

/* Returns false for what insn.c knows as much about. */
static bool decode16(struct st_decoder *decoder, u32 opcode, u32 addr, struct st_user_insn *insn)
{
	unsigned int high = opcode >> 8 & 7, middle = opcode >> 5 & 7;
	s32 byte = opcode & 0xff, split = high << 5 | (opcode & 31);

	switch (opcode >> 8) {
	case 0x10 ... 0x13:		/* LRW */
		set_literal(insn, addr, split);
		set_constant(insn, middle, st_fetch32(decoder, insn->target));
		break;
	case 0x18 ... 0x1f:		/* ADDI, from SP */
		set_add(insn, high, ST_SP, 4 * byte);
		break;
	case 0x20 ... 0x2f:		/* ADDI, SUBI */
		set_add(insn, high, high, opcode & BIT(11) ? -byte - 1 : byte + 1);
		break;
	case 0x30 ... 0x37:		/* MOVI */
		set_constant(insn, high, byte);
		break;
	case 0x38 ... 0x3f:		/* BCLRI and BSETI, among comparisons */
		if (middle == 4)
			clobber(insn, high);
		else if (middle == 5)
			st_set_insert(insn, place_of(high), place_of(high), ~0U, BIT(opcode & 31));
		break;
	case 0x40 ... 0x47:		/* LSLI */
		shift_left(decoder, opcode, addr, insn);
		break;
	case 0x48 ... 0x57:		/* other shifts */
	case 0x80 ... 0x8f:		/* LD.B, LD.H */
		clobber(insn, middle);
		break;
	case 0x58 ... 0x5f:
		decode_three_regs(opcode, insn);
		break;
	case 0x60 ... 0x63:		/* ADDU, SUBU */
		if (opcode & 1)
			return false;
		set_sum(insn, opcode >> 6 & 15, opcode >> 6 & 15, opcode >> 2 & 15, opcode & 2);
		break;
	case 0x90 ... 0x9f:		/* LD.W */
	case 0xb0 ... 0xbf:		/* ST.W */
		st_set_transfer(insn, !(opcode & BIT(13)), opcode & BIT(11) ? SP : place_of(high),
				4 * (opcode & BIT(11) ? split : (s32)opcode & 31));
		add_regs(insn, middle, 1);
		break;
	default:
		return false;
	}
	return true;
}

static bool decode32(struct st_decoder *decoder, u32 opcode, u32 addr, struct st_user_insn *insn)
{
	unsigned int high = opcode >> 21 & 31, middle = opcode >> 16 & 31;
	u32 half = opcode & 0xffff;

	if (opcode == TRAP_0) {
		insn->op = ST_DO_SYSCALL;
	} else if (opcode >> 26 == 0x38) {				/* BSR */
		st_set_branch(insn, ST_DO_CALL, addr + 2 * sign_extend32(opcode, 25), false);
	} else if (opcode >> 22 == 0xea00 >> 6) {			/* MOVI, MOVIH */
		set_constant(insn, middle, high & 1 ? half << 16 : half);
	} else if (opcode >> 21 == 0xea80 >> 5) {			/* LRW */
		set_literal(insn, addr, half);
		set_constant(insn, middle, st_fetch32(decoder, insn->target));
	} else if (opcode >> 26 == 0x3b) {				/* ORI */
		st_set_insert(insn, place_of(high), place_of(middle), ~0U, half);
	} else if (opcode >> 26 == 0x31 && (half >> 5 == 1 || half >> 5 == 4)) { /* ADDU, SUBU */
		set_sum(insn, half & 31, middle, high, half >> 5 == 4);
	} else {
		return opcode >> 26 == 0x31 && (half >> 10 == 1 || half >> 10 == 8 + 2) &&
		       !(half & 31);					/* comparisons */
	}
	return true;
}

static u32 fetch(struct st_decoder *decoder, u32 addr)
{
	u32 opcode = st_fetch16(decoder, addr);

	return st_insn_is_wide(opcode) ? opcode << 16 | st_fetch16(decoder, addr + 2) : opcode;
}

static void decode(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	u32 opcode = fetch(decoder, addr);
	struct st_insn plain;

	if (opcode >> 16) {
		if (decode32(decoder, opcode, addr, insn))
			return;
		st_decode32(&plain, opcode);
	} else {
		insn->size = 2;
		if (decode16(decoder, opcode, addr, insn))
			return;
		st_decode16(&plain, opcode);
	}
	convert(&plain, opcode, addr, insn);
}

static unsigned int classify(struct st_decoder *decoder, u32 addr)
{
	u32 opcode = fetch(decoder, addr);

	if ((opcode & ~0xf) == ST_PUSH_LR || (opcode & ~0x1ef) == 0xebe00010 ||
	    (opcode & ~0xfff) == 0xddee2000)				/* ST.W r15, (sp) */
		return ST_SAVES_LR | ST_COMES_FIRST;
	if ((opcode & ~0x31f) == 0x1420 || (opcode & ~0xfff) == 0xe5ce1000)	/* SUBI sp */
		return ST_MAKES_FRAME | ST_COMES_FIRST;
	return 0;
}

static const struct st_isa isa = {
	.decode = decode,
	.classify = classify,
	.sync = synchronize,
	.prologue_reach = 14,
};

const struct st_abi st_abi_csky = {
	.word_size = 4,
	.code_align = 2,
	.nr_regs = NR_REGS,
	.sp = SP,
	.lr = LR,
	.pc = PC,
	.fp = { R0 + ST_FP, ST_NO_REG },
	.psr = ST_NO_REG,
	.syscall_reg = R0 + 7,
	.arg0 = R0,
	.nr_exit = 93,
	.nr_exit_group = 94,
	.nr_clone = 220,
	/* r0 to r3, r12, r13, r18 to r25 */
	.call_clobbers = 0x300fULL << R0 | 0xffULL << (R16 + 2) | BIT(LR),
	.sigframes = { { .nr = 139, .offset = 160 } },
	.isa = &isa,
};
