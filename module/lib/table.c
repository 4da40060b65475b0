// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include "ring.h"
#include "table.h"

int st_table_init(struct st_table *table, unsigned int bits, unsigned int ways, size_t entry_size)
{
	*table = (struct st_table){ .entry_size = entry_size, .bits = bits, .ways = ways };
	if (st_table_size(table) >> PAGE_SHIFT < si_mem_available())
		table->entries = __vmalloc(st_table_size(table), ST_GFP_BUFFER);
	return table->entries ? 0 : -ENOMEM;
}

void st_table_destroy(struct st_table *table)
{
	vfree(table->entries);
}

void st_table_clear(struct st_table *table)
{
	memset(table->entries, 0, st_table_size(table));
}

#define for_each_way(entry, way, table, key) \
	for (entry = (table)->entries + hash_ptr(key, (table)->bits) * (table)->entry_size, \
	     way = (table)->ways; way; way--, entry = (void *)entry + (table)->entry_size)

void *st_table_find(const struct st_table *table, const void *key)
{
	const void **entry;
	unsigned int way;

	for_each_way(entry, way, table, key)
		if (READ_ONCE(*entry) == key)
			return entry;
	return NULL;
}

void *st_table_add(struct st_table *table, const void *key)
{
	const void **entry;
	unsigned int way;

	for_each_way(entry, way, table, key) {
		/* Pairs with the release in st_table_remove(). */
		if (!READ_ONCE(*entry) && !cmpxchg(entry, NULL, key))
			return entry;
	}
	return NULL;
}

void st_table_remove(void *entry)
{
	/* Pairs with the cmpxchg() in st_table_add(), whose caller may then overwrite the rest. */
	smp_store_release((const void **)entry, NULL);
}
