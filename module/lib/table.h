/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fixed hash table that needs no lock.  The caller sees to it that no two CPUs add or remove
 * the same key at once.  Only making and destroying it sleep.
 */
#ifndef STACKTAP_LIB_TABLE_H
#define STACKTAP_LIB_TABLE_H

#include <linux/types.h>

/* Each entry starts with its key, which is NULL while it is free. */
struct st_table {
	void *entries;
	unsigned int entry_size;
	unsigned int bits;
	unsigned int ways;	/* a key may take any of this many, from that of its hash on */
};

/* These are enough for keys that are addresses. */
#define ST_TABLE_WAYS		32
#define ST_TABLE_ENTRIES(bits)	((1U << (bits)) + ST_TABLE_WAYS)

static inline size_t st_table_size(const struct st_table *table)
{
	return ((size_t)table->ways + (1U << table->bits)) * table->entry_size;
}

#define st_for_each_entry(entry, table) \
	for (entry = (table)->entries; \
	     entry && (void *)entry != (table)->entries + st_table_size(table); \
	     entry = (void *)entry + (table)->entry_size)

/* A table that is larger than the free memory is refused, and kills no process. */
int st_table_init(struct st_table *table, unsigned int bits, unsigned int ways, size_t entry_size);
void st_table_destroy(struct st_table *table);

/* Free every entry.  Nothing may be using the table. */
void st_table_clear(struct st_table *table);

/* Both return the entry, or NULL.  A new one has what its last owner left in it. */
void *st_table_find(const struct st_table *table, const void *key);
void *st_table_add(struct st_table *table, const void *key);

void st_table_remove(void *entry);

#endif
