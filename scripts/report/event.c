// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <string.h>
#include "event.h"

const char *st_unit_of(const char *event, bool in_text)
{
	const char *unit = st_unit_of_event(event);

	return st_intern(in_text && !strcmp(unit, ST_HITS) ? ST_COUNTS : unit);
}

bool st_is_plain_count(const char *unit)
{
	return !strcmp(unit, ST_SAMPLES) || !strcmp(unit, ST_HITS) || !strcmp(unit, ST_COUNTS);
}

bool st_is_wait(const struct st_sample *sample)
{
	return !strcmp(sample->event, ST_OFF_CPU);
}

/* A compiler may have added a suffix, and PowerPC's ELFv1 a dot in front. */
static bool is_among(const struct st_frame *frame, const char *const *names)
{
	const char *name = frame->place->label + (*frame->place->label == '.');
	size_t len = strcspn(name, ".");

	while (*names && (strncmp(*names, name, len) || (*names)[len]))
		names++;
	return *names && frame->place->kernel;
}

/* A thread that sleeps in its own function, and not in a lock or a driver, has nothing to do. */
static bool waits_for_work(const struct st_stack *stack)
{
	static const char *const sleeps[] = {
		"__switch_to", "_switch", "__schedule", "schedule", "schedule_timeout",
		"schedule_timeout_interruptible", "schedule_timeout_idle", "msleep_interruptible",
		"schedule_hrtimeout", "schedule_hrtimeout_range", "schedule_hrtimeout_range_clock",
		NULL
	};
	static const char *const loops[] = {
		"rcu_gp_fqs_loop", "rcu_tasks_one_gp", "rcu_nocb_gp_wait", "nocb_gp_wait",
		"nocb_cb_wait", "kswapd_try_to_sleep", "irq_wait_for_interrupt",
		"khugepaged_wait_work", "add_hwgenerator_randomness", "devtmpfs_work_loop",
		"wait_woken", NULL
	};
	static const char *const starts[] = { "kthread", NULL };
	static const char *const creator[] = { "kthreadd", NULL };
	const struct st_frame *frame = stack->frames, *end;

	if (!stack->count)
		return false;
	end = frame + stack->count;
	while (frame < end && is_among(frame, sleeps))
		frame++;
	if (frame == stack->frames)
		return false;
	frame += frame < end && is_among(frame, loops);
	return frame < end && (is_among(frame, creator) || is_among(frame, starts) ||
			       (frame + 1 < end && is_among(frame + 1, starts)));
}

/* Folded stacks have no ids, but no other task of such a name is without a user side. */
bool st_is_idle(const struct st_sample *sample)
{
	const struct st_stack *stack = &sample->stack;

	if (!sample->summed)
		return !sample->tid || waits_for_work(stack);
	for (size_t i = 0; i < stack->count; i++)
		if (!stack->frames[i].place->kernel && !stack->frames[i].place->marker)
			return false;
	return !strcmp(sample->comm, "swapper") || !fnmatch("swapper/[0-9]*", sample->comm, 0) ||
	       waits_for_work(stack);
}
