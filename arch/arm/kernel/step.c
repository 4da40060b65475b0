// SPDX-License-Identifier: GPL-2.0
/* The slow half of a walk: work out a step from the kernel's tables and instructions. */
#include <linux/kernel.h>
#include <linux/string.h>
#include <asm/opcodes.h>
#include <stacktap/code.h>
#include <stacktap/memory.h>
#include "step.h"

struct kernel_code {
	struct st_arm_code code;
	const struct st_arm_text *text;
	struct st_line line;
};

/* Good for reading, but a section of the text that was last read may have its own index. */
static const struct st_arm_text *find_text(struct kernel_code *kernel, u32 addr)
{
	if (!kernel->text || !st_range_holds(&kernel->text->range, addr, 1))
		kernel->text = st_arm_find_text(addr);
	return kernel->text;
}

static bool fetch(struct st_arm_code *code, u32 addr, unsigned int size, u32 *opcode)
{
	struct kernel_code *kernel = container_of(code, struct kernel_code, code);
	const struct st_arm_text *text = find_text(kernel, addr);
	const u32 *word;
	u16 half;

	if (!text || text->freed || !IS_ALIGNED(addr, size))
		return false;
	word = st_line_find(&kernel->line, addr);
	if (!word)
		return false;
	memcpy(&half, (const u8 *)word + (addr & 2), sizeof(half));
	*opcode = size == 4 ? __mem_to_opcode_arm(*word) : __mem_to_opcode_thumb16(half);
	return true;
}

bool st_arm_read_extab(const struct st_ehabi_index *index, u32 addr, u32 *word)
{
	return st_read_text(word, addr, sizeof(*word));
}

static enum st_arm_unwound unwind(struct st_arm_code *code, u32 site, struct st_arm_rule *rule)
{
	const struct st_arm_text *text = st_arm_find_text(site);

	if (!text)
		return ST_UNWOUND_BAD_DATA;
	return text->layout ? text->layout(rule) : st_ehabi_unwind(&text->index, site, rule);
}

static struct st_arm_step step_of_kind(enum st_arm_step_kind kind)
{
	return (struct st_arm_step){ .kind = kind };
}

static bool fits_size(s32 size)
{
	return size >= 0 && size <= 0xffff && size % 4 == 0;
}

/* How many words below @sp a saved @value lies, or 0 if a step cannot say it. */
static unsigned int slot_of(struct st_arm_value value, struct st_arm_value sp)
{
	s32 below = sp.offset - value.offset;

	if (value.kind != ST_SAVED || value.reg != sp.reg || below % 4 || below < 0 || below > 60)
		return 0;
	return sp.reg == ST_SP && value.offset < 0 ? 0 : below / 4;
}

static struct st_arm_step step_of_call(const struct st_arm_rule *rule, bool has_lr)
{
	struct st_arm_value sp = rule->reg[ST_SP], fp = rule->reg[ST_ARM_FP];
	struct st_arm_step step = {
		.kind = ST_STEP_STUCK,
		.ra = slot_of(rule->reg[ST_PC], sp),
		.fp = slot_of(fp, sp),
		.size = sp.offset,
	};

	if (sp.kind != ST_SUM || !fits_size(sp.offset))
		return step;
	if (!step.fp && !st_arm_is_untouched(fp, ST_ARM_FP))
		return step;
	if (!step.ra && !(has_lr && st_arm_is_untouched(rule->reg[ST_PC], ST_LR)))
		return step;

	if (sp.reg == ST_SP)
		step.kind = step.ra ? ST_STEP_PLAIN : ST_STEP_LEAF;
	else if (sp.reg == ST_ARM_FP)
		step.kind = ST_STEP_FRAME;
	return step;
}

static struct st_arm_step step_of_exception(const struct st_arm_rule *rule)
{
	struct st_arm_value pc = rule->reg[ST_PC];
	s32 regs = pc.offset - 4 * ST_PC;

	if (pc.kind != ST_SAVED || pc.reg != ST_SP || !fits_size(regs))
		return step_of_kind(ST_STEP_STUCK);
	return (struct st_arm_step){ .kind = ST_STEP_EXCEPTION, .size = regs };
}

/* Looking for the call is what keeps a wrong rule or a smashed stack from naming a frame. */
static struct st_arm_step plan_return(struct kernel_code *kernel, u32 addr,
				      struct st_arm_rule *rule)
{
	const struct st_arm_text *text = find_text(kernel, addr - 1);
	u32 lr = ST_ARM_KERNEL_IS_THUMB ? addr | ST_ARM_THUMB : addr;
	bool called = text && (text->freed || st_arm_follows_call(&kernel->code, lr));
	enum st_arm_unwound unwound;

	if (!called && !find_text(kernel, addr))
		return step_of_kind(ST_STEP_NOT_CODE);

	st_arm_rule_init(rule);
	unwound = kernel->code.unwind(&kernel->code, called ? addr - 1 : addr, rule);
	if (unwound == ST_UNWOUND_EXCEPTION)
		return step_of_exception(rule);
	if (!called)
		return step_of_kind(ST_STEP_UNCALLED);
	if (unwound == ST_UNWOUND_CALL ||
	    (unwound == ST_UNWOUND_NO_DATA &&
	     st_arm_scan(&kernel->code, addr, ST_ARM_KERNEL_PSR, rule)))
		return step_of_call(rule, false);
	return step_of_kind(ST_STEP_STUCK);
}

static struct st_arm_step plan_interrupted(struct st_arm_code *code, u32 pc, u32 psr,
					   struct st_arm_rule *rule)
{
	if (st_arm_scan(code, pc, psr, rule))
		return step_of_call(rule, true);

	/* An exception's entry code lets interrupts in only while its frame is whole. */
	st_arm_rule_init(rule);
	if (code->unwind(code, pc, rule) == ST_UNWOUND_EXCEPTION)
		return step_of_exception(rule);
	return step_of_kind(ST_STEP_STUCK);
}

struct st_arm_step st_arm_compute_step(u32 frame, u32 psr)
{
	struct kernel_code kernel = { .code = { fetch, unwind } };
	u32 addr = st_frame_address(frame);
	bool exact = frame & ST_FRAME_EXACT;
	struct st_arm_rule rule;
	struct st_arm_step step;

	if (st_is_hooked_return(frame))
		return step_of_kind(ST_STEP_HOOKED);
	st_line_init(&kernel.line, st_read_text);
	step = exact ? plan_interrupted(&kernel.code, addr, psr, &rule) :
		       plan_return(&kernel, addr, &rule);
	if (step.kind != ST_STEP_STUCK)
		return step;

	/* SP cannot tell entry code from a function that it called, and that has pushed little. */
	st_arm_rule_init(&rule);
	if (unwind(&kernel.code, exact ? addr : addr - 1, &rule) == ST_UNWOUND_NO_DATA)
		step.kind = ST_STEP_ENTRY;
	return step;
}
