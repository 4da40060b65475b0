// SPDX-License-Identifier: GPL-2.0
/*
 * The text and unwind tables of modules.  The kernel frees its own records of
 * them with no regard for us, so they are copied while it cannot.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "lib/modules.h"
#include "text.h"

/* How long to wait for another module's insmod to finish. */
#define SETTLE_MS	20
#define SETTLE_ROUNDS	100

/* A module's init text or the rest: the sections that have a table, and the whole. */
struct part {
	struct list_head node;
	const struct module *mod;
	bool init;
	struct st_arm_text whole;
	unsigned int count;
	struct st_arm_text sections[];
};

/* Walks read the list.  Holding the lock also holds up a module that is changing state. */
static LIST_HEAD(parts);
static DEFINE_MUTEX(parts_lock);

const struct st_arm_text *st_arm_find_module_text(u32 addr)
{
	const struct part *part;
	unsigned int i;

	list_for_each_entry_lockless(part, &parts, node) {
		if (!st_range_holds(&part->whole.range, addr, 1))
			continue;
		for (i = 0; i < part->count; i++)
			if (st_range_holds(&part->sections[i].range, addr, 1))
				return &part->sections[i];
		return &part->whole;
	}
	return NULL;
}

/* Without memory, walks stop at this module's frames, which is no reason to refuse it. */
static bool add_part(struct module *mod, bool init)
{
	unsigned int count = st_arm_count_sections(mod);
	struct part *part = kzalloc(struct_size(part, sections, count), GFP_KERNEL);

	if (!part)
		return false;

	part->mod = mod;
	part->init = init;
	part->whole.range = st_module_text(mod, init);
	part->count = st_arm_describe_module(mod, &part->whole, part->sections);
	list_add_tail_rcu(&part->node, &parts);
	return true;
}

static struct part *find_part(const struct module *mod, bool init)
{
	struct part *part;

	lockdep_assert_held(&parts_lock);
	list_for_each_entry(part, &parts, node)
		if (part->mod == mod && part->init == init)
			return part;
	return NULL;
}

static void remove_part(struct part *part)
{
	if (!part)
		return;
	list_del_rcu(&part->node);
	st_arm_forget_steps(&part->whole.range);
	kfree(part);
}

static bool add_module(struct module *mod)
{
	if (find_part(mod, false))
		return true;
	return add_part(mod, false) &&
	       (READ_ONCE(mod->state) != MODULE_STATE_COMING || add_part(mod, true));
}

static int module_changed(struct notifier_block *block, unsigned long state, void *mod)
{
	mutex_lock(&parts_lock);
	if (state != MODULE_STATE_COMING)
		remove_part(find_part(mod, true));
	if (state == MODULE_STATE_GOING)
		remove_part(find_part(mod, false));
	else
		add_module(mod);
	mutex_unlock(&parts_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

/* Such a module may be past our notifier, and about to free the table of its init text. */
static bool is_settling(const struct module *mod)
{
	struct st_range init = st_module_text(mod, true);

	return init.high != init.low;
}

static bool can_add(const struct module *mod, void *settling)
{
	if (find_part(mod, false))
		return false;
	if (READ_ONCE(mod->state) == MODULE_STATE_COMING || !is_settling(mod))
		return true;
	*(bool *)settling = true;
	return false;
}

static int add_earlier_modules(void)
{
	struct module *mod = THIS_MODULE;
	bool settling = false;

	mutex_lock(&parts_lock);
	while (mod && add_module(mod))
		mod = st_find_module(can_add, &settling);
	mutex_unlock(&parts_lock);

	if (mod)
		return -ENOMEM;
	return settling ? -EAGAIN : 0;
}

int st_arm_watch_modules(void)
{
	unsigned int rounds = SETTLE_ROUNDS;
	int err;

	err = register_module_notifier(&module_notifier);
	if (err)
		return err;

	while ((err = add_earlier_modules()) == -EAGAIN && --rounds)
		msleep(SETTLE_MS);
	if (err == -EAGAIN) {
		pr_warn("a module is still loading; stacks will stop at its frames\n");
		return 0;
	}
	if (err)
		st_arm_unwatch_modules();
	return err;
}

void st_arm_unwatch_modules(void)
{
	struct part *part, *next;

	unregister_module_notifier(&module_notifier);
	list_for_each_entry_safe(part, next, &parts, node)
		kfree(part);
	INIT_LIST_HEAD(&parts);
}
