// SPDX-License-Identifier: GPL-2.0
/* The text of a kernel with CONFIG_UNWINDER_ARM, and of its modules. */
#include <stacktap/compat.h>
#include "text.h"

static struct st_ehabi_index index_at(unsigned long start, unsigned long end)
{
	return (struct st_ehabi_index){
		.entries = (const void *)start,
		.count = (end - start) / sizeof(struct st_ehabi_entry),
		.addr = start,
		.read = st_arm_read_extab,
	};
}

bool st_arm_describe_kernel(const struct st_arm_landmarks *marks, struct st_arm_text *texts)
{
	struct st_ehabi_index index;
	struct st_range found;
	u32 init;

	if (!st_arm_find_index(marks, &found))
		return false;
	index = index_at(found.low, found.high);

	/* Init text follows the index, and the linker ends it with an entry. */
	for (init = index.count - 1; st_ehabi_code(&index, init - 1) > found.high; init--)
		;
	texts[0] = (struct st_arm_text){
		.range = { st_ehabi_code(&index, 0), marks->rodata },
		.index = index,
	};
	texts[1] = (struct st_arm_text){
		.range = { st_ehabi_code(&index, init), st_ehabi_code(&index, index.count - 1) },
		.index = index,
		.freed = true,
	};
	return true;
}

unsigned int st_arm_count_sections(const struct module *mod)
{
	const struct unwind_table *table = NULL;
	unsigned int count = 0;

	while ((table = st_next_unwind_table(mod, table)))
		count++;
	return count;
}

unsigned int st_arm_describe_module(const struct module *mod, struct st_arm_text *whole,
				    struct st_arm_text *sections)
{
	const struct unwind_table *table = NULL;
	unsigned int count = 0;

	while ((table = st_next_unwind_table(mod, table))) {
		if (!st_range_holds(&whole->range, table->begin_addr, 1))
			continue;
		sections[count++] = (struct st_arm_text){
			.range = { table->begin_addr, table->end_addr },
			.index = index_at((unsigned long)table->start, (unsigned long)table->stop),
		};
	}
	return count;
}
