// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "event.h"
#include "survey.h"

#define MAX_GAPS	4096
#define CPU_SLOTS	256
#define DEFAULT_HZ	99

static struct {
	u64 end;
	u64 ticked[CPU_SLOTS];
	u64 gaps[MAX_GAPS];
	size_t gap_count;
} survey;

void st_begin_survey(void)
{
	memset(&survey, 0, sizeof(survey));
}

void st_survey_sample(const struct st_sample *sample)
{
	u64 *ticked = &survey.ticked[sample->cpu % CPU_SLOTS];

	if (sample->time > survey.end)
		survey.end = sample->time;
	if (survey.gap_count == MAX_GAPS || strcmp(sample->event, ST_TIMER))
		return;
	if (*ticked && *ticked < sample->time)
		survey.gaps[survey.gap_count++] = sample->time - *ticked;
	*ticked = sample->time;
}

u64 st_capture_end(void)
{
	return survey.end;
}

static int by_size(const void *a, const void *b)
{
	return st_compare(*(const u64 *)a, *(const u64 *)b);
}

/* A filter leaves ticks out, and a late one shortens the next gap.  So take a low quantile. */
u64 st_tick_interval(void)
{
	if (!survey.gap_count)
		return NSEC_PER_SEC / DEFAULT_HZ;
	qsort(survey.gaps, survey.gap_count, sizeof(*survey.gaps), by_size);
	return survey.gaps[survey.gap_count / 4];
}
