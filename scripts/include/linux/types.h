/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's types, for the parts of the module that also compile on the host. */
#ifndef HOST_LINUX_TYPES_H
#define HOST_LINUX_TYPES_H

#include_next <linux/types.h>
#include <linux/compiler.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef unsigned long long u64;	/* __u64 is a long in 64-bit PowerPC's user space */
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef long long s64;

#endif
