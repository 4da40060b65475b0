/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Unwinding a user stack by rules.  A rule says where the caller's registers are
 * at one place in a program's code.  learn.h derives rules, and this header applies
 * them.  Nothing here decodes an instruction, and all of it compiles on the host too.
 */
#ifndef STACKTAP_UNWIND_H
#define STACKTAP_UNWIND_H

#include <stacktap/walk.h>

/* Registers go by perf's numbers, which are also their order in a signal frame. */
#define ST_UNWIND_REGS	37
#define ST_NO_REG	0xff
#define ST_CLONE3	435	/* the call has this number on every architecture */

/* In a code address. */
#define ST_THUMB	1UL

/* The registers that a walk recovers for each caller.  The last two are frame pointers. */
enum st_column { ST_COL_SP, ST_COL_PC, ST_COL_FP0, ST_COL_FP1, ST_COLUMNS };

#define ST_FRAME_POINTERS	(ST_COLUMNS - ST_COL_FP0)

enum st_rule_kind {
	ST_RULE_NONE,		/* nothing says for sure where the caller is */
	ST_RULE_NO_CALL,	/* no call returns here, so this is no frame */
	ST_RULE_ROOT,		/* this is the outermost frame */
	ST_RULE_START,		/* a coroutine returns here, so the frame before was outermost */
	ST_RULE_FRAME,		/* @where and @offset give each column */
	ST_RULE_FRAME_IF,	/* the same, if the bit of @link that ARM's flags number is set */
	ST_RULE_SIGNAL,		/* all registers are saved at the base plus @offset[ST_COL_SP] */
	ST_RULE_SIGRETURN,	/* the same, if this is system call @offset[ST_COL_PC] */
};

enum st_where {
	ST_LOST,
	ST_SAME,		/* a frame pointer that the function has not changed */
	ST_IN_REGISTER,		/* the one whose number is @offset */
	ST_ON_STACK,		/* the word at the base plus @offset */
	ST_IS_ADDRESS,		/* the base plus @offset itself */
};

/*
 * The base is the value of register @reg or, if @indirect, the word at that value plus
 * @link.  The rule of a return address names no register but SP and the frame pointers.
 * There is no padding and unused fields are zero, so memcmp() compares two rules.
 */
struct st_rule {
	u8 kind;
	u8 reg : 7;
	u8 indirect : 1;
	s16 link;
	u8 where[ST_COLUMNS];
	s32 offset[ST_COLUMNS];
};

struct st_isa;

/* An instruction set, with its calling convention and its system calls. */
struct st_abi {
	u8 word_size;
	u8 code_align;
	u8 nr_regs;		/* the unwinder uses no register from this one on */
	u8 sp;
	u8 lr;
	u8 pc;
	u8 fp[ST_FRAME_POINTERS];	/* or ST_NO_REG */
	u8 psr;			/* has the Thumb bit; or ST_NO_REG */
	u8 goroutine;		/* in Go, points to the two ends of the stack; or 0 */
	bool has_back_chain;	/* a frame begins with its caller's SP */
	u16 red_zone;		/* how far below SP a function may keep a register */

	u8 syscall_reg;		/* holds the number of a system call */
	u8 arg0;		/* and the next register is the second argument */
	u16 nr_exit;
	u16 nr_exit_group;
	u16 nr_clone;
	u16 nr_swapcontext;	/* or 0 */

	/* The rest serves learn.h alone. */
	u64 call_clobbers;
	u64 frame_scratch;	/* may point into the frame as an epilogue's routine is entered */
	struct st_sigframe {
		u16 nr;		/* of the system call that returns through it; or 0 */
		u16 offset;	/* from SP at that call, to the registers */
		bool indirect;	/* or rather to a pointer to them */
	} sigframes[2];
	const struct st_isa *isa;
};

/* A module has only those that its kernel can run. */
extern const struct st_abi st_abi_arm, st_abi_arm64, st_abi_csky, st_abi_ppc32, st_abi_ppc64;

/* A walk in progress.  It stands at a frame whose rule is wanted next. */
struct st_unwind {
	const struct st_abi *abi;
	/* Read one aligned word of the program's size from its stack, or fail. */
	bool (*read)(struct st_unwind *unwind, unsigned long addr, unsigned long *word);
	unsigned long pc_mask;		/* takes the signature off a return address */
	struct st_range goroutine;	/* its stack, which the walk may go down to; or empty */

	unsigned long pc;		/* bit 0 is set in Thumb code */
	unsigned long sp;
	unsigned long fp[ST_FRAME_POINTERS];	/* 0 if lost */
	const unsigned long *regs;	/* if @pc was interrupted; NULL for a return address */
	unsigned long saved_regs[ST_UNWIND_REGS];	/* a signal frame's, for @regs */
};

/*
 * Start at the interrupted PC of @regs, which the caller adds to the trace.  The first
 * four fields of @unwind are set.  Returns ST_GO_ON, or ST_END_ROOT for a new thread
 * that has yet to call anything.  Any context.
 */
enum st_end st_unwind_start(struct st_unwind *unwind, const unsigned long *regs);

/*
 * Apply the rule of @unwind's PC.  A return address is added to @trace here, once its
 * rule has shown that it is one.  Returns ST_GO_ON if @unwind now stands at the caller,
 * and ST_END_FAULT if a read failed.  Any context.
 */
enum st_end st_unwind_step(struct st_unwind *unwind, const struct st_rule *rule,
			   struct st_trace *trace);

#endif
