/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Just enough of a kernel for the count table and the settings' parsers.
 * objects.mk says which headers lead here.
 */
#ifndef SHIM_KERNEL_H
#define SHIM_KERNEL_H

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/types.h>
#include <linux/kernel.h>
#include "containers.h"
#include "text.h"

#define ALIGN(x, align)		(((x) + (align) - 1) / (align) * (align))
#define min(a, b)		((a) < (b) ? (a) : (b))

#define min_t(type, a, b)	min((type)(a), (type)(b))
#define IS_ENABLED(CONFIG_ANY)	true
#define __packed		__attribute__((__packed__))
#define atomic_t		int

#define ERR_PTR(err)		((void *)(long)(err))
#define PTR_ERR(pointer)	((long)(pointer))
#define IS_ERR(pointer)		((unsigned long)(pointer) >= -4095UL)

#define rounddown_pow_of_two(n)	(1UL << (63 - __builtin_clzl(n)))

#define kzalloc(size, flags)	calloc(1, size)
#define kfree			free

#define struct_size(ptr, array, count)	offsetof(typeof(*(ptr)), array[count])

#define pte_t			unsigned long

#define DEFINE_MUTEX(name)	int name
#define mutex_lock(lock)	((void)(lock))
#define mutex_unlock(lock)	((void)(lock))

#define cond_resched()		((void)0)
#define rcu_read_lock()		((void)0)
#define rcu_read_unlock()	((void)0)

#define TASK_COMM_LEN		16

struct pt_regs;

struct task_struct {
	pid_t pid;
	pid_t tgid;
};

/* Every odd id is a thread of the even one below it. */
#define find_vpid(id)		(id)
#define pid_task(id, type)	((id) < 32768 ? &(struct task_struct){ id, (id) & ~1 } : NULL)

/* What an architecture would supply. */
#define ST_USER_REGS		16

#endif
