// SPDX-License-Identifier: GPL-2.0
/*
 * The text of a kernel with CONFIG_UNWINDER_FRAME_POINTER, and of its modules.
 * Nothing on the stack tells an exception's frame from the remains of one, so
 * the code that makes such frames is found by name.
 */
#include <linux/kallsyms.h>
#include <linux/module.h>
#include "record.h"
#include "text.h"

/* Entry code comes first in the text, after the few functions that run unmapped. */
#define MAX_SYMBOLS	256

#define LAYOUT	(IS_ENABLED(CONFIG_CC_IS_CLANG) ? st_arm_unwind_aapcs : st_arm_unwind_apcs)

/* The size of the symbol that holds @addr, or 0 if none does.  @name gets its name. */
static unsigned long look_up(unsigned long addr, char *name)
{
	unsigned long offset, size;
	char *end;

	sprint_symbol(name, addr);
	end = strchr(name, '+');
	if (!end || sscanf(end, "+%lx/%lx", &offset, &size) != 2)
		return 0;
	*end = '\0';
	return size;
}

static unsigned long find_first_symbol(const struct st_arm_landmarks *marks, char *name)
{
	unsigned long low = marks->start, high = marks->text;

	while (low < high) {
		unsigned long middle = low + (high - low) / 2;

		if (look_up(middle, name))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The address of the symbol @wanted, if it is soon after @addr, and otherwise 0. */
static unsigned long find_symbol(const char *wanted, unsigned long addr, char *name)
{
	unsigned int i;

	for (i = 0; i < MAX_SYMBOLS; i++) {
		unsigned long size = look_up(addr, name);

		if (!strcmp(name, wanted))
			return addr;
		addr += size;
	}
	return 0;
}

/* These two lie side by side, and make a call without making a record. */
static struct st_range find_division(char *name)
{
	unsigned long first = (unsigned long)__aeabi_uidivmod;
	unsigned long last = (unsigned long)__aeabi_idivmod;

	if (!IS_ENABLED(CONFIG_AEABI) || first + look_up(first, name) != last)
		return (struct st_range){};
	return (struct st_range){ first, last + look_up(last, name) };
}

bool st_arm_describe_kernel(const struct st_arm_landmarks *marks, struct st_arm_text *texts)
{
	static char name[KSYM_SYMBOL_LEN];
	unsigned long start = find_first_symbol(marks, name);
	unsigned long from_svc = find_symbol("__dabt_svc", start, name);
	unsigned long from_user = find_symbol("__dabt_usr", from_svc, name);
	unsigned long entry_end = find_symbol("__switch_to", from_user, name);

	if (!entry_end)
		return false;

	texts[0] = (struct st_arm_text){
		.range = { from_svc, from_user },
		.layout = st_arm_unwind_exception,
	};
	/* The rest of the entry code makes no records. */
	texts[1] = (struct st_arm_text){ .range = { start, entry_end } };
	texts[2] = (struct st_arm_text){ .range = find_division(name) };
	texts[3] = (struct st_arm_text){ .range = { start, marks->rodata }, .layout = LAYOUT };
	texts[4] = (struct st_arm_text){
		.range = { marks->rodata, marks->data },
		.layout = LAYOUT,
		.freed = true,
	};
	return true;
}

unsigned int st_arm_count_sections(const struct module *mod)
{
	return 0;
}

unsigned int st_arm_describe_module(const struct module *mod, struct st_arm_text *whole,
				    struct st_arm_text *sections)
{
	whole->layout = LAYOUT;
	return 0;
}
