// SPDX-License-Identifier: GPL-2.0
/*
 * kmem-live samples each allocation of the kernel's as an object, and releases that when it is
 * freed.  Frees are followed for as long as the event is selected, whether sampling runs or not.
 */
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <stacktap/arch.h>
#include <stacktap/compat.h>
#include "lib/hook.h"
#include "sources.h"

#define NAME	"kmem-live"

struct record {
	u64 size;
};

static const struct st_field fields[] = {
	ST_FIELD(struct record, size, "size", ST_NUMBER, .c_type = "size_t"),
	{}
};

/* These free with no tracepoint.  Each takes an object, or an array behind its length. */
static const struct function {
	const char *name;
	unsigned int arg;
	bool takes_array;
	bool is_optional;	/* older kernels lack it */
} functions[] = {
	{ "kmem_cache_free_bulk", 2, .takes_array = true },
#if ST_HIDES_KFREE_RCU
	{ "kvfree_call_rcu", 1 },
	{ "kfree_call_rcu_nolock", 1, .is_optional = true },
	{ "kfree_nolock", 0, .is_optional = true },
#endif
};

struct kmem {
	struct watch {
		struct kprobe kp;
		const struct function *function;
		struct st_probe *probe;		/* NULL unless @kp is registered */
	} watches[ARRAY_SIZE(functions)];
	unsigned long missed;	/* by all of them, when we last looked */
};

#define for_each_watch(watch, kmem) \
	for (watch = (kmem)->watches; watch != (kmem)->watches + ARRAY_SIZE(functions); watch++)

/* The key of any other object is its address, which is even. */
static const void *key_of(const struct page *page)
{
	return (const void *)page + 1;
}

static bool is_slab(const void *key)
{
	return (unsigned long)key & 1 && PageSlab((struct page *)(key - 1));
}

/* The key's last object may have been freed unseen, or be the same one at a lower level. */
static __always_inline void allocated(struct st_probe *probe, const void *key, size_t size)
{
	struct record record = { size };
	struct st_hit hit = {
		.object = key,
		.weight = size,
		.values = { .record = &record, .size = sizeof(record) },
	};

	if (!ZERO_OR_NULL_PTR(key) && st_object_release(probe->instance, key))
		st_probe_hit(probe, &hit);
}

/* Like st_probe(), these leave out the arguments that they do not need. */
static void st_probe_kmalloc(void *data, unsigned long call_site, const void *ptr,
			     unsigned long third, unsigned long fourth)
{
	size_t size = st_kmalloc_size(third, fourth);
	struct st_probe *probe = data;

	/* A large one has been seen as pages already. */
	if (ptr && size > KMALLOC_MAX_CACHE_SIZE)
		st_object_release(probe->instance, key_of(virt_to_page(ptr)));
	allocated(probe, ptr, size);
}

ST_KEEP_NAME(st_probe_kmalloc);

static void st_probe_cache_alloc(void *data, unsigned long call_site, const void *ptr,
				 unsigned long third, unsigned long fourth)
{
	if (ptr)
		allocated(data, ptr, st_cache_alloc_size(third, fourth));
}

ST_KEEP_NAME(st_probe_cache_alloc);

static void st_probe_page_alloc(void *data, struct page *page, unsigned int order)
{
	if (page)
		allocated(data, key_of(page), PAGE_SIZE << order);
}

ST_KEEP_NAME(st_probe_page_alloc);

static void on_free(void *data, unsigned long call_site, const void *ptr)
{
	if (!ZERO_OR_NULL_PTR(ptr))
		st_object_release(((struct st_probe *)data)->instance, ptr);
}

static void on_page_free(void *data, struct page *page)
{
	st_object_release(((struct st_probe *)data)->instance, key_of(page));
}

static int on_function(struct kprobe *kp, struct pt_regs *regs)
{
	const struct watch *watch = container_of(kp, struct watch, kp);
	unsigned long args[ST_KERNEL_ARGS], *objects = &args[watch->function->arg], count = 1;
	struct st_stopped entry;

	st_read_entry(regs, &entry, args);
	if (watch->function->takes_array) {
		count = objects[-1];
		objects = (unsigned long *)*objects;
	}
	while (count--)
		on_free(watch->probe, 0, (void *)objects[count]);
	return 0;
}

/* The hooks of frees come first, and go last. */
static const struct st_hook hooks[] = {
	{ "kfree", on_free },
	{ "kmem_cache_free", on_free },
	{ "mm_page_free", on_page_free },
	{ "kmalloc", st_probe_kmalloc },
	{ "kmalloc_node", st_probe_kmalloc },
	{ "kmem_cache_alloc", st_probe_cache_alloc },
	{ "kmem_cache_alloc_node", st_probe_cache_alloc },
	{ "mm_page_alloc", st_probe_page_alloc },
	{}
};

/* Any object may have been freed unseen, so none is claimed to live. */
static void forget_all(struct st_instance *instance)
{
	if (instance->buffers)
		st_count_dropped(instance, st_objects_drop(&instance->buffers->objects, NULL));
}

/* A slab counts through its objects.  The kernel runs no kprobe's handler within another. */
static void count(struct st_probe *probe)
{
	struct kmem *kmem = probe->data;
	const struct watch *watch;
	unsigned long missed = 0;

	for_each_watch(watch, kmem)
		missed += READ_ONCE(watch->kp.nmissed);
	if (probe->instance->buffers)
		st_objects_drop(&probe->instance->buffers->objects, is_slab);
	if (missed == kmem->missed)
		return;
	kmem->missed = missed;
	forget_all(probe->instance);
	st_errorf(&probe->instance->last_error, 0,
		  NAME " has missed a free within another kprobe, and begun again");
}

static int start(struct st_probe *probe, const struct st_settings *settings, struct st_errmsg *msg)
{
	if (!settings->mode->sums)
		return st_errorf(msg, -EINVAL, NAME " has only sums to show; set mode to count");
	return st_objects_prepare(probe->instance, msg);
}

static void free_kmem(struct kmem *kmem)
{
	struct watch *watch;

	for_each_watch(watch, kmem)
		if (watch->probe)
			unregister_kprobe(&watch->kp);
	kfree(kmem);
}

static int watch_functions(struct kmem *kmem, struct st_probe *probe, struct st_errmsg *msg)
{
	struct watch *watch;
	int err;

	for_each_watch(watch, kmem) {
		watch->function = &functions[watch - kmem->watches];
		watch->probe = probe;
		watch->kp.symbol_name = watch->function->name;
		watch->kp.pre_handler = on_function;
		err = register_kprobe(&watch->kp);
		if (!err)
			continue;
		watch->probe = NULL;
		if (err != -ENOENT || !watch->function->is_optional)
			return st_errorf(msg, err == -ENOMEM ? err : -EOPNOTSUPP,
					 "%s cannot tell a leak without a kprobe on %s (error %d)",
					 NAME, watch->function->name, err);
	}
	return 0;
}

static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	struct kmem *kmem = kzalloc(sizeof(*kmem), GFP_KERNEL);
	int err;

	if (!kmem)
		return st_errorf(msg, -ENOMEM, "no memory for a probe on " NAME);
	forget_all(probe->instance);
	err = watch_functions(kmem, probe, msg);
	if (!err && st_hooks_register(hooks, probe))
		err = st_errorf(msg, -ENOMEM, "no memory for a probe on " NAME);
	if (err)
		free_kmem(kmem);
	else
		probe->data = kmem;
	return err;
}

static void detach(struct st_probe *probe)
{
	st_hooks_unregister(hooks, probe);
	count(probe);
	free_kmem(probe->data);
}

static int kmem_init(void)
{
	return st_event_add(&st_kmem_source, NULL, NAME, ST_NO_DATA, NULL);
}

const struct st_source st_kmem_source = {
	.prefix = NAME,
	.obstacle = !IS_ENABLED(CONFIG_KPROBES) ?
		    "frees in bulk would look like leaks; enable CONFIG_KPROBES" :
		    !IS_ENABLED(CONFIG_EVENT_TRACING) ? ST_NO_TRACEPOINTS :
		    ST_HAS_CFI ? "its probes have no exact types; disable CONFIG_CFI_CLANG" : NULL,
	.fields = fields,
	.init = kmem_init,
	.attach = attach,
	.detach = detach,
	.start = start,
	.count = count,
};
