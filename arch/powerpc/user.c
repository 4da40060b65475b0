// SPDX-License-Identifier: GPL-2.0
/* What the user walker must know of the running kernel: registers and page tables. */
#include <linux/mm.h>
#include <asm/pte-walk.h>
#include <stacktap/arch_user.h>
#include "context.h"

/* From 3,328 bytes on the kernel copies by vector registers, which a probe may find in use. */
#define LONGEST_COPY	3072

static_assert(offsetof(struct pt_regs, ccr) == PERF_REG_POWERPC_CCR * sizeof(long));

/* An NMI may have stopped the hash MMU's fault handler, which our own fault would wait for. */
bool st_user_reachable(void)
{
	return !in_nmi() && st_context_is_live(current->mm);
}

/* No page table is freed while interrupts are masked. */
static pte_t find_entry(unsigned long addr, unsigned int *huge_shift)
{
	pte_t *entry = __find_linux_pte(current->mm->pgd, addr, NULL, huge_shift);

	return entry ? ptep_get(entry) : __pte(0);
}

bool st_page_is_normal(unsigned long addr)
{
	pte_t pte = find_entry(addr, NULL);

	return pte_present(pte) && !pte_ci(pte) && pfn_valid(pte_pfn(pte));
}

pte_t st_user_pte(unsigned long addr)
{
	unsigned int huge_shift;
	pte_t pte = find_entry(addr, &huge_shift);

	return huge_shift ? __pte(0) : pte;
}

unsigned long st_copy_from_user(void *to, const void __user *from, unsigned long size)
{
	unsigned long done = 0, left = 0;

	while (done < size && !left) {
		unsigned long part = min_t(unsigned long, size - done, LONGEST_COPY);

		left = raw_copy_from_user(to + done, from + done, part);
		done += part - left;
	}
	return size - done;
}

static bool was_saved(const struct pt_regs *regs, unsigned int reg)
{
	bool syscall = trap_is_syscall((struct pt_regs *)regs);

	if (reg > PERF_REG_POWERPC_CCR)
		return reg == PERF_REG_POWERPC_TRAP;
	if (reg >= PERF_REG_POWERPC_R13 && reg <= PERF_REG_POWERPC_R31)
		return FULL_REGS(regs) || (reg == PERF_REG_POWERPC_R13 && IS_ENABLED(CONFIG_PPC64));
	/* A system call clobbers these, so its entry need not keep them. */
	if ((reg >= PERF_REG_POWERPC_R9 && reg <= PERF_REG_POWERPC_R12) ||
	    reg == PERF_REG_POWERPC_CTR || reg == PERF_REG_POWERPC_XER)
		return !syscall;
	return reg != PERF_REG_POWERPC_ORIG_R3 || syscall;
}

/* perf numbers the registers by their word in struct pt_regs. */
void st_save_user_regs(const struct pt_regs *regs, unsigned long *to)
{
	const unsigned long *from = (const unsigned long *)regs;
	unsigned int reg;

	for (reg = 0; reg < ST_USER_REGS; reg++)
		to[reg] = was_saved(regs, reg) ? st_user_word(regs, from[reg]) : 0;
}
