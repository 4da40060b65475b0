// SPDX-License-Identifier: GPL-2.0
/* Which functions can be probed, and what a probe sees of one. */
#include <linux/module.h>
#include <linux/parser.h>
#include "function.h"

void st_enter_function(const struct pt_regs *regs, struct st_stopped *entry, struct st_call *call)
{
	unsigned long args[ST_KERNEL_ARGS];
	unsigned int i;

	st_read_entry(regs, entry, args);
	for (i = 0; i < ST_KERNEL_ARGS; i++)
		call->args[i] = args[i];
}

unsigned long st_newly_missed(atomic_long_t *counted, unsigned long missed)
{
	long before = atomic_long_read(counted), more = missed - before;

	return more > 0 && atomic_long_try_cmpxchg(counted, &before, missed) ? more : 0;
}

int st_refuse_function(const char *function, int err, struct st_errmsg *msg)
{
	if (err == -ENOENT)
		return st_errorf(msg, err,
				 "no function '%s'; see /proc/kallsyms, since it may be inlined or renamed",
				 function);
	if (err == -ENOMEM)
		return st_errorf(msg, err, "no memory for a kprobe on %s", function);
	if (err == -ENOSPC)
		return st_errorf(msg, err, "no room for another event; reload stacktap");
	return st_errorf(msg, -EPERM,
			 "the kernel allows no kprobe on %s (error %d); try one of its callers",
			 function, err);
}

static const char *hazard_of(const struct kprobe *kp)
{
	/* Any code may call these without naming them, and the kernel's blacklist has none. */
	static const char * const unseen[] = {
		"*asan_*", "*memset", "__*memset*", "*preempt_schedule_notrace", "rcu_is_watching",
	};
	unsigned int i;

	if (within_module((unsigned long)kp->addr, THIS_MODULE))
		return "it is part of stacktap";
	for (i = 0; i < ARRAY_SIZE(unseen); i++)
		if (match_wildcard(unseen[i], kp->symbol_name))
			return "the kernel's own kprobe handler runs it";
	return st_arch_kprobe_hazard(kp);
}

/* A kprobe that is disabled is looked up and checked, but never planted. */
int st_look_up_function(const char *name, struct st_errmsg *msg)
{
	const char *function = st_function_of(name), *hazard;
	struct kprobe kp = { .symbol_name = function, .flags = KPROBE_FLAG_DISABLED };
	int err;

	if (!*function || strpbrk(function, "*?:"))
		return st_errorf(msg, -EINVAL,
				 "a kprobe takes one function's full name, as in kprobe:vfs_read");
	err = register_kprobe(&kp);
	if (err)
		return st_refuse_function(function, err, msg);
	hazard = hazard_of(&kp);
	unregister_kprobe(&kp);
	if (hazard)
		return st_errorf(msg, -EPERM, "%s is unsafe here: %s", name, hazard);
	err = st_event_add(st_source_of(name), NULL, name, ST_UNLISTED, NULL);
	return err ? st_refuse_function(function, err, msg) : 0;
}
