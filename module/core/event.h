/* SPDX-License-Identifier: GPL-2.0 */
/* An event is something that can be sampled.  All instances share the one list of them. */
#ifndef STACKTAP_CORE_EVENT_H
#define STACKTAP_CORE_EVENT_H

#include <linux/rculist.h>
#include <linux/seq_file.h>

#define ST_MAX_EVENTS	8192
#define ST_MAX_NAME	255

struct st_source;

/* This is the data of an event whose source needs none, and of one that lists leave out. */
#define ST_NO_DATA	((void *)1L)
#define ST_UNLISTED	((void *)2L)

/* An event lasts until unload, so samples and selections can refer to it without a lock. */
struct st_event {
	struct list_head node;
	const struct st_source *source;
	void *data;		/* the source's own; NULL while the event's module is gone */
	const char *hazard;	/* why it is unsafe on this board, as a clause; or NULL */
	const char *bare;	/* @name without its system */
	unsigned int generation;	/* how often it has come back */
	u16 id;
	char name[];
};

static inline bool st_event_exists(const struct st_event *event)
{
	return READ_ONCE(event->data);
}

static inline bool st_event_is_listed(const struct st_event *event)
{
	return st_event_exists(event) && event->data != ST_UNLISTED && !event->hazard;
}

/* The list only grows, in the order in which events were met. */
extern struct list_head st_events;

#define st_for_each_event(event)	list_for_each_entry_lockless(event, &st_events, node)

/* These end in NULL. */
extern const struct st_source *const *st_sources;

#define st_for_each_source(source)	for (source = st_sources; *source; source++)

/*
 * Add an event, or bring back the one of this name that is gone.  @system may be NULL, and
 * @data must not.  Sleeps, and takes events_lock.
 */
int st_event_add(const struct st_source *source, const char *system, const char *name, void *data,
		 const char *hazard);

/* Have every source add the events that it has put off, as far as it can.  Sleeps. */
void st_events_discover(void);

/* The first source that claims @name.  Any context. */
const struct st_source *st_source_of(const char *name);

/* Whether @start can be continued to the name of an event.  Sleeps. */
bool st_event_name_may_grow(const char *start);

/* The available event whose name is nearest to a mistyped one; or NULL.  May sleep. */
const struct st_event *st_event_nearest(const char *typed);

/* List the available events.  Sleeps. */
int st_events_show(struct seq_file *seq);

/* Start @sources, which end in NULL.  On failure none of them is left running. */
int st_events_init(const struct st_source *const *sources);

/* Stop the sources and free their events, once there is no instance. */
void st_events_exit(void);

#endif
