// SPDX-License-Identifier: GPL-2.0
/* A task alone reads and writes its entry. */
#include <linux/ktime.h>
#include <linux/sched.h>
#include "lib/table.h"
#include "active.h"

#define TABLE_BITS	12

/* Its key is not the thread id, which execve() may change. */
struct entry {
	struct task_struct *task;
	struct st_active_call call;
};

static struct st_table table;
static atomic_t overflows;	/* calls under way that have found no entry */
static atomic_t replacing;	/* those in the table that replace their registers */

/* An entry is left over if its call's last probe went before the call returned. */
void st_active_call_begin(const struct st_variant *variant)
{
	struct entry *entry = st_table_find(&table, current) ?: st_table_add(&table, current);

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
	struct entry *entry = st_table_find(&table, current);

	if (!entry)
		return false;
	*call = entry->call;
	if (call->variant->call->replaces_regs)
		atomic_dec(&replacing);
	st_table_remove(entry);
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
	atomic_set(&overflows, 0);
	atomic_set(&replacing, 0);
	return st_table_init(&table, TABLE_BITS, ST_TABLE_WAYS, sizeof(struct entry));
}

void st_active_calls_stop(void)
{
	st_table_destroy(&table);
}
