/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The user half of the contract that each folder of arch/ fulfils.
 *
 * All of it speaks of a task whose address space is the current one, and @regs is
 * its task_pt_regs().  Any context.  Interrupts are masked and page faults disabled.
 */
#ifndef STACKTAP_ARCH_USER_H
#define STACKTAP_ARCH_USER_H

#include <linux/pgtable.h>
#include <linux/ptrace.h>
#include <stacktap/unwind.h>

/*
 * The folder's user.h defines ST_USER_REGS, the number of registers in perf's
 * full mask for the architecture, and these, which may be inline:
 *
 *	bool st_user_is_32bit(const struct pt_regs *regs);
 *	unsigned long st_user_pc(const struct pt_regs *regs);	without a Thumb bit
 *	unsigned long st_user_sp(const struct pt_regs *regs);
 *	unsigned long st_user_thread_pointer(struct task_struct *task,
 *					     const struct pt_regs *regs);
 *
 * these for the unwinder, whose registers may be put in @room, of ST_USER_REGS words:
 *
 *	const struct st_abi *st_user_abi(const struct pt_regs *regs);
 *	const unsigned long *st_user_unwind_regs(const struct pt_regs *regs,
 *						 unsigned long *room);
 *
 * and one that says whether user memory may be touched just now: the live page
 * tables are this task's, which in a context switch they are not, and a fault
 * cannot deadlock.
 *
 *	bool st_user_reachable(void);
 *
 * Access is opened once for a whole walk, which reads by the third of these:
 *
 *	unsigned long st_user_open(void);
 *	void st_user_close(unsigned long opened);	may be called twice
 *	st_load_user(value, pointer, label)	as unsafe_get_user()
 */
#include <user.h>

/* The folder may define each of the following otherwise. */

/* False if a fault can deadlock in code that has no tracepoint, which only a kprobe reaches. */
#ifndef st_user_faults_are_safe
#define st_user_faults_are_safe()	true
#endif

/* As raw_copy_from_user().  The usual copy may take a lock, and clears what it could not read. */
#ifndef st_copy_from_user
#define st_copy_from_user		raw_copy_from_user
#endif

/* The bits of a return address that are no signature. */
#ifndef st_user_pc_mask
#define st_user_pc_mask()		ULONG_MAX
#endif

/* A page of the kernel's that every process can execute, and that is in no VMA. */
#ifndef st_user_gate
#define st_user_gate()			((struct st_range){})
#endif

/* As arch_vma_name(), which is not exported.  Under the mmap lock, for any process. */
#ifndef st_arch_vma_name
#define st_arch_vma_name(vma)		NULL
#endif

/* Whether the kernel's mapping of a page may show other data than the user's. */
#ifndef st_caches_alias
#define st_caches_alias()		false
#endif

#ifndef ST_USER_CODE_BIG_ENDIAN
#define ST_USER_CODE_BIG_ENDIAN		false
#endif

/* Whether the page of this user address is present and normal memory.  Access is open. */
bool st_page_is_normal(unsigned long addr);

/* The entry of this user address; or one that is not present, also for a huge page. */
pte_t st_user_pte(unsigned long addr);

/* Fill ST_USER_REGS words in perf's numbering.  One that was not saved is zero. */
void st_save_user_regs(const struct pt_regs *regs, unsigned long *to);

#endif
