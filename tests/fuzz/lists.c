// SPDX-License-Identifier: GPL-2.0
/*
 * What is written to a setting: event lists above all, then filters and numbers.
 * The first byte chooses the setting, the second where one write ends and the
 * next begins, and the rest is the text.
 */
#include <stacktap/walk.h>
#include "core/description.h"
#include "core/source.h"
#include "debugfs/settings.h"
#include "input.h"

#define MAX_EVENTS	32

static const char *const tracepoints[][2] = {
	{ "sched", "sched_switch" }, { "sched", "sched_wakeup" }, { "irq", "softirq_entry" },
	{ "a", "twin" }, { "b", "twin" }, { "a", "ab" }, { "ab", "b" }, { NULL, "bare" },
	{ "a", "unsafe" }, { "a", "gone" },
};

/* As if its module were loaded after the list was written. */
static struct st_event *latecomer;

/* The plain meaning of a list: for each event, the last word that matches it decides. */
static bool wanted[MAX_EVENTS];

static int find_function(const char *name, struct st_errmsg *msg)
{
	return strcmp(name, "kprobe:f") ? st_errorf(msg, -ENOENT, "no function '%s'", name) : 0;
}

const struct st_field *st_event_fields(const struct st_event *event)
{
	return event->source->fields;
}

static struct st_event *add_event(const char *system, const char *name)
{
	struct st_event *event, *last = NULL;

	st_event_add(st_source_of(system ?: name), system, name, ST_NO_DATA,
		     strcmp(name, "unsafe") ? NULL : "it is made up so");
	st_for_each_event(event)
		last = event;
	return last;
}

static void make_events(void)
{
	static const struct st_source timer = { .prefix = "cpu-clock" };
	static const struct st_source others = { "", .takes_globs = true, .fields = st_no_fields };
	static const struct st_source kprobes = { .prefix = "kprobe:", .lookup = find_function };
	static const struct st_source *const sources[] = { &timer, &kprobes, &others, NULL };
	struct st_event *event;
	size_t i;

	st_events_init(sources);
	add_event(NULL, "cpu-clock");
	add_event(NULL, "kprobe:f");
	for (i = 0; i < ARRAY_SIZE(tracepoints); i++)
		event = add_event(tracepoints[i][0], tracepoints[i][1]);
	latecomer = add_event("b", "late");
	event->data = NULL;
	event->node.next = NULL;
}

static void apply_plainly(const char *word, const struct st_event *event)
{
	const char *pattern = word + (*word == '!');
	bool glob = strpbrk(pattern, "*?");

	if (glob ? !event->source->takes_globs || st_source_of(pattern) != event->source :
		   event == latecomer || (pattern == word && !st_event_exists(event)))
		return;
	if (!fnmatch(pattern, strchr(pattern, ':') ? event->name : event->bare, 0))
		wanted[event->id] = pattern == word && !event->hazard;
}

/* Terms change nothing about which events a list has.  Quotes in them are terms.c's to test. */
static char *without_terms(const char *text)
{
	char *copy = strdup(text), *from, *to = copy;
	bool inside = false;

	for (from = copy; *from; from++) {
		if (!inside && *from != '/')
			*to++ = *from;
		inside ^= *from == '/';
	}
	*to = '\0';
	return copy;
}

static void check_meaning(const void *selection, const char *text)
{
	char *copy, *rest, *word;
	struct st_event *event;

	if (strpbrk(text, "\"'"))
		return;
	copy = without_terms(text);
	rest = copy;
	memset(wanted, 0, sizeof(wanted));
	while ((word = strsep(&rest, ", \t\n\v\f\r"))) {
		while (strstarts(word, "\xef\xbb\xbf"))
			word += 3;
		st_for_each_event(event)
			apply_plainly(word, event);
		apply_plainly(word, latecomer);
	}
	free(copy);

	st_for_each_event(event)
		assert(st_selection_has(selection, event) == wanted[event->id]);
	assert(st_selection_has(selection, latecomer) == wanted[latecomer->id]);
}

static void check_refusal(const struct st_errmsg *msg)
{
	const char *c = msg->text;

	do
		assert(*c >= ' ' && *c <= '~');
	while (*++c);
}

/* Returns the value, in memory of its exact size; or NULL if the text is refused. */
static void *write_list(const struct st_setting *setting, const char *text, size_t len, size_t cut)
{
	void *value = calloc(1, setting->size);
	struct st_word word = {};
	struct st_errmsg msg = {};

	/* A filter refuses a first write that has no word. */
	if (setting->list->is_filter && cut <= strspn(text, ", \t\n\v\f\r\xef\xbb\xbf"))
		cut = len;
	if (!st_parse_words(setting, text, cut, &word, value, &msg)) {
		if (word.len && setting->list->may_grow)
			setting->list->may_grow(word.text);
		if (!st_parse_words(setting, text + cut, len - cut, &word, value, &msg) &&
		    !st_parse_words(setting, "\n", 1, &word, value, &msg))
			return value;
	}
	check_refusal(&msg);
	free(value);
	return NULL;
}

static void show(const struct st_setting *setting, const void *value)
{
	struct seq_file seq;
	size_t len;
	char *text;

	seq.file = open_memstream(&text, &len);
	setting->list->show(value, &seq);
	fclose(seq.file);
	if (setting->list == &st_event_list)
		check_meaning(value, text);
	free(text);
}

static void check_list(const struct st_setting *setting, const char *text, size_t len, size_t cut)
{
	void *whole = write_list(setting, text, len, len);
	void *pieces = write_list(setting, text, len, cut);

	assert(!whole == !pieces);
	if (whole) {
		assert(!memcmp(whole, pieces, setting->size));
		if (setting->list == &st_event_list)
			check_meaning(whole, text);
		show(setting, whole);
	}
	free(whole);
	free(pieces);
}

static void check_number(const struct st_setting *setting, char *text, size_t len)
{
	struct st_errmsg msg = {};
	union {
		const struct st_mode *mode;
		unsigned int number;
	} value;

	if (st_parse_scalar(setting, text, len, &value, &msg))
		check_refusal(&msg);
	else if (setting->modes)
		assert(strcasestr(text, value.mode->name));
	else
		assert(value.number >= setting->min && value.number <= setting->max);
}

#define LIST(type, value)	{ #type, .size = sizeof(struct value), .list = &st_##type##_list }

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct st_mode stream = { "stream" }, flight = { "flight" };
	static const struct st_mode count = { "count" };
	static const struct st_mode *const modes[] = { &stream, &flight, &count, NULL };
	static const struct st_setting settings[] = {
		LIST(event, st_selection), LIST(pid, st_ids), LIST(tid, st_ids),
		LIST(comm, st_names), LIST(cpu, cpumask),
		{ "mode", .modes = modes },
		{ "enable", .max = 1 },
		{ "depth", .min = 1, .max = ST_MAX_DEPTH },
	};
	const struct st_setting *setting;
	size_t len = size - 2;
	char *text;

	if (size < 2)
		return 0;
	if (!latecomer)
		make_events();
	setting = &settings[data[0] < ARRAY_SIZE(settings) ? data[0] : 0];
	text = memcpy(calloc(1, len + 1), data + 2, len);
	if (setting->list)
		check_list(setting, text, len, data[1] % (len + 1));
	else
		check_number(setting, text, len);
	free(text);
	return 0;
}
