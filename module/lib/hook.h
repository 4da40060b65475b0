/* SPDX-License-Identifier: GPL-2.0 */
/* A hook is a probe for our own ends, on one of the kernel's built-in tracepoints. */
#ifndef STACKTAP_LIB_HOOK_H
#define STACKTAP_LIB_HOOK_H

#include <linux/kconfig.h>
#include <linux/stddef.h>

#define ST_NO_TRACEPOINTS	\
	"no tracepoints; enable CONFIG_FTRACE and CONFIG_ENABLE_DEFAULT_TRACERS"

/* Under control-flow integrity a probe must have the very type of its tracepoint. */
#define ST_HAS_CFI	(IS_ENABLED(CONFIG_CFI) || IS_ENABLED(CONFIG_CFI_CLANG))

struct st_hook {
	const char *name;
	void *probe;
};

#ifdef CONFIG_TRACEPOINTS
/* Attach @probe, if the kernel has this tracepoint.  Sleeps, and waits for every CPU. */
int st_hook_register(const char *name, void *probe, void *data);
/* Detach @probe, and return once it runs nowhere.  Sleeps, and waits for every CPU. */
void st_hook_unregister(const char *name, void *probe, void *data);
/* The same for all of a list that ends in an empty entry, or for none.  They go in reverse. */
int st_hooks_register(const struct st_hook *hooks, void *data);
void st_hooks_unregister(const struct st_hook *hooks, void *data);
#else
static inline int st_hooks_register(const struct st_hook *hooks, void *data) { return 0; }
static inline void st_hooks_unregister(const struct st_hook *hooks, void *data) { }
static inline int st_hook_register(const char *name, void *probe, void *data) { return 0; }
static inline void st_hook_unregister(const char *name, void *probe, void *data) { }
#endif

#endif
