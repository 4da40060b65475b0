// SPDX-License-Identifier: GPL-2.0
/*
 * The user walk in the probe.  It only applies rules, and hands the rest to the worker.
 *
 * The fast path finds a frame's rule in this CPU's unwind cache, by its address and the
 * snapshot id.  An entry holds all of a plain rule and points to nothing, so it stays true
 * for as long as that id is in use.  The slow path finds the mapping and then the file's
 * rule, and caches it.  It applies st_unwind_step() to every frame at which the fast path
 * meets anything unusual, so only the slow path has to say how a walk ends.
 */
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/sched/mm.h>
#include <linux/vmalloc.h>
#include "internal.h"

#define SET_BITS	10

/* With the copy that follows the last of them, this bounds the time for one sample. */
#define MAX_SLOW_STEPS	24

#define MIN_GO_STACK	SZ_2K

/* The low bits of a frame's size say what it is measured from, or that there is no caller. */
enum { FROM_SP, FROM_FP0, FROM_FP1, OUTERMOST, BASE_MASK = OUTERMOST };

/* A place is an offset from the caller's SP.  No aligned word lies at these. */
#define IN_LR		1
#define LOST		1
#define UNCHANGED	0

struct cache_entry {
	unsigned long pc;
	u32 id;			/* odd for an interrupted PC */
	u16 size;
	s16 pc_place;
	s16 fp_place[ST_FRAME_POINTERS];
};

/* One for each CPU, which keeps it off the stack of the code that was hit. */
struct walker {
	struct st_unwind unwind;
	struct st_user *user;
	const unsigned long *first_regs;	/* until find_goroutine() has looked at them */
	unsigned long regs[ST_USER_REGS];
	struct cache_entry cache[BIT(SET_BITS)][2];	/* the newer of a set comes first */
};

static DEFINE_PER_CPU(struct walker *, walkers);

/* The fast path's state.  It loads a frame pointer only when a rule needs one. */
struct cursor {
	unsigned long pc;
	unsigned long sp;
	unsigned long fp0_at;	/* where it was last saved; 0 if it is in the st_unwind */
	unsigned long fp1_at;
	unsigned long pc_mask;
	struct st_range window;	/* a copy of the user's */
};

static bool read_live(struct st_unwind *unwind, unsigned long addr, unsigned long *word)
{
	struct st_user *user = container_of(unwind, struct walker, unwind)->user;
	unsigned int size = unwind->abi->word_size;
	u32 narrow;

	if (st_user_load(user, addr, word, size))
		return true;
	if (!st_user_may_read(user, addr) ||
	    !st_user_copy_old(size == sizeof(long) ? (void *)word : &narrow, addr, size))
		return false;
	if (size != sizeof(long))
		*word = narrow;
	user->old_page = addr;
	return true;
}

static noinline unsigned long get_fp(struct st_unwind *unwind, unsigned int which,
				     unsigned long saved_at)
{
	unsigned long value;

	if (!saved_at)
		return unwind->fp[which];
	return !(saved_at & LOST) && read_live(unwind, saved_at, &value) ? value : 0;
}

/* Snapshots that map a file at one address do not compete for its entries. */
static __always_inline struct cache_entry *cache_set(struct walker *walker, unsigned long pc,
						     u32 id)
{
	return walker->cache[(pc / 4 + hash_32(id / 2, SET_BITS)) % BIT(SET_BITS)];
}

static __always_inline const struct cache_entry *cache_find(struct walker *walker,
							    unsigned long pc, u32 id)
{
	const struct cache_entry *entry = cache_set(walker, pc, id);

	if (likely(entry->pc == pc && entry->id == id))
		return entry;
	entry++;
	return entry->pc == pc && entry->id == id ? entry : NULL;
}

static bool to_place(s32 offset, s32 size, unsigned int word_size, s16 *place)
{
	s64 distance = (s64)offset - size;

	*place = distance;
	return *place == distance && IS_ALIGNED(offset, word_size);
}

/* Whether @rule is plain.  With SP as its base, it must also pass st_unwind_step()'s tests. */
static bool compact(const struct st_unwind *unwind, const struct st_rule *rule,
		    struct cache_entry *entry)
{
	const struct st_abi *abi = unwind->abi;
	s32 size = rule->offset[ST_COL_SP], pc = rule->offset[ST_COL_PC];
	bool from_sp = rule->reg == abi->sp;
	s32 lowest = from_sp ? -abi->red_zone : S32_MIN;
	unsigned int i;

	if (rule->kind == ST_RULE_ROOT) {
		entry->size = OUTERMOST;
		return true;
	}
	if (rule->kind != ST_RULE_FRAME || rule->indirect ||
	    rule->where[ST_COL_SP] != ST_IS_ADDRESS || size != (u16)size ||
	    !IS_ALIGNED(size, abi->word_size) || (from_sp && !size && !unwind->regs))
		return false;
	if (!from_sp && rule->reg != abi->fp[0] && rule->reg != abi->fp[1])
		return false;
	entry->size = size | (from_sp ? FROM_SP : rule->reg == abi->fp[0] ? FROM_FP0 : FROM_FP1);

	if (rule->where[ST_COL_PC] == ST_IN_REGISTER && pc == abi->lr && unwind->regs)
		entry->pc_place = IN_LR;
	else if (rule->where[ST_COL_PC] != ST_ON_STACK || pc < lowest ||
		 !to_place(pc, size, abi->word_size, &entry->pc_place))
		return false;

	for (i = 0; i < ST_FRAME_POINTERS; i++) {
		enum st_where where = rule->where[ST_COL_FP0 + i];
		s32 offset = rule->offset[ST_COL_FP0 + i];

		if (where == ST_SAME || abi->fp[i] == ST_NO_REG)
			entry->fp_place[i] = UNCHANGED;
		else if (where == ST_LOST)
			entry->fp_place[i] = LOST;
		else if (where != ST_ON_STACK || offset < lowest || offset == size ||
			 !to_place(offset, size, abi->word_size, &entry->fp_place[i]))
			return false;
	}
	return true;
}

/* Returns whether @rule is new to the cache, so that the fast path is worth another try. */
static bool cache_insert(struct walker *walker, u32 id, const struct st_rule *rule)
{
	const struct st_unwind *unwind = &walker->unwind;
	struct cache_entry entry = { .pc = unwind->pc, .id = id + !!unwind->regs };
	struct cache_entry *set = cache_set(walker, entry.pc, id);

	if (cache_find(walker, entry.pc, entry.id) || !compact(unwind, rule, &entry))
		return false;
	set[1] = set[0];
	set[0] = entry;
	return true;
}

static __always_inline bool load_pc(struct st_user *user, struct cursor *at, unsigned long addr,
				    unsigned long *pc, unsigned int word_size)
{
	if (unlikely(addr - at->window.low >= at->window.high - at->window.low)) {
		if (!st_user_may_read(user, addr))
			return false;
		at->window = user->window;
	}
	return st_user_load_checked(addr, pc, word_size);
}

/* Move @at to the caller, or return false and leave it as it is. */
static __always_inline bool step(struct walker *walker, struct st_user *user, struct cursor *at,
				 const struct cache_entry *entry, bool interrupted,
				 unsigned int word_size)
{
	unsigned long sp = at->sp + entry->size, pc;
	struct st_unwind *unwind = &walker->unwind;
	unsigned int base = entry->size & BASE_MASK;

	if (unlikely(base != FROM_SP)) {
		if (base == OUTERMOST)
			return false;
		sp = get_fp(unwind, base - FROM_FP0, base == FROM_FP0 ? at->fp0_at : at->fp1_at);
		sp += entry->size - base;
		if (sp <= at->sp || sp + entry->pc_place < at->sp || !IS_ALIGNED(sp, word_size))
			return false;
	}
	if (interrupted && entry->pc_place == IN_LR) {
		pc = word_size == sizeof(u32) ? (u32)unwind->regs[unwind->abi->lr] :
						unwind->regs[unwind->abi->lr];
		/* Only a zero on the stack marks the root. */
		if (unlikely(!(pc & at->pc_mask)))
			return false;
	} else if (unlikely(!load_pc(user, at, sp + entry->pc_place, &pc, word_size))) {
		return false;
	}

	if (entry->fp_place[0] != UNCHANGED)
		at->fp0_at = sp + entry->fp_place[0];
	/* No ABI of 64 bits has a second frame pointer. */
	if (word_size == sizeof(u32) && entry->fp_place[1] != UNCHANGED)
		at->fp1_at = sp + entry->fp_place[1];
	at->pc = pc & at->pc_mask;
	at->sp = sp;
	return true;
}

/* Take the frames whose rules are cached.  Returns true if the last was the outermost. */
static __always_inline bool walk_cached(struct walker *walker, struct st_user *user, u32 id,
					struct st_trace *trace, unsigned int word_size)
{
	struct st_unwind *unwind = &walker->unwind;
	unsigned long *next = trace->next, *end = trace->end;
	const struct cache_entry *entry;
	struct cursor at = {
		.pc = unwind->pc,
		.sp = unwind->sp,
		.pc_mask = st_user_pc_mask(),
		.window = user->window,
	};

	if (!IS_ALIGNED(at.sp, word_size))
		return false;
	if (unwind->regs) {
		entry = cache_find(walker, at.pc, id + 1);
		if (!entry || !step(walker, user, &at, entry, true, word_size))
			return false;
		unwind->regs = NULL;
	}

	for (; next != end; next++) {
		entry = cache_find(walker, at.pc, id);
		if (!entry)
			break;
		*next = at.pc & ~ST_THUMB;
		if (likely(step(walker, user, &at, entry, false, word_size)))
			continue;
		if (entry->size != OUTERMOST)
			break;
		trace->next = next + 1;
		return true;
	}

	trace->next = next;
	unwind->pc = at.pc;
	unwind->sp = at.sp;
	if (at.fp0_at)
		unwind->fp[0] = get_fp(unwind, 0, at.fp0_at);
	if (at.fp1_at)
		unwind->fp[1] = get_fp(unwind, 1, at.fp1_at);
	return !at.pc;
}

static noinline bool walk_fast(struct walker *walker, struct st_user *user, u32 id,
			       struct st_trace *trace)
{
	if (IS_ENABLED(CONFIG_COMPAT) && walker->unwind.abi->word_size == sizeof(u32))
		return walk_cached(walker, user, id, trace, sizeof(u32));
	return walk_cached(walker, user, id, trace, sizeof(long));
}

/* A call may be the last instruction of its mapping, and a trampoline the first. */
const struct st_mapping *st_locate(const struct st_snapshot *snapshot,
				   const struct st_unwind *unwind, struct st_site *site)
{
	const struct st_mapping *mapping = st_snapshot_find(snapshot, unwind->pc);
	u64 offset;

	if (!mapping && !unwind->regs)
		mapping = st_snapshot_find(snapshot, (unwind->pc & ~ST_THUMB) - 1);
	if (!mapping)
		return NULL;
	offset = unwind->pc - mapping->range.low + mapping->offset;
	site->file = mapping->file->id;
	site->offset = offset;
	site->interrupted = unwind->regs;
	return offset == site->offset ? mapping : NULL;
}

/*
 * In any other language the register may hold anything.  But Go's stacks are aligned, and their
 * size is a power of two.
 */
static void find_goroutine(struct walker *walker)
{
	const struct st_abi *abi = walker->unwind.abi;
	unsigned long g, low, high;

	if (!abi->goroutine || !walker->first_regs)
		return;
	g = walker->first_regs[abi->goroutine];
	walker->first_regs = NULL;
	if (IS_ALIGNED(g, abi->word_size) && st_user_load(walker->user, g, &low, abi->word_size) &&
	    st_user_load(walker->user, g + abi->word_size, &high, abi->word_size) && low &&
	    IS_ALIGNED(low | high, MIN_GO_STACK) && low < high && is_power_of_2(high - low))
		walker->unwind.goroutine = (struct st_range){ low, high };
}

/* Leave the rest of the walk to the worker.  The walk takes over the reference to the maps. */
static noinline enum st_end defer(struct st_user *user, struct st_unwind *unwind,
				  const struct st_trace *trace)
{
	struct st_handle *handle = user->handle ? st_handle_prepare(ST_HANDLE_WALK) : NULL;
	struct st_copy *copy;

	find_goroutine(container_of(unwind, struct walker, unwind));
	copy = handle ? st_copy_stack(user, unwind) : NULL;
	if (!copy)
		return ST_END_UNFINISHED;
	memcpy(&copy->unwind, unwind, offsetof(struct st_unwind, saved_regs));
	if (unwind->regs)
		memcpy(copy->unwind.saved_regs, unwind->regs, unwind->abi->nr_regs * sizeof(long));
	copy->old_page = user->old_page;
	copy->room = trace->end - trace->next;
	copy->mm = current->mm;
	mmget(copy->mm);

	refcount_set(&handle->refs, 2);		/* the worker's and the sample's */
	st_to_walk(handle)->maps = st_to_maps(user->handle);
	st_to_walk(handle)->copy = copy;
	st_handle_submit(handle);
	user->handle = handle;
	user->queued = true;
	return ST_END_UNFINISHED;
}

/*
 * The snapshot has no code at this PC.  Writable code can appear without a change that
 * mm.c would see, so take another snapshot if there may be some.  Otherwise the PC is junk.
 */
static noinline enum st_end meet_unmapped(struct st_user *user, struct st_unwind *unwind,
					  const struct st_trace *trace)
{
	struct st_maps *maps = st_to_maps(user->handle);

	if (!unwind->regs && !READ_ONCE(maps->grown))
		return ST_END_NO_INFO;
	WRITE_ONCE(maps->outdated, true);
	st_handle_put(user->handle);
	st_user_get_maps(user);
	return defer(user, unwind, trace);
}

static noinline enum st_end walk_slow(struct walker *walker, const struct st_maps *maps,
				      struct st_trace *trace)
{
	struct st_unwind *unwind = &walker->unwind;
	const struct st_rule *rule;
	struct st_site site;

	if (!st_locate(maps->snapshot, unwind, &site))
		return meet_unmapped(walker->user, unwind, trace);
	rule = site.file ? st_rules_find(&site) : NULL;
	if (!rule)
		return defer(walker->user, unwind, trace);
	if (cache_insert(walker, maps->cache_id, rule))
		return ST_GO_ON;
	if (rule->kind == ST_RULE_FRAME && rule->reg != unwind->abi->sp)
		find_goroutine(walker);
	return st_unwind_step(unwind, rule, trace);
}

enum st_end st_user_walk(struct st_user *user, struct st_trace *trace)
{
	struct walker *walker = __this_cpu_read(walkers);
	struct st_unwind *unwind = &walker->unwind;
	const struct st_maps *maps;
	unsigned int steps;
	enum st_end end;

	walker->user = user;
	user->old_page = 0;
	unwind->abi = st_user_abi(user->regs);
	unwind->goroutine = (struct st_range){};
	walker->first_regs = st_user_unwind_regs(user->regs, walker->regs);
	end = st_unwind_start(unwind, walker->first_regs);
	if (unlikely(end != ST_GO_ON))
		return end;
	if (unlikely(!user->handle || !st_handle_is_done(user->handle)))
		return defer(user, unwind, trace);
	maps = st_to_maps(user->handle);
	if (unlikely(!maps->snapshot))
		return ST_END_UNFINISHED;

	for (steps = 0; end == ST_GO_ON; steps++) {
		if (walk_fast(walker, user, maps->cache_id, trace))
			return ST_END_ROOT;
		/* Each read of an old page takes a fault, until the worker has marked it young. */
		if (steps == MAX_SLOW_STEPS || user->old_page)
			return defer(user, unwind, trace);
		end = walk_slow(walker, maps, trace);
	}
	return end;
}

int st_caches_start(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct walker *walker = __vmalloc(sizeof(*walker), ST_GFP | __GFP_ZERO);

		if (!walker)
			return -ENOMEM;
		walker->unwind.read = read_live;
		walker->unwind.pc_mask = st_user_pc_mask();
		per_cpu(walkers, cpu) = walker;
	}
	return 0;
}

void st_caches_stop(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		vfree(per_cpu(walkers, cpu));
		per_cpu(walkers, cpu) = NULL;
	}
}
