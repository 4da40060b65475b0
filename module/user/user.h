/* SPDX-License-Identifier: GPL-2.0 */
/*
 * User stacks.  The probe only applies unwind rules that are already known.  All that
 * needs a lock or takes long is left to a thread, the worker: it takes maps snapshots,
 * learns rules, and finishes the walks that lacked one from a copy of the stack.
 *
 * So a sample holds a counted reference, its handle, to what the worker owes it.
 */
#ifndef STACKTAP_USER_USER_H
#define STACKTAP_USER_USER_H

#include "maps.h"

struct notifier_block;
struct pt_regs;
struct st_handle;
struct task_struct;

/*
 * A task's user side, for the length of one sample.  Its address space is the current one.
 * The functions that take it run in any context, with interrupts masked, and never nest on
 * one CPU.
 */
struct st_user {
	struct task_struct *task;
	const struct pt_regs *regs;
	struct st_range stack;		/* the main one, up to the program's arguments */
	struct st_range window;		/* the latest range that was found to be normal memory */
	unsigned long opened;		/* from st_user_open() */
	unsigned long old_page;		/* an address in one that the walk has met; or 0 */
	struct st_handle *handle;	/* the caller owns this reference; or NULL */
	bool queued;			/* the caller must call st_worker_wake() */
};

/* Set @user->handle to the process's mappings.  It stays NULL if a limit has been reached. */
void st_user_get_maps(struct st_user *user);

/*
 * Add the callers of the user's PC to @trace.  ST_END_UNFINISHED says that a rule was
 * missing; @user->handle then leads to the rest of the walk too, if the stack could be
 * copied.  This and the next two need user access open, and page faults disabled.
 */
enum st_end st_user_walk(struct st_user *user, struct st_trace *trace);

/* How many bytes from @addr up, of at most @size, may be read. */
size_t st_user_readable(struct st_user *user, unsigned long addr, size_t size);

/* Copy bytes that may be read, up to the first fault.  Returns how many it copied. */
size_t st_user_copy(struct st_user *user, void *to, unsigned long addr, size_t size);

/* Any context.  @directly says that the caller holds none of the scheduler's locks. */
void st_worker_wake(bool directly);

/* The outer frames of a walk, which the worker found. */
struct st_tail {
	enum st_end end;
	unsigned int count;
	unsigned long *frames;		/* NULL if they have been evicted */
};

/* Take another reference, or drop one.  Any context. */
void st_handle_get(struct st_handle *handle);
void st_handle_put(struct st_handle *handle);

/*
 * The sample of an unfinished walk is being stored.  Returns how the walk ended.  If that
 * is still ST_END_UNFINISHED, the worker may later add one to @ends[end].  It does so with
 * interrupts masked, and only if the handle has not been settled.  Any context.
 */
enum st_end st_handle_store(struct st_handle *handle, u64 ends[ST_END_COUNT]);

/* Whether the worker still owes @handle something, and has for under @patience jiffies. */
bool st_handle_is_pending(const struct st_handle *handle, unsigned long patience);

/*
 * Stop waiting for a walk.  Returns its tail, or NULL if the worker has not finished it,
 * and from now on always the same.  Any context.
 */
const struct st_tail *st_handle_settle(struct st_handle *handle);

/* NULL if there is none, or none yet.  It lasts as long as the reference, but for eviction. */
const struct st_snapshot *st_handle_snapshot(const struct st_handle *handle);

/*
 * Keep the worker from freeing anything while a crash is printed, or let it.  Returns false if
 * it is doing so just now, and no handle may be looked at.  Any context.
 */
bool st_user_set_crashing(bool crashing);

/* The bytes that unwind rules take now, and the pool of stack copies.  Any context. */
size_t st_rules_bytes(void);
size_t st_pool_bytes(void);

/* The worker, or NULL.  It is only for comparing with a task. */
extern struct task_struct *st_worker_task;

/* The rest may sleep, and takes this folder's own locks. */

/* Take a reference to the worker.  The first starts it, and waits for every CPU. */
int st_user_get(void);

/* Drop one, whose probes no longer sample user space.  The last waits for every CPU. */
void st_user_put(void);

/* Wait until the worker has served every request, but not once the newest is 2 s old. */
void st_user_flush(void);

/* One user's part in the budget for snapshots and tails.  It starts as all zeroes. */
struct st_user_share {
	size_t bytes;
	bool pins;	/* it may look at snapshots and frames */
};

/*
 * Past the sum of all shares new snapshots are refused.  But while no share pins them,
 * the oldest handles are emptied to make room.
 */
void st_user_set_share(struct st_user_share *share, size_t bytes, bool pins);

/* The worker calls these whenever handles have used another eighth of the budget. */
void st_user_register_pressure_notifier(struct notifier_block *block);
void st_user_unregister_pressure_notifier(struct notifier_block *block);

/* At load, and after the last handle has been put.  The second waits for delayed fput()s. */
void st_user_init(void);
void st_user_exit(void);

#endif
