// SPDX-License-Identifier: GPL-2.0
/* Keeping an instance's probes in step with its settings, and with the events that exist. */
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/tracepoint.h>
#include "description.h"
#include "instance.h"
#include "probe.h"

struct update {
	struct st_instance *instance;
	const struct st_settings *settings;
	struct st_errmsg *msg;
	struct st_terms *retired;	/* a hit may still be using these */
};

/* An event that is wanted as it is has these. */
static struct st_terms no_terms = { .text = "" };

static const struct st_selection *selection_for(const struct st_settings *settings,
						enum st_purpose purpose)
{
	return purpose == ST_TO_SAMPLE ? &settings->events : &settings->stop_on;
}

static bool is_selected(const struct st_settings *settings, const struct st_event *event,
			enum st_purpose purpose)
{
	return st_selection_has(selection_for(settings, purpose), event) &&
	       !st_selection_empty(&settings->events);
}

static bool is_wanted(const struct st_settings *settings, const struct st_event *event)
{
	return is_selected(settings, event, ST_TO_SAMPLE) ||
	       is_selected(settings, event, ST_TO_STOP);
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
	if (!probe->data)
		return;
	stop(probe);
	probe->event->source->detach(probe);
	probe->data = NULL;
}

/* Returns NULL if the event is not wanted, as when the terms of its glob do not fit it. */
static struct st_terms *next_terms(const struct update *update, const struct st_probe *probe,
				   enum st_purpose purpose)
{
	struct st_terms *terms = probe->terms[purpose];
	const struct st_event *event = probe->event;
	struct st_errmsg unfit;
	const char *text;
	bool had_them;

	if (!is_selected(update->settings, event, purpose))
		return NULL;
	text = st_selection_terms(selection_for(update->settings, purpose), event);
	if (!text)
		return &no_terms;
	had_them = terms && !strcmp(terms->text, text);
	if (had_them && terms->fields == st_event_fields(event))
		return terms;
	terms = st_terms_compile(text, event, &unfit);
	if (!IS_ERR(terms) || PTR_ERR(terms) == -ENOMEM)
		return terms;
	if (had_them)
		st_errorf(update->msg, 0, "%.64s has other fields now, and is left out: %.520s",
			  event->name, unfit.text);
	return NULL;
}

static enum st_needs needs_of(const struct st_terms *terms)
{
	if (!terms || terms == &no_terms)
		return ST_NEEDS_NOTHING;
	return terms->reads_record ? ST_NEEDS_RECORD : ST_NEEDS_TERMS;
}

static void set_terms(struct update *update, struct st_terms **terms, struct st_terms *next)
{
	if (*terms != next && needs_of(*terms) != ST_NEEDS_NOTHING) {
		(*terms)->next_retired = update->retired;
		update->retired = *terms;
	}
	/* Pairs with the address dependency in the sampler, which then sees what was compiled. */
	smp_store_release(terms, next);
}

/* A probe that is not wanted any more, or that needs another kind of hit, is detached. */
static int update_terms(struct update *update, struct st_probe *probe)
{
	struct st_terms *next[ST_PURPOSES];
	enum st_purpose purpose;
	enum st_needs needs;
	int err = 0;

	for (purpose = 0; purpose < ST_PURPOSES; purpose++) {
		next[purpose] = next_terms(update, probe, purpose);
		if (!IS_ERR(next[purpose]))
			continue;
		next[purpose] = probe->terms[purpose];
		err = st_errorf(update->msg, -ENOMEM, "no memory for the terms of %s",
				probe->event->name);
	}
	needs = max(needs_of(next[ST_TO_SAMPLE]), needs_of(next[ST_TO_STOP]));
	if (needs != probe->needs || !(next[ST_TO_SAMPLE] || next[ST_TO_STOP]))
		detach(probe);
	probe->needs = needs;
	for (purpose = 0; purpose < ST_PURPOSES; purpose++)
		set_terms(update, &probe->terms[purpose], next[purpose]);
	return err;
}

static int set_up(struct update *update, struct st_probe *probe)
{
	const struct st_source *source = probe->event->source;
	int err;

	err = update_terms(update, probe);
	if (err || !(probe->terms[ST_TO_SAMPLE] || probe->terms[ST_TO_STOP]))
		return err;
	if (!probe->data) {
		err = source->attach(probe, update->msg);
		if (err || !probe->data)
			return err;
	}
	if (!st_sampling(update->settings))
		stop(probe);
	else if (source->start)
		return source->start(probe, update->settings, update->msg);
	return 0;
}

static int update_probes(struct update *update)
{
	struct st_instance *instance = update->instance;
	const struct st_event *event;
	struct st_probe *probe;
	unsigned long id;
	int err = 0;

	xa_for_each(&instance->probes, id, probe) {
		const struct st_source *source = probe->event->source;

		if (probe->data && source->is_stale && source->is_stale(probe))
			detach(probe);
	}

	st_for_each_event(event) {
		if (!st_event_exists(event) || !is_wanted(update->settings, event))
			continue;
		probe = get_probe(instance, event);
		if (!probe)
			return st_errorf(update->msg, -ENOMEM, "no memory for a probe on %s",
					 event->name);
		err = set_up(update, probe) ?: err;
		/* New settings will be undone, but under those in force the other events go on. */
		if (err && update->settings != &instance->settings)
			return err;
	}

	/* This comes last, so that a failure above has cost the old selection no hit. */
	xa_for_each(&instance->probes, id, probe) {
		if (!is_wanted(update->settings, probe->event))
			update_terms(update, probe);
	}
	return err;
}

int st_update_probes(struct st_instance *instance, const struct st_settings *settings,
		     struct st_errmsg *msg)
{
	struct update update = { .instance = instance, .settings = settings, .msg = msg };
	struct st_terms *terms;
	int err;

	lockdep_assert_held(&instance->lock);
	err = update_probes(&update);
	/* Terms are used only with interrupts masked. */
	if (update.retired)
		kick_all_cpus_sync();
	while ((terms = update.retired)) {
		update.retired = terms->next_retired;
		kfree(terms);
	}
	return err;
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
