// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "table.h"

#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL

static u64 mix(u64 hash, u64 word)
{
	hash = (hash ^ word) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

static u64 hash_of(const u8 *key, size_t len)
{
	u64 hash = len, word;

	for (; len >= sizeof(word); key += sizeof(word), len -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash, word);
	}
	return mix(hash, st_load(key, len, false));
}

static void link_entry(struct st_table *table, struct st_entry *entry)
{
	struct st_entry **bucket = &table->buckets[entry->hash & (table->size - 1)];

	entry->next = *bucket;
	*bucket = entry;
}

static void enlarge(struct st_table *table)
{
	struct st_table old = *table;

	table->size = old.size ? 2 * old.size : 16;
	table->buckets = st_alloc(table->size * sizeof(*table->buckets));
	for (size_t i = 0; i < old.size; i++) {
		for (struct st_entry *entry = old.buckets[i], *next; entry; entry = next) {
			next = entry->next;
			link_entry(table, entry);
		}
	}
	free(old.buckets);
}

struct st_entry *st_table_find(const struct st_table *table, const void *key, size_t len)
{
	u64 hash = hash_of(key, len);
	struct st_entry *entry = table->size ? table->buckets[hash & (table->size - 1)] : NULL;

	while (entry && (entry->hash != hash || entry->len != len || memcmp(entry->key, key, len)))
		entry = entry->next;
	return entry;
}

struct st_entry *st_table_get(struct st_table *table, const void *key, size_t len)
{
	struct st_entry *entry = st_table_find(table, key, len);

	if (entry)
		return entry;
	if (table->count++ == table->size)
		enlarge(table);
	entry = st_alloc(sizeof(*entry) + len);
	entry->hash = hash_of(key, len);
	entry->len = len;
	memcpy(entry->key, key, len);
	link_entry(table, entry);
	return entry;
}

void st_table_clear(struct st_table *table, void (*drop)(void *value))
{
	for (size_t i = 0; i < table->size; i++) {
		for (struct st_entry *entry = table->buckets[i], *next; entry; entry = next) {
			next = entry->next;
			if (drop)
				drop(entry->value);
			free(entry);
		}
	}
	free(table->buckets);
	*table = (struct st_table){};
}
