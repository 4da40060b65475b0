/* SPDX-License-Identifier: GPL-2.0 */
/* The ways from the sampling path, which may hold any lock, to those who can sleep. */
#ifndef STACKTAP_CORE_WAKE_H
#define STACKTAP_CORE_WAKE_H

#include <linux/irq_work.h>
#include <linux/timer.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

struct st_instance;

struct st_wake {
	wait_queue_head_t queue;	/* the reader's */
	bool armed;			/* someone wants to know when a ring fills */
	int due;			/* the reader has been woken, and has yet to take note */
	struct irq_work irq_work;
	struct timer_list timer;
	struct delayed_work work;	/* serves stop_on, and flushes the rings into sums */
};

/* A ring is filling, or an event of stop_on has been hit.  In the sampling path. */
void st_wake_on_fill(struct st_instance *instance);
void st_wake_on_trigger(struct st_instance *instance);

/* These four take no lock of ours, and do not sleep. */

/* Wake the reader now. */
void st_wake_reader(struct st_instance *instance);
/* Have it woken when a ring fills and, unless @timeout is 0, after that many jiffies. */
void st_wake_arm(struct st_instance *instance, unsigned long timeout);
/* Whether it has been woken since the last call. */
bool st_wake_take(struct st_instance *instance);
/* Run the instance's work item after @delay jiffies. */
void st_wake_work(struct st_instance *instance, unsigned long delay);

/* For the instance's creation and its end.  The second sleeps, without the instance's lock. */
void st_wake_init(struct st_instance *instance);
void st_wake_exit(struct st_instance *instance);

#endif
