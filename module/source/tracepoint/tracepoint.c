// SPDX-License-Identifier: GPL-2.0
/* Tracepoints, as their modules come and go.  An event's data is its struct tracepoint. */
#include <linux/module.h>
#include <linux/trace_events.h>
#include <stacktap/arch.h>
#include "lib/hook.h"
#include "source/sources.h"
#include "systems.h"

#ifdef CONFIG_EVENT_TRACING
/* If the module is going just now, its notifier waits for our lock, and then detaches this. */
static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct tracepoint *tp = READ_ONCE(probe->event->data);
	int err = tp ? tracepoint_probe_register(tp, st_probe, probe) : 0;

	if (err)
		return st_errorf(msg, err, "the kernel refused a probe on %s (error %d)",
				 probe->event->name, err);
	probe->data = tp;
	return 0;
}

static void detach(struct st_probe *probe)
{
	tracepoint_probe_unregister(probe->data, st_probe, probe);
}

static bool is_stale(const struct st_probe *probe)
{
	return probe->data != READ_ONCE(probe->event->data);
}

static int add_tracepoint(struct tracepoint *tp, const char *system)
{
	return st_event_add(&st_tracepoint_source, system, tp->name, tp, st_arch_hazard(tp->name));
}

static const char *system_in_module(const struct module *mod, const struct tracepoint *tp)
{
	unsigned int i;

	for (i = 0; i < mod->num_trace_events; i++) {
		const struct trace_event_call *call = mod->trace_events[i];

		if (call->tp == tp)
			return call->class->system;
	}
	return NULL;
}

static void add_module(const struct module *mod)
{
	unsigned int i;

	for (i = 0; i < mod->num_tracepoints; i++) {
		struct tracepoint *tp = tracepoint_ptr_deref(&mod->tracepoints_ptrs[i]);
		int err = add_tracepoint(tp, system_in_module(mod, tp));

		if (err)
			pr_warn("%s in %s will not be sampled (error %d)\n", tp->name, mod->name,
				err);
	}
}

static void remove_module(const struct module *mod)
{
	struct st_event *event;

	st_for_each_event(event)
		if (event->source == &st_tracepoint_source &&
		    within_module((unsigned long)event->data, mod))
			WRITE_ONCE(event->data, NULL);
}

static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	const struct tp_module *tp_mod = data;

	if (state == MODULE_STATE_COMING)
		add_module(tp_mod->mod);
	else
		remove_module(tp_mod->mod);
	st_instances_update_probes();
	return NOTIFY_OK;
}

/* Unlike a module notifier, this one is told of the modules that are already there. */
static struct notifier_block module_notifier = { .notifier_call = module_changed };

static int tracepoints_init(void)
{
	int err = st_find_kernel_tracepoints(add_tracepoint);

	if (err)
		return err;
	return register_tracepoint_module_notifier(&module_notifier);
}

static void tracepoints_exit(void)
{
	unregister_tracepoint_module_notifier(&module_notifier);
}
#endif

const struct st_source st_tracepoint_source = {
	.prefix = "",
	.obstacle = ST_TRACEPOINTS_OBSTACLE,
	.takes_globs = true,
#ifdef CONFIG_EVENT_TRACING
	.init = tracepoints_init,
	.exit = tracepoints_exit,
	.attach = attach,
	.detach = detach,
	.is_stale = is_stale,
#endif
};
