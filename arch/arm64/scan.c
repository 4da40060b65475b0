// SPDX-License-Identifier: GPL-2.0
/*
 * Has an interrupted function a frame record of its own?  What it would do next
 * tells.  If it returns or pushes a record, it has none, and its caller is in
 * LR.  If it calls or pops a record, it has one.  Every path from the PC must
 * agree, so the first one that reaches such an instruction decides.
 */
#include <asm/byteorder.h>
#include <linux/bitops.h>
#include "scan.h"

#define UDF		0x00000000
#define MOV_X9_LR	0xaa1e03e9

enum { IP0 = 16, IP1 = 17, FP = 29, LR = 30, SP = 31 };

/* Set in a path's address once LR has been overwritten on the way there. */
#define LR_LOST		1UL

static unsigned int rd(u32 insn)
{
	return insn & 31;
}

static unsigned int rn(u32 insn)
{
	return insn >> 5 & 31;
}

static unsigned int rt2(u32 insn)
{
	return insn >> 10 & 31;
}

static bool is_b(u32 insn)
{
	return (insn & 0xfc000000) == 0x14000000;
}

static bool is_bl(u32 insn)
{
	return (insn & 0xfc000000) == 0x94000000;
}

/* BL, BLR, and BLR's authenticating forms. */
static bool is_call(u32 insn)
{
	return is_bl(insn) || (insn & 0xfefff000) == 0xd63f0000;
}

/* B.cond, CBZ and CBNZ. */
static bool is_branch19(u32 insn)
{
	return (insn & 0xff000000) == 0x54000000 || (insn & 0x7e000000) == 0x34000000;
}

/* TBZ and TBNZ. */
static bool is_branch14(u32 insn)
{
	return (insn & 0x7e000000) == 0x36000000;
}

/* RET through LR, RETAA and RETAB. */
static bool is_return(u32 insn)
{
	return insn == 0xd65f03c0 || (insn & ~0x400) == 0xd65f0bff;
}

static bool is_br(u32 insn)
{
	return (insn & 0xfffffc1f) == 0xd61f0000;
}

/* Any branch to a register, ERET, BRK or UDF.  What follows may be another function. */
static bool is_dead_end(u32 insn)
{
	return (insn & 0xfe000000) == 0xd6000000 || (insn & 0xffe00000) == 0xd4200000 ||
	       (insn & 0xffff0000) == UDF;
}

static bool is_load_pair(u32 insn)
{
	return (insn & 0x3c400000) == 0x28400000;
}

static bool is_load(u32 insn)
{
	return is_load_pair(insn) || ((insn & 0x3c000000) == 0x38000000 && (insn & 0x00c00000));
}

static bool is_arithmetic(u32 insn)
{
	return (insn & 0x1c000000) == 0x10000000 || (insn & 0x0e000000) == 0x0a000000;
}

static bool writes(u32 insn, unsigned int reg)
{
	if (rd(insn) == reg)
		return is_arithmetic(insn) || is_load(insn);
	return rt2(insn) == reg && is_load_pair(insn);
}

/* STP x29, any, [sp...] */
static bool saves_fp(u32 insn)
{
	return (insn & 0xfe400000) == 0xa8000000 && rd(insn) == FP && rn(insn) == SP;
}

/* ADD x29, sp, #n */
static bool sets_fp(u32 insn)
{
	return (insn & 0xff800000) == 0x91000000 && rd(insn) == FP && rn(insn) == SP;
}

/* With a shadow call stack, x29 may be popped alone. */
static bool pops_fp(u32 insn)
{
	return is_load(insn) && rd(insn) == FP && rn(insn) == SP &&
	       (!is_load_pair(insn) || rt2(insn) == LR);
}

/* Instructions are little-endian on every CPU.  What cannot be read comes as UDF. */
static u32 insn_at(struct st_code *code, unsigned long addr)
{
	return __le32_to_cpu((__force __le32)st_code_read(code, addr));
}

/* The prologue is about to point x29 at a record.  Does LR still hold what went into it? */
static bool lr_was_pushed(struct st_code *code, unsigned long addr)
{
	unsigned int back;

	for (back = 1; back <= ST_MAX_LOOK_BACK; back++) {
		u32 insn = insn_at(code, addr - back * ST_INSN_SIZE);

		if (saves_fp(insn))
			return rt2(insn) == LR;
		if (writes(insn, LR) || is_call(insn) || is_b(insn) || is_dead_end(insn))
			break;
	}
	return false;
}

/*
 * Indirect tail calls and PLT entries go through x16 or x17.  So may a switch,
 * but that computes its target from two registers.
 */
static bool is_tail_call(struct st_code *code, unsigned long addr, u32 branch)
{
	unsigned int back;

	if (!is_br(branch) || (rn(branch) != IP0 && rn(branch) != IP1))
		return false;

	for (back = 1; back <= ST_MAX_LOOK_BACK; back++) {
		u32 insn = insn_at(code, addr - back * ST_INSN_SIZE);

		if (writes(insn, rn(branch)))
			return (insn & 0xff000000) != 0x8b000000;
	}
	return false;
}

/* The function tracer's call comes before the prologue, and leaves LR as it was. */
static bool is_tracer_call(struct st_code *code, unsigned long addr)
{
	return insn_at(code, addr - ST_INSN_SIZE) == MOV_X9_LR;
}

static long branch_offset(u32 field, int bits)
{
	return (long)sign_extend32(field, bits - 1) * ST_INSN_SIZE;
}

static enum st_caller in_lr_unless_lost(unsigned long path)
{
	return path & LR_LOST ? ST_CALLER_UNKNOWN : ST_CALLER_IN_LR;
}

/* Go straight on from @path, and leave the targets of its branches for later. */
static enum st_caller follow(struct st_code *code, unsigned long path)
{
	for (; st_code_take_step(code); path += ST_INSN_SIZE) {
		unsigned long addr = path & ~LR_LOST;
		u32 insn = insn_at(code, addr);

		if (pops_fp(insn) || (is_call(insn) && !is_tracer_call(code, addr)))
			return ST_CALLER_IN_RECORD;
		if (is_return(insn) || (saves_fp(insn) && rt2(insn) == LR) ||
		    (sets_fp(insn) && lr_was_pushed(code, addr)) || is_tail_call(code, addr, insn))
			return in_lr_unless_lost(path);
		if (is_b(insn)) {
			st_code_add_path(code, path + branch_offset(insn, 26), false);
			break;
		}

		if (is_branch19(insn))
			st_code_add_path(code, path + branch_offset(insn >> 5, 19), true);
		else if (is_branch14(insn))
			st_code_add_path(code, path + branch_offset(insn >> 5, 14), true);
		else if (writes(insn, FP) || (is_dead_end(insn) && !is_call(insn)))
			break;
		else if (writes(insn, LR))
			path |= LR_LOST;
	}
	return ST_CALLER_UNKNOWN;
}

enum st_caller st_find_caller(st_fetch_t *fetch, unsigned long pc)
{
	enum st_caller caller = ST_CALLER_UNKNOWN;
	struct st_code code;
	unsigned int i;

	st_code_init(&code, fetch, pc);
	for (i = 0; i < code.nr_paths && caller == ST_CALLER_UNKNOWN; i++)
		caller = follow(&code, code.paths[i]);
	return caller;
}

bool st_follows_call(st_fetch_t *fetch, unsigned long addr)
{
	__le32 insn;

	return addr % ST_INSN_SIZE == 0 && fetch(&insn, addr - ST_INSN_SIZE, sizeof(insn)) &&
	       is_call(__le32_to_cpu(insn));
}
