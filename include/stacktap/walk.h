/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every walker shares: the stacks that it may read, the trace that it
 * fills, and the ways that it can end.  This compiles on the host too.
 */
#ifndef STACKTAP_WALK_H
#define STACKTAP_WALK_H

#include <linux/compiler.h>
#include <linux/types.h>

enum st_end {
	ST_END_ROOT,		/* the stack is whole */
	ST_END_DEPTH,		/* there was another frame, and no room for it */
	ST_END_BOUNDS,		/* the next frame is in no open stack */
	ST_END_FAULT,		/* memory could not be read */
	ST_END_NO_INFO,		/* nothing says where the caller is */
	ST_END_TRAMPOLINE,	/* a tracer has replaced a return address */
	ST_END_UNFINISHED,	/* a user walk lacked a rule, and the worker did not finish it */
	ST_END_COUNT,
	ST_GO_ON = ST_END_COUNT	/* a step's answer when the walk has not ended */
};

/*
 * A frame is one word.  A return address belongs to the instruction before it
 * and an interrupted PC to its own, so the second kind is stored with bit 0
 * set, which no architecture needs.  Either kind is then looked up minus one.
 */
#define ST_FRAME_EXACT	1UL

static inline unsigned long st_frame_address(unsigned long frame)
{
	return frame & ~ST_FRAME_EXACT;
}

static inline unsigned long st_frame_site(unsigned long frame)
{
	return frame - 1;
}

/* The most frames of one stack that a sample can hold. */
#define ST_MAX_DEPTH	512

struct task_struct;

/* Room for frames, which are added innermost first. */
struct st_trace {
	unsigned long *next;
	unsigned long *end;
	const struct task_struct *task;	/* whose kernel stack it is */
	unsigned long *first_hooked;	/* the first frame that a kretprobe had replaced; or NULL */
	unsigned long returns;		/* how many of those there have been */
};

static __always_inline bool st_trace_add(struct st_trace *trace, unsigned long frame)
{
	if (unlikely(trace->next == trace->end))
		return false;
	*trace->next++ = frame;
	return true;
}

/* Take the frame at @first out again. */
static inline void st_trace_drop(struct st_trace *trace, unsigned long *first)
{
	for (trace->next--; first != trace->next; first++)
		first[0] = first[1];
	if (trace->first_hooked)
		trace->first_hooked--;
}

/* The registers of kernel code that is about to run the instruction at @pc. */
struct st_stopped {
	unsigned long pc;
	unsigned long lr;
	unsigned long sp;
	unsigned long fp;
	bool at_entry;		/* of its function, whose caller is then in LR */
};

/* The addresses from @low up to, but not including, @high. */
struct st_range {
	unsigned long low;
	unsigned long high;
};

static __always_inline bool st_range_holds(const struct st_range *range,
					   unsigned long addr, unsigned long size)
{
	return addr >= range->low && addr <= range->high && size <= range->high - addr;
}

/* For bsearch(), from an address to an element that starts with its range. */
static inline int st_range_compare(const void *key, const void *element)
{
	unsigned long addr = *(const unsigned long *)key;
	const struct st_range *range = element;

	return addr < range->low ? -1 : addr >= range->high;
}

/* An NMI's stack, a hardirq stack, a softirq stack and the task's. */
#define ST_MAX_STACKS	4

/*
 * The stacks that a walk may still read, in the order in which it can meet
 * them.  None of them ever comes from a pointer that was read off a stack.
 *
 * A walker raises the low end of the stack that it is on past each frame, and
 * a stack once left is closed.  So every walk ends, whatever the stacks hold.
 */
struct st_stacks {
	struct st_range range[ST_MAX_STACKS];
	unsigned int count;
	unsigned int next;
};

static __always_inline void st_stacks_init(struct st_stacks *stacks)
{
	stacks->count = 0;
	stacks->next = 0;
}

static __always_inline void st_stacks_add(struct st_stacks *stacks,
					  unsigned long low, unsigned long high)
{
	stacks->range[stacks->count++] = (struct st_range){ low, high };
}

/* Make @on the next open stack that holds these bytes, closing all before it. */
static __always_inline bool st_stacks_enter(struct st_stacks *stacks, struct st_range *on,
					    unsigned long addr, unsigned long size)
{
	while (stacks->next < stacks->count) {
		*on = stacks->range[stacks->next++];
		if (st_range_holds(on, addr, size))
			return true;
	}
	return false;
}

#endif
