// SPDX-License-Identifier: GPL-2.0
/* The passes over one capture, and the warnings about it as a whole. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "unwind/machine.h"
#include "board.h"
#include "records.h"
#include "survey.h"

static void protect_input(FILE *input)
{
	struct stat in, out;

	if (st_options.file && !fstat(fileno(input), &in) && !stat(st_options.file, &out) &&
	    in.st_dev == out.st_dev && in.st_ino == out.st_ino)
		st_refuse("the output would overwrite the capture");
}

FILE *st_open_input(const char *path)
{
	FILE *input = strcmp(path, "-") ? fopen(path, "rbe") : stdin;

	if (!input)
		st_die("%s: %s", st_make_name(path), strerror(errno));
	if (isatty(fileno(input)))
		st_refuse("a capture cannot come from a terminal");
	protect_input(input);
	return input;
}

/* What comes through a pipe can be read only once. */
static FILE *make_seekable(FILE *input)
{
	static char block[1 << 16];
	FILE *copy;
	size_t got;

	if (lseek(fileno(input), 0, SEEK_CUR) >= 0)
		return input;
	copy = tmpfile();
	while (copy && (got = fread(block, 1, sizeof(block), input)) && !ferror(copy))
		fwrite(block, 1, got, copy);
	if (!copy || ferror(input) || ferror(copy) || fseeko(copy, 0, SEEK_SET))
		st_die("cannot keep a copy of the input in /tmp: %s", strerror(errno));
	fclose(input);
	return copy;
}

static bool make_pass(FILE *input)
{
	bool sound;

	st_forget_board();
	st_forget_events();
	st_forget_machine();
	sound = st_read_capture(input, st_reading.path);
	st_clear_status();
	return sound;
}

static void make_survey(FILE *input)
{
	off_t start = ftello(input);

	st_begin_survey();
	st_reading.is_survey = true;
	st_quiet = true;
	make_pass(input);
	st_quiet = false;
	st_reading.is_survey = false;
	st_reading.seen = 0;
	clearerr(input);
	fseeko(input, start, SEEK_SET);
}

static void sum_up(void)
{
	const char *which = st_reading.is_base ? "in the base, " : "";

	if (st_reading.lost)
		st_warn("%s%s%llu samples were lost on the board; %s", which,
			st_reading.period.to == ~0ULL ? "" : "up to ", st_reading.lost,
			"unless max_rate held them back, try a larger buffer_kb");
	if (st_reading.seen && !st_reading.kept)
		st_warn("%snone of the %llu samples passes %s", which, st_reading.seen,
			"--event, --comm, --time, --last and --no-idle");
}

bool st_read_input(FILE *input, const char *path, bool is_base)
{
	static char buffer[1 << 17];
	bool sound;

	st_reading = (struct st_reading){
		.path = strcmp(path, "-") ? path : NULL,
		.is_base = is_base,
		.period = st_options.time,
	};
	if (st_options.last || st_output->needs_survey)
		input = make_seekable(input);
	setvbuf(input, buffer, _IOFBF, sizeof(buffer));
	if (st_options.last || st_output->needs_survey)
		make_survey(input);
	if (st_options.last) {
		u64 end = st_capture_end();

		st_reading.period.from = end > st_options.last ? end - st_options.last : 1;
	}
	sound = make_pass(input);
	fclose(input);
	sum_up();
	return sound;
}
