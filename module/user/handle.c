// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a handle.  A probe can neither allocate nor free, so the worker does both.
 *
 * Each CPU has a queue of spare handles.  The probe fills the one at @head and moves on,
 * which makes it a request.  The worker takes the one at @tail and leaves a new spare in
 * its place.  Whoever puts the last reference adds the handle to a list for the worker.
 */
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/notifier.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "lib/sync.h"
#include "internal.h"

#define QUEUE_SIZE	256

/* These are eighths of the budget.  They lie apart, since each eviction costs a round of IPIs. */
#define HIGH_WATERMARK	6
#define LOW_WATERMARK	5

struct queue {
	unsigned int head;
	unsigned int tail;
	struct st_handle **slots;
};

static const size_t sizes[ST_HANDLE_TYPES] = {
	[ST_HANDLE_MAPS] = sizeof(struct st_maps),
	[ST_HANDLE_WALK] = sizeof(struct st_walk),
};

static DEFINE_PER_CPU(struct queue, queues[ST_HANDLE_TYPES]);
static LLIST_HEAD(dead_handles);
static LIST_HEAD(retired_handles);	/* oldest first */

static struct {
	size_t limit;
	size_t used;
	size_t since_notified;
	size_t shares;		/* the sum of their bytes */
	unsigned int pins;
	bool crashing;
	bool collecting;
} budget;

/* Guards the shares.  It is held while evicting, so no eviction outlasts a new pin. */
static DEFINE_MUTEX(budget_lock);
static ATOMIC_NOTIFIER_HEAD(pressure_chain);

void st_user_set_share(struct st_user_share *share, size_t bytes, bool pins)
{
	mutex_lock(&budget_lock);
	budget.shares += bytes - share->bytes;
	budget.pins += pins - share->pins;
	*share = (struct st_user_share){ .bytes = bytes, .pins = pins };
	WRITE_ONCE(budget.limit, min_t(u64, budget.shares, (u64)totalram_pages() / 8 * PAGE_SIZE));
	mutex_unlock(&budget_lock);
}

void st_user_register_pressure_notifier(struct notifier_block *block)
{
	atomic_notifier_chain_register(&pressure_chain, block);
}

void st_user_unregister_pressure_notifier(struct notifier_block *block)
{
	atomic_notifier_chain_unregister(&pressure_chain, block);
}

static void charge(size_t size)
{
	budget.used += size;
	budget.since_notified += size;
	if (budget.since_notified > READ_ONCE(budget.limit) / 8) {
		budget.since_notified = 0;
		atomic_notifier_call_chain(&pressure_chain, 0, NULL);
	}
}

void *st_budget_alloc(size_t size)
{
	void *memory;

	if (budget.used + size > READ_ONCE(budget.limit))
		return NULL;
	memory = kvmalloc(size, ST_GFP);
	if (memory)
		charge(size);
	return memory;
}

void st_budget_uncharge(size_t size)
{
	budget.used -= size;
}

static void free_head(struct rcu_head *head)
{
	kvfree(head);
}

/* kvfree_rcu() frees hundreds at a time, which without preemption makes a real-time task late. */
void st_free_rcu(struct rcu_head *head)
{
	st_call_rcu_hurry(head, free_head);
}

struct st_handle *st_handle_prepare(enum st_handle_type type)
{
	struct queue *queue = raw_cpu_ptr(&queues[type]);

	/* Pairs with the release in take_from(), so that the slot holds its new spare. */
	if (queue->head - smp_load_acquire(&queue->tail) == QUEUE_SIZE)
		return NULL;
	return queue->slots[queue->head % QUEUE_SIZE];
}

void st_handle_submit(struct st_handle *handle)
{
	struct queue *queue = raw_cpu_ptr(&queues[handle->type]);

	WRITE_ONCE(handle->since, jiffies);
	/* Pairs with the acquire in take_from(), which then sees the request. */
	smp_store_release(&queue->head, queue->head + 1);
}

/* A request holds a process's memory, so it must be taken, and this allocation is small. */
static struct st_handle *alloc_spare(enum st_handle_type type)
{
	struct st_handle *handle = kzalloc(sizes[type], GFP_KERNEL | __GFP_NOFAIL);

	handle->type = type;
	return handle;
}

static void take_from(struct queue *queue, enum st_handle_type type, struct list_head *list)
{
	/* Pairs with the release in st_handle_submit(). */
	unsigned int head = smp_load_acquire(&queue->head);

	while (queue->tail != head) {
		struct st_handle **slot = &queue->slots[queue->tail % QUEUE_SIZE];

		list_add_tail(&(*slot)->node, list);
		*slot = alloc_spare(type);
		/* Pairs with the acquire in st_handle_prepare(). */
		smp_store_release(&queue->tail, queue->tail + 1);
	}
}

void st_handles_take(enum st_handle_type type, struct list_head *list)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		take_from(&per_cpu(queues[type], cpu), type, list);
}

static bool has_requests(const struct queue *queue)
{
	return READ_ONCE(queue->head) != READ_ONCE(queue->tail);
}

bool st_handles_queued(void)
{
	unsigned int cpu, type;

	for_each_possible_cpu(cpu)
		for (type = 0; type < ST_HANDLE_TYPES; type++)
			if (has_requests(&per_cpu(queues[type], cpu)))
				return true;
	return false;
}

enum st_handle_state st_handle_advance(struct st_handle *handle, enum st_handle_state state)
{
	int old = atomic_read_acquire(&handle->state), seen;

	while (old < ST_DONE && (seen = atomic_cmpxchg(&handle->state, old, state)) != old) {
		old = seen;
		smp_rmb();	/* a failed cmpxchg() is unordered; pairs with the winner's */
	}
	return old;
}

enum st_end st_handle_store(struct st_handle *handle, u64 ends[ST_END_COUNT])
{
	struct st_walk *walk = st_to_walk(handle);

	if (handle->type != ST_HANDLE_WALK)
		return ST_END_UNFINISHED;
	walk->ends = ends;
	return st_handle_advance(handle, ST_STORED) == ST_DONE ? walk->tail.end : ST_END_UNFINISHED;
}

const struct st_tail *st_handle_settle(struct st_handle *handle)
{
	if (handle->type == ST_HANDLE_WALK && st_handle_advance(handle, ST_DROPPED) == ST_DONE)
		return &st_to_walk(handle)->tail;
	return NULL;
}

bool st_handle_is_pending(const struct st_handle *handle, unsigned long patience)
{
	return atomic_read(&handle->state) < ST_DONE &&
	       time_before(jiffies, READ_ONCE(handle->since) + patience);
}

const struct st_snapshot *st_handle_snapshot(const struct st_handle *handle)
{
	if (handle->type == ST_HANDLE_WALK)
		handle = &st_to_walk(handle)->maps->handle;
	return st_handle_is_done(handle) ? READ_ONCE(st_to_maps(handle)->snapshot) : NULL;
}

void st_handle_get(struct st_handle *handle)
{
	refcount_inc(&handle->refs);
}

void st_handle_put(struct st_handle *handle)
{
	if (refcount_dec_and_test(&handle->refs))
		llist_add(&handle->dead, &dead_handles);
}

void st_handle_retire(struct st_handle *handle)
{
	list_move_tail(&handle->node, &retired_handles);
	st_handle_put(handle);
}

/* Free the worker's result.  The handle itself stays valid. */
static void empty(struct st_handle *handle)
{
	list_del_init(&handle->node);
	if (handle->type == ST_HANDLE_MAPS) {
		struct st_maps *maps = st_to_maps(handle);

		if (maps->snapshot)
			st_snapshot_put(maps->snapshot);
		WRITE_ONCE(maps->snapshot, NULL);
	} else {
		struct st_tail *tail = &st_to_walk(handle)->tail;

		if (tail->frames)
			st_budget_uncharge(tail->count * sizeof(*tail->frames));
		kvfree(tail->frames);
		tail->frames = NULL;
	}
}

/* A probe may still be trying to get a reference to maps that it found in an mm entry. */
static void free_handle(struct st_handle *handle)
{
	empty(handle);
	if (handle->type == ST_HANDLE_MAPS) {
		st_free_rcu(&handle->rcu);
		return;
	}
	st_handle_put(&st_to_walk(handle)->maps->handle);
	kfree(handle);
}

static bool can_evict_to(unsigned int eighths)
{
	return budget.used > READ_ONCE(budget.limit) / 8 * eighths && !list_empty(&retired_handles);
}

bool st_user_set_crashing(bool crashing)
{
	WRITE_ONCE(budget.crashing, crashing);
	smp_mb();	/* pairs with the first barrier in st_handles_collect() */
	return !READ_ONCE(budget.collecting);
}

static void collect(void)
{
	static struct cpumask stuck;
	struct st_handle *handle, *next;

	while (!llist_empty(&dead_handles)) {
		llist_for_each_entry_safe(handle, next, llist_del_all(&dead_handles), dead) {
			free_handle(handle);
			cond_resched();
		}
	}
	if (!can_evict_to(HIGH_WATERMARK) || READ_ONCE(budget.pins))
		return;
	/* A sample may still be in flight that took its handle before that was retired. */
	st_sync_cpus(&stuck);
	if (!cpumask_empty(&stuck))
		return;
	mutex_lock(&budget_lock);
	while (!budget.pins && can_evict_to(LOW_WATERMARK))
		empty(list_first_entry(&retired_handles, struct st_handle, node));
	mutex_unlock(&budget_lock);
}

void st_handles_collect(void)
{
	WRITE_ONCE(budget.collecting, true);
	smp_mb();	/* pairs with the barrier in st_user_set_crashing() */
	if (!READ_ONCE(budget.crashing))
		collect();
	smp_mb();	/* what has been freed is out of reach before we say so */
	WRITE_ONCE(budget.collecting, false);
}

void st_handles_fill(void)
{
	unsigned int cpu, type, i;

	for_each_possible_cpu(cpu)
		for (type = 0; type < ST_HANDLE_TYPES; type++)
			for (i = 0; i < QUEUE_SIZE; i++)
				per_cpu(queues[type], cpu).slots[i] = alloc_spare(type);
}

static int alloc_queue(struct queue *queue)
{
	queue->slots = kcalloc(QUEUE_SIZE, sizeof(*queue->slots), GFP_KERNEL);
	return queue->slots ? 0 : -ENOMEM;
}

static void free_queue(struct queue *queue)
{
	unsigned int i;

	for (i = 0; queue->slots && i < QUEUE_SIZE; i++)
		kfree(queue->slots[i]);
	kfree(queue->slots);
	*queue = (struct queue){};
}

int st_handles_start(void)
{
	unsigned int cpu, type;

	for_each_possible_cpu(cpu)
		for (type = 0; type < ST_HANDLE_TYPES; type++)
			if (alloc_queue(&per_cpu(queues[type], cpu)))
				return -ENOMEM;
	return 0;
}

void st_handles_stop(void)
{
	unsigned int cpu, type;

	for_each_possible_cpu(cpu)
		for (type = 0; type < ST_HANDLE_TYPES; type++)
			free_queue(&per_cpu(queues[type], cpu));
}
