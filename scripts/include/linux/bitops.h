/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's bit helpers, for the parts of the module that also compile on the host. */
#ifndef HOST_LINUX_BITOPS_H
#define HOST_LINUX_BITOPS_H

#include <linux/types.h>

#define BIT(nr)		(1UL << (nr))

static inline s32 sign_extend32(u32 value, int sign_bit)
{
	u32 sign = 1U << sign_bit;

	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static inline unsigned int __ffs(u32 word)
{
	return __builtin_ctz(word);
}

static inline unsigned int __ffs64(u64 word)
{
	return __builtin_ctzll(word);
}

static inline u32 ror32(u32 word, unsigned int shift)
{
	return word >> (shift & 31) | word << (-shift & 31);
}

static inline unsigned int hweight32(u32 word)
{
	return __builtin_popcount(word);
}

#endif
