// SPDX-License-Identifier: GPL-2.0
/*
 * A kretprobe puts its trampoline in place of a return address, and keeps the true one in a
 * list on the task, innermost first.  Not every architecture notes which frame an entry is
 * for, so they are matched by their order.  That is proof only if the walk has reached its
 * root and used every entry.  Any other walk is cut at its first trampoline.
 */
#include <linux/kprobes.h>
#include <stacktap/compat.h>
#include <stacktap/memory.h>
#include "returns.h"

/* PowerPC has a kprobe of its own on the trampoline's first instruction. */
#define LOOKUP_OFFSET	4

unsigned long st_return_trampoline __read_mostly;

/* A second probe on one frame has saved the trampoline, so such an entry does not count. */
static unsigned long return_in(const struct llist_node *node)
{
	unsigned long addr = st_frame_address(st_hooked_return(node));

	return addr == st_return_trampoline ? 0 : addr;
}

/* The return address of this number; or 0.  Another task's list may change as it is read. */
static unsigned long find_return(const struct st_trace *trace, unsigned int nr)
{
	const struct llist_node *node = trace->task ? st_first_hooked_return(trace->task) : NULL;
	unsigned int steps;

	for (steps = 0; node && steps < ST_MAX_DEPTH; node = READ_ONCE(node->next), steps++)
		if (return_in(node) && !nr--)
			return return_in(node);
	return 0;
}

/* Some kernels put the true address in each entry as they call its handler. */
unsigned int st_count_spent_returns(const struct llist_node *own, unsigned long replaced)
{
	unsigned int count = st_frame_address(replaced) == st_return_trampoline;
	const struct llist_node *node;

	for (node = st_first_hooked_return(current); node; node = node == own ? NULL : node->next)
		count += !!return_in(node);
	return count;
}

static unsigned long take_return(struct st_trace *trace, unsigned long *frame)
{
	if (!trace->first_hooked)
		trace->first_hooked = frame;
	return find_return(trace, trace->returns++) ?: st_return_trampoline;
}

unsigned long st_take_hooked_return(struct st_trace *trace)
{
	return take_return(trace, trace->next);
}

enum st_end st_unhook_returns(struct st_trace *trace, unsigned long *frame, enum st_end end)
{
	for (; frame != trace->next; frame++)
		if (*frame == st_return_trampoline)
			*frame = take_return(trace, frame);
	if (!trace->first_hooked || (end == ST_END_ROOT && find_return(trace, trace->returns - 1) &&
				     !find_return(trace, trace->returns)))
		return end;
	trace->next = trace->first_hooked;
	return ST_END_TRAMPOLINE;
}

/* The trampoline is not exported.  A kprobe has found its address even if it is then refused. */
void st_returns_init(void)
{
	struct kprobe kp = {
		.symbol_name = ST_RETURN_TRAMPOLINE,
		.offset = LOOKUP_OFFSET,
		.flags = KPROBE_FLAG_DISABLED,
	};

	if (!ST_HAS_HOOKED_RETURNS)
		return;
	if (!register_kprobe(&kp))
		unregister_kprobe(&kp);
	if (kp.addr)
		st_return_trampoline = st_frame_address((unsigned long)kp.addr - LOOKUP_OFFSET);
}
