/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's annotations, for the parts of the module that also compile on the host. */
#ifndef HOST_LINUX_COMPILER_H
#define HOST_LINUX_COMPILER_H

#include <sys/cdefs.h>

#define __force
#define __printf(fmt, args)	__attribute__((__format__(__printf__, fmt, args)))
#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)
#define __maybe_unused	__attribute__((__unused__))
#define noinline	__attribute__((__noinline__))
#define fallthrough	__attribute__((__fallthrough__))

#define __aligned(size)	__attribute__((__aligned__(size)))

#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value)	__atomic_store_n(&(x), value, __ATOMIC_RELAXED)

#endif
