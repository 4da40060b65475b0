// SPDX-License-Identifier: GPL-2.0
/* Keeping an instance's probes in step with its settings, and with the events that exist. */
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include "instance.h"
#include "probe.h"

static bool stops(const struct st_settings *settings, const struct st_event *event)
{
	return st_selection_has(&settings->stop_on, event) &&
	       !st_selection_empty(&settings->events);
}

static bool is_wanted(const struct st_settings *settings, const struct st_event *event)
{
	return st_selection_has(&settings->events, event) || stops(settings, event);
}

static struct st_probe *get_probe(struct st_instance *instance, const struct st_event *event)
{
	struct st_probe *probe = xa_load(&instance->probes, event->id);

	if (probe)
		return probe;
	probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	if (!probe || xa_insert(&instance->probes, event->id, probe, GFP_KERNEL)) {
		kfree(probe);
		return NULL;
	}
	probe->instance = instance;
	probe->event = event;
	return probe;
}

static void stop(struct st_probe *probe)
{
	if (probe->event->source->stop)
		probe->event->source->stop(probe);
}

static void detach(struct st_probe *probe)
{
	stop(probe);
	probe->event->source->detach(probe);
	probe->data = NULL;
}

static int set_up(struct st_probe *probe, const struct st_settings *settings,
		  struct st_errmsg *msg)
{
	const struct st_source *source = probe->event->source;
	int err;

	WRITE_ONCE(probe->stops, stops(settings, probe->event));
	if (!probe->data) {
		err = source->attach(probe, msg);
		if (err || !probe->data)
			return err;
	}
	if (!st_sampling(settings))
		stop(probe);
	else if (source->start)
		return source->start(probe, settings, msg);
	return 0;
}

int st_update_probes(struct st_instance *instance, const struct st_settings *settings,
		     struct st_errmsg *msg)
{
	const struct st_event *event;
	struct st_probe *probe;
	unsigned long id;
	int err;

	lockdep_assert_held(&instance->lock);
	xa_for_each(&instance->probes, id, probe) {
		const struct st_source *source = probe->event->source;

		if (probe->data && source->is_stale && source->is_stale(probe))
			detach(probe);
	}

	st_for_each_event(event) {
		if (!st_event_exists(event) || !is_wanted(settings, event))
			continue;
		probe = get_probe(instance, event);
		if (!probe)
			return st_errorf(msg, -ENOMEM, "no memory for a probe on %s", event->name);
		err = set_up(probe, settings, msg);
		if (err)
			return err;
	}

	/* This comes last, so that a failure above has cost the old selection no hit. */
	xa_for_each(&instance->probes, id, probe) {
		if (probe->data && !is_wanted(settings, probe->event))
			detach(probe);
	}
	return 0;
}

void st_count_probes(struct st_instance *instance)
{
	struct st_probe *probe;
	unsigned long id;

	lockdep_assert_held(&instance->lock);
	xa_for_each(&instance->probes, id, probe) {
		if (probe->data && probe->event->source->count)
			probe->event->source->count(probe);
	}
}

void st_clear_probes(struct st_instance *instance)
{
	struct st_probe *probe;
	unsigned long id;

	lockdep_assert_held(&instance->lock);
	xa_for_each(&instance->probes, id, probe) {
		if (probe->data && probe->event->source->clear)
			probe->event->source->clear(probe);
	}
}

void st_free_probes(struct st_instance *instance)
{
	struct st_probe *probe;
	unsigned long id;

	lockdep_assert_held(&instance->lock);
	if (!xa_empty(&instance->probes))
		tracepoint_synchronize_unregister();
	xa_for_each(&instance->probes, id, probe)
		kfree(probe);
	xa_destroy(&instance->probes);
}
