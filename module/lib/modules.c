// SPDX-License-Identifier: GPL-2.0
#include "modules.h"

struct module *st_find_module(st_module_test_t *test, void *data)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct module *found = NULL;
	struct kobject *kobj;

	if (!modules)
		return NULL;
	spin_lock(&modules->list_lock);
	list_for_each_entry(kobj, &modules->list, entry) {
		struct module *mod = container_of(kobj, struct module_kobject, kobj)->mod;
		enum module_state state = mod ? READ_ONCE(mod->state) : MODULE_STATE_UNFORMED;

		if ((state == MODULE_STATE_LIVE || state == MODULE_STATE_COMING) &&
		    test(mod, data)) {
			found = mod;
			break;
		}
	}
	spin_unlock(&modules->list_lock);
	return found;
}
