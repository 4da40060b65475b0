// SPDX-License-Identifier: GPL-2.0
/*
 * A wake-up fires tracepoints, so one for each sample would feed itself for ever.  The reader
 * wakes by its own timer instead, and the sampling path steps in only when a ring is half full.
 */
#include <stacktap/compat.h>
#include "instance.h"

/* This is far sooner than a record's count of hits could wrap. */
#define FLUSH_INTERVAL	(10 * HZ)

void st_wake_reader(struct st_instance *instance)
{
	/* Pairs with the xchg() in st_wake_take(). */
	smp_store_release(&instance->wake.due, true);
	wake_up_interruptible(&instance->wake.queue);
}

/* A wake-up that this races with is one that the caller is about to serve. */
bool st_wake_take(struct st_instance *instance)
{
	return READ_ONCE(instance->wake.due) && xchg(&instance->wake.due, false);
}

void st_wake_arm(struct st_instance *instance, unsigned long timeout)
{
	WRITE_ONCE(instance->wake.armed, true);
	if (timeout)
		timer_reduce(&instance->wake.timer, jiffies + timeout);
}

void st_wake_work(struct st_instance *instance, unsigned long delay)
{
	mod_delayed_work(st_unbound_wq, &instance->wake.work, delay);
}

void st_wake_on_fill(struct st_instance *instance)
{
	if (!READ_ONCE(instance->wake.armed))
		return;
	WRITE_ONCE(instance->wake.armed, false);
	irq_work_queue(&instance->wake.irq_work);
}

void st_wake_on_trigger(struct st_instance *instance)
{
	irq_work_queue(&instance->wake.irq_work);
}

static void wake_from_irq(struct irq_work *work)
{
	struct st_instance *instance = container_of(work, struct st_instance, wake.irq_work);

	if (READ_ONCE(instance->sampler.triggered) || READ_ONCE(instance->sampler.sums))
		st_wake_work(instance, 0);
	st_wake_reader(instance);
}

static void wake_from_timer(struct timer_list *timer)
{
	st_wake_reader(container_of(timer, struct st_instance, wake.timer));
}

/* Sums have no reader of their own, so this is the instance's reader while it runs. */
static void run_work(struct work_struct *work)
{
	struct st_instance *instance = container_of(work, struct st_instance, wake.work.work);

	mutex_lock(&instance->lock);
	st_instance_check_trigger(instance);
	if (instance->settings.mode->sums && st_sampling(&instance->settings)) {
		st_filter_set_reader(&instance->filter, task_pid(current));
		queue_delayed_work(st_unbound_wq, &instance->wake.work, FLUSH_INTERVAL);
		st_wake_arm(instance, 0);
		st_buffers_flush(instance);
		st_filter_set_reader(&instance->filter, NULL);
	}
	mutex_unlock(&instance->lock);
}

void st_wake_init(struct st_instance *instance)
{
	struct st_wake *wake = &instance->wake;

	init_waitqueue_head(&wake->queue);
	/* A wait queue's lock sleeps on PREEMPT_RT. */
	st_irq_work_init(&wake->irq_work, wake_from_irq, ST_IRQ_WORK_PROMPT & ~IRQ_WORK_HARD_IRQ);
	timer_setup(&wake->timer, wake_from_timer, 0);
	INIT_DELAYED_WORK(&wake->work, run_work);
}

void st_wake_exit(struct st_instance *instance)
{
	irq_work_sync(&instance->wake.irq_work);
	cancel_delayed_work_sync(&instance->wake.work);
	st_timer_delete_sync(&instance->wake.timer);
}
