/* SPDX-License-Identifier: GPL-2.0 */
/* A step is all that a walk needs to know of one address in the kernel, in one word. */
#ifndef STACKTAP_ARM_STEP_H
#define STACKTAP_ARM_STEP_H

#include <stacktap/walk.h>
#include "ehabi.h"
#include "regs.h"
#include "scan.h"

enum st_arm_step_kind {
	ST_STEP_PLAIN,		/* the caller's SP is SP + @size */
	ST_STEP_LEAF,		/* likewise, and the return address is still in LR */
	ST_STEP_FRAME,		/* the caller's SP is FP + @size */
	ST_STEP_EXCEPTION,	/* the interrupted registers are at SP + @size */
	ST_STEP_STUCK,		/* a function with no known way out */
	ST_STEP_ENTRY,		/* no way out and no unwind data, as in the kernel's entry code */
	ST_STEP_UNCALLED,	/* code, but no call leads to this return address */
	ST_STEP_HOOKED,		/* the trampoline of kretprobes */
	ST_STEP_NOT_CODE,
};

struct st_arm_step {
	u32 kind : 8;
	u32 ra : 4;		/* words below the caller's SP, or 0 if it is still in LR */
	u32 fp : 4;		/* likewise, or 0 if FP is still the caller's */
	u32 size : 16;
};

/* A stretch of code, with an index, or one layout for all its frames, or neither. */
struct st_arm_text {
	struct st_range range;
	struct st_ehabi_index index;
	enum st_arm_unwound (*layout)(struct st_arm_rule *rule);	/* in place of an index */
	bool freed;		/* the idle task still returns into it, but it cannot be read */
};

/* Interrupts are masked, which keeps the result alive. */
const struct st_arm_text *st_arm_find_text(u32 addr);

#define ST_ARM_KERNEL_PSR	(ST_ARM_KERNEL_IS_THUMB ? ST_ARM_PSR_THUMB : 0)

bool st_arm_read_extab(const struct st_ehabi_index *index, u32 addr, u32 *word);

/* The step out of a return address, or out of a PC that was interrupted with @psr. */
struct st_arm_step st_arm_compute_step(u32 frame, u32 psr);

#endif
