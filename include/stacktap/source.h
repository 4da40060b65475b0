/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sources of samples.  Each apply function makes its probes follow the events'
 * @wanted and these settings, and may be called again with nothing changed.  A
 * failure leaves part of the work done.  All of this may sleep, and is under st_lock.
 */
#ifndef STACKTAP_SOURCE_H
#define STACKTAP_SOURCE_H

#include <stacktap/settings.h>

/* Why this kernel's tracepoints cannot be used, and what to change; or NULL. */
static inline const char *st_tracepoints_obstacle(void)
{
	if (!IS_ENABLED(CONFIG_EVENT_TRACING))
		return "no tracepoints; enable CONFIG_FTRACE and CONFIG_ENABLE_DEFAULT_TRACERS";
	/* One probe cannot have the type of every tracepoint. */
	if (IS_ENABLED(CONFIG_CFI) || IS_ENABLED(CONFIG_CFI_CLANG))
		return "control-flow integrity forbids it; disable CONFIG_CFI_CLANG or CONFIG_CFI";
	return NULL;
}

/* Init and exit functions take st_lock themselves. */
#ifdef CONFIG_EVENT_TRACING
int st_tracepoints_init(void);
void st_tracepoints_exit(void);
int st_tracepoints_apply(struct st_why *why);
/* Call @found for each of the kernel's own tracepoints, until it fails. */
int st_find_kernel_tracepoints(int (*found)(struct tracepoint *tp, const char *system));
#else
static inline int st_tracepoints_init(void) { return 0; }
static inline void st_tracepoints_exit(void) { }
static inline int st_tracepoints_apply(struct st_why *why) { return 0; }
#endif

#ifdef CONFIG_TRACEPOINTS
/* Put a probe of its exact type on a tracepoint of the kernel's, if that exists. */
int st_tracepoint_hook(const char *name, void *probe);
/* Returns once the probe runs nowhere. */
void st_tracepoint_unhook(const char *name, void *probe);

/* To stop is to store a sample for each task that still waits. */
int st_offcpu_apply(const struct st_settings *settings, struct st_why *why);
/* The counters have been zeroed, so no wait began before now. */
void st_offcpu_restart_waits(void);
#else
static inline int st_tracepoint_hook(const char *name, void *probe) { return 0; }
static inline void st_tracepoint_unhook(const char *name, void *probe) { }
static inline int st_offcpu_apply(const struct st_settings *on, struct st_why *why) { return 0; }
static inline void st_offcpu_restart_waits(void) { }
#endif

#define ST_KPROBE_PREFIX	"kprobe:"

#ifdef CONFIG_KPROBES
int st_kprobes_init(void);
void st_kprobes_exit(void);
int st_kprobes_apply(struct st_why *why);
/* The kernel tells no one of the hits that it keeps from us. */
void st_kprobes_count_missed(void);
/* Refuse a function that cannot be probed. */
int st_kprobe_check(const char *function, struct st_why *why);
#else
static inline int st_kprobes_init(void) { return 0; }
static inline void st_kprobes_exit(void) { }
static inline int st_kprobes_apply(struct st_why *why) { return 0; }
static inline void st_kprobes_count_missed(void) { }
static inline int st_kprobe_check(const char *function, struct st_why *why)
{
	return st_explain(why, -EOPNOTSUPP, "this kernel has no kprobes; enable CONFIG_KPROBES");
}
#endif

int st_timer_apply(const struct st_settings *settings, struct st_why *why);

#endif
