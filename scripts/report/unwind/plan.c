// SPDX-License-Identifier: GPL-2.0
/* Steps from DWARF's call frame information, and for the frames that have none. */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include "learn.h"

static struct st_location copy_rule(const Dwarf_Op *ops, size_t count)
{
	size_t size = count * sizeof(*ops);

	return (struct st_location){ count ? memcpy(st_alloc(size), ops, size) : NULL, count };
}

struct st_location st_make_location(struct st_base base, s64 offset, bool saved)
{
	Dwarf_Op ops[4], *op = ops;

	*op++ = (Dwarf_Op){
		.atom = DW_OP_bregx, .number = base.slot,
		.number2 = base.indirect ? base.link : offset
	};
	if (base.indirect) {
		*op++ = (Dwarf_Op){ .atom = DW_OP_deref };
		*op++ = (Dwarf_Op){ .atom = DW_OP_plus_uconst, .number = offset };
	}
	if (!saved)
		*op++ = (Dwarf_Op){ .atom = DW_OP_stack_value };
	return copy_rule(ops, op - ops);
}

void st_add_restore(struct st_step *step, unsigned int slot, struct st_location rule)
{
	step->restores = st_grow(step->restores, step->count, sizeof(*step->restores));
	step->restores[step->count++] = (struct st_restore){ slot, rule };
}

void st_plan_signal_frame(struct st_step *step, struct st_base base, u64 offset)
{
	const struct st_machine *machine = step->machine;
	unsigned int word = machine->word_size;

	for (const struct st_reg_run *run = machine->runs; run->count; run++)
		for (unsigned int i = 0; i < run->count; i++)
			st_add_restore(step, run->slot + i,
				       st_make_location(base, offset + (run->first + i) * word,
							true));
	step->pc = st_make_location(base, offset + machine->pc * word, true);
	step->cfa = st_make_location(base, 0, false);
	step->signal = true;
	step->end = ST_GO_ON;
}

static Dwarf_Frame *find_frame(const struct st_image *image, Dwarf_CFI *cfi, u64 address)
{
	Dwarf_Frame *frame;
	Dwarf_Addr start;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return NULL;
	if (dwarf_frame_info(frame, &start, NULL, NULL) >= 0 && start >= image->code_start)
		return frame;
	free(frame);
	return NULL;
}

enum column { UNREADABLE, UNDEFINED, SAME, RULED };

static enum column read_column(Dwarf_Frame *frame, int column, struct st_location *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, room, &ops, &count))
		return UNREADABLE;
	if (!count)
		return ops ? UNDEFINED : SAME;
	*rule = copy_rule(ops, count);
	return RULED;
}

/* libdw's defaults leave out some registers that a callee must keep, such as ARM's r9. */
static void plan_registers(struct st_step *step, Dwarf_Frame *frame, int return_column)
{
	const struct st_machine *machine = step->machine;
	struct st_location rule;

	for (unsigned int slot = 0; slot < ST_SLOTS; slot++) {
		int column = slot == machine->lr_slot ? machine->lr_column : (int)slot;
		enum column state = column == return_column ? UNREADABLE :
				    read_column(frame, column, &rule);

		if (state == RULED)
			st_add_restore(step, slot, rule);
		else if (state != UNREADABLE)
			step->kept |= machine->callee_saved & 1ULL << slot;
	}
}

static enum st_end plan_frame(struct st_step *step, Dwarf_Frame *frame)
{
	int column = dwarf_frame_info(frame, NULL, NULL, &step->signal);
	Dwarf_Op *ops;
	size_t count;

	switch (read_column(frame, column, &step->pc)) {
	case UNREADABLE:
		return ST_END_NO_INFO;
	case UNDEFINED:
		/* A column that libdw does not know is undefined by default, and no root. */
		return column == step->machine->lr_column ? ST_END_ROOT : ST_END_NO_INFO;
	case SAME:
		step->pc = st_make_location((struct st_base){ .slot = column }, 0, false);
		step->pc_in_lr = true;
		break;
	case RULED:
		break;
	}
	if (dwarf_frame_cfa(frame, &ops, &count))
		return ST_END_NO_INFO;
	step->cfa = copy_rule(ops, count);
	plan_registers(step, frame, column);
	return ST_GO_ON;
}

void st_plan_by_cfi(struct st_step *step, struct st_image *image, u64 pc, bool interrupted)
{
	u64 address = interrupted ? pc : pc - 1;
	Dwarf_Frame *frame = find_frame(image, image->eh_frame, address) ?:
			     find_frame(image, image->debug_frame, address);

	if (frame)
		step->end = plan_frame(step, frame);
	free(frame);
	/* Clang's tables say so of a function that never returns, whatever it has called. */
	if (step->pc_in_lr)
		step->end = ST_END_NO_INFO;
}

void st_plan_by_any(struct st_step *step, struct st_image *image, u64 pc, bool interrupted)
{
	st_plan_by_learning(step, image, pc, interrupted);
	if (step->end != ST_END_NO_INFO || step->is_start)
		return;
	st_plan_by_cfi(step, image, pc & ~1ULL, interrupted);
}

static bool is_entry_point(const struct st_site *site)
{
	const struct st_symbol *symbol = st_find_symbol(site->image, site->address);

	return symbol && symbol->start == (site->image->header.e_entry & ~1ULL);
}

/* With no code at hand to check it by, a return address is taken on trust and is the last. */
static void plan_without_image(struct st_step *step, const struct st_file *file, bool interrupted)
{
	step->called = !file->image;

	/* The vDSO calls nothing outside itself, so only a signal handler returns into it. */
	if (!interrupted && step->machine->vdso_signal_regs && !strcmp(file->path, "[board-vdso]"))
		st_plan_signal_frame(step, (struct st_base){ .slot = step->machine->sp_slot },
				     step->machine->vdso_signal_regs);
}

/* A return address is looked up minus one, so a site's parity tells which kind it is for. */
const struct st_step *st_plan_step(const struct st_machine *machine, struct st_site *site,
				   bool thumb, bool interrupted)
{
	struct st_step *step = site->steps[thumb];
	u64 pc = site->address + !interrupted + thumb;

	if (step)
		return step;
	step = st_alloc(sizeof(*step));
	site->steps[thumb] = step;
	step->machine = machine;
	step->end = ST_END_NO_INFO;

	if (!site->image || site->image->header.e_machine != machine->elf_machine) {
		plan_without_image(step, site->file, interrupted);
		return step;
	}
	step->called = !interrupted && st_follows_call(machine, site->image, pc);
	machine->plan(step, site->image, pc, interrupted);
	/* Older linkers make a library's first function its entry point, and that has a caller. */
	if (step->end != ST_GO_ON && is_entry_point(site))
		step->end = ST_END_ROOT;
	return step;
}
