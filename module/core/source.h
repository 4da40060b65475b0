/* SPDX-License-Identifier: GPL-2.0 */
/* A source is one kind of event.  Each is a file in source/, and a line in main.c's table. */
#ifndef STACKTAP_CORE_SOURCE_H
#define STACKTAP_CORE_SOURCE_H

#include "lib/errmsg.h"

struct st_description;
struct st_event;
struct st_field;
struct st_probe;
struct st_settings;

/* Every operation may sleep.  Only @attach and @detach are required. */
struct st_source {
	const char *prefix;	/* of its events' names; the last source has an empty one */
	bool (*owns)(const char *name);		/* in place of that; in any context */
	const char *obstacle;	/* why this kernel cannot have it, and what to change; or NULL */
	bool takes_globs;
	unsigned int least_period;	/* if the source itself follows the term of that name */

	/* Add the source's events, at load.  After a failure there is nothing to undo. */
	int (*init)(void);
	void (*exit)(void);

	/* Add events that are dear to keep, whenever the source is named or events are listed. */
	int (*discover)(void);
	/* Replace another name for an event by its own.  @name has room for ST_MAX_NAME bytes. */
	void (*rename)(char *name);
	/* Add the event that a user has named, if events are made on demand. */
	int (*lookup)(const char *name, struct st_errmsg *msg);

	/* Its events take terms if they all have these fields, or if it can describe each. */
	const struct st_field *fields;
	/* Returns a new description or an ERR_PTR(), which is -ENODEV if the event has gone. */
	struct st_description *(*describe)(const struct st_event *event);

	/* The rest are called under the lock of the probe's instance. */

	/*
	 * Set @probe->data, or leave it NULL to be tried again when a module comes.  @probe->needs
	 * stays as it is until the probe is detached.
	 */
	int (*attach)(struct st_probe *probe, struct st_errmsg *msg);
	/* The probe has been stopped.  It stays in memory for a grace period after this. */
	void (*detach)(struct st_probe *probe);
	/* Whether the code that the probe was attached to has gone. */
	bool (*is_stale)(const struct st_probe *probe);

	/* Run with these settings.  This is called after every change while sampling runs. */
	int (*start)(struct st_probe *probe, const struct st_settings *settings,
		     struct st_errmsg *msg);

	/* These three must not wait for another CPU without a limit. */

	/* Stop, unless the probe has stopped already. */
	void (*stop)(struct st_probe *probe);
	/* Bring the instance's counters up to date. */
	void (*count)(struct st_probe *probe);
	/* The instance's samples and counters have been cleared. */
	void (*clear)(struct st_probe *probe);
};

#endif
