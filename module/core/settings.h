/* SPDX-License-Identifier: GPL-2.0 */
/* An instance's settings.  debugfs/settings.c has their names, ranges and defaults. */
#ifndef STACKTAP_CORE_SETTINGS_H
#define STACKTAP_CORE_SETTINGS_H

#include <linux/cpumask.h>
#include "mode.h"
#include "selection.h"

#define ST_MAX_DUMP	49152

struct st_ids {
	unsigned int count;
	pid_t ids[1024];
};

struct st_names {
	char globs[1024];	/* each with its NUL; then one more */
};

/* This is plain data, so a change can be drafted on a copy and thrown away. */
struct st_settings {
	const struct st_mode *mode;
	unsigned int enable;
	unsigned int buffer_kb;
	unsigned int depth;
	unsigned int user_stack;
	unsigned int user_regs;
	unsigned int stack_dump;
	unsigned int frequency;
	unsigned int period;
	unsigned int max_rate;
	unsigned int min_block_us;
	unsigned int self;
	unsigned int crash_dump;
	struct st_selection events;
	struct st_selection stop_on;
	struct st_ids pids;
	struct st_ids tids;
	struct st_names comm;
	struct cpumask cpus;
};

static inline bool st_sampling(const struct st_settings *settings)
{
	return settings->enable && !st_selection_empty(&settings->events);
}

static inline bool st_overwriting(const struct st_settings *settings)
{
	return settings->enable && settings->mode->overwrites;
}

static inline bool st_saves_regs(const struct st_settings *settings)
{
	return (settings->user_regs || settings->stack_dump) && !settings->mode->sums;
}

static inline bool st_wants_cpu(const struct st_settings *settings, unsigned int cpu)
{
	return cpumask_empty(&settings->cpus) || cpumask_test_cpu(cpu, &settings->cpus);
}

static inline bool st_ids_hold(const struct st_ids *ids, pid_t id)
{
	unsigned int i;

	for (i = 0; i < ids->count; i++)
		if (ids->ids[i] == id)
			return true;
	return false;
}

#endif
