/* SPDX-License-Identifier: GPL-2.0 */
/* The terms that may follow an event's name, as in signal_generate/fields,filter=sig==9/. */
#ifndef STACKTAP_CORE_TERMS_H
#define STACKTAP_CORE_TERMS_H

#include <linux/atomic.h>
#include "event.h"
#include "expr.h"

#define ST_MAX_KEYS	4

/* What a sample keeps of its hit's values. */
struct st_shown {
	const struct st_field *fields;			/* all of the event's; or NULL */
	const struct st_field *weight;			/* or NULL */
	const struct st_field *keys[ST_MAX_KEYS];	/* those not in use are NULL */
};

/* Terms, compiled for one event's fields.  Only @skipped changes.  They are freed by kfree(). */
struct st_terms {
	struct st_expr filter;
	struct st_shown shown;
	unsigned int period;		/* or 0 */
	atomic_t skipped;		/* hits since @period last kept one */
	bool reads_record;

	const struct st_field *fields;	/* what they were compiled for, */
	const char *text;		/* and from */
	struct st_terms *next_retired;
	u64 memory[];
};

static inline bool st_terms_show(const struct st_terms *terms)
{
	return terms->shown.fields || terms->shown.weight || terms->shown.keys[0];
}

/* Both of these sleep. */

/*
 * Check the syntax of the terms that start at @text in @word, and write them into @spelling,
 * of ST_MAX_WORD + 1 bytes, as they read back.  That is empty if there are none.
 */
int st_terms_spell(const char *word, const char *text, char *spelling, struct st_errmsg *msg);

/* Compile terms that are so spelt.  Returns them or an ERR_PTR(), -ENODEV if @event has gone. */
struct st_terms *st_terms_compile(const char *text, const struct st_event *event,
				  struct st_errmsg *msg);

#endif
