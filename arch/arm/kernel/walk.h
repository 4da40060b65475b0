/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKTAP_ARM_WALK_H
#define STACKTAP_ARM_WALK_H

#include "cache.h"

/* The words of struct pt_regs, which begins with r0 to r15. */
#define ST_ARM_PSR		16
#define ST_ARM_PT_REGS_SIZE	72

/* A task starts this far below the end of its stack. */
#define ST_ARM_STACK_GAP	8

/*
 * Walk from @regs, leaving their own frame out.  The task's stack is the last of
 * @stacks, and each has at least 64 KB of address space above it.
 */
enum st_end st_arm_walk(const struct st_regs *regs, struct st_stacks *stacks,
			struct st_arm_cache *cache, struct st_trace *trace);

enum st_end st_arm_walk_stopped(const struct st_stopped *at, u32 psr, struct st_stacks *stacks,
				struct st_arm_cache *cache, struct st_trace *trace);

#endif
