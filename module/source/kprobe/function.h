/* SPDX-License-Identifier: GPL-2.0 */
/* What kprobe:FUNCTION and kretprobe:FUNCTION share. */
#ifndef STACKTAP_SOURCE_KPROBE_FUNCTION_H
#define STACKTAP_SOURCE_KPROBE_FUNCTION_H

#include <linux/kprobes.h>
#include <stacktap/arch.h>
#include "source/sources.h"

#define ST_NO_KPROBES	"this kernel has no kprobes; enable CONFIG_KPROBES"

/* A kprobe's record ends with the arguments. */
struct st_call {
	u64 args[ST_KERNEL_ARGS];
	s64 ret;
	u64 duration_us;
};

#define ST_ARG_FIELD(nr) \
	ST_FIELD(struct st_call, args[(nr) - 1], "arg" #nr, ST_WORD, .c_type = "unsigned long", \
		 .width = sizeof(long))

/* These are for a probe's handler. */

/* Get what a hit needs of a function's entry. */
void st_enter_function(const struct pt_regs *regs, struct st_stopped *entry, struct st_call *call);

/* How much one of the kernel's counts of misses has grown past @counted, which follows it. */
unsigned long st_newly_missed(atomic_long_t *counted, unsigned long missed);

/* The rest sleeps. */

static inline const char *st_function_of(const char *event)
{
	return strchr(event, ':') + 1;
}

/* A source's lookup(). */
int st_look_up_function(const char *name, struct st_errmsg *msg);

/* Turn the error of a probe's registration into a refusal. */
int st_refuse_function(const char *function, int err, struct st_errmsg *msg);

#endif
