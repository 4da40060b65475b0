/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKTAP_ARM_CAPTURE_H
#define STACKTAP_ARM_CAPTURE_H

#include <linux/compiler.h>
#include <linux/types.h>
#include "kernel/regs.h"

/*
 * The PC selects the rule that is applied to SP, so a return address will not
 * do in its place.  Clobbering LR and storing from inside the assembly keep the
 * compiler from moving this out of the function's body.
 */
static __always_inline void st_capture_regs(struct st_regs *regs)
{
	asm volatile("1:	str	sp, %[sp]\n"
		     "	str	r%c[number], %[fp]\n"
		     "	adr	lr, 1b\n"
		     "	str	lr, %[pc]\n"
		     : [pc] "=m" (regs->pc), [sp] "=m" (regs->sp), [fp] "=m" (regs->fp)
		     : [number] "i" (ST_ARM_FP)
		     : "lr");
}

#endif
