// SPDX-License-Identifier: GPL-2.0
/* The kernel's own text, whose bounds it does not export. */
#include <linux/ctype.h>
#include <linux/sched/task.h>
#include "text.h"

static struct st_arm_text texts[ST_ARM_KERNEL_TEXTS];

const struct st_arm_text *st_arm_find_text(u32 addr)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(texts); i++)
		if (st_range_holds(&texts[i].range, addr, 1))
			return &texts[i];
	return st_arm_find_module_text(addr);
}

bool st_arm_learn_kernel(void)
{
	const struct st_arm_landmarks marks = {
		.start = PAGE_OFFSET,
		.text = (unsigned long)schedule,
		.rodata = (unsigned long)_ctype,
		.data = (unsigned long)&init_task,
	};

	/* With text in flash, devices may lie between the landmarks. */
	return !IS_ENABLED(CONFIG_XIP_KERNEL) && st_arm_describe_kernel(&marks, texts);
}

void st_arm_forget_kernel(void)
{
	const struct st_range all = { 0, ULONG_MAX };

	memset(texts, 0, sizeof(texts));
	st_arm_forget_steps(&all);
}
