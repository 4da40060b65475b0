// SPDX-License-Identifier: GPL-2.0
/*
 * syscalls:sys_enter_NAME and sys_exit_NAME.  One pair of hooks on raw_syscalls serves every
 * call and every instance, and passes a hit to the probes in its call's list.
 */
#include <linux/rculist.h>
#include <linux/slab.h>
#include <asm/syscall.h>
#include <stacktap/arch.h>
#include "lib/hook.h"
#include "source/sources.h"
#include "active.h"

#define SYSTEM		"syscalls:"

static const char * const prefixes[] = { [ST_ENTER] = "sys_enter_", [ST_EXIT] = "sys_exit_" };

/* Returns what follows "sys_enter_" or "sys_exit_"; or NULL. */
static const char *call_in(const char *name)
{
	size_t len;

	name += str_has_prefix(name, SYSTEM);
	len = str_has_prefix(name, prefixes[ST_ENTER]) ?: str_has_prefix(name, prefixes[ST_EXIT]);
	return len ? name + len : NULL;
}

/* A glob needs the system, so that "*" and "sys_e*" match tracepoints alone. */
static bool owns(const char *name)
{
	return strstarts(name, SYSTEM) || (call_in(name) && !strpbrk(name, "*?"));
}

#if defined(CONFIG_TRACEPOINTS) && defined(CONFIG_HAVE_SYSCALL_TRACEPOINTS)
struct listener {
	struct hlist_node node;
	struct st_probe *probe;
	bool needs_record;
	bool is_plain;
	struct rcu_head rcu;
};

/* What the listeners of one hit share. */
struct passage {
	const struct st_variant *variant;
	struct pt_regs *regs;
	long ret;
	u64 began;		/* or 0, if that is not known */
	bool lost;		/* there was no room to note the call's entry */
	struct st_hit hit;
};

/* This guards the calls' lists and their @nr_timed.  It is taken after an instance's lock. */
static DEFINE_MUTEX(listeners_lock);
static unsigned int nr_listeners;
static struct st_syscall_record __percpu *records;

static enum st_side side_of(const struct st_event *event)
{
	return strstarts(event->bare, prefixes[ST_EXIT]) ? ST_EXIT : ST_ENTER;
}

/* An exec that fails keeps its registers, and with them its arguments. */
static noinline void make_record(struct passage *passage, enum st_side side)
{
	const struct st_variant *variant = passage->variant;
	struct st_syscall_record *record = this_cpu_ptr(records);
	struct st_values *values = &passage->hit.values;
	s64 duration;

	values->record = record;
	values->size = offsetof(struct st_syscall_record, strings);
	values->unknown = ST_UNKNOWN_ARGS;
	if (side == ST_EXIT) {
		duration = ktime_get_mono_fast_ns() - passage->began;
		record->ret = variant->is_32bit ? (int)passage->ret : passage->ret;
		record->duration_us = div_u64(max(duration, 0LL), NSEC_PER_USEC);
		values->unknown |= passage->began ? 0 : ST_UNKNOWN_DURATION;
	}
	if (side == ST_ENTER || !variant->call->replaces_regs ||
	    (variant->call->execs && record->ret))
		st_read_args(variant, passage->regs, record, values);
}

static __always_inline void pass_on(struct passage *passage, enum st_side side)
{
	struct listener *listener;

	hlist_for_each_entry_rcu_notrace(listener, &passage->variant->call->probes[side], node) {
		struct st_probe *probe = listener->probe;

		if (listener->is_plain) {
			st_probe(probe);
		} else if (!listener->needs_record) {
			st_probe_hit(probe, &passage->hit);
		} else if (!st_probe_wants_task(probe)) {
			continue;
		} else if (passage->lost) {
			st_count_lost(probe->instance, 1);
		} else {
			if (!passage->hit.values.record)
				make_record(passage, side);
			st_probe_hit(probe, &passage->hit);
		}
	}
}

/* An exec or a sigreturn is always tracked, or its exit would pass for some other call's. */
static bool is_tracked(const struct st_syscall *call)
{
	return call->replaces_regs || (READ_ONCE(call->nr_timed) && !call->never_returns);
}

/* From Linux 6.13 on these two tracepoints leave preemption on. */
static void st_probe_sys_enter(void *unused, struct pt_regs *regs, long nr)
{
	const struct st_variant *variant = st_find_variant(nr);

	if (!variant || !variant->call)
		return;
	preempt_disable_notrace();
	if (!hlist_empty(&variant->call->probes[ST_ENTER]))
		pass_on(&(struct passage){ .variant = variant, .regs = regs }, ST_ENTER);
	if (is_tracked(variant->call))
		st_active_call_begin(variant);
	preempt_enable_notrace();
}

ST_KEEP_NAME(st_probe_sys_enter);

/* An entry is left over if its call's last probe went before the call returned. */
static bool is_current(const struct st_active_call *active, const struct st_variant *by_number)
{
	const struct st_syscall *call = active->variant->call;

	return call->replaces_regs ||
	       (active->variant == by_number && active->began >= READ_ONCE(call->timed_since));
}

static void st_probe_sys_exit(void *unused, struct pt_regs *regs, long ret)
{
	const struct st_variant *variant = st_find_variant(syscall_get_nr(current, regs));
	bool tracked = variant && variant->call && is_tracked(variant->call), lost = false;
	struct st_active_call active;
	u64 began = 0;

	preempt_disable_notrace();
	if (!(tracked || st_active_calls_replace_regs()) || !st_active_call_end(&active)) {
		lost = tracked && st_active_call_overflowed();
	} else if (is_current(&active, variant)) {
		variant = active.variant;
		began = active.began;
	}
	if (variant && variant->call && !hlist_empty(&variant->call->probes[ST_EXIT]))
		pass_on(&(struct passage){
			.variant = variant,
			.regs = regs,
			.ret = st_syscall_result(regs, ret),
			.began = began,
			.lost = lost,
		}, ST_EXIT);
	preempt_enable_notrace();
}

ST_KEEP_NAME(st_probe_sys_exit);

/* The exit's hook comes first and goes last, so that no exec stays in the table. */
static const struct st_hook hooks[] = {
	{ "sys_exit", st_probe_sys_exit },
	{ "sys_enter", st_probe_sys_enter },
	{}
};

static int hook(void)
{
	int err = -ENOMEM;

	records = alloc_percpu(struct st_syscall_record);
	if (!records)
		return err;
	err = st_active_calls_start();
	if (err)
		goto free;
	err = st_hooks_register(hooks, NULL);
	if (!err)
		return 0;
	st_active_calls_stop();
free:
	free_percpu(records);
	return err;
}

static void unhook(void)
{
	st_hooks_unregister(hooks, NULL);
	st_active_calls_stop();
	free_percpu(records);
}

static bool is_timed(const struct listener *listener)
{
	return listener->needs_record && side_of(listener->probe->event) == ST_EXIT;
}

static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	struct st_syscall *call = probe->event->data;

	mutex_lock(&listeners_lock);
	if (!listener || (!nr_listeners && hook())) {
		mutex_unlock(&listeners_lock);
		kfree(listener);
		return st_errorf(msg, -ENOMEM, "no memory for a probe on %s", probe->event->name);
	}
	nr_listeners++;
	listener->probe = probe;
	listener->is_plain = probe->needs == ST_NEEDS_NOTHING;
	listener->needs_record = probe->needs == ST_NEEDS_RECORD;
	if (is_timed(listener) && !call->nr_timed)
		WRITE_ONCE(call->timed_since, ktime_get_mono_fast_ns());
	WRITE_ONCE(call->nr_timed, call->nr_timed + is_timed(listener));
	hlist_add_head_rcu(&listener->node, &call->probes[side_of(probe->event)]);
	mutex_unlock(&listeners_lock);
	probe->data = listener;
	return 0;
}

static void detach(struct st_probe *probe)
{
	struct st_syscall *call = probe->event->data;
	struct listener *listener = probe->data;

	mutex_lock(&listeners_lock);
	hlist_del_rcu(&listener->node);
	WRITE_ONCE(call->nr_timed, call->nr_timed - is_timed(listener));
	if (!--nr_listeners)
		unhook();
	mutex_unlock(&listeners_lock);
	kfree_rcu(listener, rcu);
}

static struct st_description *describe(const struct st_event *event)
{
	return st_describe_syscall(event->data, side_of(event));
}

static void rename(char *name)
{
	char *call = (char *)call_in(name);

	if (call)
		st_syscall_rename(call, ST_MAX_NAME - (call - name));
}
#endif

const struct st_source st_syscall_source = {
	.owns = owns,
	.takes_globs = true,
#if defined(CONFIG_TRACEPOINTS) && defined(CONFIG_HAVE_SYSCALL_TRACEPOINTS)
	.exit = st_syscalls_exit,
	.discover = st_syscalls_discover,
	.rename = rename,
	.describe = describe,
	.attach = attach,
	.detach = detach,
#else
	.obstacle = ST_NO_TRACEPOINTS,
#endif
};
