// SPDX-License-Identifier: GPL-2.0
/* Count mode has no reader, so while it samples this thread folds the rings into the sums. */
#include <linux/kthread.h>
#include <stacktap/filter.h>
#include <stacktap/output.h>
#include <stacktap/store.h>

/* Far sooner than a record's count of hits could wrap. */
#define FOLD_INTERVAL	(10 * HZ)

static struct task_struct *keeper;
static bool kicked;

static bool has_work(void)
{
	return READ_ONCE(kicked) || st_wake_due() || kthread_should_stop();
}

/* Whoever stops us holds st_lock, so we must not sleep on it. */
static bool take_lock(void)
{
	while (!kthread_should_stop()) {
		if (mutex_trylock(&st_lock))
			return true;
		schedule_timeout_idle(1);
	}
	return false;
}

static int keeper_main(void *unused)
{
	while (take_lock()) {
		WRITE_ONCE(kicked, false);
		st_wake_take();
		st_wake_arm(0);
		st_fold();
		mutex_unlock(&st_lock);
		wait_event_interruptible_timeout(st_reader_queue, has_work(), FOLD_INTERVAL);
	}
	return 0;
}

void st_keeper_kick(void)
{
	if (!READ_ONCE(keeper) || READ_ONCE(kicked))
		return;
	WRITE_ONCE(kicked, true);
	wake_up_interruptible(&st_reader_queue);
}

int st_keeper_start(struct st_why *why)
{
	struct task_struct *task = keeper ?: kthread_create(keeper_main, NULL, "stacktap-keeper");

	if (IS_ERR(task))
		return st_explain(why, PTR_ERR(task), "cannot start a thread; free some memory");
	WRITE_ONCE(keeper, task);
	st_filter_set_thread(ST_KEEPER, task);
	wake_up_process(task);
	return 0;
}

void st_keeper_stop(void)
{
	if (!keeper)
		return;
	kthread_stop(keeper);
	WRITE_ONCE(keeper, NULL);
	st_filter_set_thread(ST_KEEPER, NULL);
}
