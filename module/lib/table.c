// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include "table.h"

int st_table_init(struct st_table *table, unsigned int bits, size_t entry_size)
{
	table->entries = kvcalloc(ST_TABLE_ENTRIES(bits), entry_size, GFP_KERNEL);
	table->entry_size = entry_size;
	table->bits = bits;
	return table->entries ? 0 : -ENOMEM;
}

void st_table_destroy(struct st_table *table)
{
	kvfree(table->entries);
}

void st_table_clear(struct st_table *table)
{
	memset(table->entries, 0, ST_TABLE_ENTRIES(table->bits) * table->entry_size);
}

#define for_each_way(entry, way, table, key) \
	for (entry = (table)->entries + hash_ptr(key, (table)->bits) * (table)->entry_size, \
	     way = 0; way < ST_TABLE_WAYS; way++, entry = (void *)entry + (table)->entry_size)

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
