// SPDX-License-Identifier: GPL-2.0
/* Putting settings in force, all of them or none. */
#include <linux/mm.h>
#include <stacktap/filter.h>
#include <stacktap/output.h>
#include <stacktap/source.h>
#include <stacktap/store.h>

/* One lock for all the slow paths; see settings.h. */
DEFINE_MUTEX(st_lock);

static void set_gate(const struct st_settings *settings)
{
	st_sampler_set_gate(st_sampling(settings) ? ST_GATE_OPEN : ST_GATE_SHUT);
}

static bool needs_worker(const struct st_settings *settings)
{
	return (settings->user_stack || st_saves_regs(settings)) &&
	       !st_selection_empty(&settings->events);
}

static bool needs_keeper(const struct st_settings *settings)
{
	return settings->mode == ST_MODE_COUNT && st_sampling(settings);
}

static int check(const struct st_settings *next, struct st_why *why)
{
	if (next->stack_dump > st_store_largest_dump(next->buffer_kb))
		return st_explain(why, -ERANGE,
				  "a stack_dump of %u is over a quarter of the ring; lower it, or keep buffer_kb at %u or more",
				  next->stack_dump, DIV_ROUND_UP(next->stack_dump, SZ_1K / 4));
	if (next->mode == ST_MODE_COUNT && next->stack_dump)
		return st_explain(why, -EINVAL,
				  "count mode cannot sum stack dumps; set stack_dump to 0, or choose another mode");
	if (next->mode == ST_MODE_COUNT && st_pipe_is_open())
		return st_explain(why, -EBUSY,
				  "count mode has no use for the samples' reader; stop it first");
	return next->buffer_kb == st_settings.buffer_kb ? 0 : st_store_check(next->buffer_kb, why);
}

/* The store comes with the first event, and then stays, since it may hold samples. */
static int fit_store(const struct st_settings *next, struct st_why *why)
{
	bool needed = !st_selection_empty(&next->events);

	if (st_store_kb() ? next->buffer_kb == st_store_kb() && next->mode == st_store_mode() :
			    !needed)
		return 0;
	return st_store_check(next->buffer_kb, why) ?:
	       st_store_remake(needed ? next->buffer_kb : 0, next->mode, why);
}

static int fit_sources(const struct st_settings *next, struct st_why *why)
{
	struct st_event *event;

	st_for_each_event(event)
		st_event_choose(event, next);
	return st_tracepoints_apply(why) ?: st_kprobes_apply(why) ?: st_offcpu_apply(next, why) ?:
	       st_timer_apply(next, why);
}

static int start_worker(struct st_why *why)
{
	static const struct st_user_ops ops = {
		.finished = st_stats_finished,
		.shrink = st_keeper_kick,
	};
	struct task_struct *worker = st_user_start(&ops);

	if (IS_ERR(worker))
		return st_explain(why, PTR_ERR(worker),
				  "cannot start to follow user space (error %ld); free some memory or set user_stack to 0",
				  PTR_ERR(worker));
	st_filter_set_thread(ST_WORKER, worker);
	return 0;
}

static void stop_worker(void)
{
	st_user_stop();
	st_filter_set_thread(ST_WORKER, NULL);
}

/* Start all that @next needs.  The gate shuts first, and is opened by the caller. */
static int prepare(const struct st_settings *next, struct st_why *why)
{
	int err = needs_worker(next) ? start_worker(why) : 0;

	st_kprobes_count_missed();
	if (!st_sampling(next))
		st_sampler_set_gate(ST_GATE_SHUT);
	err = err ?: fit_store(next, why) ?: st_filter_apply(next, why);
	if (!err && needs_keeper(next))
		err = st_keeper_start(why);
	return err ?: fit_sources(next, why);
}

/* If the old settings cannot be had again we stop, with the store as it is, which cannot fail. */
static void roll_back(void)
{
	struct st_why ignored;

	if (!prepare(&st_settings, &ignored))
		return;
	st_settings.enable = false;
	st_settings.buffer_kb = st_store_kb() ?: st_settings.buffer_kb;
	st_settings.mode = st_store_kb() ? st_store_mode() : st_settings.mode;
	prepare(&st_settings, &ignored);
}

/* As much as the rings take, but enough for thousands of live processes. */
static size_t user_budget(void)
{
	size_t most = totalram_pages() / 8 << (PAGE_SHIFT - 10);
	size_t kb = max_t(size_t, st_store_kb() * num_possible_cpus(), SZ_4K);

	return min(kb, most) * SZ_1K;
}

static bool overwrites(const struct st_settings *settings)
{
	return settings->mode == ST_MODE_FLIGHT && settings->enable;
}

static int put_in_force(const struct st_settings *next, struct st_why *why)
{
	int err = prepare(next, why);

	if (err)
		roll_back();
	else if (next != &st_settings)
		st_settings = *next;
	st_user_set_budget(user_budget(), overwrites(&st_settings));
	st_sampler_configure(&st_settings);
	if (overwrites(&st_settings))
		st_pipe_let_go();
	set_gate(&st_settings);

	if (!st_sampling(&st_settings))
		st_user_flush();
	if (!needs_keeper(&st_settings))
		st_keeper_stop();
	if (!needs_worker(&st_settings))
		stop_worker();
	/* The reader may have come to its end, or need its timer. */
	st_wake_now();
	return err;
}

int st_apply(const struct st_settings *next, struct st_why *why)
{
	return check(next, why) ?: put_in_force(next, why);
}

void st_notice_trip(void)
{
	if (!st_sampler_tripped())
		return;
	st_settings.enable = false;
	put_in_force(&st_settings, &st_last_error);
	st_sampler_reset_trip();
}

int st_control_init(void)
{
	int err;

	st_trip_init();
	err = st_apply_parameters(&st_last_error);
	if (st_last_error.text[0])
		pr_warn("%s\n", st_last_error.text);
	return err;
}

void st_control_exit(void)
{
	mutex_lock(&st_lock);
	st_settings_reset();
	put_in_force(&st_settings, &st_last_error);
	mutex_unlock(&st_lock);
	st_trip_exit();
}

void st_clear(void)
{
	u64 now;

	st_kprobes_count_missed();
	st_sampler_set_gate(ST_GATE_SHUT);
	now = ktime_get_mono_fast_ns();
	st_store_clear();
	st_pipe_forget();
	st_offcpu_restart_waits();
	st_expire(now);
	set_gate(&st_settings);
}
