// SPDX-License-Identifier: GPL-2.0
/*
 * The user walk in the worker, on a copy of the stack.  A walk that would have to wait
 * starts again later.  The rules that it has learnt by then make that cheap.
 */
#include <linux/slab.h>
#include "internal.h"

#define UNKEPT_PATIENCE	HZ

static struct finisher {
	struct st_unwind unwind;
	const struct st_copy *copy;
	enum st_end read_end;		/* what the last read from @copy gave */
	unsigned long frames[ST_MAX_DEPTH];
} *finisher;

static bool read_copy(struct st_unwind *unwind, unsigned long addr, unsigned long *word)
{
	finisher->read_end = st_copy_read(finisher->copy, addr, word);
	return finisher->read_end == ST_GO_ON;
}

/* Returns 0, -ETIME, or an error of st_code_learn(). */
static int get_rule(const struct st_walk *walk, struct st_rule *rule)
{
	const struct st_snapshot *snapshot = walk->maps->snapshot;
	const struct st_unwind *unwind = &finisher->unwind;
	const struct st_mapping *mapping;
	const struct st_rule *known;
	struct st_site site;

	mapping = st_locate(snapshot, unwind, &site);
	if (!mapping && snapshot->partial)
		return -ESTALE;
	if (!mapping) {
		*rule = (struct st_rule){ .kind = ST_RULE_NO_CALL };
		return 0;
	}
	known = site.file ? st_rules_find(&site) : NULL;
	if (known) {
		*rule = *known;
		return 0;
	}
	/* A rule that is not kept serves no later walk, so an old one must not hold those up. */
	if (!site.file && !st_handle_is_pending(&walk->handle, UNKEPT_PATIENCE))
		return -ETIME;
	st_worker_yield();
	return st_code_learn(finisher->copy->mm, mapping, &site, unwind, rule);
}

/* Returns how the walk ended, or ST_GO_ON if it would have to wait. */
static enum st_end unwind_copy(struct st_walk *walk, struct st_trace *trace)
{
	struct st_unwind *unwind = &finisher->unwind;
	enum st_end end = ST_GO_ON;
	struct st_rule rule;
	int err;

	if (walk->awaits_fetch && walk->fetches_ended == st_fetches_ended())
		return ST_GO_ON;
	walk->fetches_ended = st_fetches_ended();

	finisher->copy = walk->copy;
	*unwind = walk->copy->unwind;
	unwind->read = read_copy;
	if (unwind->regs)
		unwind->regs = unwind->saved_regs;

	while (end == ST_GO_ON) {
		err = get_rule(walk, &rule);
		walk->awaits_fetch = err == -EINPROGRESS;
		if (err == -EAGAIN || err == -EINPROGRESS)
			return ST_GO_ON;
		if (err == -ESTALE)
			WRITE_ONCE(walk->maps->outdated, true);
		if (err)
			return err == -EFAULT ? ST_END_FAULT : ST_END_UNFINISHED;
		end = st_unwind_step(unwind, &rule, trace);
	}
	return end == ST_END_FAULT ? finisher->read_end : end;
}

static void save_tail(struct st_tail *tail, enum st_end end, unsigned int count)
{
	size_t size = count * sizeof(*tail->frames);

	tail->frames = count ? st_budget_alloc(size) : NULL;
	tail->count = tail->frames ? count : 0;
	tail->end = tail->count == count ? end : ST_END_UNFINISHED;
	if (tail->frames)
		memcpy(tail->frames, finisher->frames, size);
}

/* Masking makes the two steps one for whoever drops the walk and then sends every CPU an IPI. */
static void publish(struct st_walk *walk)
{
	enum st_end end = walk->tail.end;

	local_irq_disable();
	if (st_handle_advance(&walk->handle, ST_DONE) == ST_STORED)
		WRITE_ONCE(walk->ends[end], walk->ends[end] + 1);
	local_irq_enable();
}

bool st_walk_serve(struct st_walk *walk, bool give_up)
{
	struct st_trace trace = { finisher->frames, finisher->frames + walk->copy->room };
	/* Whoever stops the worker gives its walks up, since only a kthread can borrow an mm. */
	bool wanted = atomic_read(&walk->handle.state) != ST_DROPPED && current == st_worker_task;
	enum st_end end = ST_END_UNFINISHED;
	struct st_copy *copy = walk->copy;

	if (wanted && !st_handle_is_done(&walk->maps->handle))
		end = ST_GO_ON;
	else if (wanted && walk->maps->snapshot)
		end = unwind_copy(walk, &trace);
	if (end == ST_GO_ON && !give_up)
		return false;

	save_tail(&walk->tail, end == ST_GO_ON ? ST_END_UNFINISHED : end,
		  trace.next - finisher->frames);
	if (copy->old_page)
		st_fetch_memory(copy->mm, copy->old_page);
	st_mmput(copy->mm);
	st_copy_free(copy);
	walk->copy = NULL;
	publish(walk);
	st_handle_retire(&walk->handle);
	return true;
}

int st_finish_start(void)
{
	finisher = kmalloc(sizeof(*finisher), GFP_KERNEL);
	return finisher ? 0 : -ENOMEM;
}

void st_finish_stop(void)
{
	kfree(finisher);
	finisher = NULL;
}
