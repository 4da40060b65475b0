// SPDX-License-Identifier: GPL-2.0
/* From names and globs, as users type them, to a set of events. */
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/parser.h>
#include <linux/string.h>
#include "selection.h"
#include "source.h"

static const char *next_glob(const char *glob)
{
	return glob + strlen(glob) + 1;
}

static const char *unsigned_word(const char *word)
{
	return word + (*word == '!');
}

/* A pattern with no system is matched with the bare name.  */
static bool matches(const char *pattern, const struct st_event *event)
{
	if (!event->source->takes_globs)
		return !strcmp(pattern, event->name);
	return match_wildcard(pattern, strchr(pattern, ':') ? event->name : event->bare);
}

static bool globs_select(const struct st_selection *selection, const struct st_event *event)
{
	bool selected = false;
	const char *glob;

	for (glob = selection->globs; *glob; glob = next_glob(glob))
		if (matches(unsigned_word(glob), event))
			selected = *glob != '!';
	return selected;
}

bool st_selection_has(const struct st_selection *selection, const struct st_event *event)
{
	return globs_select(selection, event) != test_bit(event->id, selection->exceptions) &&
	       !event->hazard;
}

bool st_selection_empty(const struct st_selection *selection)
{
	return !*selection->globs && bitmap_empty(selection->exceptions, ST_MAX_EVENTS);
}

void st_selection_show(const struct st_selection *selection, struct seq_file *seq)
{
	const struct st_event *event;
	const char *glob;

	for (glob = selection->globs; *glob; glob = next_glob(glob))
		seq_printf(seq, "%s\n", glob);
	st_for_each_event(event)
		if (test_bit(event->id, selection->exceptions))
			seq_printf(seq, "%s%s\n", globs_select(selection, event) ? "!" : "",
				   event->name);
}

/* Whether @wide matches all that @narrow ever can.  No is always a safe answer. */
static bool covers(const char *wide, const char *narrow)
{
	if (!strcmp(wide, "*") || !strcmp(wide, narrow))
		return true;
	return !strchr(wide, '?') && !strchr(wide, ':') == !strchr(narrow, ':') &&
	       match_wildcard(wide, narrow);
}

/* Drop the globs that @pattern overrules, and return where the rest end. */
static char *drop_covered(struct st_selection *selection, const char *pattern)
{
	char *end = selection->globs;
	const char *glob, *next;

	for (glob = selection->globs; *glob; glob = next) {
		bool removes_nothing = *glob == '!' && end == selection->globs;

		next = next_glob(glob);
		if (removes_nothing || covers(pattern, unsigned_word(glob)))
			continue;
		memmove(end, glob, next - glob);
		end += next - glob;
	}
	memset(end, 0, glob - end);
	return end;
}

static int add_glob(struct st_selection *selection, const char *word, struct st_errmsg *msg)
{
	const char *pattern = unsigned_word(word);
	char *end = drop_covered(selection, pattern);
	size_t room = selection->globs + sizeof(selection->globs) - 1 - end;
	const struct st_event *event;
	bool found = false;

	if ((*word != '!' || *selection->globs) && strscpy(end, word, room) < 0)
		return st_errorf(msg, -E2BIG,
				 "the globs take more than %zu bytes; use fewer and wider ones",
				 sizeof(selection->globs) - 1);

	st_for_each_event(event) {
		if (!matches(pattern, event))
			continue;
		__clear_bit(event->id, selection->exceptions);
		found |= st_event_exists(event) && !event->hazard;
	}
	if (!found && *word != '!')
		st_errorf(msg, 0,
			  "'%s' matches no event yet; it is kept for modules that load later",
			  word);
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
	{ "*cycles*", "stacktap uses no PMU, so use cpu-clock" },
	{ "instructions*", "stacktap uses no PMU, so use cpu-clock" },
	{ "*-misses*", "stacktap uses no PMU, so there is none like it" },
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
static int check_name(const char *name, struct st_errmsg *msg)
{
	const struct st_event *event, *found = NULL;

	st_for_each_event(event) {
		if (!st_event_exists(event) || !matches(name, event))
			continue;
		if (found && strcmp(found->name, event->name))
			return st_errorf(msg, -EINVAL, "'%s' is ambiguous; write %s or %s", name,
					 found->name, event->name);
		found = event;
	}
	if (!found)
		return refuse_unknown(name, msg);
	if (found->hazard)
		return st_errorf(msg, -EPERM, "%s is unsafe here: %s", found->name, found->hazard);
	return 0;
}

static int add_name(struct st_selection *selection, const char *word, struct st_errmsg *msg)
{
	const char *name = unsigned_word(word);
	const struct st_event *event;
	bool wanted = *word != '!';
	bool found = false;
	int err;

	err = wanted ? check_name(name, msg) : 0;
	if (err)
		return err;

	st_for_each_event(event) {
		if (!matches(name, event) || (wanted && !st_event_exists(event)))
			continue;
		__assign_bit(event->id, selection->exceptions,
			     wanted != globs_select(selection, event));
		found = true;
	}
	return found ? 0 : refuse_unknown(name, msg);
}

static int check_syntax(const char *name, struct st_errmsg *msg)
{
	const char *c;

	if (!*name)
		return st_errorf(msg, -EINVAL, "'!' stands alone; put the name right after it");
	if (str_has_prefix(name, "syscalls:"))
		return st_errorf(msg, -EINVAL,
				 "'%s' is not a real tracepoint; use raw_syscalls:sys_enter, or a kprobe on the call",
				 name);
	if (match_wildcard("u*probe:*/*", name))
		return refuse_unknown(name, msg);
	if (strchr(name, '/'))
		return st_errorf(msg, -EINVAL,
				 "'%s' has a '/', which is reserved for event/term=value/; write system:name",
				 name);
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

int st_selection_add(struct st_selection *selection, const char *word, struct st_errmsg *msg)
{
	const char *name = unsigned_word(word);
	const struct st_source *source = st_source_of(name);
	int err;

	err = check_syntax(name, msg);
	if (err)
		return err;
	if (source->obstacle)
		return st_errorf(msg, -EOPNOTSUPP, "%s, or use cpu-clock", source->obstacle);
	if (source->lookup && *word != '!') {
		err = source->lookup(name, msg);
		if (err)
			return err;
	}
	if (strpbrk(word, "*?"))
		return add_glob(selection, word, msg);
	return add_name(selection, word, msg);
}
