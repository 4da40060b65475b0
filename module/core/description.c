// SPDX-License-Identifier: GPL-2.0
/* An event is described when its terms first need it, and again when its module comes back. */
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/xarray.h>
#include "description.h"
#include "source.h"

/* The latest of each event, by its id. */
static DEFINE_XARRAY(descriptions);
static DEFINE_MUTEX(descriptions_lock);

struct st_description *st_description_alloc(unsigned int count, size_t text_size)
{
	struct st_description *new = kzalloc(struct_size(new, fields, count + 1) + text_size,
					     GFP_KERNEL);

	if (new)
		new->texts = (char *)&new->fields[count + 1];
	return new;
}

static const char *add_text(struct st_description *description, const char *text, size_t len)
{
	const char *copy = memcpy(description->texts, text, len);

	description->texts += len + 1;
	return copy;
}

void st_description_add(struct st_description *description, struct st_field field, size_t name_len)
{
	field.name = add_text(description, field.name, name_len);
	field.c_type = add_text(description, field.c_type, strlen(field.c_type));
	description->fields[description->count++] = field;
}

static bool are_equal(const struct st_field *a, const struct st_field *b)
{
	for (; a->name && b->name; a++, b++)
		if (strcmp(a->name, b->name) || strcmp(a->c_type, b->c_type) ||
		    a->offset != b->offset || a->size != b->size || a->is_signed != b->is_signed)
			return false;
	return !a->name && !b->name;
}

static struct st_description *renew(const struct st_event *event, unsigned int generation)
{
	struct st_description *old = xa_load(&descriptions, event->id);
	struct st_description *new = event->source->describe(event);

	if (IS_ERR(new))
		return new;
	if (old && are_equal(old->fields, new->fields)) {
		kfree(new);
		WRITE_ONCE(old->generation, generation);
		return old;
	}
	new->older = old;
	new->generation = generation;
	if (!xa_is_err(xa_store(&descriptions, event->id, new, GFP_KERNEL)))
		return new;
	kfree(new);
	return ERR_PTR(-ENOMEM);
}

const struct st_field *st_event_fields(const struct st_event *event)
{
	unsigned int generation = READ_ONCE(event->generation);
	struct st_description *description;

	if (event->source->fields)
		return event->source->fields;
	/* Stopping comes this way, and must not wait for a lock whose holder waits for a CPU. */
	description = xa_load(&descriptions, event->id);
	if (description && READ_ONCE(description->generation) == generation)
		return description->fields;
	mutex_lock(&descriptions_lock);
	description = renew(event, generation);
	mutex_unlock(&descriptions_lock);
	return IS_ERR(description) ? ERR_CAST(description) : description->fields;
}

void st_descriptions_exit(void)
{
	struct st_description *description, *older;
	unsigned long id;

	xa_for_each(&descriptions, id, description) {
		for (; description; description = older) {
			older = description->older;
			kfree(description);
		}
	}
	xa_destroy(&descriptions);
}

static void show_line(struct seq_file *seq, const char *name, const char *suffix,
		      const struct st_field *fields)
{
	const struct st_field *field;

	seq_printf(seq, "%s%s", name, suffix);
	st_for_each_field(field, fields)
		seq_printf(seq, "\t%s %s", field->c_type, field->name);
	seq_putc(seq, '\n');
}

/* The list's head stands for the events that are named after a function. */
static int fields_show(struct seq_file *seq, void *node)
{
	const struct st_event *event = list_entry(node, struct st_event, node);
	const struct st_source *const *source;
	struct st_description *description;

	if (node == &st_events) {
		st_for_each_source(source)
			if ((*source)->prefix && (*source)->lookup)
				show_line(seq, (*source)->prefix, "FUNCTION", (*source)->fields);
		return 0;
	}
	if (!st_event_is_listed(event))
		return 0;
	/* A mere listing keeps nothing. */
	description = event->source->describe ? event->source->describe(event) : NULL;
	if (IS_ERR(description))
		return PTR_ERR(description) == -ENODEV ? 0 : PTR_ERR(description);
	show_line(seq, event->name, "",
		  description ? description->fields : event->source->fields ?: st_no_fields);
	kfree(description);
	return 0;
}

static void *fields_start(struct seq_file *seq, loff_t *pos)
{
	st_events_discover();
	return seq_list_start_head(&st_events, *pos);
}

static void *fields_next(struct seq_file *seq, void *node, loff_t *pos)
{
	return seq_list_next(node, &st_events, pos);
}

static void fields_stop(struct seq_file *seq, void *node)
{
}

const struct seq_operations st_fields_seq_ops = {
	.start = fields_start,
	.next = fields_next,
	.stop = fields_stop,
	.show = fields_show,
};
