// SPDX-License-Identifier: GPL-2.0
/* Putting settings in force, all of them or none. */
#include <linux/sizes.h>
#include "crash.h"
#include "instance.h"
#include "probe.h"
#include "reader.h"

/* This is enough for the snapshots of thousands of live processes. */
#define MIN_SHARE	SZ_4M

static bool needs_worker(const struct st_settings *settings)
{
	return (settings->user_stack || st_saves_regs(settings)) &&
	       !st_selection_empty(&settings->events);
}

static int check(const struct st_instance *instance, const struct st_settings *next,
		 struct st_errmsg *msg)
{
	if (next->stack_dump > st_largest_dump(next->buffer_kb))
		return st_errorf(msg, -ERANGE,
				 "a stack_dump of %u is over a quarter of the ring; lower it, or keep buffer_kb at %u or more",
				 next->stack_dump, DIV_ROUND_UP(next->stack_dump, SZ_1K / 4));
	if (next->mode->sums && next->stack_dump)
		return st_errorf(msg, -EINVAL,
				 "%s mode cannot sum stack dumps; set stack_dump to 0, or choose another mode",
				 next->mode->name);
	if (next->mode->sums && instance->reader)
		return st_errorf(msg, -EBUSY,
				 "%s mode has no use for the samples' reader; stop it first",
				 next->mode->name);
	if (next->buffer_kb == instance->settings.buffer_kb)
		return 0;
	return st_buffers_check(instance, next->buffer_kb, msg);
}

/* Start all that @next needs.  Sampling stops first if it is to, and the caller starts it. */
static int prepare(struct st_instance *instance, const struct st_settings *next,
		   struct st_errmsg *msg)
{
	int err;

	if (needs_worker(next) && !instance->has_worker) {
		err = st_user_get();
		if (err)
			return st_errorf(msg, err,
					 "cannot start to follow user space (error %d); free some memory or set user_stack to 0",
					 err);
		instance->has_worker = true;
	}
	st_count_probes(instance);
	if (!st_sampling(next))
		st_sampler_set_state(instance, ST_STOPPED);

	err = st_buffers_update(instance, next, msg);
	if (err)
		return err;
	err = st_filter_update(&instance->filter, next, msg);
	if (err)
		return err;
	err = st_crash_update(instance, next->crash_dump, msg);
	if (err)
		return err;
	return st_update_probes(instance, next, msg);
}

/* Prepare for the instance's own settings.  If that fails, stop and keep the buffers. */
static void restore(struct st_instance *instance)
{
	struct st_settings *settings = &instance->settings;
	struct st_errmsg ignored;

	if (!prepare(instance, settings, &ignored))
		return;
	settings->enable = false;
	if (instance->buffers) {
		settings->buffer_kb = instance->buffers->kb;
		settings->mode = instance->buffers->mode;
	}
	prepare(instance, settings, &ignored);
}

void st_instance_update_share(struct st_instance *instance)
{
	const struct st_settings *settings = &instance->settings;
	bool active = instance->has_worker || st_buffers_used(instance);
	size_t bytes = (size_t)settings->buffer_kb * SZ_1K * num_possible_cpus();

	lockdep_assert_held(&instance->lock);
	st_user_set_share(&instance->share, active ? max_t(size_t, bytes, MIN_SHARE) : 0,
			  active && !st_overwriting(settings));
}

/* Make the sampler follow the instance's settings, and give up what they do not need. */
static void commit(struct st_instance *instance)
{
	const struct st_settings *settings = &instance->settings;

	if (st_overwriting(settings))
		st_reader_release_rings(instance);
	st_instance_update_share(instance);
	st_sampler_configure(instance);
	st_sampler_set_state(instance, st_sampling(settings) ? ST_RUNNING : ST_STOPPED);

	if (!st_sampling(settings) && instance->has_worker)
		st_user_flush();
	if (!needs_worker(settings) && instance->has_worker) {
		st_user_put();
		instance->has_worker = false;
		st_instance_update_share(instance);
	}
	if (settings->mode->sums)
		st_wake_work(instance, 0);
	/* The reader may have come to its end, or need its timer. */
	st_wake_reader(instance);
}

int st_instance_apply(struct st_instance *instance, const struct st_settings *next,
		      struct st_errmsg *msg)
{
	int err;

	lockdep_assert_held(&instance->lock);
	err = check(instance, next, msg);
	if (err)
		return err;
	err = prepare(instance, next, msg);
	if (err)
		restore(instance);
	else
		instance->settings = *next;
	commit(instance);
	return err;
}

void st_instance_stop(struct st_instance *instance)
{
	lockdep_assert_held(&instance->lock);
	instance->settings.enable = false;
	restore(instance);
	commit(instance);
}

void st_instance_check_trigger(struct st_instance *instance)
{
	lockdep_assert_held(&instance->lock);
	if (!READ_ONCE(instance->sampler.triggered))
		return;
	st_instance_stop(instance);
	WRITE_ONCE(instance->sampler.triggered, false);
}

void st_instance_clear(struct st_instance *instance)
{
	enum st_state state;

	st_instance_check_trigger(instance);
	st_count_probes(instance);
	state = instance->sampler.state;
	if (state == ST_RUNNING)
		st_sampler_set_state(instance, ST_CLEARING);
	st_reader_release_rings(instance);
	st_buffers_clear(instance);
	/* The worker counts a walk with interrupts masked, so it is done with that after this. */
	st_sampler_sync(instance);
	st_stats_clear(instance);
	st_clear_probes(instance);
	st_instance_update_share(instance);
	st_sampler_set_state(instance, state);
}
