// SPDX-License-Identifier: GPL-2.0
/*
 * Learning rules from any bytes at all, for each instruction set, and walking by them.  The
 * input is a header of choices and then the file.  The stack is made up from the same bytes.
 */
#include <stdlib.h>
#include <string.h>
#include <stacktap/learn.h>
#include "input.h"

#define HEADER		8
#define MAX_DEPTH	4
#define STACK		0x7f000000UL

static const struct st_abi * const abis[] = {
	&st_abi_arm, &st_abi_arm, &st_abi_arm64, &st_abi_ppc32, &st_abi_ppc64, &st_abi_csky
};

static const u8 *file;
static size_t file_size;
static bool reported;

static bool read_block(struct st_text *text, u32 addr, u8 block[ST_TEXT_BLOCK])
{
	assert(addr % ST_TEXT_BLOCK == 0 && !reported);
	if (addr >= file_size)
		return false;
	memset(block, 0, ST_TEXT_BLOCK);
	memcpy(block, file + addr, file_size - addr < ST_TEXT_BLOCK ? file_size - addr :
								      ST_TEXT_BLOCK);
	return true;
}

/* The probe indexes the saved registers by these fields, without a test. */
static void check_rule(const struct st_abi *abi, const struct st_rule *rule, bool interrupted)
{
	unsigned int column;

	assert(rule->kind <= ST_RULE_SIGRETURN && rule->reg < abi->nr_regs);
	assert(interrupted ? rule->kind != ST_RULE_NO_CALL && rule->kind != ST_RULE_START :
			     rule->kind != ST_RULE_SIGRETURN);
	if (rule->kind != ST_RULE_FRAME)
		return;
	assert(interrupted || rule->reg == abi->sp || rule->reg == abi->fp[0] ||
	       rule->reg == abi->fp[1]);
	for (column = 0; column < ST_COLUMNS; column++) {
		if (rule->where[column] == ST_IN_REGISTER)
			assert(interrupted && (u32)rule->offset[column] < abi->nr_regs);
		assert(column >= ST_COL_FP0 || rule->where[column] > ST_SAME);
	}
}

static void check_range(struct st_text *text, u32 start, u32 end, const struct st_rule *rule)
{
	assert(start < end && start % 2 == 0 && end % 2 == 0);
	check_rule(text->abi, rule, true);
	reported = true;
}

static unsigned long take_word(void)
{
	return take(1) % 2 ? take(2) % (file_size + 1) : STACK + 4 * take(2);
}

static bool read_word(struct st_unwind *unwind, unsigned long addr, unsigned long *word)
{
	assert(addr % unwind->abi->word_size == 0 && addr + unwind->abi->red_zone >= unwind->sp);
	*word = take_word();
	return addr >= STACK;
}

static void learn(struct st_text *text, const struct st_unwind *at, struct st_rule *rule)
{
	static struct st_learner *learner;

	learner = learner ?: calloc(1, st_learner_size);
	reported = false;
	if (at->regs)
		st_learn_interrupted(learner, text, at->pc, at->regs[at->abi->lr], rule);
	else
		st_learn_return(learner, text, at->pc, rule);
	check_rule(at->abi, rule, at->regs);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct st_text text = { .read = read_block, .found = check_range };
	unsigned long regs[ST_UNWIND_REGS], frames[MAX_DEPTH];
	struct st_trace trace = { frames, frames + MAX_DEPTH };
	struct st_unwind unwind = { .read = read_word, .pc_mask = ~0UL };
	unsigned int steps = 0, reg;
	struct st_rule rule;
	enum st_end end;
	u8 flags;

	if (size <= HEADER)
		return 0;
	file = data + HEADER;
	file_size = size - HEADER;
	start_input(data, size);
	text.abi = take_one_of(abis);
	flags = take(1);
	text.big_endian = flags & 1;
	text.entry = take(2) % file_size;
	unwind.abi = text.abi;

	regs[text.abi->pc] = take(2) % file_size;
	regs[text.abi->lr] = take(2) % file_size;
	for (reg = 0; reg < text.abi->nr_regs; reg++)
		if (reg != text.abi->pc && reg != text.abi->lr)
			regs[reg] = reg == text.abi->psr ? flags : take_word();
	regs[text.abi->sp] = STACK;
	end = st_unwind_start(&unwind, regs);
	if (flags & 2)
		unwind.regs = NULL;

	while (end == ST_GO_ON) {
		learn(&text, &unwind, &rule);
		end = st_unwind_step(&unwind, &rule, &trace);
		assert(steps++ <= MAX_DEPTH + 1 + (unsigned int)(trace.next - frames));
	}
	return 0;
}
