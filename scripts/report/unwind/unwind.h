/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A step is planned once for each address, from the file alone.  A walk then
 * applies steps to a sample's registers and dump.
 */
#ifndef REPORT_UNWIND_H
#define REPORT_UNWIND_H

#include <stacktap/walk.h>
#include "names/file.h"
#include "machine.h"

/* A DWARF location.  With no operations, the value is unknown. */
struct st_location {
	Dwarf_Op *ops;
	size_t count;
};

/* The register in @slot or, if @indirect, the word at that plus @link. */
struct st_base {
	unsigned int slot;
	bool indirect;
	s64 link;
};

/* A plan starts with @machine set, no rules and an @end of ST_END_NO_INFO. */
struct st_step {
	const struct st_machine *machine;
	enum st_end end;		/* ST_GO_ON if the rules are to be applied */
	bool called;			/* a call stands before the address */
	bool is_start;			/* a coroutine returns to it, and it is no frame */
	u16 syscall;			/* the step holds only during this one; or 0 */
	bool pc_in_lr;			/* the table has it that LR was never saved */
	bool signal;			/* @pc gives an interrupted PC, not a return address */
	struct st_location cfa;		/* the caller's SP, unless that has a rule of its own */
	struct st_location pc;
	u64 kept;			/* slots that are the same in the caller */
	size_t count;
	struct st_restore {
		unsigned int slot;
		struct st_location rule;
	} *restores;
};

struct st_walk {
	const struct st_machine *machine;
	const struct st_spans *mappings;
	u64 word_mask;
	bool big_endian;
	const u8 *dump;
	struct st_range range;		/* of the dump, on the board */

	unsigned int depth;
	u64 pc;
	bool interrupted;
	bool new_thread;		/* it is still in clone(), and has no caller */
	struct st_site *site;
	const struct st_step *step;
	u64 known;			/* slots */
	u64 regs[ST_SLOTS];
};

/* Fails if the sample lacks the registers. */
bool st_start_walk(struct st_walk *walk, const struct st_user_regs *regs,
		   const struct st_spans *mappings, const u8 *dump, u64 size);

/* After ST_GO_ON, @walk->site is the caller. */
enum st_end st_walk_to_caller(struct st_walk *walk);

const struct st_step *st_plan_step(const struct st_machine *machine, struct st_site *site,
				   bool thumb, bool interrupted);

/* The module's rules come first, since compilers' tables lag behind prologues and epilogues. */
void st_plan_by_any(struct st_step *step, struct st_image *image, u64 pc, bool interrupted);
void st_plan_by_cfi(struct st_step *step, struct st_image *image, u64 pc, bool interrupted);

/* The kernel has saved the registers @offset above @base, in perf's order. */
void st_plan_signal_frame(struct st_step *step, struct st_base base, u64 offset);

/* @base plus @offset, or if @saved the word at that address. */
struct st_location st_make_location(struct st_base base, s64 offset, bool saved);
void st_add_restore(struct st_step *step, unsigned int slot, struct st_location rule);

/* Return ST_GO_ON, or why there is no value.  A CFA's own rule gives an address, not a place. */
enum st_end st_evaluate_cfa(const struct st_walk *walk, struct st_location rule, u64 *cfa);
enum st_end st_evaluate(const struct st_walk *walk, struct st_location rule, u64 cfa, u64 *value);

#endif
