// SPDX-License-Identifier: GPL-2.0
/*
 * Copies of live stacks, and the pool in which they wait for the worker.
 *
 * All CPUs share the pool, and the worker frees copies in any order.  So it is a bitmap of
 * 2 KB units.  A copy lies within one word of the bitmap, and one cmpxchg() allocates it.
 */
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>
#include "internal.h"

#define UNIT		SZ_2K
#define UNITS_PER_WORD	32
#define BYTES_PER_WORD	(UNIT * UNITS_PER_WORD)

/* The pool takes a 64th of RAM, within these limits. */
#define MIN_WORDS	(SZ_512K / BYTES_PER_WORD)
#define MAX_WORDS	((SZ_2M + SZ_512K) / BYTES_PER_WORD)

/* A copy fills a word only if that holds all of a stack.  Of a longer one it has the two ends. */
#define MAX_WHOLE_STACK	ALIGN_DOWN(BYTES_PER_WORD - sizeof(struct st_copy), 16)
#define MAX_STACK	ALIGN_DOWN(BYTES_PER_WORD / 2 - sizeof(struct st_copy), 16)
#define OUTER_PART	(12 * SZ_1K)

/* A thread pointer that lies further above SP says nothing about its stack. */
#define MAX_THREAD_STACK	SZ_16M

/* No page is smaller, so such a piece is either present or absent. */
#define PIECE		SZ_4K

static struct {
	void *memory;
	unsigned int words;
	atomic_t taken[MAX_WORDS];
} pool;

/* The bits of @free at which a run of @units set bits starts. */
static u32 find_runs(u32 free, unsigned int units)
{
	unsigned int found, shift;

	for (found = 1; free && found < units; found += shift) {
		shift = min(found, units - found);
		free &= free >> shift;
	}
	return free;
}

static struct st_copy *alloc_copy(size_t size)
{
	unsigned int units = DIV_ROUND_UP(size, UNIT), word;

	for (word = 0; word < pool.words; word++) {
		u32 taken = atomic_read(&pool.taken[word]), runs = find_runs(~taken, units);
		struct st_copy *copy;

		/* Pairs with the release in st_copy_free().  The loser of a race moves on. */
		if (!runs || atomic_cmpxchg(&pool.taken[word], taken,
					    taken | GENMASK(units - 1, 0) << __ffs(runs)) != taken)
			continue;
		copy = pool.memory + word * BYTES_PER_WORD + __ffs(runs) * UNIT;
		copy->size = units * UNIT;
		return copy;
	}
	return NULL;
}

void st_copy_free(struct st_copy *copy)
{
	size_t unit = ((void *)copy - pool.memory) / UNIT;

	atomic_fetch_andnot_release(GENMASK(copy->size / UNIT - 1, 0) << unit % UNITS_PER_WORD,
				    &pool.taken[unit / UNITS_PER_WORD]);
}

bool st_pool_is_low(void)
{
	unsigned int word, taken = 0;

	for (word = 0; word < pool.words; word++)
		taken += hweight32(atomic_read(&pool.taken[word]));
	return taken > pool.words * UNITS_PER_WORD / 2;
}

/* A large copy keeps others out of its word, so most words must still be empty. */
static bool pool_is_roomy(void)
{
	unsigned int word, empty = 0;

	for (word = 0; word < pool.words; word++)
		empty += !atomic_read(&pool.taken[word]);
	return empty > pool.words / 2;
}

static size_t range_size(const struct st_range *range)
{
	return range->high - range->low;
}

static struct st_range outer_part(unsigned long low, unsigned long top)
{
	top = ALIGN_DOWN(top, sizeof(long));
	return (struct st_range){ top - min_t(unsigned long, top - low, OUTER_PART), top };
}

/*
 * Choose what to copy, from @low up.  Returns whether that is all of the live stack.
 * Thread libraries put the thread pointer just above the stack.  A signal handler on a
 * stack of its own returns to the thread's, of which only the top is known.  So
 * does the vDSO to a goroutine's.
 */
static bool choose_parts(struct st_user *user, const struct st_unwind *unwind, unsigned long low,
			 struct st_range *inner, struct st_range *outer)
{
	struct task_struct *task = user->task;
	unsigned long top = st_user_thread_pointer(task, user->regs), sp = unwind->sp;

	*outer = (struct st_range){};
	if (sp - task->sas_ss_sp < task->sas_ss_size) {
		*outer = thread_group_leader(task) ?
			 outer_part(user->stack.low, user->stack.high) : outer_part(0, top);
		top = ALIGN_DOWN(task->sas_ss_sp + task->sas_ss_size, sizeof(long));
		inner->low = low;
		inner->high = low + min_t(unsigned long, top - low, MAX_STACK - OUTER_PART);
		return false;
	}

	if (st_range_holds(&unwind->goroutine, sp, 1)) {
		top = unwind->goroutine.high;
	} else if (unwind->goroutine.high) {
		*outer = outer_part(unwind->goroutine.low, unwind->goroutine.high);
		inner->low = low;
		inner->high = low + st_user_readable(user, low, MAX_STACK - OUTER_PART);
		return false;
	} else if (st_range_holds(&user->stack, sp, 0)) {
		top = user->stack.high;
	} else if (top - sp > MAX_THREAD_STACK) {
		*inner = (struct st_range){ low, low + st_user_readable(user, low, MAX_STACK) };
		return range_size(inner) < MAX_STACK;
	}
	*inner = (struct st_range){ low, ALIGN_DOWN(top, sizeof(long)) };
	if (range_size(inner) <= MAX_STACK ||
	    (range_size(inner) <= MAX_WHOLE_STACK && pool_is_roomy()))
		return true;
	inner->high = low + MAX_STACK - OUTER_PART;
	*outer = outer_part(low, top);
	return false;
}

static u32 piece_bit(const struct st_copy_part *part, unsigned long addr)
{
	return BIT(addr / PIECE - part->range.low / PIECE);
}

/* A large buffer on the stack may have pages that were never touched, and a fault is slow. */
static void copy_part(struct st_user *user, struct st_copy_part *part, void *to)
{
	unsigned long addr;
	size_t size;

	part->holes = 0;
	for (addr = part->range.low; addr != part->range.high; addr += size, to += size) {
		size = min(part->range.high - addr, PIECE - addr % PIECE);
		if (addr >= TASK_SIZE ||
		    !(st_page_is_normal(addr) ? st_user_copy(user, to, addr, size) == size :
						st_user_copy_old(to, addr, size)))
			part->holes |= piece_bit(part, addr);
	}
}

/* The red zone may reach into a page that the stack has yet to grow to. */
static unsigned long lowest_live(struct st_user *user, const struct st_unwind *unwind)
{
	unsigned long low = ALIGN_DOWN(unwind->sp - unwind->abi->red_zone, sizeof(long));

	return st_user_may_read(user, low) ? low : max(low, unwind->sp & PAGE_MASK);
}

struct st_copy *st_copy_stack(struct st_user *user, const struct st_unwind *unwind)
{
	struct st_range inner, outer;
	struct st_copy *copy;
	bool whole;

	whole = choose_parts(user, unwind, lowest_live(user, unwind), &inner, &outer);
	copy = alloc_copy(sizeof(*copy) + range_size(&inner) + range_size(&outer));
	if (!copy)
		return NULL;
	copy->cut = !whole;
	copy->parts[0].range = inner;
	copy->parts[1].range = outer;
	copy_part(user, &copy->parts[0], copy->words);
	copy_part(user, &copy->parts[1], (void *)copy->words + range_size(&inner));
	return copy;
}

enum st_end st_copy_read(const struct st_copy *copy, unsigned long addr, unsigned long *word)
{
	unsigned int size = copy->unwind.abi->word_size;
	const struct st_copy_part *part;
	void *from = (void *)copy->words;

	for (part = copy->parts; part < copy->parts + ST_COPY_PARTS; part++) {
		if (st_range_holds(&part->range, addr, size)) {
			if (part->holes & piece_bit(part, addr))
				return ST_END_FAULT;
			from += addr - part->range.low;
			*word = size == sizeof(u32) ? *(u32 *)from : *(unsigned long *)from;
			return ST_GO_ON;
		}
		from += range_size(&part->range);
	}
	return copy->cut ? ST_END_UNFINISHED : ST_END_FAULT;
}

size_t st_pool_bytes(void)
{
	return (size_t)pool.words * BYTES_PER_WORD;
}

int st_pool_start(void)
{
	unsigned long words = (totalram_pages() / 64 << PAGE_SHIFT) / BYTES_PER_WORD;

	words = clamp_t(unsigned long, words, MIN_WORDS, MAX_WORDS);
	pool.memory = __vmalloc(words * BYTES_PER_WORD, ST_GFP);
	if (!pool.memory)
		return -ENOMEM;
	pool.words = words;
	return 0;
}

void st_pool_stop(void)
{
	vfree(pool.memory);
	pool.memory = NULL;
	pool.words = 0;
}
