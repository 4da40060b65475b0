// SPDX-License-Identifier: GPL-2.0
/* From names and globs, as users type them, to a set of events with their terms. */
#include <linux/ctype.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/parser.h>
#include <linux/slab.h>
#include <linux/string.h>
#include "selection.h"
#include "source.h"
#include "terms.h"

/* One word of a list. */
struct word {
	char text[ST_MAX_NAME + 2];	/* with its '!', and without its terms */
	char terms[ST_MAX_WORD + 1];
	struct st_errmsg unfit;		/* why they do not fit some event */
};

static const char *next_string(const char *string)
{
	return string + strlen(string) + 1;
}

static const char *terms_of(const char *pattern)
{
	return *next_string(pattern) == '/' ? next_string(pattern) : NULL;
}

static const char *next_pattern(const char *pattern)
{
	return next_string(terms_of(pattern) ?: pattern);
}

static const char *unsigned_word(const char *word)
{
	return word + (*word == '!');
}

static bool is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?");
}

/* A glob is for the events of one source.  A pattern with no system is matched with bare names. */
static bool matches(const char *pattern, const struct st_event *event)
{
	if (!event->source->takes_globs)
		return !strcmp(pattern, event->name);
	return match_wildcard(pattern, strchr(pattern, ':') ? event->name : event->bare) &&
	       (!is_glob(pattern) || st_source_of(pattern) == event->source);
}

/* The last pattern that matches, if it selects the event. */
static const char *selecting_pattern(const struct st_selection *selection,
				     const struct st_event *event)
{
	const char *pattern, *last = NULL;

	for (pattern = selection->patterns; *pattern; pattern = next_pattern(pattern))
		if (matches(unsigned_word(pattern), event))
			last = pattern;
	return last && *last != '!' ? last : NULL;
}

bool st_selection_has(const struct st_selection *selection, const struct st_event *event)
{
	bool selected = selecting_pattern(selection, event);

	return selected != test_bit(event->id, selection->exceptions) && !event->hazard;
}

const char *st_selection_terms(const struct st_selection *selection, const struct st_event *event)
{
	const char *pattern = selecting_pattern(selection, event);

	return pattern ? terms_of(pattern) : NULL;
}

bool st_selection_empty(const struct st_selection *selection)
{
	return !*selection->patterns && bitmap_empty(selection->exceptions, ST_MAX_EVENTS);
}

void st_selection_show(const struct st_selection *selection, struct seq_file *seq)
{
	const struct st_event *event;
	const char *pattern;

	for (pattern = selection->patterns; *pattern; pattern = next_pattern(pattern))
		seq_printf(seq, "%s%s\n", pattern, terms_of(pattern) ?: "");
	st_for_each_event(event)
		if (test_bit(event->id, selection->exceptions))
			seq_printf(seq, "%s%s\n", selecting_pattern(selection, event) ? "!" : "",
				   event->name);
}

/* Whether @wide matches all that @narrow ever can.  No is always a safe answer. */
static bool covers(const char *wide, const char *narrow)
{
	if (st_source_of(wide) != st_source_of(narrow))
		return false;
	if (!strcmp(wide, "*") || !strcmp(wide, narrow))
		return true;
	return !strchr(wide, '?') && !strchr(wide, ':') == !strchr(narrow, ':') &&
	       match_wildcard(wide, narrow);
}

/* Drop the patterns that @wide overrules, and return where the rest end. */
static char *drop_covered(struct st_selection *selection, const char *wide)
{
	char *end = selection->patterns;
	const char *pattern, *next;

	for (pattern = selection->patterns; *pattern; pattern = next) {
		bool removes_nothing = *pattern == '!' && end == selection->patterns;

		next = next_pattern(pattern);
		if (removes_nothing || covers(wide, unsigned_word(pattern)))
			continue;
		memmove(end, pattern, next - pattern);
		end += next - pattern;
	}
	memset(end, 0, pattern - end);
	return end;
}

static int add_pattern(struct st_selection *selection, const char *pattern, const char *terms,
		       struct st_errmsg *msg)
{
	char *end = drop_covered(selection, unsigned_word(pattern));
	size_t size = strlen(pattern) + 1, terms_size = *terms ? strlen(terms) + 1 : 0;
	const struct st_event *event;

	if (*pattern != '!' || *selection->patterns) {
		if (end + size + terms_size >= selection->patterns + sizeof(selection->patterns))
			return st_errorf(msg, -E2BIG,
					 "the globs and terms take more than %zu bytes; use fewer and wider ones",
					 sizeof(selection->patterns) - 1);
		memcpy(end, pattern, size);
		memcpy(end + size, terms, terms_size);
	}
	st_for_each_event(event)
		if (matches(unsigned_word(pattern), event))
			__clear_bit(event->id, selection->exceptions);
	return 0;
}

static int try_terms(const char *text, const struct st_event *event, struct st_errmsg *msg)
{
	struct st_terms *terms = *text ? st_terms_compile(text, event, msg) : NULL;

	if (IS_ERR(terms))
		return PTR_ERR(terms);
	kfree(terms);
	return 0;
}

static int add_glob(struct st_selection *selection, struct word *word, struct st_errmsg *msg)
{
	unsigned int found = 0, unfit = 0;
	const struct st_event *event;
	int err;

	err = add_pattern(selection, word->text, word->terms, msg);
	if (err || *word->text == '!')
		return err;
	st_for_each_event(event) {
		if (!matches(word->text, event) || !st_event_exists(event) || event->hazard)
			continue;
		found++;
		unfit += !!try_terms(word->terms, event, &word->unfit);
	}
	if (!found)
		st_errorf(msg, 0,
			  "'%s' matches no event yet; it is kept for modules that load later",
			  word->text);
	else if (unfit)
		st_errorf(msg, 0, "%u of the %u events that '%.64s' matches are left out: %.520s",
			  unfit, found, word->text, word->unfit.text);
	return 0;
}

static bool names_system(const char *name, size_t len)
{
	const struct st_event *event;

	st_for_each_event(event)
		if (event->source->takes_globs && st_event_exists(event) &&
		    !strncmp(event->name, name, len) && event->name[len] == ':')
			return true;
	return false;
}

/* People who know perf or bpftrace will try these. */
static const struct {
	const char *glob;
	const char *advice;
} foreign_events[] = {
	{ "*cycles*", "use cycles, with no modifier, or cpu-clock" },
	{ "instructions*", "use instructions, with no modifier, or cpu-clock" },
	{ "*-misses*", "use cache-misses, branch-misses or a raw counter, with no modifier" },
	{ "task-clock", "use cpu-clock" },
	{ "context-switches", "use sched:sched_switch" },
	{ "cpu-migrations", "use sched:sched_migrate_task" },
	{ "*-faults", "use kprobe:handle_mm_fault" },
	{ "u*probe:*", "stacktap has no probes in user space" },
};

static int refuse_unknown(const char *name, struct st_errmsg *msg)
{
	int len = strlen(name) - (name[strlen(name) - 1] == ':');
	const struct st_event *nearest;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(foreign_events); i++)
		if (match_wildcard(foreign_events[i].glob, name))
			return st_errorf(msg, -ENOENT, "no event '%s'; %s", name,
					 foreign_events[i].advice);
	st_events_discover();
	if (names_system(name, len))
		return st_errorf(msg, -ENOENT, "no event '%s'; did you mean %.*s:*?",
				 name, len, name);
	nearest = st_event_nearest(name);
	if (nearest)
		return st_errorf(msg, -ENOENT, "no event '%s'; did you mean %s?", name,
				 nearest->name);
	return st_errorf(msg, -ENOENT,
			 "no event '%s'; see available_events, or load its module first", name);
}

/* A name to add stands for one safe event that is here now. */
static const struct st_event *find_event(const char *name, struct st_errmsg *msg)
{
	const struct st_event *event, *found = NULL;

	st_for_each_event(event) {
		if (!st_event_exists(event) || !matches(name, event))
			continue;
		if (found && strcmp(found->name, event->name))
			return ERR_PTR(st_errorf(msg, -EINVAL, "'%s' is ambiguous; write %s or %s",
						 name, found->name, event->name));
		found = event;
	}
	if (!found)
		return ERR_PTR(refuse_unknown(name, msg));
	if (found->hazard)
		return ERR_PTR(st_errorf(msg, -EPERM, "%s is unsafe here: %s", found->name,
					 found->hazard));
	return found;
}

/* An exception cannot have terms, nor take away those of a glob.  So that takes a pattern. */
static int add_name(struct st_selection *selection, struct word *word, struct st_errmsg *msg)
{
	const char *name = unsigned_word(word->text);
	bool wanted = *word->text != '!', found = false;
	const struct st_event *event;
	int err;

	if (wanted) {
		event = find_event(name, msg);
		err = IS_ERR(event) ? PTR_ERR(event) : try_terms(word->terms, event, msg);
		if (err)
			return err;
		if (strlen(event->name) + strlen(word->terms) > ST_MAX_WORD)
			return st_errorf(msg, -E2BIG,
					 "the terms of %.64s are over %d bytes long with that full name",
					 event->name, ST_MAX_WORD);
		drop_covered(selection, event->name);
		if (*word->terms || st_selection_terms(selection, event))
			return add_pattern(selection, event->name, word->terms, msg);
	}

	st_for_each_event(event) {
		if (!matches(name, event) || (wanted && !st_event_exists(event)))
			continue;
		drop_covered(selection, event->name);
		__assign_bit(event->id, selection->exceptions,
			     wanted != !!selecting_pattern(selection, event));
		found = true;
	}
	return found ? 0 : refuse_unknown(name, msg);
}

static int check_syntax(const char *name, struct st_errmsg *msg)
{
	const char *c;

	if (!*name)
		return st_errorf(msg, -EINVAL, "'!' stands alone; put the name right after it");
	for (c = name; *c; c++) {
		if (!isascii(*c))
			return st_errorf(msg, -EINVAL,
					 "'%s' is not all ASCII; look for a pasted dash, quote or no-break space",
					 name);
		if (!isalnum(*c) && !strchr("_-.:*?", *c))
			return st_errorf(msg, -EINVAL,
					 "'%s' cannot be an event; write system:name, with * and ? as wildcards",
					 name);
	}
	return 0;
}

/* What a list reads as can be written back with a '!' before it, so that may have terms too. */
static int split(struct word *word, const char *text, struct st_errmsg *msg)
{
	const char *terms = strchrnul(text, '/');
	int err;

	strscpy(word->text, text, min_t(size_t, terms - text + 1, sizeof(word->text)));
	if (match_wildcard("u*probe:*/*", text))
		return refuse_unknown(text, msg);
	if (terms == unsigned_word(text) && *terms)
		return st_errorf(msg, -EINVAL,
				 "'%.64s' has no event before its '/'; write event/term=value/, with no space between",
				 text);
	err = check_syntax(unsigned_word(word->text), msg);
	if (err || !*terms)
		return err;
	if (!strpbrk(terms + 1, "/=,") && strcmp(terms, "/fields"))
		return st_errorf(msg, -EINVAL,
				 "'%.200s' has one '/'; write system:name, or event/term=value/",
				 text);
	err = st_terms_spell(text, terms, word->terms, msg);
	if (*text == '!')
		*word->terms = '\0';
	return err;
}

static int add_word(struct st_selection *selection, struct word *word, struct st_errmsg *msg)
{
	char *name = (char *)unsigned_word(word->text);
	const struct st_source *source = st_source_of(name);
	int err;

	if (source->obstacle)
		return st_errorf(msg, -EOPNOTSUPP, "%s, or use cpu-clock", source->obstacle);
	err = source->discover ? source->discover() : 0;
	if (err)
		return st_errorf(msg, err, "no room for the events of which %s is one (error %d)",
				 name, err);
	if (source->rename)
		source->rename(name);
	if (source->lookup && *word->text != '!')
		err = source->lookup(name, msg);
	if (err)
		return err;
	return is_glob(name) ? add_glob(selection, word, msg) : add_name(selection, word, msg);
}

int st_selection_add(struct st_selection *selection, const char *text, struct st_errmsg *msg)
{
	struct word *word = kzalloc(sizeof(*word), GFP_KERNEL);
	int err;

	if (!word)
		return st_errorf(msg, -ENOMEM, "no memory to read a list of events");
	err = split(word, text, msg);
	if (!err)
		err = add_word(selection, word, msg);
	kfree(word);
	return err;
}
