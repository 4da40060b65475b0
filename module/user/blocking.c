// SPDX-License-Identifier: GPL-2.0
/*
 * All that may wait for a disk, a server or one process's lock runs on a workqueue, so
 * that the worker never does while other processes wait for it.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include "internal.h"

#define MAX_FETCHES	8

/* A fetch that has ended stays in its slot for this long, to be asked about. */
#define RESULT_JIFFIES	(HZ / 10)

struct fetch {
	struct work_struct work;
	const void *owner;	/* the page cache or the mm; only compared */
	u64 pos;
	struct file *file;	/* this or @mm, with a reference while @busy */
	struct mm_struct *mm;
	unsigned long ended;
	bool busy;
};

struct last_user {
	struct work_struct work;
	struct mm_struct *mm;
};

static struct workqueue_struct *workqueue;
static struct fetch fetches[MAX_FETCHES];
static atomic_t fetches_ended;

/* A kernel thread's last reference to a file is otherwise dropped a tick later. */
static void put_mm_and_files(struct mm_struct *mm)
{
	mmput(mm);
	flush_delayed_fput();
}

static void put_last_user(struct work_struct *work)
{
	struct last_user *last = container_of(work, struct last_user, work);

	put_mm_and_files(last->mm);
	kfree(last);
}

void st_mmput(struct mm_struct *mm)
{
	struct last_user *last;

	if (atomic_add_unless(&mm->mm_users, -1, 1))
		return;
	last = kmalloc(sizeof(*last), GFP_KERNEL | __GFP_NOFAIL);
	INIT_WORK(&last->work, put_last_user);
	last->mm = mm;
	queue_work(workqueue, &last->work);
}

/* Make the page present and young.  A load could reach a device that was mapped meanwhile. */
static void fault_in(struct mm_struct *mm, unsigned long addr)
{
	bool unlocked = false;

	mmap_read_lock(mm);
	fixup_user_fault(mm, addr, 0, &unlocked);
	mmap_read_unlock(mm);
}

static void run_fetch(struct work_struct *work)
{
	struct fetch *fetch = container_of(work, struct fetch, work);
	loff_t pos = fetch->pos;
	char byte;

	if (fetch->file) {
		kernel_read(fetch->file, &byte, sizeof(byte), &pos);
		fput(fetch->file);
		flush_delayed_fput();
	} else {
		fault_in(fetch->mm, pos);
		put_mm_and_files(fetch->mm);
	}
	fetch->ended = jiffies;
	/* Pairs with the acquire in claim_fetch(), after which the slot may be reused. */
	smp_store_release(&fetch->busy, false);
	atomic_inc_return_release(&fetches_ended);
}

unsigned int st_fetches_ended(void)
{
	/* Pairs with the release in run_fetch(), so the fetches that are counted are not busy. */
	return atomic_read_acquire(&fetches_ended);
}

/* An owner has one fetch at a time, so that a dead server cannot fill the slots with one file. */
static struct fetch *claim_fetch(const void *owner, u64 pos)
{
	struct fetch *fetch, *oldest = NULL;

	for (fetch = fetches; fetch < fetches + MAX_FETCHES; fetch++) {
		/* Pairs with the release in run_fetch(). */
		if (smp_load_acquire(&fetch->busy)) {
			if (fetch->owner == owner)
				return ERR_PTR(-EINPROGRESS);
			continue;
		}
		if (fetch->owner == owner && fetch->pos == pos &&
		    time_in_range(jiffies, fetch->ended, fetch->ended + RESULT_JIFFIES))
			return ERR_PTR(-EFAULT);
		if (!oldest || time_before(fetch->ended, oldest->ended))
			oldest = fetch;
	}
	if (!oldest)
		return ERR_PTR(-EINPROGRESS);
	oldest->owner = owner;
	oldest->pos = pos;
	oldest->busy = true;
	return oldest;
}

int st_fetch_file(struct file *file, u64 pos)
{
	struct fetch *fetch = claim_fetch(file->f_mapping, round_down(pos, PAGE_SIZE));

	if (IS_ERR(fetch))
		return PTR_ERR(fetch);
	fetch->file = get_file(file);
	queue_work(workqueue, &fetch->work);
	return -EINPROGRESS;
}

int st_fetch_memory(struct mm_struct *mm, unsigned long addr)
{
	struct fetch *fetch = claim_fetch(mm, addr & PAGE_MASK);

	if (IS_ERR(fetch))
		return PTR_ERR(fetch);
	fetch->file = NULL;
	fetch->mm = mm;
	mmget(mm);
	queue_work(workqueue, &fetch->work);
	return -EINPROGRESS;
}

/* Until a process's memory is put, its program can be neither rewritten nor unmounted. */
int st_blocking_start(void)
{
	unsigned int i;

	if (workqueue)
		return 0;
	workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_HIGHPRI | WQ_UNBOUND, 0);
	if (!workqueue)
		return -ENOMEM;
	for (i = 0; i < MAX_FETCHES; i++) {
		INIT_WORK(&fetches[i].work, run_fetch);
		fetches[i].ended = jiffies;
	}
	return 0;
}

void st_blocking_exit(void)
{
	if (workqueue)
		destroy_workqueue(workqueue);
}
