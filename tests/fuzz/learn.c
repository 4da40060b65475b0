// SPDX-License-Identifier: GPL-2.0
/*
 * Learning rules from any bytes at all, for each instruction set, and walking a hostile stack
 * by them.  The input is CHOICES bytes for take(), and then the code.
 */
#include <stdlib.h>
#include <string.h>
#include "module/unwind/text.h"
#include "input.h"

#define CHOICES		64
#define MAX_DEPTH	3
#define STACK		0x7f000000UL
#define CALL_REACH	64

/* A glance back from an address is not charged to the budget.  All of them add up to less. */
#define MAX_GLANCES	16384

enum {
	BIG_ENDIAN_CODE	= BIT(0),
	FROM_RETURN	= BIT(1),	/* the walk starts at a return address */
	ASK_TWICE	= BIT(2),
	THUMB_PSR	= BIT(5),
};

/* The learner looks through far more of a large file, so few inputs get one. */
enum { AT_THE_TOP = 0xa5, REPEATED = 0xc3 };

static const struct st_abi * const abis[] = {
	&st_abi_arm, &st_abi_arm64, &st_abi_ppc32, &st_abi_ppc64, &st_abi_csky
};

/* The file holds the code from @start on, over and over until @end. */
static struct {
	const u8 *code;
	u32 size;
	u32 start;
	u64 end;
} file;

static const struct st_isa *real_isa;
static unsigned int decoded;
static bool reported;
static struct st_rule last_found;
static struct st_text text;

static bool read_block(struct st_text *unused, u32 addr, u8 block[ST_TEXT_BLOCK])
{
	u64 at, count;

	assert(addr % ST_TEXT_BLOCK == 0 && !reported);
	if (addr < file.start || addr >= file.end)
		return false;
	memset(block, 0, ST_TEXT_BLOCK);
	for (at = addr; at < file.end && at - addr < ST_TEXT_BLOCK; at += count) {
		u32 offset = (at - file.start) % file.size;

		count = file.size - offset;
		if (count > ST_TEXT_BLOCK - (at - addr))
			count = ST_TEXT_BLOCK - (at - addr);
		memcpy(block + (at - addr), file.code + offset, count);
	}
	return true;
}

static void open_file(const u8 *code, u32 size, u8 layout)
{
	file.code = code;
	file.size = size;
	file.start = layout == AT_THE_TOP ? -size & -ST_TEXT_BLOCK : 0;
	file.end = (u64)file.start + (layout == REPEATED ? 0x40000 / size * size : size);
}

static bool is_reg(u8 reg)
{
	return reg < text.abi->nr_regs || reg == ST_NO_REG;
}

/* A state has room for more registers than most ABIs set, so no sanitizer would see these. */
static void checked_decode(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	unsigned int i;

	real_isa->decode(decoder, addr, insn);
	assert(++decoded <= ST_LEARN_BUDGET + MAX_GLANCES);
	assert(insn->size && insn->size % text.abi->code_align == 0 && insn->literal_size % 4 == 0);
	assert(is_reg(insn->rd) && is_reg(insn->rn) && is_reg(insn->rm));
	assert(!(insn->clobbers >> text.abi->nr_regs));
	for (i = 0; i < insn->nr_regs; i++)
		assert(is_reg(insn->regs[i]));
}

static const struct st_abi *take_abi(void)
{
	static struct st_abi abi;
	static struct st_isa isa;

	abi = *take_one_of(abis);
	real_isa = abi.isa;
	isa = *real_isa;
	isa.decode = checked_decode;
	abi.isa = &isa;
	return &abi;
}

/* The probe indexes the saved registers by these fields, without a test. */
static void check_rule(const struct st_rule *rule, bool interrupted)
{
	const struct st_abi *abi = text.abi;
	unsigned int column;

	assert(rule->kind <= ST_RULE_SIGRETURN && rule->reg < abi->nr_regs);
	assert(interrupted ? rule->kind != ST_RULE_NO_CALL && rule->kind != ST_RULE_START :
			     rule->kind != ST_RULE_SIGRETURN);
	if (rule->kind == ST_RULE_FRAME_IF)
		assert(interrupted && abi->psr != ST_NO_REG);
	else if (rule->kind != ST_RULE_FRAME)
		return;
	assert(interrupted || rule->reg == abi->sp || rule->reg == abi->fp[0] ||
	       rule->reg == abi->fp[1]);
	for (column = 0; column < ST_COLUMNS; column++) {
		if (rule->where[column] == ST_IN_REGISTER)
			assert(interrupted && (u32)rule->offset[column] < abi->nr_regs);
		assert(column >= ST_COL_FP0 || rule->where[column] > ST_SAME);
	}
}

static void check_range(struct st_text *unused, u32 start, u32 end, const struct st_rule *rule)
{
	assert(start < end && start % 2 == 0 && end % 2 == 0);
	check_rule(rule, true);
	reported = true;
	last_found = *rule;
}

/* Any rule may have been kept for any address. */
static const struct st_rule *give_last_found(struct st_text *unused, u32 addr)
{
	return addr / 4 % 4 ? NULL : &last_found;
}

static u32 take_code_address(void)
{
	return file.end - 1 - take(2) % file.size;
}

/* Most addresses are refused at once as return addresses, so this goes on to the next call. */
static u32 take_return_address(void)
{
	static struct st_decoder decoder;
	u32 addr = take_code_address(), thumb = text.abi->psr != ST_NO_REG && addr & ST_THUMB;
	unsigned int step = st_insn_step(text.abi, thumb), i;
	struct st_user_insn call;

	reported = false;
	decoded = 0;
	st_decoder_init(&decoder, &text);
	addr = (addr & -step) | thumb;
	for (i = 0; i < CALL_REACH && !st_follows_user_call(&decoder, addr, &call); i++)
		addr += step;
	return addr;
}

static unsigned long take_word(unsigned long near)
{
	switch (take(1) % 8) {
	case 0 ... 2:
		return take_return_address();
	case 3:
		return take_code_address();
	case 4 ... 5:
		return near + (s8)take(1) * text.abi->word_size;
	case 6:
		return take(1);
	default:
		return take(text.abi->word_size);
	}
}

static bool read_word(struct st_unwind *unwind, unsigned long addr, unsigned long *word)
{
	const struct st_abi *abi = unwind->abi;

	assert(addr % abi->word_size == 0 && addr + abi->red_zone >= unwind->sp);
	assert(abi->word_size == sizeof(u64) || addr == (u32)addr);
	*word = take_word(addr);
	return addr >= STACK - abi->red_zone;
}

static void learn(const struct st_unwind *at, struct st_rule *rule)
{
	static struct st_learner *learner;

	learner = learner ?: calloc(1, st_learner_size);
	reported = false;
	decoded = 0;
	if (at->regs)
		st_learn_interrupted(learner, &text, at->pc, at->regs[at->abi->lr], rule);
	else
		st_learn_return(learner, &text, at->pc, rule);
	check_rule(rule, at->regs);
}

/* Rules are shared between processes, so earlier queries may count only by their rules. */
static void learn_again(const struct st_unwind *at, const struct st_rule *first)
{
	struct st_rule rule;

	learn(at, &rule);
	assert(!memcmp(&rule, first, sizeof(rule)));
}

/* The room ends where the array does, so that ASan sees an overrun. */
static void walk(const unsigned long *regs, u8 flags)
{
	struct st_unwind unwind = { .abi = text.abi, .read = read_word, .pc_mask = ~0UL };
	unsigned long frames[MAX_DEPTH];
	struct st_trace trace = { frames, frames + MAX_DEPTH };
	enum st_end end = st_unwind_start(&unwind, regs);
	unsigned int steps = 0;
	struct st_rule rule;

	if (flags & FROM_RETURN) {
		unwind.pc = regs[text.abi->lr];
		unwind.regs = NULL;
	}
	while (end == ST_GO_ON) {
		unsigned long sp = unwind.sp;

		learn(&unwind, &rule);
		if (flags & ASK_TWICE && !steps)
			learn_again(&unwind, &rule);
		end = st_unwind_step(&unwind, &rule, &trace);
		assert(unwind.sp >= sp || rule.kind >= ST_RULE_SIGNAL);
		/* A step out of an interrupted PC adds no frame, but it follows one that did. */
		assert(++steps <= 2 * (trace.next - frames + 1));
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	unsigned long regs[ST_UNWIND_REGS];
	const struct st_abi *abi;
	unsigned int reg;
	u8 flags;

	if (size <= CHOICES)
		return 0;
	start_input(data, CHOICES);
	abi = take_abi();
	flags = take(1);
	open_file(data + CHOICES, size - CHOICES, take(1));
	text = (struct st_text){
		.abi = abi,
		.file = text.file + 1,
		.big_endian = flags & BIG_ENDIAN_CODE,
		.entry = take_code_address(),
		.read = read_block,
		.found = check_range,
		.known = flags & ASK_TWICE ? NULL : give_last_found,
	};
	last_found = (struct st_rule){};

	for (reg = 0; reg < abi->nr_regs; reg++)
		regs[reg] = STACK + 16 * reg;
	regs[abi->sp] = STACK;
	regs[abi->pc] = take_code_address() & -abi->code_align;
	regs[abi->lr] = take_word(STACK);
	regs[abi->fp[0]] = take_word(STACK);
	regs[abi->arg0] = take_word(STACK);
	regs[abi->arg0 + 1] = take_word(STACK);
	if (take(1) % 2)
		regs[abi->syscall_reg] = take(2) % 512;
	if (abi->psr != ST_NO_REG)
		regs[abi->psr] = flags & THUMB_PSR;
	walk(regs, flags);
	return 0;
}
