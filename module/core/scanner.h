/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tokens of an event's terms.  What is read is also written out in one spelling, with no
 * space and no quote, which is how a list reads back.  All of this is for any context.
 */
#ifndef STACKTAP_CORE_SCANNER_H
#define STACKTAP_CORE_SCANNER_H

#include "lib/errmsg.h"
#include "field.h"

/* The longest word with terms, and the longest string in one. */
#define ST_MAX_WORD	1023
#define ST_MAX_STRING	255

struct st_scanner {
	const char *next;
	const char *start;		/* of the text in which a message gives the position */
	const char *event;		/* its name, or the glob */
	const struct st_field *fields;	/* or NULL, if only the syntax is checked */
	struct st_errmsg *msg;
	char *spelling;			/* of ST_MAX_WORD + 1 bytes; or NULL */
	size_t spelt;			/* more than ST_MAX_WORD, if it does not fit */
};

/* Take @token if it comes next. */
bool st_scan(struct st_scanner *scanner, const char *token);

/* Take a name.  Returns its length, which is 0 if none comes next. */
size_t st_scan_name(struct st_scanner *scanner, const char **name);

/* Take a field's name.  @field becomes NULL if only the syntax is checked. */
int st_scan_field(struct st_scanner *scanner, const struct st_field **field);

/* Take a number or a string, quoted or not, into @value.  It is no longer than its text. */
int st_scan_value(struct st_scanner *scanner, char *value);

/* Refuse the text, since something else than @expected comes next.  Returns -EINVAL. */
int st_scan_expected(struct st_scanner *scanner, const char *expected);

#endif
