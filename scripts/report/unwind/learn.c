// SPDX-License-Identifier: GPL-2.0
/* Steps from the rules that the module's own source derives from instructions. */
#include <string.h>
#include <linux/kernel.h>
#include <module/unwind/text.h>
#include "learn.h"

struct file_text {
	struct st_text text;
	const u8 *bytes;
	size_t size;
};

static bool read_block(struct st_text *text, u32 addr, u8 block[ST_TEXT_BLOCK])
{
	const struct file_text *file = container_of(text, struct file_text, text);
	size_t size;

	if (addr >= file->size)
		return false;
	size = file->size - addr < ST_TEXT_BLOCK ? file->size - addr : ST_TEXT_BLOCK;
	memcpy(block, file->bytes + addr, size);
	memset(block + size, 0, ST_TEXT_BLOCK - size);
	return true;
}

/* A return address may lie just past its segment.  Returns 0 for what no rule can be had for. */
static u32 offset_of(const struct file_text *file, const struct st_image *image, u64 address)
{
	const u8 *byte = st_image_bytes(image, address, 1);
	const u8 *before = st_image_bytes(image, address - 2, 1);
	u64 offset = byte ? byte - file->bytes : before ? before + 2 - file->bytes : 0;

	return offset == (u32)offset ? offset : 0;
}

static void open_text(struct file_text *file, const struct st_machine *machine,
		      const struct st_image *image)
{
	file->bytes = (const u8 *)elf_rawfile(image->elf, &file->size);
	file->text = (struct st_text){
		.abi = machine->abi,
		.big_endian = st_has_big_endian_code(image),
		.entry = offset_of(file, image, image->header.e_entry),
		.read = read_block,
	};
}

bool st_follows_call(const struct st_machine *machine, struct st_image *image, u64 pc)
{
	struct st_decoder decoder;
	struct st_user_insn call;
	struct file_text file;

	open_text(&file, machine, image);
	st_decoder_init(&decoder, &file.text);
	return st_follows_user_call(&decoder, offset_of(&file, image, pc), &call);
}

static struct st_base base_of(const struct st_machine *machine, const struct st_rule *rule)
{
	return (struct st_base){ st_slot_of(machine, rule->reg), rule->indirect, rule->link };
}

static struct st_location locate(const struct st_machine *machine, const struct st_rule *rule,
				 enum st_column column)
{
	s32 offset = rule->offset[column];

	switch (rule->where[column]) {
	case ST_IN_REGISTER:
		return st_make_location((struct st_base){ .slot = st_slot_of(machine, offset) }, 0,
					false);
	case ST_ON_STACK:
	case ST_IS_ADDRESS:
		return st_make_location(base_of(machine, rule), offset,
					rule->where[column] == ST_ON_STACK);
	default:
		return (struct st_location){};
	}
}

static void plan_frame(struct st_step *step, const struct st_rule *rule)
{
	const struct st_machine *machine = step->machine;

	for (unsigned int i = 0; i < ST_FRAME_POINTERS && machine->abi->fp[i] != ST_NO_REG; i++) {
		unsigned int slot = st_slot_of(machine, machine->abi->fp[i]);

		if (rule->where[ST_COL_FP0 + i] == ST_SAME)
			step->kept |= 1ULL << slot;
		else
			st_add_restore(step, slot, locate(machine, rule, ST_COL_FP0 + i));
	}
	step->cfa = st_make_location(base_of(machine, rule), 0, false);
	st_add_restore(step, machine->sp_slot, locate(machine, rule, ST_COL_SP));
	step->pc = locate(machine, rule, ST_COL_PC);
	step->end = ST_GO_ON;
}

void st_plan_by_learning(struct st_step *step, struct st_image *image, u64 pc, bool interrupted)
{
	static struct st_learner *learner;
	struct file_text file;
	struct st_rule rule;
	u32 addr;

	open_text(&file, step->machine, image);
	addr = offset_of(&file, image, pc);
	if (!addr)
		return;
	learner = learner ?: st_alloc(st_learner_size);
	if (interrupted)
		st_learn_interrupted(learner, &file.text, addr, 0, &rule);
	else
		st_learn_return(learner, &file.text, addr, &rule);

	step->called = rule.kind != ST_RULE_NO_CALL;
	switch (rule.kind) {
	case ST_RULE_START:
		step->is_start = true;
		break;
	case ST_RULE_ROOT:
		step->end = ST_END_ROOT;
		break;
	case ST_RULE_FRAME:
		plan_frame(step, &rule);
		break;
	case ST_RULE_SIGRETURN:
		step->syscall = rule.offset[ST_COL_PC];
		fallthrough;
	case ST_RULE_SIGNAL:
		st_plan_signal_frame(step, base_of(step->machine, &rule), rule.offset[ST_COL_SP]);
		break;
	}
}
