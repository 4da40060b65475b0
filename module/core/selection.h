/* SPDX-License-Identifier: GPL-2.0 */
/* A set of events, as a user has typed it.  The caller serializes access to each. */
#ifndef STACKTAP_CORE_SELECTION_H
#define STACKTAP_CORE_SELECTION_H

#include <linux/bitmap.h>
#include "lib/errmsg.h"
#include "event.h"

/*
 * The last pattern that matches an event decides on it, unless the event is an exception.
 * So a selection also speaks for events that are yet to come.  All zeroes select nothing.
 *
 * A pattern is "glob", "!glob", or a name that has terms.  "/terms/" may follow it.
 */
struct st_selection {
	char patterns[4096];	/* each string with its NUL; then one more */
	DECLARE_BITMAP(exceptions, ST_MAX_EVENTS);
};

/* Add a name or a glob with its terms, or remove it after a '!'.  Sleeps. */
int st_selection_add(struct st_selection *selection, const char *text, struct st_errmsg *msg);

/* The rest is for any context. */
bool st_selection_has(const struct st_selection *selection, const struct st_event *event);
/* The terms of an event that @selection has; or NULL. */
const char *st_selection_terms(const struct st_selection *selection, const struct st_event *event);
bool st_selection_empty(const struct st_selection *selection);
void st_selection_show(const struct st_selection *selection, struct seq_file *seq);

#endif
