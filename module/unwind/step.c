// SPDX-License-Identifier: GPL-2.0
/*
 * Applying one rule.  SP never falls, except to another stack: across a signal, or to a
 * goroutine's.  Every step adds a frame, so the trace's room ends any walk.
 */
#include <linux/bitops.h>
#include <stacktap/unwind.h>

#define PSR_THUMB	BIT(5)
#define PSR_FLAGS_SHIFT	28

/* This is the same on every architecture. */
#define CLONE_ARGS_SIZE	88

static unsigned long to_word(const struct st_abi *abi, unsigned long value)
{
	return abi->word_size == sizeof(u32) ? (u32)value : value;
}

static unsigned long get_reg(const struct st_unwind *unwind, unsigned int reg)
{
	const struct st_abi *abi = unwind->abi;

	if (reg == abi->sp)
		return unwind->sp;
	if (unwind->regs)
		return to_word(abi, unwind->regs[reg]);
	return unwind->fp[reg != abi->fp[0]];
}

/* Until it branches, a new thread is in its parent's code with its parent's LR. */
static bool is_new_thread(const struct st_unwind *unwind)
{
	const struct st_abi *abi = unwind->abi;
	unsigned long nr = unwind->regs[abi->syscall_reg];

	if (likely(nr != abi->nr_clone && nr != ST_CLONE3) || get_reg(unwind, abi->arg0))
		return false;
	return get_reg(unwind, abi->arg0 + 1) == (nr == ST_CLONE3 ? CLONE_ARGS_SIZE : unwind->sp);
}

enum st_end st_unwind_start(struct st_unwind *unwind, const unsigned long *regs)
{
	const struct st_abi *abi = unwind->abi;

	unwind->regs = regs;
	unwind->pc = to_word(abi, regs[abi->pc]) & ~ST_THUMB;
	if (abi->psr != ST_NO_REG && regs[abi->psr] & PSR_THUMB)
		unwind->pc |= ST_THUMB;
	unwind->sp = to_word(abi, regs[abi->sp]);
	unwind->fp[0] = to_word(abi, regs[abi->fp[0]]);
	unwind->fp[1] = abi->fp[1] == ST_NO_REG ? 0 : to_word(abi, regs[abi->fp[1]]);
	return is_new_thread(unwind) ? ST_END_ROOT : ST_GO_ON;
}

/* What lies below the red zone is dead, and so is anything that a lost frame pointer leads to. */
static enum st_end read_stack(struct st_unwind *unwind, unsigned long addr, unsigned long *word)
{
	const struct st_abi *abi = unwind->abi;

	if (addr & (abi->word_size - 1) || addr != to_word(abi, addr) ||
	    addr + abi->red_zone < unwind->sp)
		return ST_END_BOUNDS;
	return unwind->read(unwind, addr, word) ? ST_GO_ON : ST_END_FAULT;
}

static enum st_end recover(struct st_unwind *unwind, const struct st_rule *rule,
			   enum st_column column, unsigned long base, unsigned long *value)
{
	switch (rule->where[column]) {
	case ST_IS_ADDRESS:
		*value = to_word(unwind->abi, base + rule->offset[column]);
		return ST_GO_ON;
	case ST_ON_STACK:
		return read_stack(unwind, base + rule->offset[column], value);
	case ST_IN_REGISTER:
		*value = get_reg(unwind, rule->offset[column]);
		return ST_GO_ON;
	default:
		return ST_END_NO_INFO;
	}
}

static enum st_end leave_frame(struct st_unwind *unwind, const struct st_rule *rule,
			       unsigned long base)
{
	unsigned long sp, pc, fp[ST_FRAME_POINTERS];
	enum st_end end;
	unsigned int i;

	end = recover(unwind, rule, ST_COL_SP, base, &sp);
	if (end != ST_GO_ON)
		return end;
	end = recover(unwind, rule, ST_COL_PC, base, &pc);
	if (end != ST_GO_ON)
		return end;
	pc &= unwind->pc_mask;
	/* A PowerPC function can make a call without a frame, but it cannot call itself so. */
	if (sp < unwind->sp || (sp == unwind->sp && pc == unwind->pc && !unwind->regs))
		return ST_END_BOUNDS;
	/* Start-up code clears LR, but a live one may be zero for other reasons. */
	if (!pc)
		return rule->where[ST_COL_PC] == ST_ON_STACK ? ST_END_ROOT : ST_END_NO_INFO;

	/* A frame pointer that cannot be had ends the walk only if a later rule needs it. */
	for (i = 0; i < ST_FRAME_POINTERS; i++) {
		if (rule->where[ST_COL_FP0 + i] == ST_SAME)
			fp[i] = unwind->fp[i];
		else if (recover(unwind, rule, ST_COL_FP0 + i, base, &fp[i]) != ST_GO_ON)
			fp[i] = 0;
	}
	unwind->pc = pc;
	unwind->sp = sp;
	unwind->fp[0] = fp[0];
	unwind->fp[1] = fp[1];
	unwind->regs = NULL;
	return ST_GO_ON;
}

/* The trampoline is no caller, so the interrupted PC takes its place. */
static enum st_end cross_signal(struct st_unwind *unwind, unsigned long saved,
				struct st_trace *trace)
{
	const struct st_abi *abi = unwind->abi;
	enum st_end end;
	unsigned int reg;

	for (reg = 0; reg < abi->nr_regs; reg++) {
		end = read_stack(unwind, saved + reg * abi->word_size, &unwind->saved_regs[reg]);
		if (end != ST_GO_ON)
			return end;
	}
	end = st_unwind_start(unwind, unwind->saved_regs);
	return st_trace_add(trace, unwind->pc | ST_FRAME_EXACT) ? end : ST_END_DEPTH;
}

/* Find what the rule's offsets count from. */
static enum st_end find_base(struct st_unwind *unwind, const struct st_rule *rule,
			     unsigned long *base)
{
	const struct st_abi *abi = unwind->abi;
	enum st_end end;

	*base = get_reg(unwind, rule->reg);
	if (rule->indirect)
		return read_stack(unwind, *base + rule->link, base);
	if (likely(*base) || !abi->has_back_chain || unwind->regs || rule->reg != abi->fp[0] ||
	    rule->where[ST_COL_SP] != ST_IS_ADDRESS)
		return ST_GO_ON;
	/* The frame pointer was not saved.  Only at a call is SP sure to be this frame's. */
	end = read_stack(unwind, unwind->sp, base);
	*base -= rule->offset[ST_COL_SP];
	return end;
}

enum st_end st_unwind_step(struct st_unwind *unwind, const struct st_rule *rule,
			   struct st_trace *trace)
{
	unsigned long base;
	enum st_end end;

	switch (rule->kind) {
	case ST_RULE_NO_CALL:
		return ST_END_NO_INFO;
	case ST_RULE_START:
		return ST_END_ROOT;
	case ST_RULE_SIGRETURN:
		if (get_reg(unwind, unwind->abi->syscall_reg) != (u32)rule->offset[ST_COL_PC])
			return ST_END_NO_INFO;
		break;
	case ST_RULE_SIGNAL:
		break;
	case ST_RULE_FRAME_IF:
		if (!(rule->link & BIT(get_reg(unwind, unwind->abi->psr) >> PSR_FLAGS_SHIFT)))
			return ST_END_NO_INFO;
		return leave_frame(unwind, rule, get_reg(unwind, rule->reg));
	default:
		if (!unwind->regs && !st_trace_add(trace, unwind->pc & ~ST_THUMB))
			return ST_END_DEPTH;
		if (rule->kind != ST_RULE_FRAME)
			return rule->kind == ST_RULE_ROOT ? ST_END_ROOT : ST_END_NO_INFO;
	}

	end = find_base(unwind, rule, &base);
	if (end != ST_GO_ON)
		return end;
	if (rule->kind != ST_RULE_FRAME)
		return cross_signal(unwind, base + rule->offset[ST_COL_SP], trace);
	/* Go calls the vDSO on the thread's stack, with its frame pointer on the goroutine's. */
	if (st_range_holds(&unwind->goroutine, base, 1) &&
	    !st_range_holds(&unwind->goroutine, unwind->sp, 1))
		unwind->sp = base;
	return leave_frame(unwind, rule, base);
}
