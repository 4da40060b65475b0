/* SPDX-License-Identifier: GPL-2.0 */
/* A sample's two stacks, as they are shown. */
#ifndef STACKTAP_CORE_STACK_H
#define STACKTAP_CORE_STACK_H

#include "ksym/ksym.h"
#include "sample.h"

struct st_stack {
	unsigned int count;
	enum st_end end;
	struct st_frame {
		unsigned long word;
		struct st_symbol *symbol;
	} frames[ST_MAX_DEPTH];
};

/* With no frames it has no marker either. */
struct st_user_stack {
	const struct st_snapshot *snapshot;	/* NULL if there is none */
	unsigned int count;
	unsigned int unnamed;
	enum st_end end;
	struct st_user_frame {
		unsigned long word;
		const struct st_mapping *mapping;	/* NULL if the frame is unnamed */
	} frames[ST_MAX_DEPTH];
};

/* The frame's offset in its file, or else its address. */
static inline u64 st_user_frame_offset(const struct st_user_frame *frame)
{
	const struct st_mapping *mapping = frame->mapping;
	u64 addr = st_frame_address(frame->word);

	return mapping ? addr - mapping->range.low + mapping->offset : addr;
}

/* Name the kernel's frames, from @symbols that answer for the sample's time.  Sleeps. */
int st_stack_resolve(struct st_stack *stack, struct st_symbols *symbols,
		     const struct st_sample *sample);

/* Name the user's frames.  The result lasts as long as the sample.  Any context. */
void st_user_stack_resolve(struct st_user_stack *stack, const struct st_sample *sample);

/* The same without the frames that the worker owes.  @handle is the sample's, or NULL. */
void st_user_stack_peek(struct st_user_stack *stack, const struct st_sample *sample,
			const struct st_handle *handle);

/* The frame that says how a walk ended, or NULL for one that reached its root.  Any context. */
const char *st_marker(enum st_end end);

#endif
