/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A reader turns its input into samples, and an output prints them.  Neither
 * knows the other.  Every string here is a name, as util.h defines it.
 */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include <stdio.h>
#include "util.h"

/* One function's part in a frame.  An address in inlined code has several. */
struct st_place {
	const char *function;	/* or NULL */
	const char *object;	/* the file or the module */
	const char *label;	/* the function, or else the object and the offset in it */
	const char *line;	/* "file:number", or NULL */
	const struct st_place *inlined_in;
	bool kernel;
	bool marker;
};

struct st_frame {
	const struct st_place *place;
	u64 address;		/* of a user frame, its offset in its file */
	u64 offset;		/* in the function */
};

/* Innermost first. */
struct st_stack {
	struct st_frame *frames;
	size_t count;
};

#define ST_MAX_REGS	64

/* In perf's numbering. */
struct st_user_regs {
	const struct st_machine *machine;	/* or NULL, if the board's is unknown */
	u64 abi;
	u64 mask;				/* 0 if none were saved */
	u64 value[ST_MAX_REGS];
};

struct st_sample {
	const char *event;
	const char *comm;
	const char *values;	/* as they follow the event in a head; safe, but no name */
	s32 pid;
	s32 tid;
	u32 cpu;
	u64 time;
	u64 weight;
	bool summed;		/* a folded line, which stands for any number of samples */
	struct st_stack stack;
	struct st_user_regs regs;
};

struct st_options {
	const char **sysroots;
	size_t sysroot_count;
	const char *event;
	const char *comm;
	const char *svg;
	unsigned long top;
	bool lines;
};

extern struct st_options st_options;

/* Only @sample is required.  A loss is a sample with no more than a time, a CPU and a weight. */
struct st_output {
	void (*start)(void);
	void (*sample)(const struct st_sample *sample);
	void (*loss)(const struct st_sample *loss);
	void (*finish)(void);
	bool needs_no_stack;
};

extern const struct st_output st_heaviest_output, st_folded_output, st_flame_output;
extern const struct st_output st_script_output, st_regs_output;

/* What a reader calls.  It asks first whether a sample is wanted, since stacks are dear. */
bool st_select_sample(const struct st_sample *sample);
bool st_wants_stacks(void);
void st_deliver_sample(const struct st_sample *sample);
void st_deliver_loss(const struct st_sample *loss);

void st_start_delivery(const struct st_output *output);

/* What came before input that is not @sound is still shown. */
void st_finish_delivery(bool sound);

/*
 * Return false, after a message, unless all of @input was a capture or the start of one,
 * or was text with samples in it.  Standard input has no @path.
 */
bool st_read_capture(FILE *input, const char *path);

/* @done is how much of @input has been read. */
void st_show_progress(FILE *input, u64 done);

static inline void st_add_frame(struct st_stack *stack, struct st_frame frame)
{
	stack->frames = st_grow(stack->frames, stack->count, sizeof(frame));
	stack->frames[stack->count++] = frame;
}

#endif
