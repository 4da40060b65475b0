/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKTAP_POWERPC_CAPTURE_H
#define STACKTAP_POWERPC_CAPTURE_H

#include <linux/compiler.h>

/* With the generic entry code, the tracepoint has an error as the positive number in r3. */
#define st_syscall_result(regs, ret)	((long)(regs)->result)

struct st_regs {
	unsigned long pc;
	unsigned long sp;
};

static __always_inline void st_capture_regs(struct st_regs *regs)
{
	/* The one form of call that leaves the CPU's return predictor alone. */
	asm volatile("bcl 20, 31, 1f\n1:	mflr %0" : "=r" (regs->pc) : : "lr");
	/* Unlike a read of r1, this cannot be moved ahead of the prologue. */
	regs->sp = (unsigned long)__builtin_frame_address(0);
}

#endif
