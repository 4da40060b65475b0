/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of events whose source has to look them up.  All of this sleeps. */
#ifndef STACKTAP_CORE_DESCRIPTION_H
#define STACKTAP_CORE_DESCRIPTION_H

#include <linux/seq_file.h>
#include "event.h"
#include "field.h"

/* One allocation has the fields and their texts, so it outlasts the module that it describes. */
struct st_description {
	struct st_description *older;	/* of the same event, since samples may refer to it */
	unsigned int generation;	/* the event's */
	unsigned int count;
	char *texts;			/* the next one goes here */
	struct st_field fields[];
};

/* Make room for @count fields, and for @text_size bytes with the NULs.  Returns NULL or that. */
struct st_description *st_description_alloc(unsigned int count, size_t text_size);

/* Add a copy of @field, whose name has @name_len bytes. */
void st_description_add(struct st_description *description, struct st_field field,
			size_t name_len);

/* The fields of an event that takes terms, which last until unload; or an ERR_PTR(). */
const struct st_field *st_event_fields(const struct st_event *event);

/* Free them all, at unload. */
void st_descriptions_exit(void);

/* The lines of available_fields. */
extern const struct seq_operations st_fields_seq_ops;

#endif
