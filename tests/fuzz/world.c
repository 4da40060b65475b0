// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "world.h"

#define MAX_DEPTH	40

static struct world world;
static u8 code[CODE_SIZE];
static unsigned long values[STACKS * STACK_SIZE / 4];
static bool chosen[ARRAY_SIZE(values)];
static unsigned long recent[16];
static unsigned int nr_recent, reads;

/* A walk of a stopped thread has more to do, so it gets two inputs in three. */
enum walk start_walk(const u8 *data, size_t size)
{
	start_input(data, size);
	return take(1) % 3 ? STOPPED : FROM_HERE;
}

void make_world(const struct world *new, const void *sample, size_t size, unsigned int unit)
{
	unsigned int edits, i;

	assert(size <= CODE_SIZE);
	world = *new;
	memset(chosen, 0, sizeof(chosen));
	memset(recent, 0, sizeof(recent));
	nr_recent = 0;
	for (i = 0; i < CODE_SIZE; i++)
		code[i] = ((const u8 *)sample)[i % size];

	for (edits = take(1) % 32; edits; edits--) {
		unsigned int to = take(1) * unit, kind = take(1), from = take(1) * unit;

		for (i = 0; i < unit * (1 + kind % 4); i++)
			code[(to + i) % CODE_SIZE] = kind & 4 ? take(1) :
						     ((const u8 *)sample)[(from + i) % size];
	}
}

unsigned long take_code_address(void)
{
	return world.text + CODE_PAGE + take(2) % CODE_SIZE;
}

unsigned long take_stack_address(unsigned int stack)
{
	return world.stacks[stack] + STACK_SIZE - (1 + take(2) % (STACK_SIZE / world.word_size)) *
						  world.word_size;
}

static unsigned long choose_word(unsigned long near)
{
	unsigned int kind = take(1) % 16;

	switch (kind) {
	case 0 ... 2:
		return near + take(1) * world.word_size;
	case 3:
		return near + (s16)take(2);
	case 4 ... 5:
		return take_stack_address(kind % STACKS);
	case 6 ... 7:
		return take_code_address() & ~3UL;
	case 8:
		return take_code_address();
	case 9:
		return world.text + (s16)take(2);
	case 10 ... 11:
		return recent[(nr_recent - 1 - take(1)) % ARRAY_SIZE(recent)];
	case 12:
		return world.magic;
	case 13:
		return 0;
	case 14:
		return (s8)take(1);
	default:
		return take(world.word_size);
	}
}

unsigned long take_word(unsigned long near)
{
	unsigned long word = choose_word(near) & ~0UL >> (64 - 8 * world.word_size);

	recent[nr_recent++ % ARRAY_SIZE(recent)] = word;
	return word;
}

struct st_stopped take_stopped(struct st_stacks *stacks)
{
	unsigned int first = take(1) % STACKS, stack;
	struct st_stopped at = {};

	st_stacks_init(stacks);
	for (stack = first; stack < STACKS; stack++)
		st_stacks_add(stacks, world.stacks[stack], world.stacks[stack] + STACK_SIZE);
	at.pc = take_word(take_code_address());
	at.lr = take_word(at.pc);
	at.sp = take_word(take_stack_address(first));
	at.fp = take_word(at.sp);
	at.at_entry = take(1) % 2;
	return at;
}

/* Where @addr lies in all the stacks put end to end, or -1. */
static long offset_of(unsigned long addr)
{
	unsigned int stack;

	for (stack = 0; stack < STACKS; stack++)
		if (addr - world.stacks[stack] < STACK_SIZE)
			return stack * STACK_SIZE + addr - world.stacks[stack];
	return -1;
}

unsigned long st_read_stack(unsigned long addr)
{
	long index = offset_of(addr) / 4;

	assert(offset_of(addr) >= 0 && addr % world.word_size == 0);
	if (!chosen[index])
		values[index] = take_word(addr);
	chosen[index] = true;
	reads++;
	return values[index];
}

bool st_read_text(void *to, unsigned long addr, size_t size)
{
	size_t i;

	if (addr - world.text > TEXT_SIZE - size)
		return false;
	for (i = 0; i < size; i++)
		((u8 *)to)[i] = code[(addr + i) % CODE_SIZE];
	return true;
}

struct result {
	enum st_end end;
	size_t count;
	unsigned long frames[MAX_DEPTH];
};

/* The room ends where the array does, so that ASan sees an overrun. */
static struct result run(enum walk kind, kernel_walk_t *walk, size_t depth)
{
	unsigned long room[MAX_DEPTH], *first = room + MAX_DEPTH - depth;
	struct st_trace trace = { first, first + depth };
	struct result result;

	reads = 0;
	result.end = walk(&trace, kind == STOPPED);
	result.count = trace.next - first;
	assert(result.end < ST_END_COUNT && result.count <= depth);
	assert(result.end != ST_END_DEPTH || result.count == depth);
	assert(reads <= 32 * (result.count + 16));
	memcpy(result.frames, first, result.count * sizeof(*first));
	return result;
}

static bool starts_with(const struct result *whole, const struct result *start)
{
	return start->count <= whole->count &&
	       !memcmp(whole->frames, start->frames, start->count * sizeof(*start->frames));
}

void check_walk(enum walk kind, kernel_walk_t *walk)
{
	struct result cold = run(kind, walk, MAX_DEPTH);
	struct result again = run(kind, walk, MAX_DEPTH);

	assert(starts_with(&again, &cold) && again.end == cold.end && again.count == cold.count);
	if (cold.count) {
		again = run(kind, walk, take(1) % cold.count);
		assert(starts_with(&cold, &again));
		/* A fast path may take a root for a frame, if it holds what no kernel would. */
		assert(again.end == ST_END_DEPTH || again.end == ST_END_ROOT);
	}
}
