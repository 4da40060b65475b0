/* SPDX-License-Identifier: GPL-2.0 */
/* The small parts of arch_user.h. */
#ifndef STACKTAP_ARM_USER_H
#define STACKTAP_ARM_USER_H

#include <linux/pgtable.h>
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <asm/cachetype.h>
#include <asm/perf_regs.h>
#include <stacktap/unwind.h>

#define ST_USER_REGS	PERF_REG_ARM_MAX

static inline bool st_user_is_32bit(const struct pt_regs *regs)
{
	return true;
}

static inline unsigned long st_user_pc(const struct pt_regs *regs)
{
	return regs->ARM_pc & ~1UL;
}

static inline unsigned long st_user_sp(const struct pt_regs *regs)
{
	return regs->ARM_sp;
}

static inline unsigned long st_user_thread_pointer(struct task_struct *task,
						   const struct pt_regs *regs)
{
	return task_thread_info(task)->tp_value[0];
}

static inline const struct st_abi *st_user_abi(const struct pt_regs *regs)
{
	return &st_abi_arm;
}

static inline const unsigned long *st_user_unwind_regs(const struct pt_regs *regs,
						       unsigned long *room)
{
	return regs->uregs;
}

#ifdef CONFIG_KUSER_HELPERS
#define ST_VECTORS	0xffff0000UL
#define st_user_gate()	((struct st_range){ ST_VECTORS, ST_VECTORS + PAGE_SIZE })
#endif

#define st_caches_alias()	(!cache_is_vipt_nonaliasing())

unsigned long st_copy_from_user(void *to, const void __user *from, unsigned long size);
#define st_copy_from_user	st_copy_from_user

/* The tables switch before current does, or, on a CPU without ASIDs, some time after. */
static inline bool st_user_reachable(void)
{
	return cpu_get_pgd() == current->mm->pgd;
}

static __always_inline unsigned long st_user_open(void)
{
	return uaccess_save_and_enable();
}

static __always_inline void st_user_close(unsigned long opened)
{
	uaccess_restore(opened);
}

/* The kernel's own load opens and closes access around each word. */
#define st_load_user(value, pointer, label) do {			\
	int failed = 0;							\
									\
	asm volatile("1:	ldrt	%1, [%2]\n"			\
		     "2:	.pushsection .text.fixup, \"ax\"\n"	\
		     "	.align	2\n"					\
		     "3:	mov	%0, #1\n"			\
		     "	b	2b\n"					\
		     "	.popsection\n"					\
		     "	.pushsection __ex_table, \"a\"\n"		\
		     "	.align	3\n"					\
		     "	.long	1b, 3b\n"				\
		     "	.popsection"					\
		     : "+r" (failed), "=&r" (value) : "r" (pointer)	\
		     : "cc");						\
	if (unlikely(failed))						\
		goto label;						\
} while (0)

#endif
