// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, piped through FlameGraph's script. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"
#include "sums.h"

#define SCRIPT		"flamegraph.pl"
#define DEBIAN_DIR	"/usr/share/perl5/Devel/NYTProf"

static char *script;

/* Before the capture is read, since one that comes through a pipe cannot be read again. */
static void find_script(void)
{
	char *directories = st_format("%s:" DEBIAN_DIR, getenv("PATH") ?: "");

	for (char *at = strtok(directories, ":"); at && !script; at = strtok(NULL, ":")) {
		char *path = st_format("%s/" SCRIPT, at);

		if (!access(path, X_OK))
			script = path;
		else
			free(path);
	}
	free(directories);
	if (!script)
		st_die("no " SCRIPT ": put FlameGraph's in PATH, or install libdevel-nytprof-perl");
}

/* Where weights just count, FlameGraph's own word for them stays. */
static pid_t start_script(int input, int output, const char *unit)
{
	char *const argv[] = {
		script, "--title", "stacktap", "--hash",
		"--countname", st_is_plain_count(unit) ? ST_SAMPLES : (char *)unit, NULL
	};
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	errno = posix_spawn(&pid, script, &actions, NULL, argv, environ);
	if (errno)
		st_die("%s: %s", st_make_name(script), strerror(errno));
	posix_spawn_file_actions_destroy(&actions);
	close(input);
	return pid;
}

/* A graph adds its weights up, so it can have only one unit. */
static const char *choose_unit(void)
{
	const char *unit = st_main_event()->unit;
	size_t drawn = 0;

	for (size_t i = 0; i < st_sums.event_count; i++) {
		const struct st_event *event = st_sums.event[i];

		if (event->unit == unit)
			drawn++;
		else
			st_warn("%s is left out, as it weighs %s and not %s; draw it with --event",
				event->name, event->unit, unit);
	}
	if (drawn > 1 && !strcmp(unit, ST_COUNTS))
		st_warn("text has no units; if an event had a weight term, draw it alone with --event");
	return unit;
}

static void write_svg(void)
{
	int ends[2], status;
	FILE *folded, *svg;
	const char *unit;
	pid_t pid;

	if (!st_reading.kept)
		st_die("no samples to draw");
	folded = pipe2(ends, O_CLOEXEC) ? NULL : fdopen(ends[1], "w");
	if (!folded)
		st_die("no pipe: %s", strerror(errno));
	unit = choose_unit();
	svg = st_open_output();
	pid = start_script(ends[0], fileno(svg), unit);
	st_close_output(svg);

	/* A script that dies early is reported by its status. */
	signal(SIGPIPE, SIG_IGN);
	st_write_folded(folded, unit);
	fclose(folded);
	if (waitpid(pid, &status, 0) < 0 || status)
		st_die("%s failed to draw %s", st_make_name(script), st_make_name(st_options.file));
}

static void start(void)
{
	find_script();
	st_sums.item_of = st_folded_item;
}

const struct st_output st_flame_output = {
	.start = start,
	.sample = st_add_to_sums,
	.finish = write_svg,
	.compares = true,
};
