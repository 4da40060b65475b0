// SPDX-License-Identifier: GPL-2.0
/*
 *	arm_rules IMAGE ADDRESS INDEX_ADDRESS INDEX_SIZE ehabi|apcs|aapcs
 *
 * answers each line "entry NR 0" or "scan PC PSR" about a flat, little-endian
 * image with the registers that the rule changes, or with "none".
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "arch/arm/kernel/ehabi.h"
#include "arch/arm/kernel/record.h"
#include "arch/arm/kernel/scan.h"

static u8 image[32 << 20] __attribute__((__aligned__(4)));
static u32 image_addr, image_size;
static struct st_ehabi_index table;
static const char *unwinder;

static bool fetch(struct st_arm_code *code, u32 addr, unsigned int size, u32 *opcode)
{
	if (addr - image_addr > image_size - size)
		return false;
	*opcode = 0;
	memcpy(opcode, image + (addr - image_addr), size);
	return true;
}

static bool read_extab(const struct st_ehabi_index *index, u32 addr, u32 *word)
{
	return fetch(NULL, addr, sizeof(*word), word);
}

static enum st_arm_unwound unwind(struct st_arm_code *code, u32 site, struct st_arm_rule *rule)
{
	if (!strcmp(unwinder, "apcs"))
		return st_arm_unwind_apcs(rule);
	if (!strcmp(unwinder, "aapcs"))
		return st_arm_unwind_aapcs(rule);
	return st_ehabi_unwind(&table, site, rule);
}

static void print_rule(const struct st_arm_rule *rule)
{
	unsigned int reg;

	for (reg = 0; reg < ST_ARM_REGS; reg++) {
		struct st_arm_value value = rule->reg[reg];

		if (value.kind == ST_UNKNOWN)
			printf("r%u=? ", reg);
		else if (!st_arm_is_untouched(value, reg))
			printf(value.kind == ST_SUM ? "r%u=r%u%+d " : "r%u=[r%u%+d] ",
			       reg, value.reg, value.offset);
	}
	puts("");
}

static bool find_rule(const char *question, u32 number, u32 psr, struct st_arm_rule *rule)
{
	struct st_arm_code code = { fetch, unwind };

	if (!strcmp(question, "scan"))
		return st_arm_scan(&code, number, psr, rule);
	st_arm_rule_init(rule);
	return st_ehabi_run(&table, number, rule) <= ST_UNWOUND_EXCEPTION;
}

int main(int argc, char **argv)
{
	FILE *file = argc == 6 ? fopen(argv[1], "rb") : NULL;
	struct st_arm_rule rule;
	char question[8];
	u32 number, psr;

	if (!file)
		errx(2, "no image");
	image_size = fread(image, 1, sizeof(image), file);
	fclose(file);
	image_addr = strtoul(argv[2], NULL, 0);
	table.addr = strtoul(argv[3], NULL, 0);
	table.count = strtoul(argv[4], NULL, 0) / sizeof(*table.entries);
	table.entries = (void *)image + (table.addr - image_addr);
	table.read = read_extab;
	unwinder = argv[5];

	while (scanf("%7s %u %u", question, &number, &psr) == 3) {
		if (find_rule(question, number, psr, &rule))
			print_rule(&rule);
		else
			puts("none");
	}
	return 0;
}
