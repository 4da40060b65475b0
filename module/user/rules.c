// SPDX-License-Identifier: GPL-2.0
/*
 * The unwind rules that have been learnt, for all files.
 *
 * A block holds the sorted spans of 4 KB of one file, for one kind of PC: returned to or
 * interrupted, Thumb or not.  The rule of a return address is a span of two bytes.  A block
 * never changes.  The worker edits a copy and replaces it, so readers need only RCU.
 *
 * Few rules are distinct, so a span has only an index into one table of them.
 */
#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/mm.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include "internal.h"

#define MAX_BYTES	(SZ_1M + SZ_256K)

#define BLOCK_SHIFT	12
#define CODE_PER_BLOCK	BIT(BLOCK_SHIFT)
#define BUCKET_BITS	12
#define RULE_SLOTS	8192
#define MAX_RULES	(RULE_SLOTS / 4 * 3)

struct span {
	u16 start;
	u16 end;
	u16 rule;
};

struct block {
	struct rcu_head rcu;
	struct hlist_node node;
	u64 file;
	u32 key;
	u16 count;
	bool used;		/* since the hand of evict() last passed */
	struct span spans[];
};

static struct table {
	struct hlist_head buckets[BIT(BUCKET_BITS)];
	struct st_rule rules[RULE_SLOTS];	/* open addressing */
	DECLARE_BITMAP(taken, RULE_SLOTS);
	unsigned int rule_count;
	unsigned int hand;
	size_t bytes;

	/* The block that is being edited, if @file is not 0.  Spans start at even addresses. */
	struct {
		u64 file;
		u32 key;
		unsigned int count;
		bool changed;
		struct span spans[CODE_PER_BLOCK / 2];
	} edit;
} *table __read_mostly;

static u32 key_of(const struct st_site *site)
{
	return site->offset >> BLOCK_SHIFT << 2 | site->interrupted << 1 |
	       (site->offset & ST_THUMB);
}

static u32 place_in_block(u32 offset)
{
	return offset % CODE_PER_BLOCK & ~ST_THUMB;
}

static struct hlist_head *bucket_of(u64 file, u32 key)
{
	return &table->buckets[hash_32((u32)file ^ key, BUCKET_BITS)];
}

static __always_inline struct block *find_block(u64 file, u32 key)
{
	struct block *block;

	hlist_for_each_entry_rcu_notrace(block, bucket_of(file, key), node)
		if (block->key == key && block->file == file)
			return block;
	return NULL;
}

/* The index of the first span that ends after @place, or @count. */
static __always_inline unsigned int search(const struct span *spans, unsigned int count, u32 place)
{
	unsigned int low = 0, high = count;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (spans[middle].end <= place)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct st_rule *st_rules_find(const struct st_site *site)
{
	struct block *block = find_block(site->file, key_of(site));
	u32 place = place_in_block(site->offset);
	unsigned int i;

	if (!block)
		return NULL;
	i = search(block->spans, block->count, place);
	if (i == block->count || block->spans[i].start > place)
		return NULL;
	if (!READ_ONCE(block->used))
		WRITE_ONCE(block->used, true);
	return &table->rules[block->spans[i].rule];
}

static void account(long bytes)
{
	WRITE_ONCE(table->bytes, table->bytes + bytes);
}

static void free_block(struct block *block)
{
	account(-ksize(block));
	st_free_rcu(&block->rcu);
}

/* Drop the blocks of the next bucket: @all, or those that have lain unused for a round. */
static void evict(bool all)
{
	struct hlist_node *next;
	struct block *block;

	hlist_for_each_entry_safe(block, next, &table->buckets[table->hand], node) {
		if (!all && READ_ONCE(block->used)) {
			WRITE_ONCE(block->used, false);
			continue;
		}
		hlist_del_rcu(&block->node);
		free_block(block);
	}
	table->hand = (table->hand + 1) % ARRAY_SIZE(table->buckets);
}

static void evict_all(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(table->buckets); i++)
		evict(true);
}

/* Without memory the edit is dropped, and its rules will be learnt again. */
static void publish(void)
{
	size_t size = table->edit.count * sizeof(struct span);
	struct block *block = kmalloc(sizeof(*block) + size, ST_GFP), *old;
	unsigned int steps = 0;

	if (!block)
		return;
	block->file = table->edit.file;
	block->key = table->edit.key;
	block->count = table->edit.count;
	block->used = true;
	memcpy(block->spans, table->edit.spans, size);

	while (table->bytes + ksize(block) > MAX_BYTES)
		evict(steps++ >= ARRAY_SIZE(table->buckets));
	account(ksize(block));
	old = find_block(block->file, block->key);
	if (old) {
		hlist_replace_rcu(&old->node, &block->node);
		free_block(old);
	} else {
		hlist_add_head_rcu(&block->node, bucket_of(block->file, block->key));
	}
}

void st_rules_commit(void)
{
	if (table->edit.changed)
		publish();
	table->edit.changed = false;
	table->edit.file = 0;
}

static void begin_edit(u64 file, u32 key)
{
	const struct block *block;

	if (table->edit.file == file && table->edit.key == key)
		return;
	st_rules_commit();
	block = find_block(file, key);
	table->edit.file = file;
	table->edit.key = key;
	table->edit.count = block ? block->count : 0;
	if (block)
		memcpy(table->edit.spans, block->spans, block->count * sizeof(struct span));
}

/* Put @new before the span at @i, or join it to the one before.  Returns where that span is now. */
static unsigned int insert_span(unsigned int i, struct span new)
{
	struct span *spans = table->edit.spans;

	table->edit.changed = true;
	if (i && spans[i - 1].end == new.start && spans[i - 1].rule == new.rule) {
		spans[i - 1].end = new.end;
		return i;
	}
	memmove(&spans[i + 1], &spans[i], (table->edit.count++ - i) * sizeof(new));
	spans[i] = new;
	return i + 1;
}

/* A rule that is known stays, so only the gaps between spans are filled. */
static void fill_gaps(u32 start, u32 end, u16 rule)
{
	const struct span *spans = table->edit.spans;
	unsigned int i = search(spans, table->edit.count, start);

	while (start < end) {
		struct span gap = { .start = start, .end = end, .rule = rule };

		if (i < table->edit.count)
			gap.end = min(gap.end, spans[i].start);
		if (gap.start < gap.end)
			i = insert_span(i, gap);
		if (i == table->edit.count)
			break;
		start = spans[i++].end;
	}
}

/* Rules are not counted, so a table that is full starts again with none. */
static void forget_all(void)
{
	table->edit.changed = false;
	table->edit.file = 0;
	evict_all();
	synchronize_rcu();
	bitmap_zero(table->taken, RULE_SLOTS);
	table->rule_count = 0;
}

static u16 intern(const struct st_rule *rule)
{
	unsigned int slot = jhash(rule, sizeof(*rule), 0) % RULE_SLOTS;

	if (table->rule_count == MAX_RULES)
		forget_all();
	for (; test_bit(slot, table->taken); slot = (slot + 1) % RULE_SLOTS)
		if (!memcmp(&table->rules[slot], rule, sizeof(*rule)))
			return slot;
	__set_bit(slot, table->taken);
	table->rules[slot] = *rule;
	table->rule_count++;
	return slot;
}

void st_rules_add(const struct st_site *site, u32 size, const struct st_rule *rule)
{
	struct st_site at = *site;
	u16 index = intern(rule);

	while (size) {
		u32 start = place_in_block(at.offset);
		u32 part = min_t(u32, size, CODE_PER_BLOCK - start);

		begin_edit(at.file, key_of(&at));
		fill_gaps(start, ALIGN(start + part, 2), index);
		at.offset += part;
		size -= part;
	}
}

size_t st_rules_bytes(void)
{
	return READ_ONCE(table) ? READ_ONCE(table->bytes) : 0;
}

/* The rules outlast the worker, so that a second recording starts with those of the first. */
int st_rules_start(void)
{
	if (table)
		return 0;
	table = __vmalloc(sizeof(*table), ST_GFP | __GFP_ZERO);
	if (!table)
		return -ENOMEM;
	account(sizeof(*table));
	return 0;
}

void st_rules_exit(void)
{
	if (table)
		evict_all();
	vfree(table);
}
