// SPDX-License-Identifier: GPL-2.0
/* Steps on 32-bit ARM, which has two instruction sets and unwind tables of its own. */
#include <linux/kernel.h>
#include <arch/arm/kernel/ehabi.h>
#include "arm.h"
#include "unwind.h"

#define A32_SVC			0xef000000
#define T16_SVC			0xdf00

struct st_exidx {
	struct st_ehabi_index index;
	const struct st_image *image;
};

static bool read_extab(const struct st_ehabi_index *index, u32 addr, u32 *word)
{
	const struct st_image *image = container_of(index, struct st_exidx, index)->image;
	u64 value = 0;
	bool done = st_read_data(image, addr, 4, &value);

	*word = value;
	return done;
}

static void load_index(struct st_exidx *exidx, const GElf_Phdr *segment)
{
	const u8 *bytes = st_image_bytes(exidx->image, segment->p_vaddr, segment->p_memsz);
	u32 count = segment->p_memsz / sizeof(struct st_ehabi_entry);
	struct st_ehabi_entry *entries;

	if (!bytes || exidx->index.entries)
		return;
	entries = st_alloc(count * sizeof(*entries));
	for (u32 i = 0; i < count; i++, bytes += sizeof(*entries)) {
		entries[i].code = st_load(bytes, 4, exidx->image->big_endian);
		entries[i].data = st_load(bytes + 4, 4, exidx->image->big_endian);
	}
	exidx->index = (struct st_ehabi_index){ entries, count, segment->p_vaddr, read_extab };
}

static const struct st_ehabi_index *index_of(struct st_image *image)
{
	GElf_Phdr segment;

	if (image->exidx)
		return &image->exidx->index;
	image->exidx = st_alloc(sizeof(*image->exidx));
	image->exidx->image = image;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
		if (segment.p_type == PT_ARM_EXIDX)
			load_index(image->exidx, &segment);
	return &image->exidx->index;
}

static bool holds(const struct st_image *image, u32 addr, unsigned int size, u32 wanted)
{
	u32 opcode;

	return st_read_code(image, addr, size, &opcode) && opcode == wanted;
}

static struct st_location rule_of(struct st_arm_value value)
{
	if (value.kind == ST_UNKNOWN)
		return (struct st_location){};
	return st_make_location((struct st_base){ .slot = value.reg }, value.offset,
				value.kind == ST_SAVED);
}

static void plan_by_rule(struct st_step *step, const struct st_arm_rule *rule, u32 regs)
{
	for (unsigned int reg = 0; reg < ST_PC; reg++) {
		if (!(regs & BIT(reg)))
			continue;
		if (reg != ST_SP && st_arm_is_untouched(rule->reg[reg], reg))
			step->kept |= BIT(reg);
		else
			st_add_restore(step, reg, rule_of(rule->reg[reg]));
	}
	step->cfa = rule_of(rule->reg[ST_SP]);
	step->pc = rule_of(rule->reg[ST_PC]);
	step->end = ST_GO_ON;
}

/* perf's registers lack the PSR, so the instruction set has to be told from the file. */
static bool find_instruction_set(const struct st_image *image, u32 pc, bool *thumb)
{
	const struct st_symbol *symbol = st_find_symbol(image, pc);

	*thumb = symbol ? symbol->thumb : pc % 4 || holds(image, pc - 2, 2, T16_SVC);
	return symbol || *thumb || holds(image, pc - 4, 4, A32_SVC);
}

/* The index holds only for a function's body, and so for no interrupted PC. */
static void plan_by_index(struct st_step *step, struct st_image *image, u32 site)
{
	struct st_arm_rule rule;

	st_arm_rule_init(&rule);
	if (st_ehabi_unwind(index_of(image), site, &rule) == ST_UNWOUND_CALL)
		plan_by_rule(step, &rule, step->machine->callee_saved | BIT(ST_SP));
}

void st_plan_arm(struct st_step *step, struct st_image *image, u64 pc, bool interrupted)
{
	bool thumb = false;

	if (interrupted && !find_instruction_set(image, pc, &thumb)) {
		st_plan_by_cfi(step, image, pc, true);
		return;
	}
	st_plan_by_any(step, image, pc | thumb, interrupted);
	if (!interrupted && step->end == ST_END_NO_INFO && !step->is_start)
		plan_by_index(step, image, (pc & ~1) - 1);
}
