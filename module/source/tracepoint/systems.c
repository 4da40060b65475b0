// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's own tracepoints, each with its system.
 *
 * A tracepoint holds only its name.  The system is in its trace event, and no
 * exported call lists those.  But one call finds an event by name, and so a way
 * into the list of them all, where the built-in ones stand together and are never
 * unlinked.  Beyond them lie the list's head and events that can be freed, and the
 * list's lock is not ours to take.  So each entry is copied without faulting, and
 * believed only if it points to a built-in tracepoint whose system is not known yet.
 * No pointer in an entry is followed without that care, and the walk has a limit.
 */
#include <linux/bsearch.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/trace_events.h>
#include <linux/uaccess.h>
#include "core/event.h"
#include "systems.h"

#define MAX_SYSTEM	47

struct entry {
	struct tracepoint *tp;
	char system[MAX_SYSTEM + 1];	/* empty if it is not known */
};

struct table {
	struct entry *entries;
	size_t count;
};

static void collect(struct tracepoint *tp, void *data)
{
	struct table *table = data;

	if (table->entries)
		table->entries[table->count].tp = tp;
	table->count++;
}

static int by_address(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->tp < b->tp ? -1 : a->tp > b->tp;
}

static int by_name(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return strcmp(a->system, b->system) ?: strcmp(a->tp->name, b->tp->name);
}

static void copy_system(struct table *table, const struct trace_event_call *call)
{
	struct entry key = { .tp = call->tp }, *entry;
	const char *system;

	entry = bsearch(&key, table->entries, table->count, sizeof(key), by_address);
	if (entry && !*entry->system && (call->flags & TRACE_EVENT_FL_TRACEPOINT) &&
	    !get_kernel_nofault(system, &call->class->system))
		copy_from_kernel_nofault(entry->system, system, MAX_SYSTEM);
}

/* Each way round meets its share of the built-in events before any other kind. */
static void follow_list(struct table *table, const struct list_head *start, bool forward)
{
	const struct list_head *node = start;
	struct trace_event_call call;
	unsigned int steps;

	for (steps = 0; steps < ST_MAX_EVENTS; steps++) {
		if (copy_from_kernel_nofault(&call, list_entry(node, struct trace_event_call, list),
					     sizeof(call)))
			return;
		copy_system(table, &call);
		node = forward ? call.list.next : call.list.prev;
		if (node == start)
			return;
	}
}

static void find_systems(struct table *table)
{
	struct trace_event_file *file = trace_get_event_file(NULL, "sched", "sched_switch");

	if (IS_ERR(file)) {
		pr_warn("the kernel lists no trace events (error %ld), so use their bare names\n",
			PTR_ERR(file));
		return;
	}
	sort(table->entries, table->count, sizeof(*table->entries), by_address, NULL);
	follow_list(table, &file->event_call->list, true);
	follow_list(table, &file->event_call->list, false);
	trace_put_event_file(file);
	sort(table->entries, table->count, sizeof(*table->entries), by_name, NULL);
}

int st_find_kernel_tracepoints(int (*found)(struct tracepoint *tp, const char *system))
{
	struct table table = {};
	struct entry *entry;
	int err = 0;

	for_each_kernel_tracepoint(collect, &table);
	table.entries = kvcalloc(table.count, sizeof(*table.entries), GFP_KERNEL);
	if (!table.entries)
		return -ENOMEM;
	table.count = 0;
	for_each_kernel_tracepoint(collect, &table);

	find_systems(&table);
	for (entry = table.entries; !err && entry < table.entries + table.count; entry++)
		err = found(entry->tp, *entry->system ? entry->system : NULL);
	kvfree(table.entries);
	return err;
}
