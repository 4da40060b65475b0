// SPDX-License-Identifier: GPL-2.0
/* The file that an output's option names. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include "report.h"

static _Noreturn void fail(void)
{
	st_die("%s: %s", st_make_name(st_options.file), strerror(errno));
}

FILE *st_open_output(void)
{
	FILE *file = strcmp(st_options.file, "-") ? fopen(st_options.file, "we") :
		     fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");

	if (!file)
		fail();
	return file;
}

void st_close_output(FILE *file)
{
	if (ferror(file) || fclose(file))
		fail();
}
