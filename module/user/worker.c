// SPDX-License-Identifier: GPL-2.0
/*
 * The worker: one thread, which exists only while user space is being sampled.
 *
 * While a request waits, its process runs on and changes its mappings, or has exited and
 * cannot be unmounted.  So the worker is a real-time thread, and snapshots go before
 * walks.  A request that would have to wait is parked, and tried again after a nap.
 */
#include <linux/completion.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/sched.h>
#include <linux/wait.h>
#include <stacktap/compat.h>
#include "lib/hook.h"
#include "internal.h"

/*
 * Any process can keep the worker busy, so it is real-time for three quarters of a CPU.  It
 * may run into debt by this much, which takes a second without a pause.
 */
#define MAX_DEBT_NS	(NSEC_PER_SEC / 3)
/* This gives it the same share beside one normal task. */
#define DEMOTED_NICE	-5

/* Naps grow, or on a slow CPU they would leave a lock's holder no time to run. */
#define FIRST_NAP_NS	(50 * NSEC_PER_USEC)
#define LAST_NAP_NS	(10 * NSEC_PER_MSEC)

/* How long a request may stay parked, and how long if it takes room that others need. */
#define PATIENCE	HZ
#define SHORT_PATIENCE	(HZ / 10)

#define FLUSH_PATIENCE	(2 * HZ)

static struct {
	unsigned int users;
	struct irq_work wake_work;
	bool asleep;		/* and nobody has woken it yet */
	bool busy;		/* it has taken requests that it has yet to serve */
	bool has_hooks;
	unsigned long last_request;	/* in jiffies */

	struct list_head ready[ST_HANDLE_TYPES];
	struct list_head parked[ST_HANDLE_TYPES];
	u64 nap_ns;
	u64 retry_at;

	bool demoted;
	u64 charged_at;
	u64 paid_until;		/* the time that it has used is within its share by then */
} worker;

/* It changes under users_lock, which also guards @worker.users. */
struct task_struct *st_worker_task __read_mostly;
static DEFINE_MUTEX(users_lock);
static DECLARE_WAIT_QUEUE_HEAD(idle_queue);

/* Clearing the flag here stops the tracepoints of the irq_work from raising it again. */
static void wake(struct irq_work *work)
{
	WRITE_ONCE(worker.asleep, false);
	wake_up_process(st_worker_task);
}

void st_worker_wake(bool directly)
{
	WRITE_ONCE(worker.last_request, jiffies);
	smp_mb();	/* the request before @asleep; pairs with the barrier in sleep() */
	if (!READ_ONCE(worker.asleep))
		return;
	if (directly)
		wake(NULL);
	else
		irq_work_queue(&worker.wake_work);
}

static void wake_early(void *unused)
{
	if (READ_ONCE(worker.asleep) && st_handles_queued())
		wake(NULL);
}

/*
 * A lone CPU may put an irq_work off until its next tick.  By then a program may have exited,
 * or have unmapped the pages of a library and mapped another in its place.
 */
static const struct st_hook hooks[] = {
	{ "sched_process_exit", wake_early },
	{ "rss_stat", wake_early },
	{}
};

/* Past its share the worker competes as a normal task, until half of its debt is paid. */
static void charge_time(void)
{
	u64 now = ktime_get_ns(), cost = div_u64(4 * (now - worker.charged_at), 3);

	worker.paid_until = max(worker.paid_until, worker.charged_at) + cost;
	worker.paid_until = min(worker.paid_until, now + 2 * MAX_DEBT_NS);
	worker.charged_at = now;

	if (!worker.demoted && worker.paid_until > now + MAX_DEBT_NS) {
		worker.demoted = true;
		sched_set_normal(current, DEMOTED_NICE);
	} else if (worker.demoted && worker.paid_until < now + MAX_DEBT_NS / 2) {
		worker.demoted = false;
		sched_set_fifo_low(current);
	}
}

static bool has_parked(void)
{
	return !list_empty(&worker.parked[ST_HANDLE_MAPS]) ||
	       !list_empty(&worker.parked[ST_HANDLE_WALK]);
}

static bool must_give_up(const struct st_handle *handle)
{
	unsigned long age = jiffies - handle->since;

	return age > PATIENCE ||
	       (age > SHORT_PATIENCE && handle->type == ST_HANDLE_WALK && st_pool_is_low());
}

/* Serve or park the first request that is ready.  A served one has left the list. */
static void serve_first(enum st_handle_type type, bool give_up)
{
	struct st_handle *handle = list_first_entry(&worker.ready[type], struct st_handle, node);

	give_up = give_up || must_give_up(handle);
	if (type == ST_HANDLE_MAPS ? st_maps_serve(st_to_maps(handle), give_up) :
				     st_walk_serve(st_to_walk(handle), give_up))
		return;
	list_move_tail(&handle->node, &worker.parked[type]);
	if (!worker.retry_at)
		worker.retry_at = ktime_get_ns() + LAST_NAP_NS;
}

static void unpark(void)
{
	enum st_handle_type type;

	for (type = 0; type < ST_HANDLE_TYPES; type++)
		list_splice_init(&worker.parked[type], &worker.ready[type]);
	worker.retry_at = 0;
}

static void take_requests(void)
{
	enum st_handle_type type;

	for (type = 0; type < ST_HANDLE_TYPES; type++)
		st_handles_take(type, &worker.ready[type]);
}

void st_worker_yield(void)
{
	cond_resched();
	charge_time();
	take_requests();
	while (!list_empty(&worker.ready[ST_HANDLE_MAPS])) {
		serve_first(ST_HANDLE_MAPS, false);
		st_mm_reap();
		charge_time();
	}
}

static void serve_all(void)
{
	st_mm_reap();
	for (;;) {
		if (worker.retry_at && ktime_get_ns() >= worker.retry_at) {
			unpark();
			worker.nap_ns = min_t(u64, worker.nap_ns * 3 / 2, LAST_NAP_NS);
		}
		st_handles_collect();
		st_worker_yield();
		if (list_empty(&worker.ready[ST_HANDLE_WALK]) || kthread_should_stop())
			break;
		serve_first(ST_HANDLE_WALK, false);
	}
	/* A nap counts from here, or the retries could keep what they wait for from running. */
	if (has_parked())
		worker.retry_at = min(worker.retry_at, ktime_get_ns() + worker.nap_ns);
	else
		worker.nap_ns = FIRST_NAP_NS;
}

/*
 * A demoted worker polls, and no probe wakes it.  Otherwise the tracepoints of a context
 * switch could wake it for ever, in a process whose every walk is deferred.
 */
static void sleep(void)
{
	ktime_t until = worker.retry_at ?: KTIME_MAX;

	set_current_state(TASK_INTERRUPTIBLE);
	if (worker.demoted) {
		until = min_t(ktime_t, until, ktime_get_ns() + NSEC_PER_MSEC);
	} else {
		/* Pairs with the barrier in st_worker_wake(). */
		smp_store_mb(worker.asleep, true);
	}
	if ((worker.demoted || !st_handles_queued()) && !kthread_should_stop())
		schedule_hrtimeout(until == KTIME_MAX ? NULL : &until, HRTIMER_MODE_ABS);
	__set_current_state(TASK_RUNNING);
	WRITE_ONCE(worker.asleep, false);
}

static int worker_main(void *started)
{
	st_handles_fill();
	complete(started);
	while (!kthread_should_stop()) {
		worker.charged_at = ktime_get_ns();
		/* Pairs with the barrier in is_idle(): this comes before any request is taken. */
		smp_store_mb(worker.busy, true);
		serve_all();
		/* Pairs with the acquire in is_idle(), which then sees the results. */
		smp_store_release(&worker.busy, has_parked());
		if (wq_has_sleeper(&idle_queue))
			wake_up(&idle_queue);
		sleep();
	}
	return 0;
}

static bool is_idle(void)
{
	if (st_handles_queued())
		return false;
	smp_rmb();	/* pairs with the barrier in worker_main() */
	/* Pairs with the release there. */
	return !smp_load_acquire(&worker.busy);
}

void st_user_flush(void)
{
	unsigned long age = jiffies - READ_ONCE(worker.last_request);

	/* Jiffies stand still if the CPU that keeps them is stuck. */
	if (READ_ONCE(st_worker_task) && age < FLUSH_PATIENCE)
		wait_event_hrtimeout(idle_queue, is_idle(), jiffies_to_nsecs(FLUSH_PATIENCE - age));
}

/* Each of these copes with a start that failed before it. */
static void stop_parts(void)
{
	st_mm_stop();
	st_handles_collect();
	st_handles_stop();
	st_finish_stop();
	st_code_stop();
	st_pool_stop();
	st_caches_stop();
}

static int start_parts(void)
{
	if (st_blocking_start() || st_rules_start() || st_caches_start() || st_pool_start() ||
	    st_code_start() || st_finish_start() || st_handles_start())
		return -ENOMEM;
	return st_mm_start();
}

static int start_worker(void)
{
	DECLARE_COMPLETION_ONSTACK(started);
	struct task_struct *task;
	int err;

	lockdep_assert_held(&users_lock);
	err = start_parts();
	task = err ? ERR_PTR(err) : kthread_create(worker_main, &started, KBUILD_MODNAME);
	if (IS_ERR(task)) {
		stop_parts();
		return PTR_ERR(task);
	}

	WRITE_ONCE(st_worker_task, task);
	worker.demoted = false;
	worker.paid_until = 0;
	sched_set_fifo_low(task);
	wake_up_process(task);
	wait_for_completion(&started);
	/* These probes have no exact types, and all works without them. */
	worker.has_hooks = num_possible_cpus() == 1 && !ST_HAS_CFI &&
			   !st_hooks_register(hooks, NULL);
	/* Every CPU has seen all this before it is told to sample user space. */
	kick_all_cpus_sync();
	return 0;
}

/* A snapshot stays parked until the one before it is done, so this may take several rounds. */
static void drain(void)
{
	enum st_handle_type type;

	take_requests();
	do {
		unpark();
		for (type = 0; type < ST_HANDLE_TYPES; type++)
			while (!list_empty(&worker.ready[type]))
				serve_first(type, true);
	} while (has_parked());
	worker.retry_at = 0;
}

static void stop_worker(void)
{
	lockdep_assert_held(&users_lock);
	if (worker.has_hooks)
		st_hooks_unregister(hooks, NULL);
	kick_all_cpus_sync();
	st_user_flush();
	irq_work_sync(&worker.wake_work);
	kthread_stop(st_worker_task);
	WRITE_ONCE(st_worker_task, NULL);
	drain();
	stop_parts();
}

int st_user_get(void)
{
	int err;

	mutex_lock(&users_lock);
	err = worker.users ? 0 : start_worker();
	if (!err)
		worker.users++;
	mutex_unlock(&users_lock);
	return err;
}

void st_user_put(void)
{
	mutex_lock(&users_lock);
	if (!--worker.users)
		stop_worker();
	mutex_unlock(&users_lock);
}

void st_user_init(void)
{
	enum st_handle_type type;

	for (type = 0; type < ST_HANDLE_TYPES; type++) {
		INIT_LIST_HEAD(&worker.ready[type]);
		INIT_LIST_HEAD(&worker.parked[type]);
	}
	worker.nap_ns = FIRST_NAP_NS;
	st_irq_work_init(&worker.wake_work, wake, ST_IRQ_WORK_PROMPT);
	st_files_init();
}

void st_user_exit(void)
{
	st_handles_collect();
	st_blocking_exit();
	st_rules_exit();
	st_vdso_exit();
	rcu_barrier();
}
