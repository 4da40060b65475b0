// SPDX-License-Identifier: GPL-2.0
/* The list of events, and the sources that fill it. */
#include <linux/ctype.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include "event.h"
#include "source.h"

LIST_HEAD(st_events);
const struct st_source *const *st_sources;

/* This serializes those who add to the list. */
static DEFINE_MUTEX(events_lock);

/* Returns whether @new has been put in the list, or an error. */
static int insert(struct st_event *new)
{
	struct st_event *event;

	st_for_each_event(event) {
		if ((!event->data || event->data == new->data) && !strcmp(event->name, new->name)) {
			WRITE_ONCE(event->generation, event->generation + !event->data);
			WRITE_ONCE(event->data, new->data);
			return false;
		}
		new->id++;
	}
	if (new->id == ST_MAX_EVENTS)
		return -ENOSPC;
	list_add_tail_rcu(&new->node, &st_events);
	return true;
}

int st_event_add(const struct st_source *source, const char *system, const char *name, void *data,
		 const char *hazard)
{
	size_t prefix = system ? strlen(system) + 1 : 0;
	size_t size = prefix + strlen(name) + 1;
	struct st_event *event;
	int result;

	event = kzalloc(struct_size(event, name, size), GFP_KERNEL);
	if (!event)
		return -ENOMEM;
	snprintf(event->name, size, "%s%s%s", system ?: "", system ? ":" : "", name);
	event->source = source;
	event->data = data;
	event->hazard = hazard;
	event->bare = event->name + prefix;

	mutex_lock(&events_lock);
	result = insert(event);
	mutex_unlock(&events_lock);
	if (result <= 0)
		kfree(event);
	return min(result, 0);
}

void st_events_discover(void)
{
	const struct st_source *const *source;

	st_for_each_source(source)
		if (!(*source)->obstacle && (*source)->discover)
			(*source)->discover();
}

const struct st_source *st_source_of(const char *name)
{
	const struct st_source *const *source = st_sources;

	while ((*source)->owns ? !(*source)->owns(name) : !strstarts(name, (*source)->prefix))
		source++;
	return *source;
}

bool st_event_name_may_grow(const char *start)
{
	const struct st_source *const *source;
	const struct st_event *event;

	st_for_each_source(source)
		if ((*source)->prefix && strstarts((*source)->prefix, start))
			return true;
	st_events_discover();
	st_for_each_event(event)
		if (strstarts(event->name, start) || strstarts(event->bare, start))
			return true;
	return st_source_of(start)->lookup;
}

/* Levenshtein's distance, blind to case.  @typed is at most ST_MAX_NAME long. */
static unsigned int distance(const char *typed, const char *name)
{
	size_t i, len = strlen(typed);
	u16 row[ST_MAX_NAME + 1];

	for (i = 0; i <= len; i++)
		row[i] = i;
	for (; *name; name++) {
		unsigned int diagonal = row[0]++;

		for (i = 1; i <= len; i++) {
			unsigned int change = diagonal + (tolower(typed[i - 1]) != tolower(*name));

			diagonal = row[i];
			row[i] = min(change, min(row[i], row[i - 1]) + 1U);
		}
	}
	return row[len];
}

const struct st_event *st_event_nearest(const char *typed)
{
	const struct st_event *event, *nearest = NULL;
	const char *colon = strrchr(typed, ':');
	const char *bare = colon ? colon + 1 : typed;
	unsigned int best = strlen(bare) / 4 + 2;

	st_for_each_event(event) {
		unsigned int edits = min(distance(typed, event->name), distance(bare, event->bare));

		if (edits < best && st_event_is_listed(event)) {
			best = edits;
			nearest = event;
		}
		cond_resched();
	}
	return nearest;
}

int st_events_show(struct seq_file *seq)
{
	const struct st_event *event;

	st_events_discover();
	st_for_each_event(event)
		if (st_event_is_listed(event))
			seq_printf(seq, "%s\n", event->name);
	return 0;
}

/* Stop the sources before @end. */
static void stop_sources(const struct st_source *const *end)
{
	struct st_event *event, *next;

	while (end-- != st_sources)
		if (!(*end)->obstacle && (*end)->exit)
			(*end)->exit();
	list_for_each_entry_safe(event, next, &st_events, node)
		kfree(event);
}

int st_events_init(const struct st_source *const *sources)
{
	for (st_sources = sources; *sources; sources++) {
		int err = !(*sources)->obstacle && (*sources)->init ? (*sources)->init() : 0;

		if (err) {
			stop_sources(sources);
			return err;
		}
	}
	return 0;
}

void st_events_exit(void)
{
	const struct st_source *const *end = st_sources;

	while (*end)
		end++;
	stop_sources(end);
}
