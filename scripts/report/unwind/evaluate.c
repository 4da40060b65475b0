// SPDX-License-Identifier: GPL-2.0
/* The DWARF operations that call frame information is known to use.  None of them loops. */
#include <dwarf.h>
#include "unwind.h"

#define STACK_SIZE	16

struct evaluation {
	const struct st_walk *walk;
	const u64 *cfa;
	enum st_end end;	/* the first failure, after which the values mean nothing */
	unsigned int count;
	u64 stack[STACK_SIZE];
};

static u64 fail(struct evaluation *e, enum st_end end)
{
	if (e->end == ST_GO_ON)
		e->end = end;
	return 0;
}

static void push(struct evaluation *e, u64 value)
{
	if (e->count < STACK_SIZE)
		e->stack[e->count++] = value & e->walk->word_mask;
	else
		fail(e, ST_END_NO_INFO);
}

static u64 pop(struct evaluation *e)
{
	return e->count ? e->stack[--e->count] : fail(e, ST_END_NO_INFO);
}

static u64 read_register(struct evaluation *e, u64 column)
{
	const struct st_walk *walk = e->walk;
	u64 slot = column == walk->machine->lr_column ? walk->machine->lr_slot : column;

	if (slot >= ST_SLOTS || !(walk->known & 1ULL << slot))
		return fail(e, ST_END_NO_INFO);
	return walk->regs[slot];
}

static u64 read_word(struct evaluation *e, u64 address)
{
	const struct st_walk *walk = e->walk;
	unsigned int size = walk->machine->word_size;

	if (!st_range_holds(&walk->range, address, size))
		return fail(e, ST_END_BOUNDS);
	return st_load(walk->dump + (address - walk->range.low), size, walk->big_endian);
}

static u64 combine(struct evaluation *e, u8 atom)
{
	u64 right = pop(e), left = pop(e);

	switch (atom) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	default:
		return fail(e, ST_END_NO_INFO);
	}
}

static u64 operate(struct evaluation *e, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return e->cfa ? *e->cfa : fail(e, ST_END_NO_INFO);
	case DW_OP_plus_uconst:
		return pop(e) + op->number;
	case DW_OP_bregx:
		return read_register(e, op->number) + op->number2;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(e, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_regx:
		return read_register(e, op->number);
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_deref:
		return read_word(e, pop(e));
	case DW_OP_stack_value:
		return pop(e);
	default:
		return combine(e, op->atom);
	}
}

static enum st_end run(const struct st_walk *walk, struct st_location rule, const u64 *cfa,
		       bool is_place, u64 *value)
{
	struct evaluation e;

	e.walk = walk;
	e.cfa = cfa;
	e.end = ST_GO_ON;
	e.count = 0;
	for (size_t i = 0; i < rule.count; i++)
		push(&e, operate(&e, &rule.ops[i]));
	*value = is_place ? read_word(&e, pop(&e)) : pop(&e);
	return e.end;
}

enum st_end st_evaluate_cfa(const struct st_walk *walk, struct st_location rule, u64 *cfa)
{
	return run(walk, rule, NULL, false, cfa);
}

enum st_end st_evaluate(const struct st_walk *walk, struct st_location rule, u64 cfa, u64 *value)
{
	u8 last = rule.count ? rule.ops[rule.count - 1].atom : 0;

	return run(walk, rule, &cfa, last != DW_OP_stack_value && last != DW_OP_regx, value);
}
