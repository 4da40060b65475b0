// SPDX-License-Identifier: GPL-2.0
/*
 * Only the command stacktap runs this, which has checked the arguments:
 *
 *	stacktap-top DIR SECONDS COUNT STACKS	show the sums of the instance in DIR
 *	stacktap-top				name the frames of the threads on standard input
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include "scripts/lib/units.h"
#include "top.h"

/* How soon the end of the sampling is seen. */
#define POLL_SECONDS	0.25

/* Sums that have grown to this much text are too dear to read again, and are started anew. */
#define MAX_TEXT	(256 * 1024)

static char *read_file(const char *name)
{
	FILE *file = fopen(name, "r");
	char *text = NULL;
	size_t room;
	ssize_t len = file ? getdelim(&text, &room, '\0', file) : -1;

	if (!file || !feof(file))
		st_die("cannot read %s: %s", name, strerror(errno));
	if (len <= 0) {
		free(text);
		text = st_format("%s", "");
	}
	fclose(file);
	return text;
}

static void write_file(const char *name, const char *text)
{
	FILE *file = fopen(name, "w");

	if (!file || fputs(text, file) < 0 || fclose(file))
		st_die("cannot write %s: %s", name, strerror(errno));
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Returns whether the sampling goes on. */
static bool sleep_until(double due)
{
	for (;;) {
		char *text = read_file("enable");
		bool enabled = *text == '1';
		double left = due - now();

		free(text);
		if (!enabled || left <= 0)
			return enabled;
		usleep(1e6 * (left < POLL_SECONDS ? left : POLL_SECONDS));
	}
}

/* Sums that have lost hits may be full.  A clear would forget kmem-live's objects. */
static bool should_clear(const char *folded, const char *events)
{
	if (strstr(events, ST_KMEM_LIVE))
		return false;
	return !strncmp(folded, ST_LOSS ";", strlen(ST_LOSS ";")) || strlen(folded) > MAX_TEXT;
}

/*
 * Each screen has what the sums have gained since the last.  A clear drops the hits that have
 * come since the read, so it precedes the naming and the printing, which may take seconds.
 */
static void show(double *start, bool stacks)
{
	double seconds = now() - *start;
	char *events = read_file("events"), *folded = read_file("folded");
	char *build_ids = read_file("build_ids"), *gain;
	bool clears = should_clear(folded, events);
	struct st_tally tally;
	static char *before;

	*start += seconds;
	if (clears) {
		write_file("clear", "1\n");
		*start = now();
	}
	gain = st_subtract_sums(folded, before ?: "");
	st_fill_tally(&tally, gain, build_ids, stacks);
	st_show_screen(&tally, events, seconds);
	free(before);
	before = folded;
	if (clears)
		*before = '\0';
	st_free_tally(&tally);
	free(gain);
	free(build_ids);
	free(events);
}

static void finish_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		st_die("cannot write: %s", strerror(errno));
}

/* A @count of 0 has no end.  To stop the sampling brings in the waits that are still open. */
static void show_screens(double delay, unsigned long count, bool stacks)
{
	double start = now();
	bool more;

	do {
		more = sleep_until(now() + delay) && count != 1;
		count -= count > 1;
		if (!more)
			write_file("enable", "0\n");
		show(&start, stacks);
		finish_output();
	} while (more);
}

int main(int argc, char **argv)
{
	if (argc == 5) {
		if (chdir(argv[1]))
			st_die("cannot enter the instance: %s", strerror(errno));
		show_screens(strtod(argv[2], NULL), strtoul(argv[3], NULL, 10), *argv[4] == '1');
	} else if (argc == 2 && !isatty(STDIN_FILENO)) {
		if (chdir(argv[1]))
			st_die("cannot enter %s: %s", argv[1], strerror(errno));
		st_name_threads(stdin, stdout);
		if (ferror(stdin))
			st_die("cannot read the threads: %s", strerror(errno));
		finish_output();
	} else {
		st_die("this is a part of the command stacktap; run 'stacktap top'");
	}
	return EXIT_SUCCESS;
}
