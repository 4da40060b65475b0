// SPDX-License-Identifier: GPL-2.0
/*
 * A value is often in two places, and a state describes only one of the paths that lead
 * to an instruction.  The rule must hold for them all.  So it names the place that was
 * written last: the stack after a save, and the register after a restore.
 */
#include <linux/kernel.h>
#include "rule.h"

/* A caller keeps room for its callee's LR at no greater distance from its SP. */
#define MAX_LINKAGE	16

struct draft {
	const struct st_function *function;
	const struct st_state *state;
	bool interrupted;
	struct st_rule *rule;
};

static bool place(struct st_rule *rule, enum st_column column, enum st_where where, s32 offset)
{
	rule->where[column] = where;
	rule->offset[column] = offset;
	return true;
}

static bool is_live(const struct draft *draft, union st_value address)
{
	const struct st_abi *abi = draft->function->abi;
	union st_value sp = draft->state->regs[abi->sp];

	return !st_comparable(address, sp) || address.offset >= sp.offset - abi->red_zone;
}

/* A register that SP will be set from points into the stack, though a state cannot know that. */
static bool is_at_home(const struct draft *draft, union st_value value, union st_value home)
{
	union st_value found = st_state_load(draft->state, draft->function->abi, home);

	if (found.kind == ST_VAL_FOREIGN)
		return st_comparable(home, draft->function->caller.column[ST_COL_SP]);
	return st_same(found, value);
}

static bool place_on_stack(const struct draft *draft, enum st_column column, union st_value base)
{
	union st_value value = draft->function->caller.column[column];
	union st_value home = st_value_home(value);
	const struct st_state *state = draft->state;
	const struct st_slot *slot;

	if (st_comparable(home, base) && is_live(draft, home) && is_at_home(draft, value, home))
		return place(draft->rule, column, ST_ON_STACK, home.offset - base.offset);

	for (slot = state->slots; slot < state->slots + state->nr_slots; slot++)
		if (st_same(slot->value, value) && st_comparable(slot->address, base) &&
		    is_live(draft, slot->address))
			return place(draft->rule, column, ST_ON_STACK,
				     slot->address.offset - base.offset);
	return false;
}

static bool place_in_register(const struct draft *draft, enum st_column column, unsigned int reg)
{
	if (!st_same(draft->state->regs[reg], draft->function->caller.column[column]))
		return false;
	if (column >= ST_COL_FP0 && reg == draft->function->abi->fp[column - ST_COL_FP0])
		return place(draft->rule, column, ST_SAME, 0);
	return draft->interrupted && place(draft->rule, column, ST_IN_REGISTER, reg);
}

/* @own is the register that the value belongs in. */
static bool place_saved(const struct draft *draft, enum st_column column, unsigned int own,
			union st_value base)
{
	unsigned int reg;

	if (own == ST_NO_REG)
		return place(draft->rule, column, ST_SAME, 0);
	if (draft->function->caller.column[column].kind < ST_VAL_SUM)
		return false;
	if (draft->state->written >> own & 1 && place_in_register(draft, column, own))
		return true;
	if (place_on_stack(draft, column, base) || place_in_register(draft, column, own))
		return true;
	for (reg = 0; reg < draft->function->abi->nr_regs; reg++)
		if (place_in_register(draft, column, reg))
			return true;
	return false;
}

static bool is_plausible(const struct st_abi *abi, const struct st_rule *rule)
{
	s32 sp = rule->offset[ST_COL_SP], pc = rule->offset[ST_COL_PC];

	if (rule->where[ST_COL_SP] != ST_IS_ADDRESS)
		return true;
	if (sp & (abi->word_size - 1) || (rule->reg == abi->sp && !rule->indirect && sp < 0))
		return false;
	return rule->where[ST_COL_PC] == ST_IN_REGISTER ||
	       (!(pc & (abi->word_size - 1)) && pc <= sp + MAX_LINKAGE);
}

static bool place_columns(const struct draft *draft, union st_value base)
{
	union st_value sp = draft->function->caller.column[ST_COL_SP];
	const struct st_abi *abi = draft->function->abi;
	unsigned int i;

	if (st_comparable(sp, base))
		place(draft->rule, ST_COL_SP, ST_IS_ADDRESS, sp.offset - base.offset);
	else if (!place_on_stack(draft, ST_COL_SP, base))
		return false;
	if (!place_saved(draft, ST_COL_PC, abi->lr, base) || !is_plausible(abi, draft->rule))
		return false;
	for (i = 0; i < ST_FRAME_POINTERS; i++)
		place_saved(draft, ST_COL_FP0 + i, abi->fp[i], base);
	return true;
}

/* Thumb's frame pointer also takes a system call's number, while SP may vary with the path. */
static bool lends_frame_pointer(const struct draft *draft)
{
	const struct st_function *function = draft->function;
	unsigned int fp = function->abi->fp[0];

	return function->dynamic && function->thumb && draft->state->written >> fp & 1 &&
	       !st_same(draft->state->regs[fp], function->caller.column[ST_COL_FP0]);
}

static bool try_register(const struct draft *draft, unsigned int reg)
{
	if (reg == ST_NO_REG || (reg == draft->function->abi->sp && lends_frame_pointer(draft)))
		return false;
	*draft->rule = (struct st_rule){ .kind = ST_RULE_FRAME, .reg = reg };
	return place_columns(draft, draft->state->regs[reg]);
}

/* Take the word at @address for the base. */
static bool try_word(const struct draft *draft, union st_value address)
{
	const struct st_abi *abi = draft->function->abi;
	union st_value sp = draft->state->regs[abi->sp];
	s32 link = address.offset - sp.offset;

	if (!st_comparable(address, sp) || link < 0 || link > ST_MAX_LINK)
		return false;
	*draft->rule = (struct st_rule){
		.kind = ST_RULE_FRAME, .reg = abi->sp, .indirect = true, .link = link
	};
	return place_columns(draft, st_state_load(draft->state, abi, address));
}

static bool try_back_chain(const struct draft *draft)
{
	const struct st_abi *abi = draft->function->abi;
	union st_value sp = draft->state->regs[abi->sp];

	return st_same(st_state_load(draft->state, abi, sp),
		       draft->function->caller.column[ST_COL_SP]) && try_word(draft, sp);
}

/* longjmp() has both its new SP and its target in scratch registers, and that is no caller. */
static bool is_jump(const struct draft *draft)
{
	return draft->rule->where[ST_COL_PC] == ST_IN_REGISTER &&
	       draft->rule->offset[ST_COL_PC] != draft->function->abi->lr;
}

/* Hand-written assembly keeps the old SP in any register, or anywhere in its frame. */
static bool try_the_rest(const struct draft *draft)
{
	union st_value sp = draft->function->caller.column[ST_COL_SP];
	const struct st_state *state = draft->state;
	unsigned int i;

	sp.offset = 0;
	if (try_word(draft, st_value_home(sp)))
		return true;
	for (i = 0; i < state->nr_slots; i++)
		if (try_word(draft, state->slots[i].address))
			return true;
	for (i = 0; draft->interrupted && i < draft->function->abi->nr_regs; i++)
		if (try_register(draft, i) && !is_jump(draft))
			return true;
	return false;
}

bool st_make_user_rule(const struct st_function *function, const struct st_state *state,
		       bool interrupted, struct st_rule *rule)
{
	const struct draft draft = { function, state, interrupted, rule };
	const struct st_abi *abi = function->abi;
	/* Thumb code has its frame pointer in r7, and ARM code in r11. */
	unsigned int fp = !function->thumb && abi->fp[1] != ST_NO_REG;

	if (state->regs[abi->sp].kind == ST_VAL_SUM) {
		if (function->dynamic &&
		    (try_back_chain(&draft) || try_register(&draft, abi->fp[fp])))
			return true;
		if (try_register(&draft, abi->sp) || try_register(&draft, abi->fp[fp]) ||
		    try_register(&draft, abi->fp[!fp]) || try_the_rest(&draft))
			return true;
	}
	*rule = (struct st_rule){ .kind = ST_RULE_NONE };
	return false;
}

union st_value st_rule_value(const struct st_abi *abi, const struct st_state *state,
			     const struct st_rule *rule, enum st_column column)
{
	union st_value base = state->regs[rule->reg], value;

	if (rule->indirect)
		base = st_state_load(state, abi, st_value_add(base, rule->link));
	value = st_value_add(base, rule->offset[column]);

	switch (rule->where[column]) {
	case ST_IS_ADDRESS:
		return value;
	case ST_ON_STACK:
		return st_state_load(state, abi, value);
	case ST_IN_REGISTER:
		return state->regs[rule->offset[column]];
	case ST_SAME:
		if (abi->fp[column - ST_COL_FP0] != ST_NO_REG)
			return state->regs[abi->fp[column - ST_COL_FP0]];
	}
	return (union st_value){};
}

bool st_rule_finds(const struct st_function *function, const struct st_state *state,
		   const struct st_rule *rule, enum st_column column)
{
	const struct st_abi *abi = function->abi;

	if (column >= ST_COL_FP0 && abi->fp[column - ST_COL_FP0] == ST_NO_REG)
		return true;
	return rule->where[column] != ST_LOST &&
	       st_same(st_rule_value(abi, state, rule, column), function->caller.column[column]);
}
