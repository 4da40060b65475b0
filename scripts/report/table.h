/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from bytes to a pointer.  It starts as zeros, and entries never move. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "util.h"

struct st_entry {
	struct st_entry *next;
	void *value;
	u64 hash;
	size_t len;
	char key[] __aligned(8);
};

struct st_table {
	struct st_entry **buckets;
	size_t size;
	size_t count;
};

struct st_entry *st_table_find(const struct st_table *table, const void *key, size_t len);

/* Likewise, but a key that is missing is added with a value of NULL. */
struct st_entry *st_table_get(struct st_table *table, const void *key, size_t len);

/* Free every entry, after calling any @drop on its value. */
void st_table_clear(struct st_table *table, void (*drop)(void *value));

#endif
