/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A pending sample waits in a table for the hit that ends it, as a sleep does for its task's
 * next switch and an allocation for its free.  That hit may race with a reader who ends them
 * all.  Whoever takes the sample out of an entry owns the entry, and must remove it.
 *
 * All of this is for any context.
 */
#ifndef STACKTAP_CORE_PENDING_H
#define STACKTAP_CORE_PENDING_H

#include <linux/atomic.h>
#include "lib/table.h"

/* This starts each entry of such a table. */
struct st_pending {
	const void *key;
	unsigned long sample;	/* says where it is; 0 while the entry is free or has an owner */
};

/* Give up an entry that has been added or taken. */
static inline void st_pending_publish(struct st_pending *pending, unsigned long sample)
{
	/* Pairs with the acquire in st_pending_peek(), whose caller then sees all of the entry. */
	smp_store_release(&pending->sample, sample);
}

static inline unsigned long st_pending_peek(const struct st_pending *pending)
{
	/* Pairs with the release in st_pending_publish(). */
	return smp_load_acquire(&pending->sample);
}

/* Take the entry, if it still has the @sample that st_pending_peek() gave. */
static inline bool st_pending_take(struct st_pending *pending, unsigned long sample)
{
	return sample && cmpxchg(&pending->sample, sample, 0) == sample;
}

/* Take the entry of @key.  Returns NULL if there is none, or another has it. */
static inline void *st_pending_take_key(const struct st_table *table, const void *key)
{
	struct st_pending *pending = st_table_find(table, key);

	return pending && xchg(&pending->sample, 0) ? pending : NULL;
}

#endif
