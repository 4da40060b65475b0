/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fixed hash table that needs no lock.  The caller sees to it that no two CPUs add or remove
 * the same key at once.  All but the first two functions are for any context.
 */
#ifndef STACKTAP_LIB_TABLE_H
#define STACKTAP_LIB_TABLE_H

#include <linux/types.h>

/* Each entry starts with its key, which is NULL while it is free. */
struct st_table {
	void *entries;
	unsigned int entry_size;
	unsigned int bits;
};

/* A key may take any of this many entries, from that of its hash on. */
#define ST_TABLE_WAYS		32
#define ST_TABLE_ENTRIES(bits)	((1U << (bits)) + ST_TABLE_WAYS)

int st_table_init(struct st_table *table, unsigned int bits, size_t entry_size);
void st_table_destroy(struct st_table *table);

/* Free every entry.  Nothing may be using the table. */
void st_table_clear(struct st_table *table);

/* Both return the entry, or NULL.  A new one has what its last owner left in it. */
void *st_table_find(const struct st_table *table, const void *key);
void *st_table_add(struct st_table *table, const void *key);

void st_table_remove(void *entry);

#endif
