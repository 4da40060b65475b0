// SPDX-License-Identifier: GPL-2.0
/*
 * Only a trace event's own probe can turn a tracepoint's arguments into fields.  So we attach
 * that probe with a trace_event_file of our own, and take its record from the hook that the
 * kernel has for exporting traces.  The hook sees the records of all of tracefs's users, so
 * each recorder has a copy of the event with a type of its own.
 *
 * The records are made in the ring of a trace array that nobody reads.  If that ring refuses
 * one, as it does any that is larger than a page, the hook is not called.  So a second probe
 * follows the first, and counts the hits that have left no record.  Control-flow integrity
 * allows no such probe.
 */
#include <linux/hashtable.h>
#include <linux/ring_buffer.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <stacktap/compat.h>
#include "lib/hook.h"
#include "core/sampler.h"
#include "fields.h"
#include "recorder.h"

/* A trace array is slow to make, and a new probe often follows the last. */
#define LINGER_JIFFIES	(2 * HZ)

struct st_recorder {
	struct hlist_node node;
	struct st_probe *probe;
	atomic_t unpaired;	/* records whose hits have yet to reach the second probe */
	bool attached;		/* both probes are */
	struct llist_node detached;
	struct trace_event_file file;
	struct trace_event_call call;
	/* This reserves @call's type.  If @call had functions too, tp_printk would print it. */
	struct trace_event event;
};

static void free_detached(struct work_struct *work);

/* This guards the array and changes to the table.  It is taken after an instance's lock. */
static DEFINE_MUTEX(recorders_lock);
static DEFINE_READ_MOSTLY_HASHTABLE(recorders, 8);
static struct trace_array *array;

static LLIST_HEAD(detached_recorders);
static DECLARE_DELAYED_WORK(free_work, free_detached);

static void st_probe_export(struct trace_export *export, const void *record, unsigned int size)
{
	struct trace_entry *entry = (struct trace_entry *)record;
	struct st_recorder *recorder;

	hash_for_each_possible_rcu_notrace(recorders, recorder, node, entry->type) {
		if (recorder->call.event.type != entry->type)
			continue;
		/* The type may later be another event's, which must not be asked to print this. */
		entry->type = 0;
		atomic_inc(&recorder->unpaired);
		st_probe_hit(recorder->probe, &(struct st_hit){
			.values = { .record = record, .size = min_t(u32, size, ST_MAX_RECORD) },
		});
		return;
	}
}

ST_KEEP_NAME(st_probe_export);

static struct trace_export export = { .write = st_probe_export, .flags = TRACE_EXPORT_EVENT };

static void check_recorded(void *data)
{
	struct st_recorder *recorder = data;
	int unpaired = atomic_read(&recorder->unpaired);

	while (unpaired)
		if (atomic_try_cmpxchg_relaxed(&recorder->unpaired, &unpaired, unpaired - 1))
			return;
	if (READ_ONCE(recorder->attached) && st_probe_wants_task(recorder->probe))
		st_count_lost(recorder->probe->instance, 1);
}

/* A trace array's ring is private, but making a record in it tells where it is. */
static void shrink_ring(struct trace_event_file *file)
{
	struct trace_buffer *ring = NULL;
	struct trace_event_buffer buffer;
	struct trace_entry *entry;

	preempt_disable();
	entry = trace_event_buffer_reserve(&buffer, file, sizeof(*entry));
	if (entry) {
		ring = buffer.buffer;
		ring_buffer_discard_commit(ring, buffer.event);
	}
	preempt_enable();
	if (!ring)
		return;
	ring_buffer_resize(ring, 0, RING_BUFFER_ALL_CPUS);
	ring_buffer_change_overwrite(ring, true);
}

static int add(struct st_recorder *recorder)
{
	bool first = !array;

	lockdep_assert_held(&recorders_lock);
	recorder->call.event.type = register_trace_event(&recorder->event);
	if (!recorder->call.event.type)
		return -ENOSPC;
	array = array ?: st_trace_array_get(KBUILD_MODNAME, "no-such-system");
	if (!array) {
		unregister_trace_event(&recorder->event);
		return -ENOMEM;
	}
	recorder->file.tr = array;
	if (first) {
		shrink_ring(&recorder->file);
		register_ftrace_export(&export);
	}
	hash_add_rcu(recorders, &recorder->node, recorder->call.event.type);
	return 0;
}

/* A hit in flight needs its recorder in the table, and so does any export until after that. */
static void free_detached(struct work_struct *work)
{
	struct llist_node *list = llist_del_all(&detached_recorders);
	struct st_recorder *recorder, *next;

	tracepoint_synchronize_unregister();
	mutex_lock(&recorders_lock);
	llist_for_each_entry(recorder, list, detached)
		hash_del_rcu(&recorder->node);
	if (array && hash_empty(recorders)) {
		unregister_ftrace_export(&export);
		trace_array_put(array);
		trace_array_destroy(array);
		array = NULL;
	}
	mutex_unlock(&recorders_lock);

	tracepoint_synchronize_unregister();
	llist_for_each_entry_safe(recorder, next, list, detached) {
		unregister_trace_event(&recorder->event);
		kfree(recorder);
	}
}

static void retire(struct st_recorder *recorder)
{
	llist_add(&recorder->detached, &detached_recorders);
	queue_delayed_work(st_unbound_wq, &free_work, LINGER_JIFFIES);
}

static struct st_recorder *create(struct st_probe *probe)
{
	static struct trace_event_functions no_printing;
	struct trace_event_file *file = st_get_trace_event(probe->event);
	struct st_recorder *recorder;

	if (IS_ERR_OR_NULL(file))
		return ERR_PTR(file ? PTR_ERR(file) : -ENODEV);
	recorder = kzalloc(sizeof(*recorder), GFP_KERNEL);
	if (recorder) {
		recorder->probe = probe;
		recorder->call.class = file->event_call->class;
		recorder->call.tp = file->event_call->tp;
		recorder->call.flags = TRACE_EVENT_FL_TRACEPOINT;
		recorder->event.funcs = &no_printing;
		recorder->file.event_call = &recorder->call;
	}
	trace_put_event_file(file);
	return recorder ?: ERR_PTR(-ENOMEM);
}

static void detach_check(struct st_recorder *recorder)
{
	if (!ST_HAS_CFI)
		tracepoint_probe_unregister(recorder->call.tp, check_recorded, recorder);
}

/* The second probe comes first and goes last, so that every record has it to follow. */
struct st_recorder *st_recorder_attach(struct st_probe *probe)
{
	struct st_recorder *recorder = create(probe);
	struct trace_event_call *call;
	int err;

	if (IS_ERR(recorder))
		return recorder;
	mutex_lock(&recorders_lock);
	err = add(recorder);
	mutex_unlock(&recorders_lock);
	if (err) {
		kfree(recorder);
		return ERR_PTR(err);
	}

	call = &recorder->call;
	if (!ST_HAS_CFI)
		err = tracepoint_probe_register_prio(call->tp, check_recorded, recorder,
						     TRACEPOINT_DEFAULT_PRIO - 1);
	if (err)
		goto retire;
	err = tracepoint_probe_register(call->tp, call->class->probe, &recorder->file);
	if (!err) {
		WRITE_ONCE(recorder->attached, true);
		return recorder;
	}
	detach_check(recorder);
retire:
	retire(recorder);
	return ERR_PTR(err);
}

void st_recorder_detach(struct st_recorder *recorder)
{
	struct trace_event_call *call = &recorder->call;

	WRITE_ONCE(recorder->attached, false);
	tracepoint_probe_unregister(call->tp, call->class->probe, &recorder->file);
	detach_check(recorder);
	retire(recorder);
}

struct tracepoint *st_recorder_tracepoint(const struct st_recorder *recorder)
{
	return recorder->call.tp;
}

void st_recorders_exit(void)
{
	flush_delayed_work(&free_work);
}
