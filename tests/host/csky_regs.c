// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a C-SKY struct pt_regs, and prints the registers that a sample would have: on one line
 * for a CPU without HI and LO, and on the next for a CPU with them.
 */
#include <err.h>
#include <stdio.h>
#include "arch/csky/user_regs.h"

static void print_regs(const u32 *saved, bool hilo)
{
	unsigned long regs[ST_USER_REGS];
	unsigned int reg;

	st_copy_user_regs(regs, saved, hilo);
	for (reg = 0; reg < ST_USER_REGS; reg++)
		printf("%lu ", regs[reg]);
	putchar('\n');
}

int main(void)
{
	u32 saved[ST_USER_REGS];

	if (fread(saved, sizeof(saved), 1, stdin) != 1)
		errx(1, "the registers are cut off");
	print_regs(saved, false);
	print_regs(saved, true);
	return 0;
}
