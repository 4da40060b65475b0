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
	unsigned int nr_inner;
	const unsigned long *inner;		/* the frames that the probe found */
	const unsigned long *outer;		/* and those that the worker found */
};

struct st_user_frame {
	const struct st_mapping *mapping;	/* NULL if the frame is unnamed */
	u64 offset;				/* in its file, or else its address */
};

/* Name the @nr-th frame of @stack.  @frame is zeroes, or has another of its frames. */
void st_user_frame_resolve(struct st_user_frame *frame, const struct st_user_stack *stack,
			   unsigned int nr);

/* Name the kernel's frames, from @symbols that answer for the sample's time.  Sleeps. */
int st_stack_resolve(struct st_stack *stack, struct st_symbols *symbols,
		     const struct st_sample *sample);

/* Gather the user's frames.  The result lasts as long as the sample.  Any context. */
void st_user_stack_resolve(struct st_user_stack *stack, const struct st_sample *sample);

/* The same without the frames that the worker owes.  @handle is the sample's, or NULL. */
void st_user_stack_peek(struct st_user_stack *stack, const struct st_sample *sample,
			const struct st_handle *handle);

/* The frame that says how a walk ended, or NULL for one that reached its root.  Any context. */
const char *st_marker(enum st_end end);

#endif
