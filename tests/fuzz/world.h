/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for a walker, made from the input.  A word of a stack gets its value when
 * it is first read, so no input is spent on words that no walker looks at.  A read
 * that is misaligned or outside the stacks fails the run.
 */
#ifndef FUZZ_WORLD_H
#define FUZZ_WORLD_H

#include <stacktap/memory.h>
#include <stacktap/walk.h>
#include "input.h"

#define STACK_SIZE	0x2000
#define TEXT_SIZE	0x4000

/* The text is a piece of this size over and over, so every address in it has code. */
#define CODE_SIZE	512
/* Most addresses of code lie in the piece that starts this far into the text. */
#define CODE_PAGE	0x1000

/* The other stack is for interrupts. */
enum { OTHER_STACK, MAIN_STACK, STACKS };

struct world {
	unsigned int word_size;
	unsigned long text;
	unsigned long stacks[STACKS];
	unsigned long magic;	/* a value that means something to the walker */
};

enum walk { FROM_HERE, STOPPED };

/* Start on an input, whose first byte chooses the walk. */
enum walk start_walk(const u8 *data, size_t size);

/* The code starts as @sample, and the input moves and overwrites units of @unit bytes. */
void make_world(const struct world *world, const void *sample, size_t size, unsigned int unit);

/* Any value at all, but mostly one that leads somewhere. */
unsigned long take_word(unsigned long near);
unsigned long take_code_address(void);
/* An aligned word of a stack. */
unsigned long take_stack_address(unsigned int stack);

/* Registers for a walk of the kernel, and the stacks that it may read. */
struct st_stopped take_stopped(struct st_stacks *stacks);

typedef enum st_end kernel_walk_t(struct st_trace *trace, bool stopped);

/*
 * A walk must end, soon and within its room.  It must give the same again, now that
 * its caches are warm, and the start of the same in less room.
 */
void check_walk(enum walk kind, kernel_walk_t *walk);

#endif
