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
#define FIRST_ROOM	16

/* A snapshot in the making.  Its mappings each hold a reference to their file. */
struct st_draft {
	unsigned long next;		/* the address to go on from */
	unsigned long exec_vm;
	unsigned int room;
	struct st_snapshot *snapshot;
	struct st_vma batch[VMAS_PER_HOLD];
	struct st_file *scratch;
};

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

struct file *st_vma_get_file(struct mm_struct *mm, unsigned long addr)
{
	struct file *file = ERR_PTR(-ENOENT);
	struct vm_area_struct *vma;

	if (!trylock_vmas(mm))
		return ERR_PTR(-EAGAIN);
	vma = find_vma(mm, addr);
	if (vma && vma->vm_start <= addr && vma->vm_file)
		file = get_file(vma->vm_file);
	unlock_vmas(mm);
	return file;
}

int st_vma_check_unwritten(struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma;
	int err;

	if (!trylock_vmas(mm))
		return -EAGAIN;
	vma = find_vma(mm, addr);
	err = vma && vma->vm_start <= addr && !READ_ONCE(vma->anon_vma) ? 0 : -ESTALE;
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
			draft->batch[count++] = read_vma(vma, draft->next);
		draft->next = vma->vm_end;
		if (++seen == VMAS_PER_HOLD)
			break;
	}
	if (!vma)
		draft->next = 0;
	unlock_vmas(mm);
	return count;
}

static bool make_room(struct st_draft *draft)
{
	struct st_snapshot *old = draft->snapshot, *new;
	unsigned int room = old ? 2 * draft->room : FIRST_ROOM;

	if (old && old->count < draft->room)
		return true;
	new = kvzalloc(struct_size(new, mappings, room), ST_GFP);
	if (!new)
		return false;
	if (old)
		memcpy(new, old, struct_size(old, mappings, old->count));
	kvfree(old);
	draft->snapshot = new;
	draft->room = room;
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
	struct st_draft *draft = maps->draft;
	const struct st_file *file = NULL;
	struct st_mapping *mapping;

	if (!vma->gate && !(vma->flags & (VM_WRITE | VM_STACK)))
		draft->exec_vm += (vma->range.high - vma->range.low) >> PAGE_SHIFT;
	if (!was_placed_since(maps, &vma->range) && make_room(draft) &&
	    !st_file_describe(draft->scratch, vma, maps->abi))
		file = st_file_get(draft->scratch);
	if (vma->file)
		fput(vma->file);
	if (!file) {
		draft->snapshot->partial = true;
		return;
	}
	mapping = &draft->snapshot->mappings[draft->snapshot->count++];
	mapping->range = vma->range;
	mapping->offset = (u64)vma->pgoff << PAGE_SHIFT;
	mapping->file = file;
}

static bool begin_draft(struct st_maps *maps)
{
	struct st_draft *draft = kzalloc(sizeof(*draft), ST_GFP);

	maps->draft = draft;
	if (!draft)
		return false;
	draft->scratch = kmalloc(sizeof(*draft->scratch) + PATH_MAX, ST_GFP);
	return draft->scratch && make_room(draft);
}

int st_vmas_read(struct st_maps *maps)
{
	const struct st_vma gate = { .range = st_user_gate(), .name = "[vectors]", .gate = true };
	struct st_draft *draft;
	int count, i;

	if (!maps->draft && !begin_draft(maps))
		return -ENOMEM;
	draft = maps->draft;
	do {
		count = read_batch(draft, maps->mm);
		if (count < 0)
			return count;
		for (i = 0; i < count; i++)
			add_mapping(maps, &draft->batch[i]);
		cond_resched();
	} while (draft->next);

	if (gate.range.high)
		add_mapping(maps, &gate);
	if (draft->exec_vm != maps->exec_vm)
		draft->snapshot->partial = true;
	maps->snapshot = st_snapshot_get(draft->snapshot);
	return maps->snapshot ? 0 : -ENOMEM;
}

void st_vmas_discard(struct st_maps *maps)
{
	struct st_draft *draft = maps->draft;
	unsigned int i;

	if (!draft)
		return;
	for (i = 0; draft->snapshot && i < draft->snapshot->count; i++)
		st_file_put(draft->snapshot->mappings[i].file);
	kvfree(draft->snapshot);
	kfree(draft->scratch);
	kfree(draft);
	maps->draft = NULL;
}
