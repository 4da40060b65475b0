// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <stacktap/memory.h>
#include <stacktap/walk.h>
#include "unit.h"

struct region {
	struct st_range range;
	bool text;
	u8 *bytes;
};

static struct {
	struct region regions[16];
	unsigned int count;
	unsigned int word_size;
	unsigned long stack_reads;
	unsigned long text_reads;
} mem;

void mem_reset(unsigned int word_size)
{
	while (mem.count)
		free(mem.regions[--mem.count].bytes);
	mem.word_size = word_size;
	mem.stack_reads = 0;
	mem.text_reads = 0;
}

static void map(unsigned long low, unsigned long high, bool text)
{
	assert_true(mem.count < ARRAY_SIZE(mem.regions));
	mem.regions[mem.count++] = (struct region){ { low, high }, text, calloc(high - low, 1) };
}

void mem_map_stack(unsigned long low, unsigned long high)
{
	map(low, high, false);
}

void mem_map_text(unsigned long low, unsigned long high)
{
	map(low, high, true);
}

/* This does without st_range_holds(), which is itself under test. */
static u8 *find(unsigned long addr, size_t size, bool text)
{
	const struct region *region;

	for (region = mem.regions; region < mem.regions + mem.count; region++) {
		unsigned long offset = addr - region->range.low;
		unsigned long length = region->range.high - region->range.low;

		if (region->text == text && offset < length && offset + size <= length)
			return region->bytes + offset;
	}
	return NULL;
}

void mem_put(unsigned long addr, const void *from, size_t size)
{
	u8 *to = find(addr, size, false) ?: find(addr, size, true);

	if (to)
		memcpy(to, from, size);
	else
		fail_msg("the test stores to %#lx, which it has not mapped", addr);
}

void mem_put_word(unsigned long addr, unsigned long value)
{
	u32 narrow = value;

	mem_put(addr, mem.word_size == sizeof(narrow) ? (void *)&narrow : &value, mem.word_size);
}

unsigned long st_read_stack(unsigned long addr)
{
	const void *word = find(addr, mem.word_size, false);

	if (!word || addr % mem.word_size) {
		fail_msg("read of %#lx, which is no word of a stack", addr);
		return 0;
	}
	mem.stack_reads++;
	return mem.word_size == sizeof(u32) ? *(const u32 *)word : *(const u64 *)word;
}

bool st_read_text(void *to, unsigned long addr, size_t size)
{
	const u8 *from = find(addr, size, true);

	mem.text_reads++;
	if (from)
		memcpy(to, from, size);
	return from;
}

unsigned long mem_stack_reads(void)
{
	return mem.stack_reads;
}

unsigned long mem_text_reads(void)
{
	return mem.text_reads;
}

u64 random_bits(void)
{
	static unsigned short state[3] = { 1, 2, 3 };
	u64 high = (u32)jrand48(state);

	return high << 32 | (u32)jrand48(state);
}

void select_case(const char *name)
{
	if (name)
		cmocka_set_test_filter(name);
}
