// SPDX-License-Identifier: GPL-2.0
/*
 * Naming code that is gone: unloaded modules, and the init text of loaded ones.  Its
 * addresses are soon reused, so while older samples wait we keep its symbols with the
 * time at which it went.
 *
 * That takes at most BUDGET bytes.  Past it the oldest symbols are dropped, and the
 * samples that might need them show their module frames as unknown.
 */
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/seqlock.h>
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "ksym.h"
#include "modules.h"

#define BUDGET	SZ_2M

/* What lay in @code until @time.  The names follow the symbols. */
struct unloaded {
	struct list_head node;
	struct st_range code;
	u64 time;
	size_t bytes;
	bool coming;	/* nothing did, as the module came only then */
	char module[MODULE_NAME_LEN];
	struct mod_kallsyms table;
	Elf_Sym symtab[];
};

static DEFINE_MUTEX(ksym_lock);

static struct {
	struct list_head list;		/* oldest first */
	size_t bytes;
	u64 dropped_until;

	/* Probes read this, so it is no atomic64_t, which takes a lock on some CPUs. */
	seqcount_latch_t latch;
	u64 last_change[2];
} history = { .list = LIST_HEAD_INIT(history.list) };

static u64 last_change(void)
{
	unsigned int seq;
	u64 time;

	do {
		seq = raw_read_seqcount_latch(&history.latch);
		time = history.last_change[seq & 1];
	} while (read_seqcount_latch_retry(&history.latch, seq));
	return time;
}

static void set_last_change(u64 time)
{
	unsigned int i;

	lockdep_assert_held(&ksym_lock);
	for (i = 0; i < ARRAY_SIZE(history.last_change); i++) {
		raw_write_seqcount_latch(&history.latch);
		history.last_change[i] = time;
	}
}

u64 st_ksym_epoch(u64 time)
{
	u64 epoch = last_change();
	const struct unloaded *old;

	if (time > epoch)
		return epoch + 1;
	mutex_lock(&ksym_lock);
	list_for_each_entry_reverse(old, &history.list, node)
		if (time <= old->time)
			epoch = old->time;
	if (time <= history.dropped_until)
		epoch = history.dropped_until;
	mutex_unlock(&ksym_lock);
	return epoch;
}

u64 st_ksym_epoch_now(u64 time)
{
	u64 epoch = last_change();

	return time > epoch ? epoch + 1 : 0;
}

bool st_sprint_symbol_now(char *text, unsigned long addr, u64 time)
{
	return st_sprint_loaded(text, addr) && st_ksym_epoch_now(time);
}

bool st_sprint_symbol_at(char *text, unsigned long addr, u64 time)
{
	const struct unloaded *old;
	bool sure;

	mutex_lock(&ksym_lock);
	sure = time > history.dropped_until;
	list_for_each_entry(old, &history.list, node) {
		if (time <= old->time && st_range_holds(&old->code, addr, 1)) {
			sure &= st_sprint_function(text, addr, old->module, &old->table,
						   &old->code) || old->coming;
			goto unlock;
		}
	}
	sure &= st_sprint_loaded(text, addr);
unlock:
	mutex_unlock(&ksym_lock);
	return sure;
}

/* Copy the symbols that lie in @code, among the first @symbols of @mod. */
static struct unloaded *copy_symbols(const struct module *mod, const struct mod_kallsyms *table,
				     unsigned int symbols, const struct st_range *code)
{
	size_t count = 0, bytes = sizeof(struct unloaded), used = 0;
	struct unloaded *old;
	const char *name;
	unsigned int i;
	Elf_Sym *copy;

	for (i = 0; i < symbols; i++) {
		name = st_function_name(table, i, code);
		count += !!name;
		bytes += name ? sizeof(*copy) + strlen(name) + 1 : 0;
	}
	old = bytes <= BUDGET ? kvzalloc(bytes, GFP_KERNEL | __GFP_NOWARN) : NULL;
	if (!old)
		return NULL;
	old->code = *code;
	old->bytes = bytes;
	strscpy(old->module, mod->name, sizeof(old->module));
	old->table.symtab = old->symtab;
	old->table.strtab = (char *)&old->symtab[count];

	for (i = 0; i < symbols; i++) {
		name = st_function_name(table, i, code);
		if (!name)
			continue;
		copy = &old->table.symtab[old->table.num_symtab++];
		*copy = table->symtab[i];
		copy->st_name = used;
		memcpy(old->table.strtab + used, name, strlen(name) + 1);
		used += strlen(name) + 1;
	}
	return old;
}

static void shrink_history(size_t bytes)
{
	while (history.bytes > bytes) {
		struct unloaded *old = list_first_entry(&history.list, struct unloaded, node);

		history.dropped_until = max(history.dropped_until, old->time);
		history.bytes -= old->bytes;
		list_del(&old->node);
		kvfree(old);
	}
}

/* A module that comes gets an entry with no symbols, since older samples were not in it. */
static void save(const struct module *mod, struct st_range code, bool coming, u64 now)
{
	/* Only the task that is calling the notifiers ever changes this pointer. */
	const struct mod_kallsyms *table = rcu_dereference_protected(mod->kallsyms, true);
	struct unloaded *old;

	if (code.low == code.high)
		return;
	old = copy_symbols(mod, table, coming ? 0 : table->num_symtab, &code);
	if (!old) {
		history.dropped_until = now;
		return;
	}
	old->time = now;
	old->coming = coming;
	list_add_tail(&old->node, &history.list);
	history.bytes += old->bytes;
}

/* Init text has run for the last time once a module is live.  A failed init goes with the rest. */
void st_ksym_module_changed(const struct module *mod, unsigned long state, u64 time, bool keep)
{
	u64 now;

	mutex_lock(&ksym_lock);
	now = ktime_get_mono_fast_ns();
	set_last_change(now);
	if (keep)
		save(mod, st_module_text(mod, true), state == MODULE_STATE_COMING, now);
	if (keep && state != MODULE_STATE_LIVE)
		save(mod, st_module_text(mod, false), state == MODULE_STATE_COMING, now);
	/* An older sample may be in no ring, such as one of threads.  A later one needs nothing. */
	if (!keep)
		history.dropped_until = max(history.dropped_until, time);
	shrink_history(keep ? BUDGET : 0);
	mutex_unlock(&ksym_lock);
}

void st_forget_unloaded(void)
{
	shrink_history(0);
}
