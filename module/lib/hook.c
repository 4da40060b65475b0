// SPDX-License-Identifier: GPL-2.0
/* Few tracepoints are exported, so a hook finds its own by name. */
#include <linux/string.h>
#include <linux/tracepoint.h>
#include "hook.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *tp, void *data)
{
	struct search *search = data;

	if (!strcmp(tp->name, search->name))
		search->found = tp;
}

static struct tracepoint *find_tracepoint(const char *name)
{
	struct search search = { .name = name };

	for_each_kernel_tracepoint(compare, &search);
	return search.found;
}

int st_hook_register(const char *name, void *probe, void *data)
{
	struct tracepoint *tp = find_tracepoint(name);

	return tp ? tracepoint_probe_register(tp, probe, data) : 0;
}

static void unregister(const struct st_hook *hooks, size_t count, void *data)
{
	while (count--) {
		struct tracepoint *tp = find_tracepoint(hooks[count].name);

		if (tp)
			tracepoint_probe_unregister(tp, hooks[count].probe, data);
	}
	tracepoint_synchronize_unregister();
}

void st_hook_unregister(const char *name, void *probe, void *data)
{
	const struct st_hook hook = { name, probe };

	if (find_tracepoint(name))
		unregister(&hook, 1, data);
}

int st_hooks_register(const struct st_hook *hooks, void *data)
{
	const struct st_hook *hook;
	int err = 0;

	for (hook = hooks; hook->name && !err; hook++)
		err = st_hook_register(hook->name, hook->probe, data);
	if (err)
		unregister(hooks, hook - hooks - 1, data);
	return err;
}

void st_hooks_unregister(const struct st_hook *hooks, void *data)
{
	size_t count = 0;

	while (hooks[count].name)
		count++;
	unregister(hooks, count, data);
}
