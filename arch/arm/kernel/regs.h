/* SPDX-License-Identifier: GPL-2.0 */
/* The registers that a walk of the kernel's stack carries from frame to frame. */
#ifndef STACKTAP_ARM_REGS_H
#define STACKTAP_ARM_REGS_H

#include <linux/types.h>

#ifdef CONFIG_THUMB2_KERNEL
#define ST_ARM_FP		7
#define ST_ARM_KERNEL_IS_THUMB	true
#else
#define ST_ARM_FP		11
#define ST_ARM_KERNEL_IS_THUMB	false
#endif

struct st_regs {
	u32 pc;
	u32 sp;
	u32 fp;
};

#endif
