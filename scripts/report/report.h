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
	const char *whole;	/* likewise, but the same for all addresses in one function */
	const char *line;	/* "file:number", or NULL */
	const struct st_place *inlined_in;
	bool kernel;
	bool marker;
	const void *item;	/* what the sums have made of it; or NULL */
};

struct st_frame {
	const struct st_place *place;
	u64 address;		/* of a user frame, its offset in its file */
	u64 offset;		/* in the function */
	u64 ip;			/* as perf's call chain would have it; text has none */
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
	const char *unit;	/* of the weight */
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

/* Both ends count. */
struct st_period {
	u64 from;
	u64 to;
};

struct st_options {
	const char **sysroots;
	size_t sysroot_count;
	const char *event;
	const char *comm;
	struct st_period time;
	u64 last;		/* nanoseconds before the capture's end; or 0 */
	bool no_idle;
	const char *base;	/* the path of the capture to compare with; or NULL */
	const char *base_sysroot;
	const char *file;	/* the path to write to, for an output that takes one */
	unsigned long top;	/* or 0 for all */
	bool lines;
};

extern struct st_options st_options;

/*
 * Only @sample is required.  A loss is a sample with no more than a time, a CPU and a weight.
 * @record gets the records of perf's stream that describe the board, without their header.
 */
struct st_output {
	void (*start)(void);
	void (*sample)(const struct st_sample *sample);
	void (*loss)(const struct st_sample *loss);
	void (*record)(u32 type, u16 misc, const u8 *body, size_t size);
	void (*finish)(void);
	bool needs_no_stack;
	bool needs_survey;
	bool prints_each;	/* as it comes */
	bool compares;		/* it can take --diff */
};

extern const struct st_output st_heaviest_output, st_folded_output, st_flame_output;
extern const struct st_output st_functions_output, st_threads_output;
extern const struct st_output st_script_output, st_regs_output;
extern const struct st_output st_pprof_output, st_timeline_output, st_perf_output;

/* The capture that is being read. */
struct st_reading {
	const char *path;	/* NULL for standard input */
	bool is_base;		/* of --diff */
	bool is_survey;		/* a first pass, which delivers nothing and says nothing */
	struct st_period period;
	u64 seen;
	u64 kept;
	u64 lost;
};

extern struct st_reading st_reading;

/* Open the capture at @path, or standard input for "-". */
FILE *st_open_input(const char *path);

/* Give that to the output, and close it.  Returns whether all of it was sound. */
bool st_read_input(FILE *input, const char *path, bool is_base);

/* What a reader calls.  It asks first whether a sample is wanted, since stacks are dear. */
bool st_select_sample(struct st_sample *sample);
bool st_wants_stacks(void);
void st_deliver_sample(const struct st_sample *sample);
void st_deliver_loss(const struct st_sample *loss);
void st_deliver_record(u32 type, u16 misc, const u8 *body, size_t size);

extern const struct st_output *st_output;

/* @done is how much of @input has been read. */
void st_show_progress(FILE *input, u64 done);

/* Open the file that the output's option names, or standard output for "-". */
FILE *st_open_output(void);
void st_close_output(FILE *file);

static inline void st_add_frame(struct st_stack *stack, struct st_frame frame)
{
	stack->frames = st_grow(stack->frames, stack->count, sizeof(frame));
	stack->frames[stack->count++] = frame;
}

#endif
