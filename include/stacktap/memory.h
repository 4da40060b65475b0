/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A walker's only ways to kernel memory.  The host tests put a header of their
 * own in this one's place, and fail a walker that reads what it should not.
 */
#ifndef STACKTAP_MEMORY_H
#define STACKTAP_MEMORY_H

#include <linux/compiler.h>
#include <linux/uaccess.h>
#include <stacktap/walk.h>

/* @addr is aligned and in an open stack, though perhaps in a KASAN redzone. */
static __always_inline unsigned long st_read_stack(unsigned long addr)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)addr);
}

/* Copy words from a live SP.  Those past the end of its stack, which is aligned, are zero. */
static inline void st_read_stack_args(unsigned long *to, unsigned int count, unsigned long sp)
{
	unsigned long end = ALIGN(sp, THREAD_SIZE);

	for (; count--; sp += sizeof(long))
		*to++ = sp < end ? st_read_stack(sp) : 0;
}

/*
 * Copy code as it lies in memory.  A fault is survived but a device's registers
 * are not, so @addr must be in code that the CPU was running, or lead from it.
 */
static __always_inline bool st_read_text(void *to, unsigned long addr, size_t size)
{
	return !copy_from_kernel_nofault(to, (void *)addr, size);
}

/* The address that a kretprobe puts in place of a return address; or 0. */
extern unsigned long st_return_trampoline;

static __always_inline bool st_is_hooked_return(unsigned long addr)
{
	return unlikely(addr == st_return_trampoline) && addr;
}

/*
 * The return address that such a frame stands for, if it is the next in @trace; or else the
 * trampoline again.  A walker that needs no address to go on may add the trampoline instead.
 */
unsigned long st_take_hooked_return(struct st_trace *trace);

#endif
