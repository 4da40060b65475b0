// SPDX-License-Identifier: GPL-2.0
/*
 * From a walk to the stack that is shown.  A walker cannot look up names, so the
 * judgements that need them are made here.
 */
#include <linux/err.h>
#include "stack.h"

const char *st_marker(enum st_end end)
{
	static const char * const markers[ST_END_COUNT] = {
		[ST_END_DEPTH]		= "[stopped:depth]",
		[ST_END_BOUNDS]		= "[stopped:bounds]",
		[ST_END_FAULT]		= "[stopped:fault]",
		[ST_END_NO_INFO]	= "[stopped:no-unwind-info]",
		[ST_END_TRAMPOLINE]	= "[stopped:trampoline]",
		[ST_END_UNFINISHED]	= "[stopped:unfinished]",
	};

	return markers[end];
}

static struct st_symbol *name_frame(struct st_symbols *symbols, unsigned long word)
{
	struct st_symbol *symbol = st_symbols_find(symbols, st_frame_site(word));
	struct st_symbol *next;

	/* An interrupted PC did run, even in generated code that has no name. */
	if (word & ST_FRAME_EXACT)
		return symbol ?: &st_unknown_symbol;
	if (IS_ERR(symbol) || (symbol && word != symbol->code.high))
		return symbol;

	/* A trampoline is returned to at its first byte, with no call before it. */
	next = st_symbols_find(symbols, word);
	return IS_ERR(next) || (next && next->role == ST_ROLE_TRAMPOLINE) ? next : symbol;
}

/* @nr is the frame's place in the walk. */
static enum st_end add_frame(struct st_stack *stack, struct st_frame frame, unsigned int nr,
			     unsigned int depth)
{
	if (!frame.symbol)
		return ST_END_NO_INFO;
	if (frame.symbol->role == ST_ROLE_TRAMPOLINE)
		return ST_END_TRAMPOLINE;
	if (frame.symbol->role == ST_ROLE_HIDDEN ||
	    (frame.symbol->role == ST_ROLE_RECORDER && nr && !stack->count))
		return ST_GO_ON;
	if (stack->count == depth)
		return ST_END_DEPTH;
	stack->frames[stack->count++] = frame;
	return ST_GO_ON;
}

/* The fast path adds the frames from @next on that lie inside plain functions in the index. */
static unsigned int add_cached(struct st_stack *stack, struct st_symbols *symbols,
			       const struct st_sample *sample, unsigned int next)
{
	unsigned int room = min_t(unsigned int, sample->kernel_frames - next,
				  sample->spec.depth - stack->count);
	const unsigned long *word = &sample->frames[next], *end = word + room;
	struct st_frame *frame = &stack->frames[stack->count];

	for (; word != end; word++) {
		struct st_symbol *symbol = *st_symbols_slot(symbols, st_frame_site(*word));

		if (!symbol || *word <= symbol->code.low || *word >= symbol->code.high)
			break;
		if (symbol->role == ST_ROLE_PLAIN)
			*frame++ = (struct st_frame){ *word, symbol };
		else if (symbol->role != ST_ROLE_HIDDEN)
			break;
	}
	stack->count = frame - stack->frames;
	return word - sample->frames;
}

int st_stack_resolve(struct st_stack *stack, struct st_symbols *symbols,
		     const struct st_sample *sample)
{
	enum st_end end = ST_GO_ON;
	unsigned int i;

	stack->count = 0;
	for (i = 0; end == ST_GO_ON; i++) {
		struct st_frame frame;

		i = add_cached(stack, symbols, sample, i);
		if (i == sample->kernel_frames)
			break;
		frame.word = sample->frames[i];
		frame.symbol = name_frame(symbols, frame.word);
		if (IS_ERR(frame.symbol))
			return PTR_ERR(frame.symbol);
		end = add_frame(stack, frame, i, sample->spec.depth);
	}
	stack->end = end == ST_GO_ON ? sample->kernel_end : end;
	return 0;
}

void st_user_frame_resolve(struct st_user_frame *frame, const struct st_user_stack *stack,
			   unsigned int nr)
{
	unsigned long word = nr < stack->nr_inner ? stack->inner[nr] :
						    stack->outer[nr - stack->nr_inner];
	const struct st_mapping *mapping = frame->mapping;
	unsigned long site = st_frame_site(word);

	if (stack->snapshot && !(mapping && st_range_holds(&mapping->range, site, 1)))
		mapping = st_snapshot_find(stack->snapshot, site);
	frame->mapping = mapping;
	frame->offset = st_frame_address(word);
	if (mapping)
		frame->offset += mapping->offset - mapping->range.low;
}

/*
 * A walk has found the mapping of each frame but its last.  Only one that was left to the worker
 * may have done so in another snapshot.
 */
static noinline void count_unnamed(struct st_user_stack *stack, bool deferred)
{
	struct st_user_frame frame = {};
	unsigned int nr;

	for (nr = deferred || !stack->snapshot ? 0 : stack->count - 1; nr < stack->count; nr++) {
		st_user_frame_resolve(&frame, stack, nr);
		stack->unnamed += !frame.mapping;
	}
}

static __always_inline void gather(struct st_user_stack *stack, const struct st_sample *sample,
				   const struct st_handle *handle, const struct st_tail *tail)
{
	stack->snapshot = handle ? st_handle_snapshot(handle) : NULL;
	stack->inner = st_sample_user_frames(sample);
	stack->nr_inner = sample->user_frames;
	stack->count = stack->nr_inner;
	stack->unnamed = 0;
	stack->end = sample->user_frames ? sample->user_end : ST_END_ROOT;
	if (tail && (tail->frames || !tail->count)) {
		stack->outer = tail->frames;
		stack->count += tail->count;
		stack->end = tail->end;
	}
	/* A root that a return address leads to is known by a rule of its file. */
	if (!stack->snapshot || sample->user_end != ST_END_ROOT ||
	    (stack->count && stack->inner[stack->count - 1] & ST_FRAME_EXACT))
		count_unnamed(stack, sample->user_end == ST_END_UNFINISHED);
}

void st_user_stack_resolve(struct st_user_stack *stack, const struct st_sample *sample)
{
	gather(stack, sample, sample->handle, st_sample_tail(sample));
}

void st_user_stack_peek(struct st_user_stack *stack, const struct st_sample *sample,
			const struct st_handle *handle)
{
	gather(stack, sample, handle, NULL);
}
