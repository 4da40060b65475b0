// SPDX-License-Identifier: GPL-2.0
/*
 * Unwind data describes a function's body, and much assembly has none.  But code
 * always leads to a return, where the frame is gone, or to a call, where it is
 * whole.  So run the instructions on a rule until one of the two is reached.
 *
 * Every path out of an instruction implies the same frame, so any will do.  A
 * conditional branch is passed and taken by turns, which gets out of loops and,
 * when a dead end forces a fresh start, on to new ground.
 */
#include <linux/compiler.h>
#include <linux/kernel.h>
#include "scan.h"

/* The registers whose values are followed onto the stack and back. */
#define FOLLOWED	(BIT(ST_R7) | BIT(ST_R11) | BIT(ST_IP) | BIT(ST_LR))
#define CALLEE_SAVED	0x0ff0

/* No prologue or epilogue has this many instructions between two moves of SP. */
#define SETTLED		48

enum outcome { GO_ON, FOUND, DEAD_END };

/* A word that the path has stored, and that memory does not hold yet. */
struct store {
	struct st_arm_value address;
	struct st_arm_value value;
};

struct run {
	u32 pc;
	unsigned int governed;	/* instructions left in an IT block */
	struct store stores[8];
	unsigned int store_count;
	unsigned int still;	/* instructions since SP moved */
	u16 scratch;		/* callee-saved registers that those have written */
	bool popped_lr;
	bool passed_sp;		/* a conditional move of SP was taken not to happen */
};

struct scan {
	struct st_arm_code *code;
	struct st_arm_rule *rule;
	struct run path;
	u64 turns;
};

static struct store *find_store(struct run *path, struct st_arm_value address)
{
	unsigned int i;

	for (i = 0; i < path->store_count; i++)
		if (st_arm_same(path->stores[i].address, address))
			return &path->stores[i];
	return NULL;
}

/* What a value that refers to memory has become, after the stores of the path. */
static struct st_arm_value after_stores(struct run *path, struct st_arm_value value)
{
	struct store *store = value.kind == ST_SAVED ? find_store(path, value) : NULL;

	if (store)
		return store->value;
	if (value.kind == ST_SAVED && value.reg == ST_SP && value.offset < 0)
		return st_arm_unknown();
	return value;
}

static bool store_reg(struct scan *scan, unsigned int reg, struct st_arm_value address)
{
	struct st_arm_value value = scan->rule->reg[reg];
	struct run *path = &scan->path;
	struct store *store = find_store(path, st_arm_word_at(address));

	if (!store) {
		if (!(FOLLOWED & BIT(reg)) || value.kind == ST_UNKNOWN)
			return true;
		if (path->store_count == ARRAY_SIZE(path->stores))
			return false;
		store = &path->stores[path->store_count++];
	}
	*store = (struct store){ st_arm_word_at(address), value };
	return true;
}

static bool transfer(struct scan *scan, const struct st_arm_insn *insn)
{
	struct st_arm_value *regs = scan->rule->reg;
	struct st_arm_value base = regs[insn->rn];
	unsigned int reg;
	s32 offset = insn->offset;

	for (reg = 0; insn->regs >> reg; reg++) {
		struct st_arm_value address;

		if (!(insn->regs & BIT(reg)))
			continue;
		address = st_arm_add(base, offset);
		offset += 4;
		if (insn->op == ST_OP_LOAD)
			regs[reg] = after_stores(&scan->path, st_arm_word_at(address));
		else if (insn->rn == ST_SP && !store_reg(scan, reg, address))
			return false;
	}
	if (insn->writeback)
		regs[insn->rn] = st_arm_add(base, insn->writeback);

	/* The SP in an APCS record is, variadic arguments aside, the record's own end. */
	if (insn->op == ST_OP_LOAD && insn->regs & BIT(ST_SP) && insn->regs & BIT(ST_R11) &&
	    regs[ST_SP].kind == ST_SAVED)
		regs[ST_SP] = st_arm_add(base, offset + 4);
	return true;
}

static void clobber(struct scan *scan, u32 regs)
{
	unsigned int reg;

	for (reg = 0; regs >> reg; reg++)
		if (regs & BIT(reg))
			scan->rule->reg[reg] = st_arm_unknown();
}

static enum st_arm_unwound unwind(struct scan *scan)
{
	return scan->code->unwind(scan->code, scan->path.pc & ~ST_ARM_THUMB, scan->rule);
}

/* Unwind data knows nothing of the path's stores, so put them into what it has loaded. */
static void apply_stores(struct scan *scan, const struct st_arm_rule *before)
{
	struct st_arm_value *regs = scan->rule->reg;
	bool returns_by_lr = st_arm_same(regs[ST_PC], regs[ST_LR]);
	unsigned int reg;

	for (reg = 0; reg < ST_ARM_REGS; reg++)
		if (!st_arm_same(regs[reg], before->reg[reg]))
			regs[reg] = after_stores(&scan->path, regs[reg]);
	if (returns_by_lr)
		regs[ST_PC] = regs[ST_LR];
}

static enum st_arm_unwound unwind_here(struct scan *scan)
{
	struct st_arm_rule before = *scan->rule;
	enum st_arm_unwound unwound = unwind(scan);

	apply_stores(scan, &before);
	return unwound;
}

static enum outcome call(struct scan *scan)
{
	static const struct st_arm_insn pop_lr = {
		.op = ST_OP_LOAD, .rn = ST_SP, .regs = BIT(ST_LR), .writeback = 4
	};

	/* The function tracer's hook pops the LR that was pushed just before its call. */
	if (st_arm_follows_push_of_lr(scan->code, scan->path.pc)) {
		transfer(scan, &pop_lr);
		return GO_ON;
	}

	clobber(scan, ST_ARM_CALLER_SAVED);
	switch (unwind_here(scan)) {
	case ST_UNWOUND_CALL:
		return FOUND;
	case ST_UNWOUND_NO_DATA:
		return GO_ON;
	default:
		return DEAD_END;
	}
}

/* A jump through a register is a tail call if there is no frame, and else a switch. */
static enum outcome jump_indirectly(struct scan *scan)
{
	struct st_arm_value *regs = scan->rule->reg;
	struct st_arm_value sp = regs[ST_SP];

	if (scan->path.popped_lr) {
		regs[ST_PC] = regs[ST_LR];
		return FOUND;
	}
	return unwind_here(scan) == ST_UNWOUND_CALL && st_arm_same(regs[ST_SP], sp) ?
	       FOUND : DEAD_END;
}

static bool pops(const struct st_arm_insn *insn, unsigned int reg)
{
	return insn->op == ST_OP_LOAD && insn->regs & BIT(reg) && st_arm_written(insn) & BIT(ST_SP);
}

static bool is_return(const struct st_arm_insn *insn)
{
	return pops(insn, ST_PC) ||
	       (insn->op == ST_OP_ADD && insn->rd == ST_PC && insn->rn == ST_LR && !insn->offset);
}

static enum outcome execute(struct scan *scan, const struct st_arm_insn *insn)
{
	struct st_arm_value *regs = scan->rule->reg;
	u32 written = st_arm_written(insn);
	struct run *path = &scan->path;

	if (insn->op == ST_OP_ADD)
		regs[insn->rd] = st_arm_add(regs[insn->rn], insn->offset);
	else if (insn->op != ST_OP_OTHER && !transfer(scan, insn))
		return DEAD_END;
	clobber(scan, insn->clobbers);

	if (written & BIT(ST_SP)) {
		path->still = 0;
		path->scratch = 0;
	}
	if (written & (BIT(ST_SP) | BIT(ST_LR)))
		path->popped_lr = regs[ST_LR].kind == ST_SAVED &&
				  (pops(insn, ST_LR) || (path->popped_lr && insn->op == ST_OP_ADD));

	if (written & BIT(ST_PC))
		return is_return(insn) ? FOUND : jump_indirectly(scan);
	return GO_ON;
}

static bool takes_turn(struct scan *scan)
{
	u64 bit = 1ULL << (scan->path.pc * 0x61c88647U >> 26);

	scan->turns ^= bit;
	return !(scan->turns & bit);
}

/* Choose whether a conditional instruction happens; what it might write is lost if not. */
static bool happens(struct scan *scan, const struct st_arm_insn *insn)
{
	u32 written = st_arm_written(insn);

	if (insn->op == ST_OP_BRANCH)
		return !scan->path.passed_sp && takes_turn(scan);
	if (is_return(insn))
		return !scan->path.passed_sp;
	if (written & BIT(ST_SP))
		scan->path.passed_sp = true;
	else
		clobber(scan, written);
	return false;
}

static bool jump(struct scan *scan, const struct st_arm_insn *insn)
{
	struct st_arm_code *code = scan->code;
	u32 *pc = &scan->path.pc;
	u32 cases;

	switch (insn->op) {
	case ST_OP_VENEER:
		return code->fetch(code, (*pc & ~3U) + insn->offset, 4, pc);
	case ST_OP_SWITCH:
		*pc += insn->size;
		if (!code->fetch(code, *pc & ~ST_ARM_THUMB, 2, &cases))
			return false;
		*pc += 2 * (cases & 0xff);
		return true;
	default:
		*pc += insn->offset;
		return true;
	}
}

static enum outcome step(struct scan *scan)
{
	struct run *path = &scan->path;
	struct st_arm_insn insn;
	enum outcome outcome;

	if (!st_arm_decode_at(scan->code, path->pc, &insn))
		return DEAD_END;
	insn.conditional |= path->governed != 0;
	path->governed = path->governed ? path->governed - 1 : insn.governs;

	path->still++;
	if (!(st_arm_written(&insn) & BIT(ST_SP)))
		path->scratch |= st_arm_written(&insn) & CALLEE_SAVED;

	if (insn.conditional && !happens(scan, &insn))
		outcome = GO_ON;
	else if (insn.op == ST_OP_BRANCH || insn.op == ST_OP_VENEER || insn.op == ST_OP_SWITCH)
		return jump(scan, &insn) ? GO_ON : DEAD_END;
	else if (insn.op == ST_OP_CALL)
		outcome = call(scan);
	else
		outcome = insn.op == ST_OP_STOP ? DEAD_END : execute(scan, &insn);
	path->pc += insn.size;
	return outcome;
}

/*
 * A long stretch that leaves SP alone and spends callee-saved registers is the
 * body of a function, provided that its unwind data restores those registers.
 */
static noinline bool unwind_body(struct scan *scan)
{
	struct st_arm_rule original = *scan->rule, before;
	u32 scratch = scan->path.scratch;
	unsigned int reg;
	bool found;

	clobber(scan, scratch | ST_ARM_CALLER_SAVED);
	before = *scan->rule;
	found = unwind(scan) == ST_UNWOUND_CALL;
	for (reg = 0; scratch >> reg; reg++)
		if (scratch & BIT(reg) && scan->rule->reg[reg].kind != ST_SAVED)
			found = false;
	if (found)
		apply_stores(scan, &before);
	else
		*scan->rule = original;
	return found;
}

static bool has_settled(const struct run *path)
{
	return path->still && path->still % SETTLED == 0 && path->scratch;
}

static void start(struct scan *scan, u32 pc, unsigned int governed)
{
	s32 ip = st_arm_find_ip(scan->code, pc);

	scan->path = (struct run){ .pc = pc, .governed = governed };
	st_arm_rule_init(scan->rule);
	if (ip >= 0)
		scan->rule->reg[ST_IP] = st_arm_add(scan->rule->reg[ST_SP], ip);
}

bool st_arm_scan(struct st_arm_code *code, u32 pc, u32 psr, struct st_arm_rule *rule)
{
	unsigned int governed = st_arm_it_length((psr >> 25 & 3) | (psr >> 8 & 0xc));
	struct scan scan = { .code = code, .rule = rule };
	enum outcome outcome = DEAD_END;
	unsigned int steps;

	if (psr & ST_ARM_PSR_THUMB)
		pc |= ST_ARM_THUMB;

	/* Only the flags could tell whether half an epilogue has run. */
	if (st_arm_follows_conditional_pop(code, pc, governed))
		return false;

	for (steps = 0; steps < ST_ARM_SCAN_LIMIT; steps++) {
		if (outcome == DEAD_END) {
			/* With no branch left to turn, a fresh start would end the same way. */
			if (steps && !scan.turns)
				return false;
			start(&scan, pc, governed);
		}
		outcome = step(&scan);
		if (outcome == FOUND ||
		    (outcome == GO_ON && has_settled(&scan.path) && unwind_body(&scan)))
			return true;
	}
	return false;
}
