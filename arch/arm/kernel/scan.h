/* SPDX-License-Identifier: GPL-2.0 */
/* Rules for any instruction at all, from what the code goes on to do. */
#ifndef STACKTAP_ARM_SCAN_H
#define STACKTAP_ARM_SCAN_H

#include "code.h"

/* The most instructions that one scan follows. */
#define ST_ARM_SCAN_LIMIT	256U

#define ST_ARM_PSR_THUMB	BIT(5)
#define ST_ARM_PSR_IT		0x0600fc00

/*
 * Find the rule for a thread that is about to run the instruction at @pc.  It
 * holds for SP, the PC and the two frame pointers, r7 and r11.  Of @psr only the
 * Thumb and IT bits count, so for a true one the answer depends only on the code.
 */
bool st_arm_scan(struct st_arm_code *code, u32 pc, u32 psr, struct st_arm_rule *rule);

#endif
