/* SPDX-License-Identifier: GPL-2.0 */
/* Where the code of the kernel and of its modules lies.  All of these may sleep. */
#ifndef STACKTAP_ARM_TEXT_H
#define STACKTAP_ARM_TEXT_H

#include "index.h"
#include "step.h"

struct module;

/* Until this has succeeded, a walk stops at the first frame of the kernel's own. */
bool st_arm_learn_kernel(void);
void st_arm_forget_kernel(void);

int st_arm_watch_modules(void);
void st_arm_unwatch_modules(void);

/* Interrupts are masked. */
const struct st_arm_text *st_arm_find_module_text(u32 addr);

/* Wait out the walks that may have found @code, and drop every CPU's steps in it. */
void st_arm_forget_steps(const struct st_range *code);

/* The kernel exports these, and declares them in no header. */
void __aeabi_uidivmod(void);
void __aeabi_idivmod(void);

/* The rest is in text_ehabi.c or in text_records.c, as the kernel's unwinder demands. */

/* Fill in, or leave empty, five stretches of the kernel.  The first that matches counts. */
#define ST_ARM_KERNEL_TEXTS	5
bool st_arm_describe_kernel(const struct st_arm_landmarks *marks, struct st_arm_text *texts);

/* Describe @whole, whose range is set, and return how many @sections of it differ. */
unsigned int st_arm_describe_module(const struct module *mod, struct st_arm_text *whole,
				    struct st_arm_text *sections);

/* The most that it returns. */
unsigned int st_arm_count_sections(const struct module *mod);

#endif
