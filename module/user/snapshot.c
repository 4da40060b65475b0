// SPDX-License-Identifier: GPL-2.0
/*
 * Equal files are stored once, and so are equal snapshots, such as those of a parent and
 * its forks.  Only the worker takes and drops references here, so they are plain integers.
 */
#include <linux/bsearch.h>
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/mm.h>
#include "internal.h"

struct shared {
	union {
		struct hlist_node node;
		struct rcu_head rcu;
	};
	u64 id;
	unsigned int refs;
	unsigned int size;
	u64 data[];
};

static DEFINE_HASHTABLE(table, 9);

static struct shared *to_shared(const void *data)
{
	return (void *)data - offsetof(struct shared, data);
}

static struct shared *get(const void *data, size_t size)
{
	static u64 last_id;
	u32 hash = jhash(data, size, 0);
	struct shared *shared;

	hash_for_each_possible(table, shared, node, hash) {
		if (shared->size == size && !memcmp(shared->data, data, size)) {
			shared->refs++;
			return shared;
		}
	}
	shared = st_budget_alloc(sizeof(*shared) + size);
	if (!shared)
		return NULL;
	*shared = (struct shared){ .id = ++last_id, .refs = 1, .size = size };
	memcpy(shared->data, data, size);
	hash_add(table, &shared->node, hash);
	return shared;
}

/* The probes that watch mmap() search a snapshot under RCU, with no reference. */
static void put(struct shared *shared)
{
	if (--shared->refs)
		return;
	hash_del(&shared->node);
	st_budget_uncharge(sizeof(*shared) + shared->size);
	st_free_rcu(&shared->rcu);
}

const struct st_file *st_file_get(const struct st_file *file)
{
	struct shared *shared = get(file, offsetof(struct st_file, path) + strlen(file->path) + 1);

	return shared ? (const void *)shared->data : NULL;
}

void st_file_put(const struct st_file *file)
{
	put(to_shared(file));
}

const struct st_snapshot *st_snapshot_get(const struct st_snapshot *snapshot)
{
	struct shared *shared = get(snapshot, struct_size(snapshot, mappings, snapshot->count));
	unsigned int i;

	if (!shared)
		return NULL;
	for (i = 0; shared->refs == 1 && i < snapshot->count; i++)
		to_shared(snapshot->mappings[i].file)->refs++;
	return (const void *)shared->data;
}

void st_snapshot_put(const struct st_snapshot *snapshot)
{
	struct shared *shared = to_shared(snapshot);
	unsigned int i;

	for (i = 0; shared->refs == 1 && i < snapshot->count; i++)
		st_file_put(snapshot->mappings[i].file);
	put(shared);
}

u64 st_snapshot_id(const struct st_snapshot *snapshot)
{
	return to_shared(snapshot)->id;
}

u64 st_file_serial(const struct st_file *file)
{
	return to_shared(file)->id;
}

const struct st_mapping *st_snapshot_find(const struct st_snapshot *snapshot, unsigned long addr)
{
	return __inline_bsearch(&addr, snapshot->mappings, snapshot->count,
				sizeof(snapshot->mappings[0]), st_range_compare);
}
