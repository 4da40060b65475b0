// SPDX-License-Identifier: GPL-2.0
/*
 * Walk this program's own stack with the module's capture and walker, and print
 * the true return addresses, those found, and those found when the caller's
 * return address stands in for the PC.
 */
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <stacktap/memory.h>
#include "arch/arm/capture.h"
#include "arch/arm/kernel/walk.h"

#define DEPTH	3

#define return_address()	st_frame_address((unsigned long)__builtin_return_address(0))

static struct st_arm_text text;
static struct st_arm_cache cache;
static unsigned long truth[DEPTH], stack_top;

unsigned long st_read_stack(unsigned long addr)
{
	return *(unsigned long *)addr;
}

bool st_read_text(void *to, unsigned long addr, size_t size)
{
	return memcpy(to, (void *)addr, size);
}

const struct st_arm_text *st_arm_find_text(u32 addr)
{
	return st_range_holds(&text.range, addr, 1) ? &text : NULL;
}

static void print(const unsigned long *frame, const unsigned long *end)
{
	while (frame < end)
		printf("%lx ", *frame++);
	puts("");
}

static noinline void walk(const struct st_regs *regs)
{
	unsigned long frames[DEPTH];
	struct st_trace trace = { frames, frames + DEPTH };
	struct st_stacks stacks;

	st_stacks_init(&stacks);
	st_stacks_add(&stacks, regs->sp, stack_top);
	st_arm_walk(regs, &stacks, &cache, &trace);
	print(frames, trace.next);
}

static noinline void sampler(void)
{
	struct st_regs regs;

	truth[0] = return_address();
	print(truth, truth + DEPTH);

	st_capture_regs(&regs);
	walk(&regs);
	regs.pc = return_address();
	walk(&regs);
}

/* Frames of different sizes, so that no function can be left by another's rule. */
static noinline void inner(void)
{
	char room[200] = {};

	truth[1] = return_address();
	sampler();
	fputs(room, stdout);
}

static noinline void outer(void)
{
	char room[600] = {};

	truth[2] = return_address();
	inner();
	fputs(room, stdout);
}

static void find_segments(void)
{
	const Elf32_Phdr *segment = (void *)getauxval(AT_PHDR);
	unsigned int count;

	for (count = getauxval(AT_PHNUM); count--; segment++) {
		u32 addr = segment->p_vaddr, size = segment->p_memsz;

		if (segment->p_type == PT_ARM_EXIDX)
			text.index = (struct st_ehabi_index){ (void *)addr, size / 8, addr,
							      st_arm_read_extab };
		else if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			text.range = (struct st_range){ addr, addr + size };
	}
}

int main(int argc, char **argv)
{
	find_segments();
	stack_top = (unsigned long)argv;
	st_arm_cache_init(&cache);
	outer();
	return 0;
}
