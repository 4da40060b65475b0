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

/* Each caller was checked against the snapshot when it was found, so this only names them. */
static void add_user_frames(struct st_user_stack *stack, const unsigned long *words,
			    unsigned int count)
{
	struct st_user_frame *frame = &stack->frames[stack->count];
	const struct st_mapping *mapping = NULL;
	struct st_range known = {};

	for (stack->count += count; count--; words++) {
		unsigned long site = st_frame_site(*words);

		if (site - known.low >= known.high - known.low) {
			mapping = stack->snapshot ? st_snapshot_find(stack->snapshot, site) : NULL;
			known = mapping ? mapping->range : (struct st_range){};
			stack->unnamed += !mapping;
		}
		*frame++ = (struct st_user_frame){ *words, mapping };
	}
}

static __always_inline void name_user_stack(struct st_user_stack *stack,
					    const struct st_sample *sample,
					    const struct st_handle *handle,
					    const struct st_tail *tail)
{
	stack->snapshot = handle ? st_handle_snapshot(handle) : NULL;
	stack->count = 0;
	stack->unnamed = 0;
	stack->end = sample->user_frames ? sample->user_end : ST_END_ROOT;
	add_user_frames(stack, st_sample_user_frames(sample), sample->user_frames);
	if (tail && (tail->frames || !tail->count)) {
		add_user_frames(stack, tail->frames, tail->count);
		stack->end = tail->end;
	}
}

void st_user_stack_resolve(struct st_user_stack *stack, const struct st_sample *sample)
{
	name_user_stack(stack, sample, sample->handle, st_sample_tail(sample));
}

void st_user_stack_peek(struct st_user_stack *stack, const struct st_sample *sample,
			const struct st_handle *handle)
{
	name_user_stack(stack, sample, handle, NULL);
}
