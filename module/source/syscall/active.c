// SPDX-License-Identifier: GPL-2.0
/* A fixed hash table.  A task claims an entry, and then alone reads and writes it. */
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include "active.h"

#define TABLE_BITS	12
/* A task may take any of this many entries, from that of its hash on. */
#define WAYS		32

/* Its key is not the thread id, which execve() may change. */
struct entry {
	struct task_struct *task;
	struct st_active_call call;
};

static struct entry *table;
static atomic_t overflows;	/* calls under way that have found no entry */
static atomic_t replacing;	/* those in the table that replace their registers */

static struct entry *find_entry(const struct task_struct *holder)
{
	struct entry *entry = &table[hash_ptr(current, TABLE_BITS)], *end = entry + WAYS;

	for (; entry != end; entry++) {
		/* Pairs with the release in st_active_call_end(). */
		if (READ_ONCE(entry->task) == holder &&
		    (holder || !cmpxchg(&entry->task, NULL, current)))
			return entry;
	}
	return NULL;
}

/* An entry is left over if its call's last probe went before the call returned. */
void st_active_call_begin(const struct st_variant *variant)
{
	struct entry *entry = find_entry(current) ?: find_entry(NULL);

	if (!entry) {
		atomic_inc(&overflows);
		return;
	}
	entry->call = (struct st_active_call){ variant, ktime_get_mono_fast_ns() };
	if (variant->call->replaces_regs)
		atomic_inc(&replacing);
}

bool st_active_call_end(struct st_active_call *call)
{
	struct entry *entry = find_entry(current);

	if (!entry)
		return false;
	*call = entry->call;
	if (call->variant->call->replaces_regs)
		atomic_dec(&replacing);
	/* Pairs with the cmpxchg() in find_entry(), whose caller may then overwrite the call. */
	smp_store_release(&entry->task, NULL);
	return true;
}

bool st_active_call_overflowed(void)
{
	return atomic_add_unless(&overflows, -1, 0);
}

bool st_active_calls_replace_regs(void)
{
	return atomic_read(&replacing);
}

int st_active_calls_start(void)
{
	table = kvcalloc(BIT(TABLE_BITS) + WAYS, sizeof(*table), GFP_KERNEL);
	atomic_set(&overflows, 0);
	atomic_set(&replacing, 0);
	return table ? 0 : -ENOMEM;
}

void st_active_calls_stop(void)
{
	kvfree(table);
}
