// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>
#include "units.h"

/* A unit goes where a name would have to be escaped, as into FlameGraph's SVG. */
static bool is_word(const char *name)
{
	return !fnmatch("[A-Za-z_]*", name, 0) && fnmatch("*[!A-Za-z0-9_-]*", name, 0);
}

const char *st_unit_of_event(const char *event)
{
	if (!strcmp(event, ST_TIMER))
		return ST_SAMPLES;
	if (!strcmp(event, ST_OFF_CPU) || !strcmp(event, "run-delay") || !strcmp(event, "waker"))
		return ST_MICROSECONDS;
	if (!strcmp(event, ST_KMEM_LIVE))
		return ST_BYTES;
	/* The others that have no system are hardware counters. */
	return is_word(event) ? event : ST_HITS;
}

const char *st_unit_of_field(const char *field)
{
	if (!fnmatch("*_us", field, 0))
		return ST_MICROSECONDS;
	if (!fnmatch("bytes_*", field, 0))
		return ST_BYTES;
	return is_word(field) ? field : "units";
}
