/* SPDX-License-Identifier: GPL-2.0 */
/* The system calls of this kernel: their names, their numbers and their arguments. */
#ifndef STACKTAP_SOURCE_SYSCALL_CALLS_H
#define STACKTAP_SOURCE_SYSCALL_CALLS_H

#include <linux/list.h>
#include <linux/ptrace.h>
#include "core/description.h"

#define ST_SYSCALL_ARGS	6

enum st_side { ST_ENTER, ST_EXIT, ST_SIDES };

/* One call, whichever ABI makes it and in whichever variant.  It is its two events' data. */
struct st_syscall {
	struct list_head node;
	const char *name;		/* these two end at a space, a newline or a NUL */
	const char *signature;
	bool execs;
	bool replaces_regs;		/* so that they no longer say which call it is */
	bool never_returns;

	/* The rest is syscall.c's. */
	struct hlist_head probes[ST_SIDES];
	unsigned int nr_timed;		/* probes of its exit that need records */
	u64 timed_since;
};

/* What one number of one ABI means. */
struct st_variant {
	struct st_syscall *call;	/* or NULL */
	char kinds[ST_SYSCALL_ARGS];	/* as in signatures.c; a NUL after the last */
	s8 slots[ST_SYSCALL_ARGS];	/* which of the call's own arguments each is; or -1 */
	bool is_32bit;
};

/* A string's slot holds where it is, as a field at ST_DATA_LOC does. */
struct st_syscall_record {
	u64 args[ST_SYSCALL_ARGS];
	s64 ret;
	u64 duration_us;
	char strings[ST_MAX_RECORD - (ST_SYSCALL_ARGS + 2) * sizeof(u64)];
};

#define ST_UNKNOWN_ARGS		GENMASK(ST_SYSCALL_ARGS - 1, 0)
#define ST_UNKNOWN_DURATION	BIT(ST_SYSCALL_ARGS + 1)

/* In signatures.c: texts with a line for each call, and then NULL. */
extern const char * const st_signatures[];

/* In calls.c.  All but the last of these sleep. */

/* Learn the calls and add their events, unless that has been done. */
int st_syscalls_discover(void);
void st_syscalls_exit(void);

/* Replace the name of a variant, such as mmap2, by that of its call.  Both are bare. */
void st_syscall_rename(char *name, size_t size);

struct st_description *st_describe_syscall(const struct st_syscall *call, enum st_side side);

/* What @nr means to the current task, once the calls are known; or NULL.  Any context. */
const struct st_variant *st_find_variant(long nr);

/*
 * In args.c: fill in the arguments of the current task's call, and @values to suit.
 * Preemption is off.
 */
void st_read_args(const struct st_variant *variant, struct pt_regs *regs,
		  struct st_syscall_record *record, struct st_values *values);

#endif
