// SPDX-License-Identifier: GPL-2.0
/* Changing what the sampling path sees of an instance, while hits go on. */
#include <linux/smp.h>
#include "lib/sync.h"
#include "instance.h"

/* The sampler stays limited until the settings next change, which only costs a little time. */
void st_sampler_set_crashing(struct st_instance *instance, bool crashing)
{
	WRITE_ONCE(instance->sampler.crashing, crashing);
	WRITE_ONCE(instance->sampler.limited, true);
	smp_mb();	/* so that other CPUs stop before the caller reads their rings */
}

void st_sampler_sync(struct st_instance *instance)
{
	struct cpumask *stuck = &instance->sampler.stuck;

	lockdep_assert_held(&instance->lock);
	st_sync_cpus(stuck);
	if (!cpumask_empty(stuck))
		st_errorf(&instance->last_error, 0,
			  "CPU %*pbl did not answer; it has kept interrupts off for two seconds",
			  cpumask_pr_args(stuck));
}

bool st_sample_is_stuck(struct st_instance *instance, unsigned int cpu)
{
	struct cpumask *stuck = &instance->sampler.stuck;

	lockdep_assert_held(&instance->lock);
	if (cpumask_test_cpu(cpu, stuck) && !st_cpu_in_sample(cpu))
		cpumask_clear_cpu(cpu, stuck);
	return cpumask_test_cpu(cpu, stuck);
}

static void update_limited(struct st_instance *instance)
{
	struct st_sampler *sampler = &instance->sampler;
	bool stops = !st_selection_empty(&instance->settings.stop_on);

	WRITE_ONCE(sampler->limited, sampler->state != ST_RUNNING || sampler->max_rate || stops);
}

void st_sampler_set_state(struct st_instance *instance, enum st_state state)
{
	lockdep_assert_held(&instance->lock);
	if (state == instance->sampler.state)
		return;
	/* This spares the path a barrier between the state and all that was stored before it. */
	if (state == ST_RUNNING)
		st_sampler_sync(instance);
	WRITE_ONCE(instance->sampler.state, state);
	update_limited(instance);
	if (state != ST_RUNNING)
		st_sampler_sync(instance);
}

/* No CPU may ever see a spec with too little room for it. */
static void set_spec(struct st_instance *instance, struct st_sample_spec spec)
{
	struct st_sampler *sampler = &instance->sampler;

	if (!instance->buffers || !memcmp(&spec, &sampler->spec, sizeof(spec)))
		return;
	WRITE_ONCE(sampler->room, max(sampler->room, st_largest_sample(spec)));
	kick_all_cpus_sync();
	WRITE_ONCE(sampler->spec, spec);
	kick_all_cpus_sync();
	WRITE_ONCE(sampler->room, st_largest_sample(spec));
}

void st_sampler_configure(struct st_instance *instance)
{
	const struct st_settings *settings = &instance->settings;

	lockdep_assert_held(&instance->lock);
	set_spec(instance, (struct st_sample_spec){
		.depth = settings->depth,
		.user_stack = settings->user_stack,
		.user_regs = st_saves_regs(settings),
		.stack_dump = settings->stack_dump,
	});
	WRITE_ONCE(instance->sampler.max_rate, settings->max_rate);
	WRITE_ONCE(instance->sampler.sums, settings->mode->sums);
	update_limited(instance);
}
