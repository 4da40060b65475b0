// SPDX-License-Identifier: GPL-2.0
/* Between reader and output: the selection, and the count of what came and what was lost. */
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include "event.h"
#include "survey.h"

#define PROGRESS_BYTES		(1024 * 1024)
#define PROGRESS_QUIET_BYTES	(8 * PROGRESS_BYTES)
#define PROGRESS_MS		200

const struct st_output *st_output;
struct st_reading st_reading;

/* A thread's name may well hold a bracket, and a backslash is part of an escape. */
static bool matches(const char *glob, const char *name)
{
	return !glob || !strcmp(glob, name) || !fnmatch(glob, name, FNM_NOESCAPE);
}

static bool matches_event(const char *glob, const char *event)
{
	const char *colon = strchr(event, ':');

	return matches(glob, event) || (colon && matches(glob, colon + 1));
}

static bool is_in_period(u64 time)
{
	return time >= st_reading.period.from && time <= st_reading.period.to;
}

/* A wait counts for the part of it that lies in the period. */
static bool clip_to_period(struct st_sample *sample)
{
	const struct st_period *period = &st_reading.period;
	u64 before, after;

	if (!period->from && period->to == ~0ULL)
		return true;
	if (sample->summed)
		st_die("folded stacks have no times, so --time and --last cannot apply");
	if (!st_is_wait(sample) || sample->time < period->from)
		return is_in_period(sample->time);

	before = (sample->time - period->from) / NSEC_PER_USEC;
	after = sample->time > period->to ? (sample->time - period->to - 1) / NSEC_PER_USEC + 1 : 0;
	if (sample->weight > before)
		sample->weight = before;
	if (after && sample->weight <= after)
		return false;
	sample->weight -= after;
	return true;
}

bool st_select_sample(struct st_sample *sample)
{
	st_reading.seen++;
	if (st_reading.is_survey) {
		st_survey_sample(sample);
		return false;
	}
	return matches_event(st_options.event, sample->event) &&
	       matches(st_options.comm, sample->comm) && clip_to_period(sample);
}

bool st_wants_stacks(void)
{
	return !st_output->needs_no_stack || st_options.no_idle;
}

void st_deliver_sample(const struct st_sample *sample)
{
	if (st_options.no_idle && st_is_idle(sample))
		return;
	st_reading.kept++;
	st_output->sample(sample);
}

/* A loss has the time of the sample after it, so one past the period may have begun in it. */
void st_deliver_loss(const struct st_sample *loss)
{
	if (st_reading.is_survey || loss->time < st_reading.period.from)
		return;
	st_reading.lost = st_add_capped(st_reading.lost, loss->weight);
	if (st_output->loss && is_in_period(loss->time))
		st_output->loss(loss);
}

void st_deliver_record(u32 type, u16 misc, const u8 *body, size_t size)
{
	if (st_output->record && !st_reading.is_survey)
		st_output->record(type, misc, body, size);
}

static bool is_time_to_show(void)
{
	static u64 due;
	struct timespec now;
	u64 ms;

	clock_gettime(CLOCK_MONOTONIC, &now);
	ms = now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
	if (ms < due)
		return false;
	due = ms + PROGRESS_MS;
	return true;
}

void st_show_progress(FILE *input, u64 done)
{
	static u64 last;
	struct stat status;

	if (done < PROGRESS_QUIET_BYTES || done - last < PROGRESS_BYTES)
		return;
	last = done;

	/* Samples that scroll by are progress enough. */
	if (!isatty(STDERR_FILENO) || (st_output->prints_each && isatty(STDOUT_FILENO)) ||
	    !is_time_to_show())
		return;
	if (!fstat(fileno(input), &status) && (u64)status.st_size >= done)
		st_show_status("%llu samples, %llu%%", st_reading.seen,
			       100 * done / status.st_size);
	else
		st_show_status("%llu samples, %llu MB", st_reading.seen, done >> 20);
}
