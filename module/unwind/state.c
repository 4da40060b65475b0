// SPDX-License-Identifier: GPL-2.0
/* What an instruction does to the registers and to the stack. */
#include <linux/kernel.h>
#include "state.h"

/* No frame is larger, and two such amounts can be added without overflow. */
#define MAX_OFFSET	0x10000000

#define MIN_STACK_SIZE	4096

static union st_value of_kind(enum st_value_kind kind)
{
	return (union st_value){ .kind = kind };
}

static bool fits(s32 amount)
{
	return amount > -MAX_OFFSET && amount < MAX_OFFSET;
}

static union st_value constant(s32 number)
{
	return (union st_value){ .kind = ST_VAL_CONSTANT, .offset = number };
}

union st_value st_value_add(union st_value value, s32 amount)
{
	if (!amount || value.kind == ST_VAL_FOREIGN)
		return value;
	if ((value.kind != ST_VAL_SUM && value.kind != ST_VAL_CONSTANT) || !fits(amount) ||
	    !fits(value.offset))
		return of_kind(ST_VAL_UNKNOWN);
	value.offset += amount;
	return value;
}

union st_value st_value_home(union st_value value)
{
	if (value.kind == ST_VAL_WORD) {
		value.kind = ST_VAL_SUM;
		return value;
	}
	if (value.kind != ST_VAL_SUM || !value.indirect || value.offset)
		return of_kind(ST_VAL_UNKNOWN);
	return st_value_add(st_initial(value.reg), value.link);
}

void st_state_init(struct st_state *state, const struct st_abi *abi)
{
	u64 value = st_initial(0).bits, step = st_initial(1).bits - value;
	unsigned int reg;

	state->written = 0;
	state->nr_slots = 0;
	state->sp_moves = 0;
	state->forgetful = false;
	state->popped = false;
	state->has_popped = false;
	state->has_left = false;
	state->dynamic = false;
	state->new_stack = false;
	state->limits = 0;
	for (reg = 0; reg < abi->nr_regs; reg++, value += step)
		state->regs[reg].bits = value;
	state->regs[abi->pc] = of_kind(ST_VAL_UNKNOWN);
}

static bool is_fp(const struct st_abi *abi, unsigned int reg)
{
	return reg == abi->fp[0] || reg == abi->fp[1];
}

static bool may_be_stack(const struct st_state *state, const struct st_abi *abi,
			 union st_value address)
{
	return address.kind == ST_VAL_SUM &&
	       (address.reg == abi->sp || address.reg == ST_MOVED_SP || is_fp(abi, address.reg) ||
		abi->frame_scratch >> address.reg & 1 ||
		st_comparable(address, state->regs[abi->sp]));
}

static int find_slot(const struct st_state *state, union st_value address)
{
	int i;

	for (i = 0; i < state->nr_slots; i++)
		if (st_same(state->slots[i].address, address))
			return i;
	return -1;
}

bool st_state_has_saved(const struct st_state *state, union st_value value)
{
	unsigned int i;

	for (i = 0; i < state->nr_slots; i++)
		if (st_same(state->slots[i].value, value))
			return true;
	return false;
}

union st_value st_state_load(const struct st_state *state, const struct st_abi *abi,
			     union st_value address)
{
	int slot;

	if (!may_be_stack(state, abi, address))
		return of_kind(ST_VAL_FOREIGN);
	slot = find_slot(state, address);
	if (slot >= 0)
		return state->slots[slot].value;

	/* What lay below SP at the start has since been written by this path. */
	if (state->forgetful || address.reg == ST_MOVED_SP ||
	    (st_comparable(address, st_initial(abi->sp)) && address.offset < -abi->red_zone))
		return of_kind(ST_VAL_UNKNOWN);

	if (address.indirect || address.offset < -ST_MAX_LINK || address.offset > ST_MAX_LINK) {
		address.kind = ST_VAL_WORD;
		return address;
	}
	return (union st_value){
		.kind = ST_VAL_SUM, .reg = address.reg, .indirect = true, .link = address.offset
	};
}

/*
 * At the start, the return address may be in LR or on its way through a scratch register.
 * After a tail call, it is saved again from where an epilogue has put it.
 */
static bool may_be_callers(const struct st_state *state, const struct st_abi *abi,
			   unsigned int reg, union st_value value)
{
	if (st_value_home(value).kind == ST_VAL_SUM)
		return state->has_popped && (is_fp(abi, reg) || abi->call_clobbers >> reg & 1);
	return value.kind == ST_VAL_SUM && !value.indirect && !value.offset &&
	       value.reg != ST_MOVED_SP && (value.reg == abi->sp || is_fp(abi, value.reg) ||
					    abi->call_clobbers >> value.reg & 1);
}

/* A back chain is stored at SP, and assembly that aligns SP stores the old one. */
static bool may_lead_back(const struct st_state *state, const struct st_abi *abi,
			  union st_value address, union st_value value)
{
	return may_be_stack(state, abi, value) &&
	       (address.reg == ST_MOVED_SP || st_same(address, state->regs[abi->sp]));
}

static bool is_stack_limit(union st_value sp, union st_value value)
{
	return st_comparable(value, sp) && value.offset < sp.offset - MIN_STACK_SIZE;
}

static void store(struct st_state *state, const struct st_abi *abi, union st_value address,
		  unsigned int reg, union st_value value)
{
	bool needed = may_be_callers(state, abi, reg, value);
	int slot;

	if (!may_be_stack(state, abi, address)) {
		state->limits += is_stack_limit(state->regs[abi->sp], value);
		return;
	}
	if (st_same(value, state->regs[abi->lr]))
		state->written &= ~(1ULL << abi->lr);

	slot = find_slot(state, address);
	if (is_fp(abi, reg)) {
		/* LLVM may spill it as an undefined value, and to load that is no restore. */
		if (slot < 0 && !(state->written >> reg & 1) && st_state_has_saved(state, value))
			value = of_kind(ST_VAL_UNKNOWN);
		state->written &= ~(1ULL << reg);
	}
	if (slot >= 0) {
		state->slots[slot].value = value;
	} else if (state->nr_slots < (needed ? ST_SLOTS_KEPT : ST_SLOTS_KEPT / 2)) {
		if (needed || may_lead_back(state, abi, address, value))
			state->slots[state->nr_slots++] = (struct st_slot){ address, value };
	} else if (needed) {
		state->forgetful = true;
	}
}

static void drop_slots_below(struct st_state *state, union st_value limit)
{
	unsigned int i, kept = 0;

	for (i = 0; i < state->nr_slots; i++)
		if (!st_comparable(state->slots[i].address, limit) ||
		    state->slots[i].address.offset >= limit.offset)
			state->slots[kept++] = state->slots[i];
	state->nr_slots = kept;
}

static noinline void set_sp(struct st_state *state, const struct st_abi *abi, union st_value value,
			    bool by_constant)
{
	union st_value old = state->regs[abi->sp];

	state->dynamic |= !by_constant || value.kind != ST_VAL_SUM;
	if (value.kind == ST_VAL_FOREIGN)
		state->new_stack = true;
	else if (value.kind != ST_VAL_SUM)
		value = (union st_value){
			.kind = ST_VAL_SUM, .reg = ST_MOVED_SP, .link = ++state->sp_moves
		};
	state->popped = st_comparable(old, value) ? value.offset >= old.offset :
						    value.reg != ST_MOVED_SP;
	state->regs[abi->sp] = value;
	if (state->popped) {
		state->has_popped = true;
		state->has_left |= st_comparable(value, st_initial(abi->sp)) && value.offset >= 0;
		drop_slots_below(state, st_value_add(value, -abi->red_zone));
	}
}

static inline void set_reg(struct st_state *state, const struct st_abi *abi, unsigned int reg,
			   union st_value value, bool by_constant)
{
	if (reg == ST_NO_REG)
		return;
	state->written |= 1ULL << reg;
	if (reg == abi->sp)
		set_sp(state, abi, value, by_constant);
	else
		state->regs[reg] = value;
}

void st_state_clobber(struct st_state *state, const struct st_abi *abi, u64 regs)
{
	state->written |= regs;
	if (regs >> abi->sp & 1) {
		set_sp(state, abi, of_kind(ST_VAL_UNKNOWN), false);
		regs &= ~(1ULL << abi->sp);
	}
	for (; regs; regs &= regs - 1)
		state->regs[__ffs64(regs)].bits = 0;
}

void st_state_return(struct st_state *state, const struct st_abi *abi)
{
	st_state_clobber(state, abi, abi->call_clobbers);
	state->regs[abi->lr] = of_kind(ST_VAL_LINK);
	state->popped = false;
	state->has_popped = false;
}

/* @insn's @rn, plus @amount, plus its @rm if @indexed. */
static inline union st_value sum(const struct st_state *state, const struct st_user_insn *insn,
				 s32 amount, bool indexed)
{
	union st_value value = constant(amount), index;

	if (insn->rn != ST_NO_REG)
		value = st_value_add(state->regs[insn->rn], amount);
	if (!indexed || insn->rm == ST_NO_REG)
		return value;
	index = state->regs[insn->rm];
	if (index.kind != ST_VAL_CONSTANT || !fits(index.offset))
		return of_kind(ST_VAL_UNKNOWN);
	return st_value_add(value, insn->subtracts_rm ? -index.offset : index.offset);
}

static union st_value insert(const struct st_state *state, const struct st_user_insn *insn)
{
	union st_value value = state->regs[insn->rn];

	if (value.kind == ST_VAL_CONSTANT)
		return constant((value.offset & insn->keep) | insn->imm);
	return of_kind(value.kind == ST_VAL_FOREIGN ? ST_VAL_FOREIGN : ST_VAL_UNKNOWN);
}

static void write_back(struct st_state *state, const struct st_abi *abi,
		       const struct st_user_insn *insn)
{
	if (insn->writeback || insn->writes_back_rm)
		set_reg(state, abi, insn->rn,
			sum(state, insn, insn->writeback, insn->writes_back_rm), true);
}

static noinline void load_regs(struct st_state *state, const struct st_abi *abi,
			       const struct st_user_insn *insn)
{
	union st_value address = sum(state, insn, insn->imm, !insn->writes_back_rm);
	union st_value values[ARRAY_SIZE(insn->regs)];
	unsigned int i;

	/* SP may be among the registers, and setting it frees the words that follow. */
	for (i = 0; i < insn->nr_regs; i++)
		values[i] = st_state_load(state, abi, st_value_add(address, i * abi->word_size));
	for (i = 0; i < insn->nr_regs; i++)
		set_reg(state, abi, insn->regs[i], values[i], false);
	write_back(state, abi, insn);
}

/* After a call, only the next function would save what that left in LR, or start a back chain. */
static bool is_another_prologue(const struct st_state *state, const struct st_abi *abi,
				const struct st_user_insn *insn, unsigned int reg)
{
	return state->regs[st_starts_back_chain(abi, insn) ? abi->lr : reg].kind == ST_VAL_LINK;
}

static noinline bool store_regs(struct st_state *state, const struct st_abi *abi,
				const struct st_user_insn *insn)
{
	union st_value address = sum(state, insn, insn->imm, true);
	union st_value old_base = state->regs[insn->rn];
	unsigned int i;

	write_back(state, abi, insn);
	if (insn->writes_back_rm) {
		address = state->regs[insn->rn];
		state->dynamic |= insn->rn == abi->sp;
	}
	for (i = 0; i < insn->nr_regs; i++) {
		unsigned int reg = insn->regs[i];

		if (reg != ST_NO_REG) {
			union st_value value = reg == insn->rn ? old_base : state->regs[reg];

			if (is_another_prologue(state, abi, insn, reg) &&
			    may_be_stack(state, abi, address))
				return false;
			store(state, abi, address, reg, value);
		}
		address = st_value_add(address, abi->word_size);
	}
	return true;
}

static bool make_system_call(struct st_state *state, const struct st_abi *abi)
{
	union st_value nr = state->regs[abi->syscall_reg], stack = state->regs[abi->arg0 + 1];

	if (st_same(nr, constant(abi->nr_exit)) || st_same(nr, constant(abi->nr_exit_group)))
		return false;
	if (st_same(nr, constant(ST_CLONE3)) ||
	    (st_same(nr, constant(abi->nr_clone)) && !st_same(stack, constant(0))))
		state->new_stack = true;
	st_state_clobber(state, abi, 1ULL << abi->arg0);
	return true;
}

bool st_state_execute(struct st_state *state, const struct st_abi *abi,
		      const struct st_user_insn *insn)
{
	bool possible = true;

	switch (insn->op) {
	case ST_DO_ADD:
		set_reg(state, abi, insn->rd, sum(state, insn, insn->imm, true),
			insn->rn == abi->sp);
		break;
	case ST_DO_INSERT:
		set_reg(state, abi, insn->rd, insert(state, insn), false);
		break;
	case ST_DO_LOAD:
		load_regs(state, abi, insn);
		break;
	case ST_DO_STORE:
		possible = store_regs(state, abi, insn);
		break;
	case ST_DO_SYSCALL:
		possible = make_system_call(state, abi);
		break;
	case ST_DO_STOP:
		return false;
	}
	if (insn->clobbers)
		st_state_clobber(state, abi, insn->clobbers);
	return possible;
}
