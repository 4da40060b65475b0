// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/slab.h>
#include "fields.h"

struct trace_event_file *st_get_trace_event(const struct st_event *event)
{
	struct trace_event_file *file;
	char *system;

	if (event->bare == event->name)
		return NULL;
	system = kstrndup(event->name, event->bare - event->name - 1, GFP_KERNEL);
	if (!system)
		return ERR_PTR(-ENOMEM);
	file = trace_get_event_file(NULL, system, event->bare);
	kfree(system);
	if (IS_ERR(file))
		return ERR_PTR(-ENODEV);
	/* Two modules may each have an event of this name. */
	if (file->event_call->tp == READ_ONCE(event->data))
		return file;
	trace_put_event_file(file);
	return ERR_PTR(-ENODEV);
}

static bool is_scalar_size(int size)
{
	return size <= sizeof(u64) && is_power_of_2(size);
}

/* The kernel too goes by the text of a type.  An array is aligned as its elements are. */
static struct st_field convert(const struct trace_event_fields *from, unsigned int offset)
{
	const char *type = from->type;
	struct st_field field = {
		.name = from->name,
		.c_type = type,
		.offset = offset,
		.size = from->size,
	};

	if (strstarts(type, "__data_loc"))
		field.place = ST_DATA_LOC;
	else if (strstarts(type, "__rel_loc"))
		field.place = ST_REL_LOC;

	if (field.place == ST_IN_PLACE && !strchr(type, '[') && is_scalar_size(from->size)) {
		field.type = strchr(type, '*') ? ST_POINTER :
			     strcmp(type, "unsigned long") ? ST_NUMBER : ST_WORD;
		field.is_signed = from->is_signed && field.type == ST_NUMBER;
	} else if (strstr(type, "char[") && !strstr(type, "unsigned")) {
		field.type = ST_STRING;
	} else {
		field.type = ST_ARRAY;
		field.width = 1;
		if (field.place == ST_IN_PLACE && is_scalar_size(from->align))
			field.width = from->align;
	}
	return field;
}

static struct st_description *describe(const struct trace_event_fields *fields)
{
	unsigned int count = 0, offset = sizeof(struct trace_entry);
	const struct trace_event_fields *field;
	struct st_description *description;
	size_t text_size = 0;

	for (field = fields; field && field->type; field++, count++)
		text_size += strlen(field->name) + strlen(field->type) + 2;
	description = st_description_alloc(count, text_size);
	if (!description)
		return ERR_PTR(-ENOMEM);

	for (field = fields; count--; offset += field++->size) {
		offset = ALIGN(offset, field->align);
		st_description_add(description, convert(field, offset), strlen(field->name));
	}
	return description;
}

struct st_description *st_describe_tracepoint(const struct st_event *event)
{
	struct trace_event_file *file = st_get_trace_event(event);
	struct st_description *description;

	if (IS_ERR(file))
		return ERR_CAST(file);
	description = describe(file ? file->event_call->class->fields_array : NULL);
	if (file)
		trace_put_event_file(file);
	return description;
}
