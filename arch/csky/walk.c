// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <stacktap/memory.h>
#include "scan.h"
#include "walk.h"

#define BOOT_FRAMES_SIZE	192

/* What the last frame was, and so what must lead to the next. */
enum stage { IN_FUNCTION, IN_ENTRY };

struct walk {
	const struct st_text *text;
	struct st_trace *trace;
	struct st_range on;	/* ends at the user's registers, if there are any */
	bool idle;
	enum stage stage;
	unsigned long fp;
};

/* The registers of a function that was stopped.  Its SP is the low end of the stack. */
struct stopped {
	unsigned long pc;
	unsigned long lr;
	unsigned long t1;
};

static bool holds_record(const struct walk *walk, unsigned long fp)
{
	return IS_ALIGNED(fp, 4) && st_range_holds(&walk->on, fp, ST_RECORD_SIZE);
}

static bool is_entry(const struct walk *walk, unsigned long addr)
{
	return st_range_holds(&walk->text->entry, addr, 1);
}

static enum st_end add_frame(struct walk *walk, unsigned long frame)
{
	return st_trace_add(walk->trace, frame) ? ST_GO_ON : ST_END_DEPTH;
}

/*
 * Entry code sets LR to ret_from_exception by hand, and ends no routine with a
 * call that returns elsewhere.  So its addresses are all named as they are.
 */
static enum st_end add_entry(struct walk *walk, unsigned long addr)
{
	walk->stage = IN_ENTRY;
	return add_frame(walk, addr | ST_FRAME_EXACT);
}

static enum st_end add_return(struct walk *walk, unsigned long addr)
{
	enum st_call call = st_call_before(walk->text->fetch, addr);

	if (call == ST_CALL_UNREADABLE)
		return ST_END_NO_INFO;
	if (call == ST_CALL_NONE)
		return ST_END_TRAMPOLINE;
	/* The function tracer's stub has no record, so the traced function would be skipped. */
	if (call == ST_CALL_LINKER && st_range_holds(&walk->text->tracer, addr, 0))
		return ST_END_TRAMPOLINE;
	return add_frame(walk, addr);
}

static unsigned long unhook(struct walk *walk, unsigned long addr)
{
	return st_is_hooked_return(addr) ? st_take_hooked_return(walk->trace) : addr;
}

static enum st_end add_caller(struct walk *walk, unsigned long addr)
{
	addr = unhook(walk, addr);
	return is_entry(walk, addr) ? add_entry(walk, addr) : add_return(walk, addr);
}

/* An idle task's outermost callers are init code, whose pages hold something else by now. */
static bool is_from_boot(const struct walk *walk)
{
	return walk->idle && walk->on.high - walk->on.low <= BOOT_FRAMES_SIZE;
}

/*
 * A function with another layout has saved other registers where the record
 * should be, so neither word is believed unless both make sense.
 */
static enum st_end follow_record(struct walk *walk)
{
	unsigned long record = walk->fp, lr;

	if (!holds_record(walk, record))
		return ST_END_BOUNDS;

	lr = unhook(walk, st_read_stack(record + ST_RECORD_LR));
	walk->fp = st_read_stack(record + ST_RECORD_FP);
	walk->on.low = record + ST_RECORD_SIZE;
	if (is_entry(walk, lr))
		return add_entry(walk, lr);
	if (holds_record(walk, walk->fp))
		return is_from_boot(walk) ? add_frame(walk, lr) : add_return(walk, lr);

	/* head.S jumps to the idle task's first function with whatever r8 and LR held. */
	if (walk->idle && walk->on.high - walk->on.low <= ST_MAX_GAP)
		return ST_END_ROOT;
	/* Under a tracer of returns, a function that entry code called looks like this. */
	if (st_call_before(walk->text->fetch, lr) == ST_CALL_NONE)
		return ST_END_TRAMPOLINE;
	return ST_END_BOUNDS;
}

static bool read_place(const struct walk *walk, const struct stopped *regs, int place,
		       unsigned long *value)
{
	unsigned long addr = walk->on.low + place * 4;

	if (place == ST_IN_FP)
		*value = walk->fp;
	else if (place == ST_IN_LR)
		*value = regs->lr;
	else if (place == ST_IN_T1)
		*value = regs->t1;
	else if (place >= 0 && st_range_holds(&walk->on, addr, 4))
		*value = st_read_stack(addr);
	else
		return false;
	return true;
}

/* Make @regs the caller's.  They are all known, and it is as if stopped, only if @traced. */
static enum st_end leave_stopped(struct walk *walk, struct stopped *regs, bool *traced)
{
	struct st_caller caller;
	unsigned long pc, fp;

	if (!st_find_caller(walk->text->fetch, regs->pc, walk->fp - walk->on.low, &caller))
		return ST_END_NO_INFO;

	*traced = caller.lr != ST_NOWHERE;
	if (!read_place(walk, regs, caller.pc, &pc) || !read_place(walk, regs, caller.fp, &fp) ||
	    (*traced && !read_place(walk, regs, caller.lr, &regs->lr)))
		return ST_END_BOUNDS;
	if (*traced && !st_follows_tracer_call(walk->text->fetch, pc))
		return ST_END_NO_INFO;

	if (*traced)
		walk->on.low += caller.sp * 4;
	else if (caller.fp >= 0)
		walk->on.low += (caller.fp + 1) * 4;
	walk->fp = fp;
	regs->pc = pc;
	return add_caller(walk, pc);
}

/* Even a leaf calls _mcount, so the function that _mcount returns to needs a scan too. */
static enum st_end add_callers(struct walk *walk, struct stopped *regs)
{
	bool traced = false;
	enum st_end end = leave_stopped(walk, regs, &traced);

	if (end != ST_GO_ON || !traced)
		return end;
	end = leave_stopped(walk, regs, &traced);
	return end == ST_GO_ON && traced ? ST_END_NO_INFO : end;
}

static enum st_end cross_exception(struct walk *walk, unsigned long frame)
{
	struct stopped regs = {
		.pc = st_read_stack(frame + ST_REGS_PC),
		.lr = st_read_stack(frame + ST_REGS_LR),
		.t1 = st_read_stack(frame + ST_REGS_T1),
	};

	walk->fp = st_read_stack(frame + ST_REGS_FP);
	walk->on.low = frame + ST_REGS_SIZE;
	if (is_entry(walk, regs.pc))
		return add_entry(walk, regs.pc);

	walk->stage = IN_FUNCTION;
	if (!st_trace_add(walk->trace, regs.pc | ST_FRAME_EXACT))
		return ST_END_DEPTH;
	return add_callers(walk, &regs);
}

/* An exception in the kernel pushes its registers right below the SP that it saves among them. */
static bool is_exception(const struct walk *walk, unsigned long frame)
{
	return st_range_holds(&walk->on, frame, ST_REGS_SIZE) &&
	       st_read_stack(frame + ST_REGS_SP) == frame + ST_REGS_SIZE &&
	       st_read_stack(frame + ST_REGS_SR) & ST_SR_KERNEL;
}

/* Every word of the gap has been written since the exception, so none is an old frame's. */
static noinline enum st_end leave_entry(struct walk *walk)
{
	unsigned long frame;

	for (frame = walk->on.low; frame <= walk->on.low + ST_MAX_GAP; frame += 4) {
		if (frame == walk->on.high && !walk->idle)
			return ST_END_ROOT;
		if (is_exception(walk, frame))
			return cross_exception(walk, frame);
	}
	return ST_END_NO_INFO;
}

static enum st_end walk_on(struct walk *walk, enum st_end end)
{
	while (end == ST_GO_ON)
		end = walk->stage == IN_ENTRY ? leave_entry(walk) : follow_record(walk);
	return end;
}

enum st_end st_walk_records(const struct st_text *text, struct st_range stack, bool idle,
			    unsigned long fp, struct st_trace *trace)
{
	struct walk walk = { text, trace, stack, idle, IN_FUNCTION, fp };

	walk.on.high -= idle ? 0 : ST_REGS_SIZE;
	return walk_on(&walk, ST_GO_ON);
}

enum st_end st_walk_from_exception(const struct st_text *text, struct st_range stack, bool idle,
				   struct st_trace *trace)
{
	struct walk walk = { text, trace, stack, idle, IN_FUNCTION, 0 };

	walk.on.high -= idle ? 0 : ST_REGS_SIZE;
	if (!IS_ALIGNED(stack.low, 4) || !st_range_holds(&walk.on, stack.low, ST_REGS_SIZE))
		return ST_END_BOUNDS;
	return walk_on(&walk, cross_exception(&walk, stack.low));
}

enum st_end st_walk_from_entry(const struct st_text *text, struct st_range stack, bool idle,
			       const struct st_stopped *entry, struct st_trace *trace)
{
	struct walk walk = { text, trace, stack, idle, IN_FUNCTION, entry->fp };

	walk.on.high -= idle ? 0 : ST_REGS_SIZE;
	if (!st_trace_add(trace, entry->pc | ST_FRAME_EXACT))
		return ST_END_DEPTH;
	if (!IS_ALIGNED(stack.low, 4) || !st_range_holds(&walk.on, stack.low, 0))
		return ST_END_BOUNDS;
	return walk_on(&walk, add_caller(&walk, entry->lr));
}
