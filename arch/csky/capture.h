/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKTAP_CSKY_CAPTURE_H
#define STACKTAP_CSKY_CAPTURE_H

#include <linux/compiler.h>

#define ST_ALIGNS_PAIRS	false

struct st_regs {
	unsigned long pc;
	unsigned long fp;
};

static __always_inline void st_capture_regs(struct st_regs *regs)
{
	asm volatile("1: grs %0, 1b" : "=r" (regs->pc));
	/* Unlike a read of r8, this cannot be moved ahead of the prologue. */
	regs->fp = IS_ENABLED(CONFIG_FRAME_POINTER) ? (unsigned long)__builtin_frame_address(0) : 0;
}

#endif
