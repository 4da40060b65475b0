/* SPDX-License-Identifier: GPL-2.0 */
/* A C-SKY kernel's view of a task's user side. */
#ifndef STACKTAP_CSKY_USER_H
#define STACKTAP_CSKY_USER_H

#include <linux/ptrace.h>
#include <stacktap/unwind.h>
#include "user_regs.h"

static inline bool st_user_is_32bit(const struct pt_regs *regs)
{
	return true;
}

static inline unsigned long st_user_pc(const struct pt_regs *regs)
{
	return regs->pc & ~1UL;
}

static inline unsigned long st_user_sp(const struct pt_regs *regs)
{
	return regs->usp;
}

static inline unsigned long st_user_thread_pointer(struct task_struct *task,
						   const struct pt_regs *regs)
{
	return regs->tls;
}

static inline const struct st_abi *st_user_abi(const struct pt_regs *regs)
{
	return &st_abi_csky;
}

static inline const unsigned long *st_user_unwind_regs(const struct pt_regs *regs,
						       unsigned long *room)
{
	return (const unsigned long *)regs;
}

bool st_user_reachable(void);

/* User memory is always open. */
static inline unsigned long st_user_open(void)
{
	return 0;
}

static inline void st_user_close(unsigned long opened)
{
}

#define st_load_user	unsafe_get_user

#define st_arch_vma_name(vma) \
	((void *)(vma)->vm_start == (vma)->vm_mm->context.vdso ? "[vdso]" : NULL)

#endif
