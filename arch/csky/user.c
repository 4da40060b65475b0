// SPDX-License-Identifier: GPL-2.0
/* What the user walker must know of the running kernel: registers and page tables. */
#include <linux/mm.h>
#include <asm/perf_regs.h>
#include <stacktap/arch_user.h>
#include <stacktap/compat.h>

static_assert(ST_USER_REGS == PERF_REG_CSKY_MAX);
static_assert(sizeof(struct pt_regs) == ST_USER_REGS * sizeof(u32));

/* Bit 0 of the table's register turns hardware refills on. */
bool st_user_reachable(void)
{
	return !ST_CSKY_FAULTS_UNMASK && (mfcr("cr<29, 15>") & ~BIT(0)) == __pa(current->mm->pgd);
}

/* Tables are in low memory.  One that is freed under us is still readable. */
pte_t st_user_pte(unsigned long addr)
{
	pmd_t pmd = READ_ONCE(*pmd_off(current->mm, addr));

	if (!pmd_present(pmd) || pmd_bad(pmd))
		return __pte(0);
	return READ_ONCE(*pte_offset_kernel(&pmd, addr));
}

/* An entry from a freed table can only make the next read fault. */
bool st_page_is_normal(unsigned long addr)
{
	pte_t pte = st_user_pte(addr);

	return pte_present(pte) && (pte_val(pte) & _PAGE_CACHE) && pfn_valid(pte_pfn(pte));
}

void st_save_user_regs(const struct pt_regs *regs, unsigned long *to)
{
	st_copy_user_regs(to, (const u32 *)regs, IS_ENABLED(CONFIG_CPU_HAS_HILO));
}
