/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walk of the frame records that -mbacktrace makes: r8 points to the
 * caller's r8, which is followed by the return address.
 *
 * Entry code makes no record, and with CONFIG_STACKTRACE it clears r8.  So it is
 * known by its addresses, and its struct pt_regs is found just above the frame
 * of the function that it called.  Exceptions stay on the task's stack.
 */
#ifndef STACKTAP_CSKY_WALK_H
#define STACKTAP_CSKY_WALK_H

#include <stacktap/code.h>
#include <stacktap/walk.h>

#define ST_RECORD_FP	0
#define ST_RECORD_LR	4
#define ST_RECORD_SIZE	8

/* struct pt_regs is ABI. */
#define ST_REGS_LR	4
#define ST_REGS_PC	8
#define ST_REGS_SR	12
#define ST_REGS_SP	16
#define ST_REGS_FP	56
#define ST_REGS_T1	76
#define ST_REGS_SIZE	152

#define ST_SR_KERNEL	0x80000000

/* Above a record lie at most r16 and r17, r26 to r31, and a system call's last arguments. */
#define ST_MAX_GAP	40

struct st_text {
	st_fetch_t *fetch;		/* safe at any address at all */
	struct st_range entry;		/* entry.S, up to the end of csky_irq */
	struct st_range tracer;		/* mcount.S, and perhaps a little more */
};

/*
 * Walk from the record at @fp to the end.  @stack is the task's, from its live
 * end to its top.  An @idle task has no user's registers there.
 */
enum st_end st_walk_records(const struct st_text *text, struct st_range stack, bool idle,
			    unsigned long fp, struct st_trace *trace);

/* The same from the registers that an exception has saved at the low end of @stack. */
enum st_end st_walk_from_exception(const struct st_text *text, struct st_range stack, bool idle,
				   struct st_trace *trace);

/* The same from the entry of a function, whose SP is the low end of @stack. */
enum st_end st_walk_from_entry(const struct st_text *text, struct st_range stack, bool idle,
			       const struct st_stopped *entry, struct st_trace *trace);

#endif
