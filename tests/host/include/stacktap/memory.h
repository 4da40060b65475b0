/* SPDX-License-Identifier: GPL-2.0 */
/* On the host a walker sees only the memory that its test has made up: see unit.h. */
#ifndef STACKTAP_MEMORY_H
#define STACKTAP_MEMORY_H

#include <linux/types.h>

/* Fails the test unless @addr is an aligned word of a mapped stack. */
unsigned long st_read_stack(unsigned long addr);

/* Faults unless the bytes are mapped text. */
bool st_read_text(void *to, unsigned long addr, size_t size);

/* No kretprobe is at work here. */
#define st_is_hooked_return(addr)	false
#define st_take_hooked_return(trace)	0

#endif
