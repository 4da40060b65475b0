// SPDX-License-Identifier: GPL-2.0
/*
 * User memory is hostile: any address may be absent, or a device's, where a mere read can
 * do harm or abort past the exception table.  So every read is in the main stack, or in a
 * page that has been found to be normal memory.
 */
#include <linux/kthread.h>
#include <linux/mm.h>
#include <stacktap/compat.h>
#include "internal.h"

bool st_user_move_window(struct st_user *user, unsigned long addr)
{
	unsigned long page = addr & PAGE_MASK;

	if (st_range_holds(&user->stack, addr, 1))
		user->window = user->stack;
	else if (addr < TASK_SIZE && st_page_is_normal(addr))
		user->window = (struct st_range){ page, page + PAGE_SIZE };
	else
		return false;
	return true;
}

size_t st_user_readable(struct st_user *user, unsigned long addr, size_t size)
{
	size_t found = 0;

	while (found < size && st_user_may_read(user, addr + found))
		found = user->window.high - addr;
	return min(found, size);
}

/* The copy opens and closes access by itself, whatever it finds. */
size_t st_user_copy(struct st_user *user, void *to, unsigned long addr, size_t size)
{
	st_user_close(user->opened);
	size -= st_copy_from_user(to, (const void __user *)addr, size);
	st_user_open();
	return size;
}

bool st_mm_read(struct mm_struct *mm, void *to, unsigned long addr, size_t size)
{
	struct st_user_access access;
	struct st_user user = {};
	bool copied;

	kthread_use_mm(mm);
	local_irq_disable();
	access = st_user_access_begin();
	user.opened = st_user_open();
	copied = st_user_reachable() && st_user_may_read(&user, addr) &&
		 st_user_copy(&user, to, addr, size) == size;
	st_user_close(user.opened);
	st_user_access_end(access);
	local_irq_enable();
	kthread_unuse_mm(mm);
	return copied;
}
