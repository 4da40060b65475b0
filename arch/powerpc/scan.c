// SPDX-License-Identifier: GPL-2.0
/*
 * Has an interrupted function a frame, and has it saved LR?  Compilers do the
 * two in either order, and undo them in either order, so the instructions are
 * followed from the PC until both are plain:
 *
 *	a push or a return	no frame yet or any more, and LR is good
 *	a pop, or alloca()	a frame
 *	mflr			LR is good
 *	a store to the slot	LR is good, and the offset shows whether there is a frame
 *	mtlr			the slot is good
 *	a call			a frame, and the slot is good
 *
 * The first word on each question stands, since what follows is about a later
 * moment.  Every path must agree, so the first one with both answers decides.
 */
#include <linux/kernel.h>
#include "insn.h"
#include "scan.h"

/* What a path has shown so far.  The first two are ST_RETURN_IN_LR and ST_RETURN_IN_SLOT. */
enum { SEEN_NOTHING, SEEN_LR, SEEN_SLOT, SEEN_FRAME };

#define RETURN_IN	(ST_RETURN_IN_LR | ST_RETURN_IN_SLOT)
#define NO_FRAME	8
#define DEAD_END	16

#define MAX_PROLOGUE	8
/* No store has an odd offset. */
#define NO_SLOT		1

static u32 insn_before(struct st_code *code, unsigned long addr, unsigned int count)
{
	return st_code_read(code, addr - count * ST_INSN_SIZE);
}

/* A store to the LR slot of the frame at r1, which only that frame's callee makes. */
static bool saves_lr_above_r1(u32 insn)
{
	return (insn & 0xfc1fffff) == 0xf8010010 || (insn & 0xfc1fffff) == 0x90010004;
}

/* The function tracer and the routines that save registers are called before the push. */
static bool is_prologue_call(struct st_code *code, unsigned long addr)
{
	unsigned int back;

	for (back = 1; back <= MAX_PROLOGUE; back++) {
		u32 insn = insn_before(code, addr, back);

		if (is_mflr(insn))
			return rt(insn) == 0;
		if (is_branch(insn) || pushes_frame(insn) ||
		    (is_store(insn) && rt(insn) == 0 && !saves_lr_above_r1(insn)))
			break;
	}
	return false;
}

/* Assembly may keep its return address in a register, and then the slot is stale. */
static bool restores_from_memory(struct st_code *code, unsigned long addr, unsigned int reg)
{
	unsigned int back;

	for (back = 1; back <= ST_MAX_LOOK_BACK; back++) {
		u32 insn = insn_before(code, addr, back);

		if (is_mflr(insn) || moves_to(insn, reg))
			return is_load(insn);
	}
	return false;
}

/* A switch or a computed goto takes its target, or the place that holds it, from an index. */
static bool is_tail_call(struct st_code *code, unsigned long addr)
{
	unsigned int back = 1, reg;
	bool moved = false;

	while (!is_mtctr(insn_before(code, addr, back)))
		if (++back > ST_MAX_LOOK_BACK)
			return false;

	for (reg = rt(insn_before(code, addr, back)); ++back <= ST_MAX_LOOK_BACK;) {
		u32 insn = insn_before(code, addr, back);

		if (indexes_to(insn, reg))
			return false;
		if (!moves_to(insn, reg))
			continue;
		if (!is_load(insn))
			return true;
		moved = true;
		reg = ra(insn);
	}
	return moved;
}

static unsigned int judge_branch(struct st_code *code, unsigned long addr, u32 insn)
{
	if (gets_pc(insn))
		return DEAD_END;
	if (is_call(insn))
		return is_prologue_call(code, addr) ? 0 : ST_HAS_FRAME | ST_RETURN_IN_SLOT;
	/* A routine that saves LR for its caller returns to a function with no frame. */
	if (is_return(insn))
		return saves_lr_above_r1(insn_before(code, addr, 1)) ? DEAD_END :
		       NO_FRAME | ST_RETURN_IN_LR;
	if (is_op(insn, PO_XL, XL_BCCTR))
		return is_tail_call(code, addr) ? NO_FRAME | ST_RETURN_IN_LR : DEAD_END;
	return insn & INSN_ABSOLUTE ? DEAD_END : 0;
}

/* Into any register but a scratch one, LR is read for its value and not to be saved. */
static unsigned int judge_mflr(struct st_code *code, unsigned long addr, u32 insn)
{
	if (gets_pc(insn_before(code, addr, 1)))
		return DEAD_END;
	return rt(insn) == 0 || rt(insn) == 11 || rt(insn) == 12 ? ST_RETURN_IN_LR : 0;
}

/* What one instruction shows of the moment before it. */
static unsigned int judge(struct st_code *code, unsigned long addr, u32 insn, unsigned long slot)
{
	if (is_branch(insn))
		return judge_branch(code, addr, insn);
	if (pushes_frame(insn))
		return NO_FRAME | ST_RETURN_IN_LR;
	if (saves_lr_above_r1(insn) && !is_return(st_code_read(code, addr + ST_INSN_SIZE)))
		return NO_FRAME | ST_RETURN_IN_LR;
	if (stores_to_frame(insn) && (unsigned long)displacement(insn) == slot)
		return ST_HAS_FRAME | ST_RETURN_IN_LR;
	if (is_mflr(insn))
		return judge_mflr(code, addr, insn);
	if (is_mtlr(insn))
		return restores_from_memory(code, addr, rt(insn)) ? ST_RETURN_IN_SLOT : DEAD_END;
	/* Assembly is taking room without a back chain, or preparing another stack. */
	if (rt(insn) == 1 && (is_store_with_update(insn) ||
			      (opcode(insn) == PO_ADDI && displacement(insn) < 0)))
		return DEAD_END;
	/* "or 1, 1, 1" only lowers the thread's priority. */
	if ((moves_to(insn, 1) && insn != 0x7c210b78) ||
	    (is_store_with_update(insn) && ra(insn) == 1))
		return ST_HAS_FRAME;
	return is_dead_end(insn) ? DEAD_END : 0;
}

/*
 * A switch's table is out of reach, but its default case is not.  That is where
 * the test of its range leads, and is as good if nothing has changed since.
 */
static void add_default_case(struct st_code *code, unsigned long addr, unsigned int seen,
			     unsigned long slot)
{
	unsigned int back;

	for (back = 1; back <= ST_MAX_LOOK_BACK; back++) {
		unsigned long test = addr - back * ST_INSN_SIZE;
		u32 insn = st_code_read(code, test);

		if (is_bgt(insn))
			st_code_add_path(code, test + displacement(insn) + seen, false);
		if (is_branch(insn) || judge(code, test, insn, slot))
			break;
	}
}

/* Put a later finding behind what the path has shown. */
static unsigned int combine(unsigned int seen, unsigned int found)
{
	if (seen == SEEN_FRAME)
		return ST_HAS_FRAME | (found & RETURN_IN);
	return seen == SEEN_NOTHING ? found : seen | (found & ~RETURN_IN);
}

/* Go straight on from @path, and leave the targets of its branches for later. */
static unsigned int follow(struct st_code *code, unsigned long path, unsigned long slot)
{
	unsigned long addr = path & ~ST_PATH_STATE;
	unsigned int seen = path & ST_PATH_STATE;

	for (; st_code_take_step(code); addr += ST_INSN_SIZE) {
		u32 insn = st_code_read(code, addr);
		unsigned int found = judge(code, addr, insn, slot);

		if (found == DEAD_END && is_op(insn, PO_XL, XL_BCCTR))
			add_default_case(code, addr, seen, slot);
		/* LR has been read and not stored, so this is no compiler's call. */
		if (found == DEAD_END || (found && seen == SEEN_LR && is_call(insn)))
			break;

		found = combine(seen, found);
		if ((found & RETURN_IN) && (found & ~RETURN_IN))
			return found & ~NO_FRAME;
		seen = found == ST_HAS_FRAME ? SEEN_FRAME : found;

		if (opcode(insn) == PO_PREFIX) {
			addr += ST_INSN_SIZE;
		} else if (is_branch(insn) && !is_call(insn)) {
			st_code_add_path(code, addr + displacement(insn) + seen,
					 is_conditional(insn));
			if (!is_conditional(insn))
				break;
		}
	}
	return 0;
}

unsigned int st_find_caller(st_fetch_t *fetch, unsigned long pc, unsigned long slot)
{
	unsigned int i, verdict = 0;
	struct st_code code;

	st_code_init(&code, fetch, pc);
	for (i = 0; i < code.nr_paths && !verdict; i++)
		verdict = follow(&code, code.paths[i], slot);
	return verdict;
}

unsigned int st_find_caller_after_switch(st_fetch_t *fetch, unsigned long addr)
{
	u32 insns[3];
	unsigned int i;

	if (addr % ST_INSN_SIZE || !fetch(insns, addr, sizeof(insns)))
		return 0;
	for (i = 0; i < ARRAY_SIZE(insns); i++)
		if (is_load(insns[i]) && rt(insns[i]) == 1 && ra(insns[i]) == 1)
			return st_find_caller(fetch, addr + (i + 1) * ST_INSN_SIZE, NO_SLOT);
	return 0;
}

bool st_follows_call(st_fetch_t *fetch, unsigned long addr)
{
	u32 insn;

	return addr % ST_INSN_SIZE == 0 && fetch(&insn, addr - ST_INSN_SIZE, sizeof(insn)) &&
	       is_call(insn);
}
