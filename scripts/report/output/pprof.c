// SPDX-License-Identifier: GPL-2.0
/*
 * pprof's profile.  Protocol buffers that follow one another are read as one, so each entry is
 * written as a profile of its own, and none has to be kept.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include "event.h"
#include "pprof.pb-c.h"
#include "sums.h"
#include "table.h"

static gzFile file;

static void append(ProtobufCBuffer *buffer, size_t len, const u8 *bytes)
{
	(void)buffer;
	gzwrite(file, bytes, len);
}

static void write_profile(const Pprof__Profile *profile)
{
	pprof__profile__pack_to_buffer(profile, &(ProtobufCBuffer){ append });
}

#define write_entry(field, entry) ({				\
	Pprof__Profile profile = PPROF__PROFILE__INIT;		\
	typeof(entry) one = (entry);				\
								\
	profile.n_##field = 1;					\
	profile.field = &one;					\
	write_profile(&profile);				\
})

/* Number the keys of @table from 1, and say whether this one is new. */
static bool number(struct st_table *table, const void *key, size_t len, u64 *nr)
{
	struct st_entry *entry = st_table_get(table, key, len);
	bool is_new = !entry->value;

	if (is_new)
		entry->value = (void *)table->count;
	*nr = (size_t)entry->value;
	return is_new;
}

static u64 string(const char *text)
{
	static struct st_table strings;
	u64 nr;

	if (number(&strings, text, strlen(text), &nr))
		write_entry(strings, (char *)text);
	return nr - 1;
}

static u64 mapping(const char *object)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	static struct st_table objects;
	u64 nr;

	if (number(&objects, &object, sizeof(object), &nr)) {
		mapping.id = nr;
		mapping.path = string(object);
		mapping.has_functions = true;
		write_entry(mappings, &mapping);
	}
	return nr;
}

static void write_location(const struct st_item *item, u64 nr)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;

	function.id = nr;
	function.name = string(item->label);
	if (item->line) {
		const char *colon = strrchr(item->line, ':');
		char *source = st_format("%.*s", (int)(colon - item->line), item->line);

		function.source = string(source);
		line.number = atoll(colon + 1);
		free(source);
	}
	write_entry(functions, &function);

	line.function = nr;
	location.id = nr;
	location.mapping = mapping(item->object ?: "[stacktap]");
	location.n_lines = 1;
	location.lines = &lines;
	write_entry(locations, &location);
}

static u64 location(const struct st_item *item)
{
	static struct st_table items;
	u64 nr;

	if (number(&items, &item, sizeof(item), &nr))
		write_location(item, nr);
	return nr;
}

static void write_sample(const struct st_sum *sum, s64 *values)
{
	Pprof__Label label = PPROF__LABEL__INIT, *labels = &label;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	s64 *value = &values[sum->key->event->nr];

	label.key = string("thread");
	label.text = string(sum->key->comm);
	sample.n_labels = 1;
	sample.labels = &labels;
	sample.n_values = st_sums.event_count;
	sample.values = (void *)values;
	sample.n_locations = sum->count;
	sample.locations = st_alloc(sum->count * sizeof(*sample.locations));
	for (size_t i = 0; i < sum->count; i++)
		sample.locations[i] = location(sum->key->items[i]);
	*value = sum->weight.now > INT64_MAX ? INT64_MAX : sum->weight.now;
	write_entry(samples, &sample);
	*value = 0;
	free(sample.locations);
}

static void write_types(void)
{
	Pprof__Profile profile = PPROF__PROFILE__INIT;

	for (size_t i = 0; i < st_sums.event_count; i++) {
		const struct st_event *event = st_sums.event[i];
		Pprof__Type type = PPROF__TYPE__INIT;

		type.name = string(event->name);
		type.unit = string(st_is_plain_count(event->unit) ? "count" : event->unit);
		write_entry(types, &type);
	}
	profile.default_type = string(st_main_event()->name);
	write_profile(&profile);
}

static void finish(void)
{
	s64 *values;
	FILE *output;

	if (!st_sums.count)
		st_die("no samples to write");
	output = st_open_output();
	file = gzdopen(dup(fileno(output)), "wb");
	values = st_alloc(st_sums.event_count * sizeof(*values));
	string("");
	write_types();
	for (size_t i = 0; i < st_sums.count; i++)
		write_sample(st_sums.sum[i], values);
	free(values);
	if (gzclose(file) != Z_OK)
		st_die("%s: %m", st_make_name(st_options.file));
	st_close_output(output);
}

static struct st_item item_of(const struct st_place *place)
{
	return (struct st_item){
		.label = place->whole,
		.line = place->line,
		.object = place->object,
	};
}

static void start(void)
{
	st_sums.item_of = item_of;
}

const struct st_output st_pprof_output = {
	.start = start,
	.sample = st_add_to_sums,
	.finish = finish,
};
