// SPDX-License-Identifier: GPL-2.0
/* The walk over a stack dump.  It keeps to the rules for a walker in docs/design.md. */
#include <string.h>
#include "unwind.h"

/* The module's own limit. */
#define MAX_DEPTH	512

static void enter_interrupted(struct st_walk *walk, u64 pc)
{
	walk->pc = pc & ~1ULL;
	walk->interrupted = true;
	walk->site = st_find_site(walk->mappings, walk->pc);
	walk->step = walk->site ? st_plan_step(walk->machine, walk->site, false, true) : NULL;
}

static void load_registers(struct st_walk *walk, const struct st_user_regs *regs)
{
	walk->known = 0;
	for (const struct st_reg_run *run = walk->machine->runs; run->count; run++) {
		for (unsigned int i = 0; i < run->count; i++) {
			walk->regs[run->slot + i] = regs->value[run->first + i] & walk->word_mask;
			walk->known |= (regs->mask >> (run->first + i) & 1) << (run->slot + i);
		}
	}
}

static bool is_new_thread(const struct st_user_regs *regs)
{
	struct st_unwind unwind = { .abi = regs->machine->abi };
	unsigned long words[ST_UNWIND_REGS];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = regs->mask >> i & 1 ? regs->value[i] : 0;
	return st_unwind_start(&unwind, words) == ST_END_ROOT;
}

bool st_start_walk(struct st_walk *walk, const struct st_user_regs *regs,
		   const struct st_spans *mappings, const u8 *dump, u64 size)
{
	const struct st_machine *machine = regs->machine;

	if (!regs->mask || !machine || !(regs->mask >> machine->pc & 1))
		return false;
	*walk = (struct st_walk){
		.machine = machine,
		.mappings = mappings,
		.word_mask = ~0ULL >> (64 - 8 * machine->word_size),
		.dump = dump,
		.new_thread = is_new_thread(regs),
	};
	load_registers(walk, regs);
	walk->range.low = walk->regs[machine->sp_slot];
	walk->range.high = walk->range.low + size;
	enter_interrupted(walk, regs->value[machine->pc] & walk->word_mask);
	walk->big_endian = walk->site && walk->site->image && walk->site->image->big_endian;
	return walk->known >> machine->sp_slot & 1;
}

/* The signature starts where addresses end, which depends on how the kernel was built. */
static u64 strip_signature(const struct st_walk *walk, u64 pc)
{
	static const u8 address_bits[] = { 52, 48, 47, 42, 39, 36 };

	for (size_t i = 0; i < ARRAY_SIZE(address_bits); i++) {
		u64 bare = pc & ((1ULL << address_bits[i]) - 1);

		if (!bare || st_spans_find(walk->mappings, bare - 1))
			return bare;
	}
	return pc;
}

/* Looking for the call is what keeps a wrong rule or a smashed stack from naming a frame. */
static bool enter_caller(struct st_walk *walk, u64 pc)
{
	const struct st_machine *machine = walk->machine;
	bool thumb = machine->has_thumb_bit && pc & 1;

	walk->pc = pc - thumb;
	walk->interrupted = false;
	if (walk->pc % machine->code_alignment)
		return false;
	walk->site = st_find_site(walk->mappings, walk->pc - 1);
	if (!walk->site)
		return false;
	walk->step = st_plan_step(machine, walk->site, thumb, false);
	if (!walk->step->signal)
		return walk->step->called;

	/* No call leads to a signal's trampoline, so the code before it is another's. */
	walk->site = st_find_site(walk->mappings, walk->pc) ?: walk->site;
	return true;
}

/* One that cannot be read, as in a red zone, is only unknown: the walk may never need it. */
static void restore_registers(struct st_walk *walk, u64 cfa)
{
	const struct st_step *step = walk->step;
	unsigned int sp = walk->machine->sp_slot;
	u64 known = (walk->known & step->kept) | 1ULL << sp;
	u64 regs[ST_SLOTS];

	memcpy(regs, walk->regs, sizeof(regs));
	regs[sp] = cfa;
	for (size_t i = 0; i < step->count; i++) {
		const struct st_restore *restore = &step->restores[i];

		known &= ~(1ULL << restore->slot);
		if (st_evaluate(walk, restore->rule, cfa, &regs[restore->slot]) == ST_GO_ON)
			known |= 1ULL << restore->slot;
	}
	memcpy(walk->regs, regs, sizeof(regs));
	walk->known = known;
}

static enum st_end leave_frame(struct st_walk *walk, u64 *pc)
{
	const struct st_step *step = walk->step;
	const u64 *sp = &walk->regs[walk->machine->sp_slot];
	u64 old_sp = *sp, cfa;
	enum st_end end;

	if (!step)
		return ST_END_NO_INFO;
	if (step->syscall &&
	    walk->regs[st_slot_of(walk->machine, walk->machine->abi->syscall_reg)] != step->syscall)
		return ST_END_NO_INFO;
	end = step->end;
	if (end == ST_GO_ON)
		end = st_evaluate_cfa(walk, step->cfa, &cfa);
	if (end == ST_GO_ON)
		end = st_evaluate(walk, step->pc, cfa, pc);
	if (end != ST_GO_ON)
		return end;

	/* A signal may have come on another stack, and a function may call without a frame. */
	restore_registers(walk, cfa);
	return step->signal || *sp > old_sp ||
	       (*sp == old_sp && (walk->interrupted || *pc != walk->pc)) ? ST_GO_ON : ST_END_BOUNDS;
}

enum st_end st_walk_to_caller(struct st_walk *walk)
{
	enum st_end end;
	u64 pc;

	end = walk->new_thread ? ST_END_ROOT : leave_frame(walk, &pc);
	if (end != ST_GO_ON)
		return end;
	if (walk->machine->has_pac)
		pc = strip_signature(walk, pc);

	/* A live LR may be zero, as after PowerPC's scv, and so may a PC that has faulted. */
	if (!pc)
		return walk->interrupted || walk->step->signal ? ST_END_NO_INFO : ST_END_ROOT;
	if (walk->step->signal)
		enter_interrupted(walk, pc);
	else if (!enter_caller(walk, pc))
		return ST_END_NO_INFO;
	if (!walk->site)
		return ST_END_NO_INFO;
	if (walk->step->is_start)
		return ST_END_ROOT;
	return ++walk->depth < MAX_DEPTH ? ST_GO_ON : ST_END_DEPTH;
}
