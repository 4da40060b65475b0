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

void st_hook_unregister(const char *name, void *probe, void *data)
{
	struct tracepoint *tp = find_tracepoint(name);

	if (!tp)
		return;
	tracepoint_probe_unregister(tp, probe, data);
	tracepoint_synchronize_unregister();
}
