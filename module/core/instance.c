// SPDX-License-Identifier: GPL-2.0
/* The life of an instance, and the list of them all. */
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include "ksym/ksym.h"
#include "crash.h"
#include "instance.h"
#include "probe.h"

/* This is taken before any instance's lock. */
static DEFINE_MUTEX(instances_lock);
static LIST_HEAD(instances);

/* Sums hold no handles, so a flush frees those of the samples in the rings. */
static int on_pressure(struct notifier_block *block, unsigned long action, void *unused)
{
	struct st_instance *instance = container_of(block, struct st_instance, pressure_nb);

	if (READ_ONCE(instance->sampler.sums))
		st_wake_work(instance, 0);
	return NOTIFY_OK;
}

struct st_instance *st_instance_create(const struct st_settings *settings)
{
	struct st_instance *instance = kvzalloc(sizeof(*instance), GFP_KERNEL);

	if (!instance)
		return NULL;
	instance->cpus = alloc_percpu(struct st_cpu);
	if (!instance->cpus || st_filter_init(&instance->filter)) {
		free_percpu(instance->cpus);
		kvfree(instance);
		return NULL;
	}
	mutex_init(&instance->lock);
	instance->settings = *settings;
	xa_init(&instance->probes);
	instance->sampler = (struct st_sampler){ .limited = true, .state = ST_STOPPED };
	st_wake_init(instance);
	instance->pressure_nb.notifier_call = on_pressure;
	st_user_register_pressure_notifier(&instance->pressure_nb);

	mutex_lock(&instances_lock);
	list_add_tail(&instance->node, &instances);
	mutex_unlock(&instances_lock);
	return instance;
}

void st_instance_destroy(struct st_instance *instance)
{
	mutex_lock(&instance->lock);
	st_sampler_set_state(instance, ST_STOPPED);
	memset(&instance->settings.events, 0, sizeof(instance->settings.events));
	st_update_probes(instance, &instance->settings, &instance->last_error);
	st_free_probes(instance);
	/* The work item may yet apply these settings again. */
	instance->settings.crash_dump = 0;
	st_crash_update(instance, 0, &instance->last_error);
	mutex_unlock(&instance->lock);

	mutex_lock(&instances_lock);
	list_del(&instance->node);
	mutex_unlock(&instances_lock);

	/* The work item may still have to serve stop_on, and uses all that follows. */
	st_user_unregister_pressure_notifier(&instance->pressure_nb);
	st_wake_exit(instance);
	st_filter_exit(&instance->filter);
	st_buffers_exit(instance);
	if (instance->has_worker)
		st_user_put();
	st_user_set_share(&instance->share, 0, false);
	free_percpu(instance->cpus);
	kvfree(instance);
}

void st_instances_update_probes(void)
{
	struct st_instance *instance;

	mutex_lock(&instances_lock);
	list_for_each_entry(instance, &instances, node) {
		mutex_lock(&instance->lock);
		st_count_probes(instance);
		if (st_update_probes(instance, &instance->settings, &instance->last_error))
			pr_warn("%s\n", instance->last_error.text);
		mutex_unlock(&instance->lock);
	}
	mutex_unlock(&instances_lock);
}

/* Sums hold names, so only the samples that stay in rings need a module's symbols saved. */
static int module_changed(struct notifier_block *block, unsigned long state, void *mod)
{
	u64 time = ktime_get_mono_fast_ns();
	struct st_instance *instance;
	bool samples_wait = false;

	mutex_lock(&instances_lock);
	list_for_each_entry(instance, &instances, node) {
		mutex_lock(&instance->lock);
		st_buffers_flush(instance);
		samples_wait |= !instance->sampler.sums && st_buffers_used(instance);
		mutex_unlock(&instance->lock);
	}
	mutex_unlock(&instances_lock);
	st_ksym_module_changed(mod, state, time, samples_wait);
	st_instances_update_probes();
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

int st_instances_init(void)
{
	return register_module_notifier(&module_notifier);
}

void st_instances_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
