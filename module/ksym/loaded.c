// SPDX-License-Identifier: GPL-2.0
/*
 * Naming the code of loaded modules.  kallsyms lets a function reach up to the next symbol, over
 * the stubs of the PLT and over functions that were stripped.  So their tables are read here,
 * where a function ends with its symbol's size.
 */
#include <linux/rculist.h>
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "lib/modules.h"
#include "ksym.h"
#include "modules.h"

struct loaded {
	struct list_head node;
	const struct module *mod;
	struct rcu_head rcu;
};

/* Readers disable preemption, which keeps a module and its table too. */
static LIST_HEAD(modules);
static DEFINE_MUTEX(loaded_lock);

const char *st_function_name(const struct mod_kallsyms *table, unsigned int i,
			     const struct st_range *code)
{
	const Elf_Sym *sym = &table->symtab[i];
	const char *name;

	if (sym->st_shndx == SHN_UNDEF || !st_range_holds(code, kallsyms_symbol_value(sym), 1))
		return NULL;
	name = table->strtab + sym->st_name;
	return !*name || *name == '$' || strstarts(name, ".L") ? NULL : name;
}

static bool has_static_functions(const struct mod_kallsyms *table, const struct st_range *code)
{
	unsigned int i;

	for (i = 0; i < table->num_symtab; i++)
		if (ELF_ST_BIND(table->symtab[i].st_info) == STB_LOCAL &&
		    st_function_name(table, i, code))
			return true;
	return false;
}

/* Of two names for one address, kallsyms gives the first. */
bool st_sprint_function(char *text, unsigned long addr, const char *module,
			const struct mod_kallsyms *table, const struct st_range *code)
{
	struct st_range function = { .high = code->high };
	const Elf_Sym *found = NULL;
	const char *name, *end;
	unsigned int i;

	for (i = 0; i < table->num_symtab; i++) {
		unsigned long start = kallsyms_symbol_value(&table->symtab[i]);

		if (start <= function.low || start >= function.high ||
		    !st_function_name(table, i, code))
			continue;
		if (start > addr) {
			function.high = start;
		} else {
			function.low = start;
			found = &table->symtab[i];
		}
	}
	*text = '\0';
	if (!found)
		return false;
	/* Assembly may have no size.  It ends at the next symbol, unless that was stripped. */
	if (found->st_size || function.high == code->high || !has_static_functions(table, code))
		function.high = min_t(unsigned long, function.high, function.low + found->st_size);
	if (addr >= function.high)
		return false;

	/* Clang's LTO gives static functions a suffix, which is no part of their names. */
	name = table->strtab + found->st_name;
	end = strstr(name, ".llvm.") ?: name + strlen(name);
	snprintf(text, KSYM_SYMBOL_LEN, "%.*s+0x%lx/0x%lx [%s]",
		 min_t(int, end - name, KSYM_NAME_LEN - 1), name, addr - function.low,
		 function.high - function.low, module);
	return true;
}

bool st_sprint_loaded(char *text, unsigned long addr)
{
	const struct loaded *each;
	bool sure = true;

	preempt_disable();
	list_for_each_entry_lockless(each, &modules, node) {
		const struct module *mod = each->mod;
		struct st_range code = st_module_text(mod, within_module_init(addr, mod));

		if (st_range_holds(&code, addr, 1)) {
			sure = st_sprint_function(text, addr, mod->name,
						  rcu_dereference_raw(mod->kallsyms), &code);
			goto out;
		}
	}
	sprint_symbol(text, addr);
out:
	preempt_enable();
	return sure;
}

static struct loaded *find_loaded(const struct module *mod)
{
	struct loaded *each;

	lockdep_assert_held(&loaded_lock);
	list_for_each_entry(each, &modules, node)
		if (each->mod == mod)
			return each;
	return NULL;
}

static void add_loaded(const struct module *mod)
{
	struct loaded *new = kmalloc(sizeof(*new), GFP_KERNEL | __GFP_NOFAIL);

	new->mod = mod;
	list_add_rcu(&new->node, &modules);
}

static void remove_loaded(struct loaded *old)
{
	list_del_rcu(&old->node);
	kfree_rcu(old, rcu);
}

static int loaded_changed(struct notifier_block *block, unsigned long state, void *mod)
{
	struct loaded *known;

	mutex_lock(&loaded_lock);
	known = find_loaded(mod);
	if (known && state == MODULE_STATE_GOING)
		remove_loaded(known);
	else if (!known && state != MODULE_STATE_GOING)
		add_loaded(mod);
	mutex_unlock(&loaded_lock);
	return NOTIFY_OK;
}

/* A module leaves the list only after st_ksym_module_changed() has seen it go. */
static struct notifier_block module_notifier = { .notifier_call = loaded_changed, .priority = -1 };

static bool is_unknown(const struct module *mod, void *unused)
{
	return !find_loaded(mod);
}

void st_ksym_init(void)
{
	const struct module *mod;

	register_module_notifier(&module_notifier);
	mutex_lock(&loaded_lock);
	for (mod = THIS_MODULE; mod; mod = st_find_module(is_unknown, NULL))
		add_loaded(mod);
	mutex_unlock(&loaded_lock);
}

void st_ksym_exit(void)
{
	struct loaded *each, *next;

	unregister_module_notifier(&module_notifier);
	list_for_each_entry_safe(each, next, &modules, node)
		kfree(each);
	st_forget_unloaded();
}
