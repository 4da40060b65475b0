/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In the probe, mm.c finds the process's mappings, walk.c applies rules, and copy.c saves
 * the stack when one is missing.  Their requests pass through handle.c to the worker.
 *
 * There is one worker, and it is the only writer of snapshots, rules and its lists, so
 * they need no lock.  The probe reads them under RCU.  "Worker only" below includes
 * whoever starts or stops the worker, while it does not run.
 */
#ifndef STACKTAP_USER_INTERNAL_H
#define STACKTAP_USER_INTERNAL_H

#include <linux/llist.h>
#include <linux/mm_types.h>
#include <linux/refcount.h>
#include <linux/sizes.h>
#include <stacktap/arch_user.h>
#include "user.h"

#define ST_GFP		(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

enum st_handle_type { ST_HANDLE_MAPS, ST_HANDLE_WALK, ST_HANDLE_TYPES };

/* The last two are final.  Only a walk is ever stored or dropped. */
enum st_handle_state { ST_QUEUED, ST_STORED, ST_DONE, ST_DROPPED };

struct st_handle {
	union {
		struct llist_node dead;
		struct rcu_head rcu;
	};
	refcount_t refs;
	atomic_t state;
	enum st_handle_type type;
	unsigned long since;		/* the jiffies at which it was queued */
	struct list_head node;		/* in one of the worker's lists, or empty */
};

#define ST_PLACEMENTS	4

/* The mappings of one process, from one change of its code to the next. */
struct st_maps {
	struct st_handle handle;
	const struct st_snapshot *snapshot;	/* once done; NULL if that failed */
	u32 cache_id;			/* twice the snapshot id */
	bool outdated;			/* the next sample needs a new snapshot */
	bool grown;			/* mmap() has placed something since */
	unsigned long stamp;		/* st_mm_stamp() */
	struct st_mm_entry *entry;

	/* The request.  It holds a user of @mm, so that the VMAs outlast their process. */
	struct mm_struct *mm;
	const struct st_abi *abi;
	unsigned long exec_vm;
	struct st_maps *previous;	/* with the reference that the entry had */
	struct st_draft *draft;
	struct st_range placed[ST_PLACEMENTS];	/* since the request; under the mmap lock */
};

/* A walk that the probe has left to the worker. */
struct st_walk {
	struct st_handle handle;
	struct st_maps *maps;
	struct st_copy *copy;		/* until the worker is done */
	bool awaits_fetch;
	unsigned int fetches_ended;	/* before its last try */
	struct st_tail tail;
	u64 *ends;			/* from st_handle_store() */
};

static inline struct st_maps *st_to_maps(const struct st_handle *handle)
{
	return container_of(handle, struct st_maps, handle);
}

static inline struct st_walk *st_to_walk(const struct st_handle *handle)
{
	return container_of(handle, struct st_walk, handle);
}

static inline bool st_handle_is_done(const struct st_handle *handle)
{
	/* Pairs with the cmpxchg() in st_handle_advance(), which publishes the result. */
	return atomic_read_acquire(&handle->state) == ST_DONE;
}

/* handle.c */

/* This CPU's next spare handle, zeroed; or NULL.  Submitting queues it.  In the probe. */
struct st_handle *st_handle_prepare(enum st_handle_type type);
void st_handle_submit(struct st_handle *handle);
/* Move to @state, unless the present one is final.  Returns the old state.  Any context. */
enum st_handle_state st_handle_advance(struct st_handle *handle, enum st_handle_state state);
/* Whether a CPU has submitted a handle that the worker has yet to take.  Any context. */
bool st_handles_queued(void);

/* The rest of this header is worker only, unless it says otherwise. */

/* Move what the CPUs have submitted to the end of @list. */
void st_handles_take(enum st_handle_type type, struct list_head *list);
/* Put the reference of the worker, or of an mm entry.  The handle may be evicted from now on. */
void st_handle_retire(struct st_handle *handle);
/* Free the handles that have no reference left, and evict if that is due. */
void st_handles_collect(void);
/* Give each CPU its first spares.  This cannot fail. */
void st_handles_fill(void);
int st_handles_start(void);
void st_handles_stop(void);
/* Allocate within the budget of st_user_set_share(), or return NULL. */
void *st_budget_alloc(size_t size);
/* Give that much back to the budget.  The caller frees it, with kvfree() or its like. */
void st_budget_uncharge(size_t size);
/* As kvfree_rcu(), for memory that begins with @head.  Unloading needs an rcu_barrier(). */
void st_free_rcu(struct rcu_head *head);

/* mm.c */

/* Try to take the snapshot.  Returns false if it must be tried again, unless @give_up. */
bool st_maps_serve(struct st_maps *maps, bool give_up);
/* Look at a few mm entries, and free those whose process has gone. */
void st_mm_reap(void);
int st_mm_start(void);
void st_mm_stop(void);

/* vma.c */

/* Read the VMAs into @maps->snapshot.  After -EAGAIN, the next call goes on where this stopped. */
int st_vmas_read(struct st_maps *maps);
/* Free what st_vmas_read() has kept for its next call. */
void st_vmas_discard(struct st_maps *maps);
/* The file that @mm maps at @addr, with a reference; or -EAGAIN, or -ENOENT. */
struct file *st_vma_get_file(struct mm_struct *mm, unsigned long addr);
/* Returns 0 if @mm has a VMA at @addr with no private pages; else -ESTALE, or -EAGAIN. */
int st_vma_check_unwritten(struct mm_struct *mm, unsigned long addr);

/* snapshot.c */

/* Both return a reference to a shared copy, or NULL when over the budget. */
const struct st_file *st_file_get(const struct st_file *file);
const struct st_snapshot *st_snapshot_get(const struct st_snapshot *snapshot);
void st_file_put(const struct st_file *file);
void st_snapshot_put(const struct st_snapshot *snapshot);

/* file.c */

/* What was read of a VMA under the mmap lock. */
struct st_vma {
	struct st_range range;
	unsigned long pgoff;
	unsigned long flags;
	struct file *file;		/* with a reference; or NULL */
	const char *name;		/* of a special mapping; or NULL */
	bool anonymous;
	bool written;			/* it has private pages */
	bool gate;
};

/* Identify the code in @vma.  @file has room for a path of PATH_MAX bytes. */
int st_file_describe(struct st_file *file, const struct st_vma *vma, const struct st_abi *abi);
/* A hash of the inode's number, size and time of modification. */
u64 st_file_version(struct file *file);
/* Copy from the page cache, with zeroes past the end of the file.  On failure @pos is absent. */
bool st_file_read_cached(struct file *file, u64 *pos, void *to, size_t size);
void st_files_init(void);

/* rules.c */

/* One place in a file's code.  Bit 0 of @offset is set for Thumb code. */
struct st_site {
	u64 file;
	u32 offset;
	bool interrupted;
};

/* The rule for @site, or NULL.  In the worker, or in any context under RCU. */
const struct st_rule *st_rules_find(const struct st_site *site);
/* Give @rule to the @size bytes from @site that have none yet.  It shows after the next commit. */
void st_rules_add(const struct st_site *site, u32 size, const struct st_rule *rule);
void st_rules_commit(void);
int st_rules_start(void);
void st_rules_exit(void);

/* walk.c */

/* The mapping and the site of @unwind's PC, or NULL if no code is there.  Any context. */
const struct st_mapping *st_locate(const struct st_snapshot *snapshot,
				   const struct st_unwind *unwind, struct st_site *site);
int st_caches_start(void);
void st_caches_stop(void);

/* memory.c */

/* Move the window to @addr, if that is the user's, and present, and normal memory. */
bool st_user_move_window(struct st_user *user, unsigned long addr);
/* Copy from one page of the current task's, if that is anonymous and old.  In the probe. */
bool st_user_copy_old(void *to, unsigned long addr, size_t size);
/* Copy from one page of @mm, if that is present and normal memory.  It takes no lock. */
bool st_mm_read(struct mm_struct *mm, void *to, unsigned long addr, size_t size);

/* In the probe. */
static __always_inline bool st_user_may_read(struct st_user *user, unsigned long addr)
{
	return likely(addr >= user->window.low && addr < user->window.high) ||
	       st_user_move_window(user, addr);
}

/* Read an aligned word of the program's, which st_user_may_read() has allowed.  In the probe. */
static __always_inline bool st_user_load_checked(unsigned long addr, unsigned long *word,
						 unsigned int word_size)
{
	u32 narrow;

	if (word_size == sizeof(long)) {
		st_load_user(*word, (unsigned long __user *)addr, fault);
	} else {
		st_load_user(narrow, (u32 __user *)addr, fault);
		*word = narrow;
	}
	return true;
fault:
	return false;
}

/* The same for any address. */
static __always_inline bool st_user_load(struct st_user *user, unsigned long addr,
					 unsigned long *word, unsigned int word_size)
{
	return st_user_may_read(user, addr) && st_user_load_checked(addr, word, word_size);
}

/* copy.c */

#define ST_COPY_PARTS	2

/* A walk's state and its stack, in the pool. */
struct st_copy {
	struct st_unwind unwind;
	struct mm_struct *mm;		/* with a user, so that its code can be read */
	unsigned long old_page;		/* an address in one that the walk met; or 0 */
	unsigned int room;		/* for this many more frames */
	unsigned int size;		/* in the pool */
	bool cut;			/* the stack may go on outside @parts */
	struct st_copy_part {
		struct st_range range;
		u32 holes;		/* a bit for each 4 KB that could not be read */
	} parts[ST_COPY_PARTS];
	unsigned long words[];
};

/* Copy the live stack above @unwind's frame, or return NULL.  In the probe. */
struct st_copy *st_copy_stack(struct st_user *user, const struct st_unwind *unwind);
/* Read an aligned word.  Returns ST_GO_ON, or how a walk that needs this word ends. */
enum st_end st_copy_read(const struct st_copy *copy, unsigned long addr, unsigned long *word);
void st_copy_free(struct st_copy *copy);
bool st_pool_is_low(void);
int st_pool_start(void);
void st_pool_stop(void);

/* code.c */

/*
 * Learn the rule for @site, which lies in @mapping of @mm, and keep it if the file allows.
 * Returns -EAGAIN if the mmap lock is busy, -EINPROGRESS if the code is being fetched,
 * -EFAULT if it cannot be read at all, and -ESTALE if it is not what the snapshot says.
 */
int st_code_learn(struct mm_struct *mm, const struct st_mapping *mapping,
		  const struct st_site *site, const struct st_unwind *unwind, struct st_rule *rule);
int st_code_start(void);
void st_code_stop(void);

/* vdso.c */

struct st_elf;

/* Copy @mapping through @elf, if it is a vDSO of which there is no copy yet. */
void st_vdso_copy(const struct st_mapping *mapping, struct st_elf *elf);
void st_vdso_exit(void);

/* finish.c */

/* Try to finish @walk.  Returns false if it must be tried again, unless @give_up. */
bool st_walk_serve(struct st_walk *walk, bool give_up);
int st_finish_start(void);
void st_finish_stop(void);

/* blocking.c */

/*
 * Have the page at @pos of @file read in, or that at @addr of @mm faulted in.  Returns
 * -EINPROGRESS until that is over, and -EFAULT if it has been done and did not help.
 */
int st_fetch_file(struct file *file, u64 pos);
int st_fetch_memory(struct mm_struct *mm, unsigned long addr);
/* After -EINPROGRESS, it is no use to ask again until this count has changed.  Any context. */
unsigned int st_fetches_ended(void);
/* As mmput(), but a workqueue tears the address space down if this was its last user. */
void st_mmput(struct mm_struct *mm);
int st_blocking_start(void);
void st_blocking_exit(void);

/* worker.c */

/* Serve what cannot wait for a long walk, and reschedule. */
void st_worker_yield(void);

#endif
