// SPDX-License-Identifier: GPL-2.0
/*
 * Reading another process's VMAs.
 *
 * The mmap lock has no priority inheritance, so a real-time task that wants it would wait
 * for as long as anything kept the worker from running.  The worker therefore holds it only
 * with preemption off, for a few VMAs at a time.  Nor does it ever wait for the lock, whose
 * holder may be waiting for a server.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "internal.h"

#define VMAS_PER_HOLD	16
#define FIRST_ROOM	6

/* A snapshot in the making.  Its mappings each hold a reference to their file. */
struct st_draft {
	unsigned long next;		/* the address to go on from */
	unsigned long exec_vm;
	unsigned int room;
	struct st_snapshot snapshot;
};

/* Neither of these is needed from one call to the next. */
static struct st_vma batch[VMAS_PER_HOLD];
static union {
	struct st_file file;
	char room[sizeof(struct st_file) + PATH_MAX];
} scratch;

/* The wrappers of mmap_lock.h have tracepoints, which may take a sleeping lock on PREEMPT_RT. */
static bool trylock_vmas(struct mm_struct *mm)
{
	preempt_disable();
	if (down_read_trylock(&mm->mmap_lock))
		return true;
	preempt_enable();
	return false;
}

static void unlock_vmas(struct mm_struct *mm)
{
	up_read(&mm->mmap_lock);
	preempt_enable();
}

static struct vm_area_struct *vma_at(struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma = find_vma(mm, addr);

	return vma && vma->vm_start <= addr ? vma : NULL;
}

struct file *st_vma_get_file(struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma;
	struct file *file;

	if (!trylock_vmas(mm))
		return ERR_PTR(-EAGAIN);
	vma = vma_at(mm, addr);
	file = vma && vma->vm_file ? get_file(vma->vm_file) : ERR_PTR(-ENOENT);
	unlock_vmas(mm);
	return file;
}

int st_vma_check_unwritten(struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma;
	int err;

	if (!trylock_vmas(mm))
		return -EAGAIN;
	vma = vma_at(mm, addr);
	err = vma && !READ_ONCE(vma->anon_vma) ? 0 : -ESTALE;
	unlock_vmas(mm);
	return err;
}

/* A VMA may have grown back over @from since the last hold. */
static struct st_vma read_vma(struct vm_area_struct *vma, unsigned long from)
{
	unsigned long low = max(vma->vm_start, from);
	const struct vm_operations_struct *ops = vma->vm_ops;

	return (struct st_vma){
		.range = { low, vma->vm_end },
		.pgoff = ops ? vma->vm_pgoff + ((low - vma->vm_start) >> PAGE_SHIFT) : 0,
		.flags = vma->vm_flags,
		.file = vma->vm_file ? get_file(vma->vm_file) : NULL,
		.name = !vma->vm_file && ops && ops->name ? ops->name(vma) : st_arch_vma_name(vma),
		.anonymous = !ops,
		.written = READ_ONCE(vma->anon_vma),
	};
}

/* Returns how many of the next VMAs hold code, or -EAGAIN.  @next is 0 after the last. */
static int read_batch(struct st_draft *draft, struct mm_struct *mm)
{
	ST_VMA_ITERATOR(vmi, mm, draft->next);
	unsigned int seen = 0, count = 0;
	struct vm_area_struct *vma;

	if (!trylock_vmas(mm))
		return -EAGAIN;
	st_for_each_vma(vmi, vma) {
		if (vma->vm_flags & VM_EXEC)
			batch[count++] = read_vma(vma, draft->next);
		draft->next = vma->vm_end;
		if (++seen == VMAS_PER_HOLD)
			break;
	}
	if (!vma)
		draft->next = 0;
	unlock_vmas(mm);
	return count;
}

/* This may move the draft. */
static bool make_room(struct st_maps *maps)
{
	struct st_draft *old = maps->draft, *new;
	unsigned int room = old ? 2 * old->room : FIRST_ROOM;

	if (old && old->snapshot.count < old->room)
		return true;
	new = kvzalloc(struct_size(new, snapshot.mappings, room), ST_GFP);
	if (!new)
		return false;
	if (old)
		memcpy(new, old, struct_size(old, snapshot.mappings, old->room));
	kvfree(old);
	new->room = room;
	maps->draft = new;
	return true;
}

/* What was placed after the sample may stand where other code stood for it. */
static bool was_placed_since(const struct st_maps *maps, const struct st_range *range)
{
	const struct st_range *slot;

	for (slot = maps->placed; slot < maps->placed + ST_PLACEMENTS; slot++)
		if (range->low < READ_ONCE(slot->high) && READ_ONCE(slot->low) < range->high)
			return true;
	return false;
}

/* Snapshots are compared as bytes, so the fields are set one by one over zeroed padding. */
static void add_mapping(struct st_maps *maps, const struct st_vma *vma)
{
	const struct st_file *file = NULL;
	struct st_snapshot *snapshot;
	struct st_mapping *mapping;

	if (!vma->gate && !(vma->flags & (VM_WRITE | VM_STACK)))
		maps->draft->exec_vm += (vma->range.high - vma->range.low) >> PAGE_SHIFT;
	if (!was_placed_since(maps, &vma->range) && make_room(maps) &&
	    !st_file_describe(&scratch.file, vma, maps->abi))
		file = st_file_get(&scratch.file);
	if (vma->file)
		fput(vma->file);
	snapshot = &maps->draft->snapshot;
	if (!file) {
		snapshot->partial = true;
		return;
	}
	mapping = &snapshot->mappings[snapshot->count++];
	mapping->range = vma->range;
	mapping->offset = (u64)vma->pgoff << PAGE_SHIFT;
	mapping->file = file;
}

int st_vmas_read(struct st_maps *maps)
{
	const struct st_vma gate = { .range = st_user_gate(), .name = "[vectors]", .gate = true };
	int count, i;

	if (!maps->draft && !make_room(maps))
		return -ENOMEM;
	do {
		count = read_batch(maps->draft, maps->mm);
		if (count < 0)
			return count;
		for (i = 0; i < count; i++) {
			add_mapping(maps, &batch[i]);
			cond_resched();
		}
		cond_resched();
	} while (maps->draft->next);

	if (gate.range.high)
		add_mapping(maps, &gate);
	if (maps->draft->exec_vm != maps->exec_vm)
		maps->draft->snapshot.partial = true;
	maps->snapshot = st_snapshot_get(&maps->draft->snapshot);
	return maps->snapshot ? 0 : -ENOMEM;
}

void st_vmas_discard(struct st_maps *maps)
{
	struct st_draft *draft = maps->draft;
	unsigned int i;

	for (i = 0; draft && i < draft->snapshot.count; i++)
		st_file_put(draft->snapshot.mappings[i].file);
	kvfree(draft);
	maps->draft = NULL;
}
