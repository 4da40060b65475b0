// SPDX-License-Identifier: GPL-2.0
/*
 * ARM and Thumb programs, for learn.h.  a32.c and t32.c do most of the decoding.  This adds
 * what only a program needs: conditions, constants, literals and the kinds of jump.
 */
#include <linux/kernel.h>
#include <stacktap/decode.h>
#include "../insn/insn.h"

#define PSR		16
#define CALLEE_SAVED	0x0ff0

#define FIRST_WIDE	0xe800
/* No usual instruction starts so, but every small negative literal ends so. */
#define FIRST_NEGATIVE	0xff00
/* An IT instruction governs at most four others. */
#define IT_REACH	14
#define MAX_RUN		32

#define A32_MOV_LR_PC	0x01a0e00f
#define T16_ADD_LR	0x4486
#define T16_BX_LR	0x4770

static u32 bits(u32 opcode, unsigned int high, unsigned int low)
{
	return st_arm_bits(opcode, high, low);
}

static void jump(struct st_user_insn *insn, enum st_jump kind)
{
	insn->op = ST_DO_OTHER;
	insn->clobbers |= BIT(ST_PC);
	insn->jump = kind;
}

static void convert_add(const struct st_arm_insn *from, struct st_user_insn *insn)
{
	st_set_add(insn, from->rd, from->rn, from->offset);
	/* The kernel's helpers are reached by a sum, and ARM code from Thumb by "bx pc". */
	if (from->rn == ST_PC || from->offset)
		insn->jump = ST_JUMP_TAIL_CALL;
	else if (from->rn == ST_LR)
		insn->jump = ST_JUMP_RETURN;
}

static void convert_transfer(const struct st_arm_insn *from, struct st_user_insn *insn)
{
	u32 regs;

	st_set_transfer(insn, from->op == ST_OP_LOAD, from->rn, from->offset);
	insn->writeback = from->writeback;
	for (regs = from->regs; regs; regs &= regs - 1)
		st_add_transferred(insn, __ffs(regs));
	if (from->rn == ST_SP || insn->nr_regs > 1)
		insn->jump = ST_JUMP_RETURN;
	else if ((from->rn == ST_IP || from->rn == ST_LR) && from->writeback == from->offset)
		insn->jump = ST_JUMP_TAIL_CALL;		/* an entry of the PLT, or its head */
}

static void convert(const struct st_arm_insn *from, u32 addr, struct st_user_insn *insn)
{
	insn->size = from->size;
	insn->clobbers = from->clobbers;

	switch (from->op) {
	case ST_OP_OTHER:
		break;
	case ST_OP_ADD:
		convert_add(from, insn);
		break;
	case ST_OP_LOAD:
	case ST_OP_STORE:
		convert_transfer(from, insn);
		break;
	case ST_OP_BRANCH:
		st_set_branch(insn, ST_DO_BRANCH, addr + from->offset, from->conditional);
		break;
	case ST_OP_VENEER:
		jump(insn, ST_JUMP_TAIL_CALL);
		break;
	case ST_OP_SWITCH:
		jump(insn, ST_JUMP_SWITCH);
		break;
	case ST_OP_CALL:
		insn->op = ST_DO_CALL;
		break;
	case ST_OP_STOP:
		insn->op = ST_DO_STOP;
		break;
	}
}

static void set_constant(struct st_user_insn *insn, u8 rd, u32 value)
{
	insn->clobbers = 0;
	insn->nr_regs = 0;
	st_set_add(insn, rd, ST_NO_REG, value);
}

static void set_sum(struct st_user_insn *insn, u8 rd, u8 rn, u8 rm, bool subtract)
{
	insn->clobbers = 0;
	st_set_add_regs(insn, rd, rn, rm, subtract);
}

/* Bit 23 gives the direction in every instruction that has one. */
static void set_literal(struct st_user_insn *insn, u32 pc, u32 opcode, u32 distance, u8 size)
{
	insn->target = (pc & ~3) + (opcode & BIT(23) ? distance : -distance);
	insn->literal_size = size;
}

static void load_literal(struct st_decoder *decoder, struct st_user_insn *insn, u8 rd, u32 pc,
			 u32 opcode, u32 distance)
{
	set_literal(insn, pc, opcode, distance, 4);
	if (rd != ST_PC)
		set_constant(insn, rd, st_fetch32(decoder, insn->target));
}

/* VLDR is the same in both instruction sets. */
static void decode_vfp_literal(u32 opcode, u32 pc, struct st_user_insn *insn)
{
	if ((opcode & 0x0f3f0e00) == 0x0d1f0a00)
		set_literal(insn, pc, opcode, 4 * (opcode & 0xff), opcode & BIT(8) ? 8 : 4);
}

/* Go makes and frees a large frame in one instruction, whose amount is in a register. */
static void decode_large_frame(u32 opcode, struct st_user_insn *insn)
{
	insn->clobbers = 0;
	st_set_transfer(insn, opcode & BIT(20), ST_SP, 0);
	st_add_transferred(insn, bits(opcode, 15, 12));
	insn->rm = opcode & 0xf;
	insn->subtracts_rm = !(opcode & BIT(23));
	insn->writes_back_rm = true;
	insn->jump = ST_JUMP_RETURN;
}

static bool is_large_frame(u32 opcode)
{
	return (opcode & 0x0f7f0ff0) == 0x072d0000 || (opcode & 0x0f7f0ff0) == 0x061d0000;
}

static void refine_a32(struct st_decoder *decoder, u32 opcode, u32 pc, struct st_user_insn *insn)
{
	u32 constant = ror32(opcode & 0xff, 2 * bits(opcode, 11, 8));
	u8 rd = bits(opcode, 15, 12), rn = bits(opcode, 19, 16);

	if ((opcode & 0x0f000000) == 0x0f000000)
		insn->op = ST_DO_SYSCALL;
	else if ((opcode & 0x0f000000) == 0x0b000000)			/* BL */
		insn->target = pc + 4 * sign_extend32(opcode, 23);
	else if ((opcode & 0x0f7f0000) == 0x051f0000)			/* LDR */
		load_literal(decoder, insn, rd, pc, opcode, opcode & 0xfff);
	else if ((opcode & 0x0f7f00f0) == 0x014f00d0)			/* LDRD */
		set_literal(insn, pc, opcode, bits(opcode, 11, 8) << 4 | (opcode & 0xf), 8);
	else if (is_large_frame(opcode))
		decode_large_frame(opcode, insn);
	else if (rd == ST_PC && insn->op == ST_DO_BRANCH && !(opcode & BIT(27)) &&
		 opcode >> 28 < ST_COND_ALWAYS)
		jump(insn, ST_JUMP_SWITCH);
	else if ((opcode & 0x0f70f000) == 0x0510f000)			/* a computed goto */
		insn->jump = ST_JUMP_ANY;
	else if (rd == ST_PC)
		return;
	else if ((opcode & 0x0faf0000) == 0x03a00000)			/* MOV, MVN */
		set_constant(insn, rd, opcode & BIT(22) ? ~constant : constant);
	else if ((opcode & 0x0ff00000) == 0x03000000)			/* MOVW */
		set_constant(insn, rd, rn << 12 | (opcode & 0xfff));
	else if ((opcode & 0x0fe00ff0) == 0x00800000 || (opcode & 0x0fe00ff0) == 0x00400000)
		set_sum(insn, rd, rn, opcode & 0xf, opcode & BIT(22));
	else
		decode_vfp_literal(opcode, pc, insn);
}

static void decode_a32(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	u32 opcode = st_fetch32(decoder, addr);
	struct st_arm_insn plain;

	st_arm_decode_a32(opcode, &plain);
	convert(&plain, addr, insn);
	if (opcode >> 25 == 0x7d)					/* BLX */
		insn->target = addr + 8 + 4 * sign_extend32(opcode, 23) + (opcode >> 23 & 2) + 1;
	if (opcode >> 28 == 0xf)
		return;

	refine_a32(decoder, opcode, addr + 8, insn);
	insn->cond = opcode >> 28;
	insn->is_nop = opcode == 0xe1a00000 || opcode == 0xe320f000;

	/* Without BLX, a call through a register is "mov lr, pc" and a jump. */
	if ((opcode & 0x0fffffff) == A32_MOV_LR_PC) {
		st_arm_decode_a32(st_fetch32(decoder, addr + 4), &plain);
		if (st_arm_written(&plain) & BIT(ST_PC) || plain.op == ST_OP_VENEER) {
			insn->op = ST_DO_CALL;
			insn->size = 8;
		}
	}
}

static void refine_t16(struct st_decoder *decoder, u32 opcode, u32 pc, struct st_user_insn *insn)
{
	u8 low = opcode & 7, middle = bits(opcode, 5, 3), high = bits(opcode, 10, 8);
	u8 wide = (opcode >> 4 & 8) | low;

	switch (opcode >> 8) {
	case 0x1c ... 0x1f:		/* ADDS, SUBS */
		insn->clobbers = 0;
		st_set_add(insn, low, middle, st_arm_addend(bits(opcode, 8, 6), opcode & BIT(9)));
		break;
	case 0x20 ... 0x27:		/* MOVS */
		set_constant(insn, high, opcode & 0xff);
		break;
	case 0x44:			/* ADD */
		if (wide == ST_PC)
			jump(insn, ST_JUMP_SWITCH);
		else
			set_sum(insn, wide, wide, bits(opcode, 6, 3), false);
		break;
	case 0x47:			/* BX, for which a switch may have added to LR */
		if (opcode == T16_BX_LR && (st_fetch16(decoder, pc - 6) & 0xff87) == T16_ADD_LR)
			jump(insn, ST_JUMP_SWITCH);
		break;
	case 0x48 ... 0x4f:		/* LDR */
		load_literal(decoder, insn, high, pc, BIT(23), 4 * (opcode & 0xff));
		break;
	case 0x60 ... 0x6f:		/* STR, LDR */
		insn->clobbers = 0;
		st_set_transfer(insn, opcode & BIT(11), middle, 4 * bits(opcode, 10, 6));
		st_add_transferred(insn, low);
		break;
	case 0xa0 ... 0xa7:		/* ADR */
		set_literal(insn, pc, BIT(23), 4 * (opcode & 0xff), 4);
		break;
	case 0xdf:
		insn->op = ST_DO_SYSCALL;
		break;
	}
}

static void refine_t32(struct st_decoder *decoder, u32 opcode, u32 pc, struct st_user_insn *insn)
{
	u32 field = (opcode >> 15 & 0x800) | (opcode >> 4 & 0x700) | (opcode & 0xff);
	u8 rd = bits(opcode, 11, 8), rn = bits(opcode, 19, 16);
	struct st_arm_insn branch;

	if ((opcode & 0xf800c000) == 0xf000c000) {			/* BL, BLX */
		st_arm_decode_t32((opcode & ~BIT(14)) | BIT(12), &branch);
		insn->target = (opcode & BIT(12) ? pc : pc & ~3) - 4 + branch.offset;
	} else if ((opcode & 0xff7f0000) == 0xf85f0000) {		/* LDR */
		load_literal(decoder, insn, bits(opcode, 15, 12), pc, opcode, opcode & 0xfff);
	} else if ((opcode & 0xff7f0000) == 0xe95f0000) {		/* LDRD */
		set_literal(insn, pc, opcode, 4 * (opcode & 0xff), 8);
	} else if ((opcode & 0xfff0ffe0) == 0xe8d0f000) {		/* TBB, TBH */
		jump(insn, ST_JUMP_SWITCH);
	} else if (rd == ST_PC) {
		return;
	} else if ((opcode & 0xffeff000) == 0xf04f0000 && field < 0x100) {	/* MOV */
		set_constant(insn, rd, field);
	} else if ((opcode & 0xfbf08000) == 0xf2400000) {		/* MOVW */
		set_constant(insn, rd, rn << 12 | field);
	} else if ((opcode & 0xffe0f0f0) == 0xeb000000 || (opcode & 0xffe0f0f0) == 0xeba00000) {
		set_sum(insn, rd, rn, opcode & 0xf, opcode & BIT(23));
	} else if (opcode >> 28 == 0xe) {
		decode_vfp_literal(opcode, pc, insn);
	}
}

static bool is_it(u32 halfword)
{
	return halfword >> 8 == 0xbf && halfword & 0xf;
}

static u8 advance_it(u8 state)
{
	return state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : 0;
}

static void decode_thumb(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	u32 opcode = st_fetch16(decoder, addr);
	u8 state = decoder->it_state;
	struct st_arm_insn plain;

	if (opcode >= FIRST_WIDE)
		opcode = opcode << 16 | st_fetch16(decoder, addr + 2);
	st_arm_decode_t32(opcode, &plain);
	convert(&plain, addr, insn);
	if (plain.size == 2)
		refine_t16(decoder, opcode, addr + 4, insn);
	else
		refine_t32(decoder, opcode, addr + 4, insn);

	insn->is_nop = opcode == 0xbf00 || opcode == 0xf3af8000;
	/* No compiler makes "movs r0, r0", and it is the upper half of most literals. */
	if (!opcode)
		insn->op = ST_DO_STOP;
	if (state)
		insn->cond = state >> 4 < ST_COND_ALWAYS ? state >> 4 : ST_COND_ALWAYS;
	decoder->it_state = is_it(opcode) ? opcode : advance_it(state);
}

static void decode(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	if (addr & ST_THUMB)
		decode_thumb(decoder, addr, insn);
	else
		decode_a32(decoder, addr, insn);
}

/* An instruction ends with any halfword that could not begin a wide one. */
static bool is_boundary(struct st_decoder *decoder, u32 addr)
{
	unsigned int run = 0;

	if (st_fetch16(decoder, addr - 2) >= FIRST_NEGATIVE)
		return true;
	while (run < MAX_RUN && st_fetch16(decoder, addr - 2 - 2 * run) >= FIRST_WIDE)
		run++;
	return run % 2 == 0;
}

/* Some CPUs are given STRD in place of a push, and the first of those moves SP. */
static unsigned int classify_a32(u32 opcode)
{
	if ((opcode & 0xffff4000) == 0xe92d4000 || (opcode & 0xfffff000) == 0xe52de000 ||
	    (opcode & 0xff7ffff0) == 0xe72de000)
		return ST_SAVES_LR;
	if (((opcode & 0xffff0000) == 0xe92d0000 && opcode & CALLEE_SAVED) ||
	    ((opcode & 0xffff0000) == 0xe52d0000 && BIT(bits(opcode, 15, 12)) & CALLEE_SAVED) ||
	    (opcode & 0xffff00f0) == 0xe16d00f0)
		return ST_MAKES_FRAME;

	switch (opcode) {
	case 0xe92d000f:	/* the arguments of a variadic function */
	case 0xe92d000e:
	case 0xe92d000c:
	case 0xe92d0008:
	case 0xe52d3004:
	case 0xe24dd004:	/* or room for them */
	case 0xe24dd008:
	case 0xe24dd00c:
	case 0xe24dd010:
	case 0xe1a0c00d:	/* mov ip, sp */
		return ST_COMES_FIRST;
	}
	/* Go loads the size of a large frame into r11. */
	return (opcode & 0xfffff000) == 0xe59fb000 || (opcode & 0xffbff000) == 0xe3a0b000 ?
	       ST_COMES_FIRST : 0;
}

static unsigned int classify(struct st_decoder *decoder, u32 addr)
{
	u32 first;

	if (!(addr & ST_THUMB))
		return classify_a32(st_fetch32(decoder, addr));

	first = st_fetch16(decoder, addr);
	switch (first) {
	case 0xb500 ... 0xb5ff:
		return ST_SAVES_LR;
	case 0xb410 ... 0xb4ff:
		return is_boundary(decoder, addr) ? ST_MAKES_FRAME : 0;
	case 0xe96d:		/* STRD */
		return ST_MAKES_FRAME;
	case 0xe92d:
		return st_fetch16(decoder, addr + 2) & BIT(ST_LR) ? ST_SAVES_LR : ST_MAKES_FRAME;
	case 0xf84d:		/* STR */
		first = st_fetch16(decoder, addr + 2);
		if ((first & 0x0f00) != 0x0d00)
			return 0;
		return first >> 12 == ST_LR ? ST_SAVES_LR : ST_MAKES_FRAME;
	case 0xb40f:
	case 0xb40e:
	case 0xb40c:
	case 0xb408:
	case 0xb081 ... 0xb084:
		return ST_COMES_FIRST;
	}
	return 0;
}

static bool synchronize(struct st_decoder *decoder, u32 addr)
{
	u32 at;

	if (!(addr & ST_THUMB))
		return true;
	for (at = addr - 2; addr - at <= IT_REACH; at -= 2) {
		u8 state = st_fetch16(decoder, at);

		if (!is_it(st_fetch16(decoder, at)) || !is_boundary(decoder, at))
			continue;
		/* No prologue is conditional, so that was a literal of the function before. */
		for (at += 2; addr - at <= IT_REACH; state = advance_it(state)) {
			if (classify(decoder, at) & (ST_SAVES_LR | ST_MAKES_FRAME))
				state = 0;
			if (at == addr)
				break;
			at += st_fetch16(decoder, at) >= FIRST_WIDE ? 4 : 2;
		}
		decoder->it_state = at == addr ? state : 0;
		break;
	}
	return is_boundary(decoder, addr);
}

static const struct st_isa isa = {
	.decode = decode,
	.classify = classify,
	.sync = synchronize,
	.prologue_reach = 12,
};

const struct st_abi st_abi_arm = {
	.word_size = 4,
	.code_align = 2,
	.nr_regs = PSR + 1,
	.sp = ST_SP,
	.lr = ST_LR,
	.pc = ST_PC,
	.fp = { ST_R7, ST_R11 },
	.psr = PSR,
	.goroutine = 10,
	.syscall_reg = ST_R7,
	.arg0 = 0,
	.nr_exit = 1,
	.nr_exit_group = 248,
	.nr_clone = 120,
	.call_clobbers = ST_ARM_CALLER_SAVED,
	.sigframes = { { .nr = 119, .offset = 32 }, { .nr = 173, .offset = 160 } },
	.isa = &isa,
};
