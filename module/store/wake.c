// SPDX-License-Identifier: GPL-2.0
/*
 * Waking the reader.  A wake-up fires tracepoints, so one for each sample would
 * feed itself for ever.  The reader wakes by its own timer instead, and the
 * sampling path steps in only when a ring is half full.
 */
#include <stacktap/compat.h>
#include <stacktap/store.h>

DECLARE_WAIT_QUEUE_HEAD(st_reader_queue);
static bool waiting;
static int due;
static struct irq_work wake_work;

void st_wake_now(void)
{
	/* Pairs with the xchg() in st_wake_take(). */
	smp_store_release(&due, true);
	wake_up_interruptible(&st_reader_queue);
}

static void wake_from_timer(struct timer_list *timer)
{
	st_wake_now();
}

static DEFINE_TIMER(wake_timer, wake_from_timer);

static void wake_from_work(struct irq_work *work)
{
	st_wake_now();
}

void st_wake_soon(void)
{
	if (!READ_ONCE(waiting))
		return;
	WRITE_ONCE(waiting, false);
	irq_work_queue(&wake_work);
}

void st_wake_arm(unsigned long timeout)
{
	WRITE_ONCE(waiting, true);
	if (timeout)
		timer_reduce(&wake_timer, jiffies + timeout);
}

bool st_wake_due(void)
{
	return READ_ONCE(due);
}

/* A wake-up that this races with is one that the caller is about to serve. */
bool st_wake_take(void)
{
	return st_wake_due() && xchg(&due, false);
}

void st_wake_init(void)
{
	/* A wait queue's lock sleeps on PREEMPT_RT. */
	st_irq_work_init(&wake_work, wake_from_work, ST_IRQ_WORK_PROMPT & ~IRQ_WORK_HARD_IRQ);
}

void st_wake_exit(void)
{
	irq_work_sync(&wake_work);
	st_timer_delete_sync(&wake_timer);
}
