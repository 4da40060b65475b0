/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names of code, as sprint_symbol() gives them.  Each function that prints one returns false
 * if @addr may be in a module's code whose name cannot be known.  Then @text is right only if it
 * names no module.
 */
#ifndef STACKTAP_KSYM_MODULES_H
#define STACKTAP_KSYM_MODULES_H

#include <linux/module.h>
#include <stacktap/walk.h>

/* The name of symbol @i if it starts a function in @code, and is no assembler's mark. */
const char *st_function_name(const struct mod_kallsyms *table, unsigned int i,
			     const struct st_range *code);

/* Name @addr, which lies in @code, by the symbols of @module. */
bool st_sprint_function(char *text, unsigned long addr, const char *module,
			const struct mod_kallsyms *table, const struct st_range *code);

/* Name @addr by the kernel and the modules that are there now.  Any context. */
bool st_sprint_loaded(char *text, unsigned long addr);

/* Two times have the same epoch only if the same modules were loaded at both.  Takes ksym_lock. */
u64 st_ksym_epoch(u64 time);

/* Name @addr as at @time.  Takes ksym_lock. */
bool st_sprint_symbol_at(char *text, unsigned long addr, u64 time);

/* The same two from the modules that are there now.  Older epochs are 0.  Any context. */
u64 st_ksym_epoch_now(u64 time);
bool st_sprint_symbol_now(char *text, unsigned long addr, u64 time);

void st_forget_unloaded(void);

#endif
