/* SPDX-License-Identifier: GPL-2.0 */
/* The names of kernel functions, as they were at the time of a sample. */
#ifndef STACKTAP_KSYM_KSYM_H
#define STACKTAP_KSYM_KSYM_H

#include <linux/kallsyms.h>
#include <linux/rbtree.h>
#include <stacktap/walk.h>

enum st_role {
	ST_ROLE_PLAIN,
	ST_ROLE_HIDDEN,		/* leads from a tracepoint to the sampler */
	ST_ROLE_RECORDER,	/* the same if it has called us, but it serves tracefs too */
	ST_ROLE_TRAMPOLINE,	/* stands in for a return address that a tracer took */
};

/*
 * Follows a static function that is known by its name, which "strip" would otherwise take.
 * Sparse would copy the function's body with its type.
 */
#ifdef __CHECKER__
#define ST_KEEP_NAME(func)	static_assert(true)
#else
#define ST_KEEP_NAME(func)	typeof(func)(func##_global)__alias(func)
#endif

struct st_symbol {
	struct st_range code;
	enum st_role role;
	bool announced;		/* a format sets this once it has put the symbol in its stream */
	u32 label;		/* a mode sets this once it has put the name in its sums */
	const char *name;
	const char *module;	/* NULL in the kernel proper */
	struct rb_node node;
	char text[];
};

/* This stands for code that did run, but whose name cannot be known. */
extern struct st_symbol st_unknown_symbol;

#define ST_SYMBOL_SLOTS	2048

/*
 * One reader's cache of symbols, which is empty as all zeroes.  Its functions may sleep, and
 * the reader serializes them.  A symbol lasts until the next seek or clear.
 */
struct st_symbols {
	struct rb_root tree;
	u64 time;
	u64 epoch;
	struct st_range borrowed;	/* what is left of st_symbols_borrow()'s memory */
	struct st_symbol *index[ST_SYMBOL_SLOTS];	/* the last result for each address */
	char scratch[KSYM_SYMBOL_LEN];
};

static inline struct st_symbol **st_symbols_slot(struct st_symbols *cache, unsigned long addr)
{
	return &cache->index[addr / 4 % ST_SYMBOL_SLOTS];
}

typedef void st_evict_t(const struct st_symbol *symbol, void *data);

/*
 * Make @cache answer for @time.  If a module came or went between that and the last time, the
 * symbols of modules are passed to @evict, unless it is NULL, and freed.  Returns whether so.
 */
bool st_symbols_seek(struct st_symbols *cache, u64 time, st_evict_t *evict, void *data);

/*
 * Seek in a cache that lives in @memory alone, and so neither sleeps nor takes a lock.  It must
 * never be cleared.  It names no module's code if one has come or gone since @time.
 */
void st_symbols_borrow(struct st_symbols *cache, u64 time, void *memory, size_t size);

/* The function that held @addr, NULL if none did, or an ERR_PTR(). */
struct st_symbol *st_symbols_find(struct st_symbols *cache, unsigned long addr);

/* Free every symbol. */
void st_symbols_clear(struct st_symbols *cache);

/*
 * A module's notifier was called with @state, at @time.  If @keep, older samples wait, and the
 * symbols of code that goes are saved for them.  If not, all that were saved are freed.
 * Sleeps, and takes ksym_lock.
 */
void st_ksym_module_changed(const struct module *mod, unsigned long state, u64 time, bool keep);

/* Follow the modules, from before the first lookup until after the last. */
void st_ksym_init(void);
void st_ksym_exit(void);

#endif
