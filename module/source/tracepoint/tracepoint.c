// SPDX-License-Identifier: GPL-2.0
/* Tracepoints, as their modules come and go.  An event's data is its struct tracepoint. */
#include <linux/module.h>
#include <linux/trace_events.h>
#include <stacktap/arch.h>
#include "lib/hook.h"
#include "source/sources.h"
#include "fields.h"
#include "recorder.h"
#include "systems.h"

#ifdef CONFIG_EVENT_TRACING
static void st_probe_terms(void *probe)
{
	st_probe_hit(probe, &(struct st_hit){ .start = ST_FROM_HERE });
}

ST_KEEP_NAME(st_probe_terms);

static void *function_for(const struct st_probe *probe)
{
	return probe->needs == ST_NEEDS_NOTHING ? st_probe : st_probe_terms;
}

/* Only the event's own probe has the type that control-flow integrity wants. */
static bool needs_recorder(const struct st_probe *probe)
{
	return ST_HAS_CFI || probe->needs == ST_NEEDS_RECORD;
}

static struct tracepoint *attach_plainly(struct st_probe *probe)
{
	struct tracepoint *tp = READ_ONCE(probe->event->data);
	int err = tp ? tracepoint_probe_register(tp, function_for(probe), probe) : -ENODEV;

	return err ? ERR_PTR(err) : tp;
}

/*
 * A probe's data is a recorder if it needs one, and else the tracepoint.  If the module is going
 * just now, its notifier waits for our lock, and then detaches this.
 */
static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	void *data;

	if (needs_recorder(probe))
		data = st_recorder_attach(probe);
	else
		data = attach_plainly(probe);
	if (!IS_ERR(data))
		probe->data = data;
	else if (PTR_ERR(data) != -ENODEV)
		return st_errorf(msg, PTR_ERR(data), "the kernel refused a probe on %s (error %ld)",
				 probe->event->name, PTR_ERR(data));
	return 0;
}

static void detach(struct st_probe *probe)
{
	if (needs_recorder(probe))
		st_recorder_detach(probe->data);
	else
		tracepoint_probe_unregister(probe->data, function_for(probe), probe);
}

static bool is_stale(const struct st_probe *probe)
{
	void *tp = probe->data;

	if (needs_recorder(probe))
		tp = st_recorder_tracepoint(probe->data);
	return tp != READ_ONCE(probe->event->data);
}

static int add_tracepoint(struct tracepoint *tp, const char *system)
{
	const char *hazard = st_arch_hazard(tp->name);

	if (ST_HAS_CFI && !system)
		hazard = "control-flow integrity allows only those that have a trace event";
	return st_event_add(&st_tracepoint_source, system, tp->name, tp, hazard);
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

static void forget_module(const struct module *mod)
{
	struct st_event *event;

	st_for_each_event(event)
		if (event->source == &st_tracepoint_source &&
		    within_module((unsigned long)event->data, mod))
			WRITE_ONCE(event->data, NULL);
}

/*
 * Unlike a module notifier, this one is told of the modules that are already there.  But its
 * caller's lock nests inside event_mutex, so the instances' own notifier attaches the probes.
 * A module that is there at our load may pass module_goes() while its events are being added.
 */
static int module_comes(struct notifier_block *block, unsigned long state, void *data)
{
	const struct tp_module *tp_mod = data;

	if (state == MODULE_STATE_COMING && module_is_live(tp_mod->mod))
		add_module(tp_mod->mod);
	else if (state == MODULE_STATE_GOING)
		forget_module(tp_mod->mod);
	return NOTIFY_OK;
}

static int module_goes(struct notifier_block *block, unsigned long state, void *mod)
{
	if (state != MODULE_STATE_GOING)
		return NOTIFY_DONE;
	forget_module(mod);
	st_instances_update_probes();
	return NOTIFY_OK;
}

static struct notifier_block coming_notifier = { .notifier_call = module_comes };
/* It comes before the kernel's own, which wants to find no probe left. */
static struct notifier_block going_notifier = { .notifier_call = module_goes, .priority = 1 };

static int tracepoints_init(void)
{
	int err = st_find_kernel_tracepoints(add_tracepoint);

	if (err)
		return err;
	register_module_notifier(&going_notifier);
	return register_tracepoint_module_notifier(&coming_notifier);
}

static void tracepoints_exit(void)
{
	unregister_tracepoint_module_notifier(&coming_notifier);
	unregister_module_notifier(&going_notifier);
	st_recorders_exit();
}
#endif

const struct st_source st_tracepoint_source = {
	.prefix = "",
	.obstacle = IS_ENABLED(CONFIG_EVENT_TRACING) ? NULL : ST_NO_TRACEPOINTS,
	.takes_globs = true,
#ifdef CONFIG_EVENT_TRACING
	.init = tracepoints_init,
	.exit = tracepoints_exit,
	.describe = st_describe_tracepoint,
	.attach = attach,
	.detach = detach,
	.is_stale = is_stale,
#endif
};
