// SPDX-License-Identifier: GPL-2.0
/* PowerPC programs of either word size, for learn.h. */
#include <linux/kernel.h>
#include <stacktap/decode.h>
#include "insn.h"

enum { SP = 1, FP = 31, PC = 32, CTR = 35, LR = 36 };

#define MR_R0_R0	0x7c000378
#define SC		0x44000002
#define SCV		0x44000001
#define BLR		0x4e800020
#define BCL_20_31	0x429f		/* sets LR, and is no call */
#define MFLR_R0		0x7c0802a6
#define STD_R0_LR_SLOT	0xf8010010

/* How far a compiler may part two instructions that belong together. */
#define REACH		8
/* A prologue may save 18 general, 18 floating-point and 12 vector registers before its frame. */
#define PROLOGUE_REACH	96
/* The longest routine that saves registers for a prologue. */
#define MAX_SAVES	20

static unsigned int rb(u32 word)
{
	return word >> 11 & 31;
}

/* As a base, r0 stands for zero. */
static u8 base(u32 word)
{
	return ra(word) ?: ST_NO_REG;
}

static bool is_wide(const struct st_decoder *decoder)
{
	return decoder->text->abi->word_size == 8;
}

static void clobber(struct st_user_insn *insn, unsigned int reg)
{
	insn->clobbers |= 1ULL << reg;
}

/* @whole says that it moves a word of the program's size.  Any other only clobbers. */
static void transfer(u32 word, bool load, bool whole, bool update, s32 offset,
		     struct st_user_insn *insn)
{
	if (ra(word)) {
		st_set_transfer(insn, load, ra(word), offset);
		insn->writeback = update ? offset : 0;
	}
	if (whole && ra(word))
		st_add_transferred(insn, rt(word));
	else if (load)
		clobber(insn, rt(word));
}

/* Of the registers up to r31, only the last is of interest. */
static void transfer_multiple(u32 word, bool load, struct st_user_insn *insn)
{
	transfer(word | FP << 21, load, true, false, (s16)word + 4 * (FP - (s32)rt(word)), insn);
	if (load)
		insn->clobbers |= (1ULL << FP) - (1ULL << rt(word));
}

static void decode_special(u32 word, bool to, struct st_user_insn *insn)
{
	unsigned int spr = ra(word) | rb(word) << 5;
	u8 reg = spr == 8 ? LR : spr == 9 ? CTR : ST_NO_REG;

	if (to)
		st_set_add(insn, reg, rt(word), 0);
	else if (reg != ST_NO_REG)
		st_set_add(insn, rt(word), reg, 0);
	else
		clobber(insn, rt(word));
}

/* The low five bits of an extended opcode tell its family. */
static void decode_family(u32 word, unsigned int extended, struct st_user_insn *insn)
{
	bool indexed = extended % 32 == 21 || extended % 32 == 23;

	switch (extended % 32) {
	case 8 ... 11:			/* arithmetic */
	case 15:			/* ISEL */
	case 20:			/* loads that reserve */
		clobber(insn, rt(word));
		break;
	case 24 ... 28:			/* logic and shifts */
		clobber(insn, ra(word));
		break;
	}
	if (indexed && extended < 512 && !(extended & 128))
		clobber(insn, rt(word));
	if (indexed && extended < 768 && extended & 32)
		clobber(insn, ra(word));
}

static void decode_extended(u32 word, struct st_user_insn *insn)
{
	unsigned int extended = word >> 1 & 1023;

	switch (extended) {
	case X_OR:
		if (rt(word) != rb(word))
			clobber(insn, ra(word));
		else if (rt(word) != ra(word))
			st_set_add(insn, ra(word), rt(word), 0);
		break;
	case X_ADD:
		st_set_add_regs(insn, rt(word), ra(word), rb(word), false);
		break;
	case X_STDUX:
	case X_STWUX:
		st_set_transfer(insn, false, ra(word), 0);
		st_add_transferred(insn, rt(word));
		insn->rm = rb(word);
		insn->writes_back_rm = true;
		break;
	case 339:			/* MFSPR */
	case 467:			/* MTSPR */
		decode_special(word, extended == 467, insn);
		break;
	case 19:			/* MFCR */
	case 128:			/* SETB */
	case 371:			/* MFTB */
	case 384:			/* SETBC and its kin */
	case 416:
	case 448:
	case 480:
	case 534:			/* LWBRX */
	case 790:			/* LHBRX */
		clobber(insn, rt(word));
		break;
	case 51:			/* MFVSRD and its kin */
	case 115:
	case 307:
		clobber(insn, ra(word));
		break;
	default:
		decode_family(word, extended, insn);
	}
}

/* The PLT and an indirect tail call load r12, or r11 in a 32-bit program, from one place. */
static bool is_tail_call(struct st_decoder *decoder, u32 addr)
{
	unsigned int reg = is_wide(decoder) ? 12 : 11, back;
	bool in_ctr = false;

	for (back = 1; back <= REACH; back++) {
		u32 word = st_fetch32(decoder, addr - 4 * back);

		if (in_ctr && (moves_to(word, reg) || opcode(word) == PO_PREFIX))
			return true;
		if ((in_ctr && indexes_to(word, reg)) || (is_mtctr(word) && rt(word) != reg))
			break;
		in_ctr |= is_mtctr(word);
	}
	return false;
}

/* With -Os, a prologue calls a routine to store its registers and then the LR that r0 holds. */
static bool decode_save_routine(struct st_decoder *decoder, u32 addr, u32 target,
				struct st_user_insn *insn)
{
	bool saves_fp = false, saves_lr = false;
	unsigned int i;
	u32 word;

	for (i = 1; (word = st_fetch32(decoder, addr - 4 * i)) != MFLR_R0; i++)
		if (i == PROLOGUE_REACH || word == STD_R0_LR_SLOT || is_branch(word))
			return false;
	for (i = 0; (word = st_fetch32(decoder, target + 4 * i)) != BLR; i++) {
		if (i == MAX_SAVES || ra(word) != SP || !(is_store(word) || opcode(word) == 54))
			return false;
		saves_fp |= is_store(word) && rt(word) == FP;
		saves_lr |= word == STD_R0_LR_SLOT;
	}
	st_set_transfer(insn, false, SP, -8);
	st_add_transferred(insn, saves_fp ? FP : ST_NO_REG);
	st_add_transferred(insn, ST_NO_REG);
	st_add_transferred(insn, ST_NO_REG);
	st_add_transferred(insn, saves_lr ? 0 : ST_NO_REG);
	clobber(insn, LR);
	return true;
}

/* If it has floating-point registers to save too, -Os saves and restores the others below r12. */
static bool moves_regs_below_r12(u32 first)
{
	return (is_load(first) || is_store(first)) && ra(first) == 12 &&
	       displacement(first) == 8 * ((long)rt(first) - 32);
}

static bool decode_millicode(struct st_decoder *decoder, u32 addr, u32 target,
			     struct st_user_insn *insn)
{
	if (!moves_regs_below_r12(st_fetch32(decoder, target)))
		return decode_save_routine(decoder, addr, target, insn);
	clobber(insn, FP);
	clobber(insn, LR);
	return true;
}

/* A call of a function that never returns may stand just before that function. */
static bool only_gets_pc(struct st_decoder *decoder, u32 word, u32 addr)
{
	u32 next;

	if (!gets_pc(word) || opcode(word) != PO_B)
		return gets_pc(word);
	next = st_fetch32(decoder, addr + 4);
	return !pushes_frame(next) && !(is_mflr(next) && rt(next) == 0);
}

static void decode_branch(struct st_decoder *decoder, u32 word, u32 addr, struct st_user_insn *insn)
{
	u32 target = opcode(word) == PO_XL || word & INSN_ABSOLUTE ? 0 : addr + displacement(word);

	if (only_gets_pc(decoder, word, addr)) {
		clobber(insn, LR);
	} else if (word >> 16 == BCL_20_31) {
		st_set_branch(insn, ST_DO_BRANCH, target, false);
		clobber(insn, LR);
	} else if (is_call(word) || gets_pc(word)) {
		if (!target || !is_wide(decoder) || !decode_millicode(decoder, addr, target, insn))
			st_set_branch(insn, ST_DO_CALL, target, is_conditional(word));
	} else if (opcode(word) != PO_XL) {
		st_set_branch(insn, target ? ST_DO_BRANCH : ST_DO_STOP, target,
			      is_conditional(word));
	} else {
		st_set_add(insn, PC, is_return(word) ? LR : CTR, 0);
		insn->cond = is_conditional(word) ? ST_COND_OTHER : ST_COND_ALWAYS;
		if (is_return(word))
			insn->jump = ST_JUMP_RETURN;
		else if (is_tail_call(decoder, addr))
			insn->jump = ST_JUMP_TAIL_CALL;
	}
}

/* The prefix's type says what the suffix's opcode means.  Types 1 and 3 are for vectors. */
static void decode_prefixed(u32 prefix, u32 suffix, struct st_user_insn *insn)
{
	unsigned int type = prefix >> 24 & 3, op = opcode(suffix);

	insn->size = 8;
	if ((type == 0 && (op == 41 || op == 57)) ||
	    (type == 2 && (op == PO_ADDI || op == PO_LWZ || op == 34 || op == 40 || op == 42)))
		clobber(insn, rt(suffix));
}

static void decode_plain(struct st_decoder *decoder, u32 word, u32 addr, struct st_user_insn *insn)
{
	unsigned int op = opcode(word);

	switch (op) {
	case PO_PREFIX:
		decode_prefixed(word, st_fetch32(decoder, addr + 4), insn);
		break;
	case 7 ... 8:			/* MULLI, SUBFIC, ADDIC */
	case 12 ... 13:
		clobber(insn, rt(word));
		break;
	case PO_ADDI:
	case 15:			/* ADDIS */
		st_set_add(insn, rt(word), base(word), (s16)word * (op == PO_ADDI ? 1 : 0x10000));
		break;
	case PO_ORI:
		if (word & 0xffff)
			st_set_insert(insn, ra(word), rt(word), ~0U, word & 0xffff);
		else if (rt(word) != ra(word))
			st_set_add(insn, ra(word), rt(word), 0);
		break;
	case 20 ... 21:			/* rotations and logic */
	case 23:
	case 25 ... 30:
		clobber(insn, ra(word));
		break;
	case PO_X:
		decode_extended(word, insn);
		break;
	case PO_LWZ ... 45:
		transfer(word, !(op & 4), (op & ~5) == PO_LWZ && !is_wide(decoder), op & 1,
			 (s16)word, insn);
		break;
	case 46 ... 47:			/* LMW, STMW */
		transfer_multiple(word, op == 46, insn);
		break;
	case 48 ... 55:			/* floating point */
		transfer(word, false, false, op & 1, (s16)word, insn);
		break;
	case PO_LD:
	case PO_STD:
		transfer(word, op == PO_LD, !(word & 2), (word & 3) == 1, displacement(word), insn);
		break;
	}
}

static void decode(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	u32 word = st_fetch32(decoder, addr);

	insn->is_nop = (opcode(word) == PO_ORI && rt(word) == ra(word) && !(u16)word) ||
		       word == MR_R0_R0;
	if (word == SC || word == SCV) {
		insn->op = ST_DO_SYSCALL;
		insn->clobbers = word == SCV ? 1ULL << LR | 1 : 1;
	} else if (is_dead_end(word)) {
		insn->op = ST_DO_STOP;
	} else if (is_branch(word)) {
		decode_branch(decoder, word, addr, insn);
	} else {
		decode_plain(decoder, word, addr, insn);
	}
}

static unsigned int classify(struct st_decoder *decoder, u32 addr)
{
	u32 word = st_fetch32(decoder, addr);

	if (is_mflr(word))
		return only_gets_pc(decoder, st_fetch32(decoder, addr - 4), addr - 4) ?
		       0 : ST_SAVES_LR | ST_COMES_FIRST;
	if (pushes_frame(word))
		return ST_MAKES_FRAME | ST_COMES_FIRST;
	/* Go works out the end of a large frame first, and GCC puts its size in r0. */
	if ((is_store(word) && rt(word) == FP && ra(word) == SP) ||
	    (opcode(word) / 2 == PO_ADDI / 2 && (s16)word < 0 && ra(word) <= SP))
		return ST_COMES_FIRST;
	return 0;
}

/*
 * A traceback table follows a function, and begins with a word of zeroes.  But LLVM also puts
 * one after a tail call, with more of the same function behind it.
 */
static enum st_boundary boundary(struct st_decoder *decoder, u32 addr)
{
	if (st_fetch32(decoder, addr))
		return ST_NO_BOUNDARY;
	return opcode(st_fetch32(decoder, addr + 4)) ? ST_MAYBE_BOUNDARY : ST_BOUNDARY;
}

static const struct st_isa isa = {
	.decode = decode,
	.classify = classify,
	.boundary = boundary,
	.prologue_reach = PROLOGUE_REACH,
};

#define POWERPC_ABI							\
	.code_align = 4,						\
	.nr_regs = LR + 1,						\
	.sp = SP,							\
	.lr = LR,							\
	.pc = PC,							\
	.fp = { FP, ST_NO_REG },					\
	.psr = ST_NO_REG,						\
	.has_back_chain = true,						\
	.syscall_reg = 0,						\
	.arg0 = 3,							\
	.nr_exit = 1,							\
	.nr_exit_group = 234,						\
	.nr_clone = 120,						\
	.call_clobbers = 0x1ff9 | 1ULL << CTR | 1ULL << LR,		\
	.isa = &isa

const struct st_abi st_abi_ppc32 = {
	POWERPC_ABI,
	.word_size = 4,
	.nr_swapcontext = 249,
	.frame_scratch = BIT(11),
	.sigframes = {
		{ .nr = 119, .offset = 92, .indirect = true },
		{ .nr = 172, .offset = 256, .indirect = true },
	},
};

const struct st_abi st_abi_ppc64 = {
	POWERPC_ABI,
	.word_size = 8,
	.goroutine = 30,
	.red_zone = 288,
	.sigframes = { { .nr = 172, .offset = 232 } },
};
