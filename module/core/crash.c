// SPDX-License-Identifier: GPL-2.0
/*
 * The crash may have come anywhere, also in a sample or under any of our locks.  So printing
 * takes no lock, works in memory that was set aside, and believes no record unchecked.  It takes
 * nothing out of the rings, since a board may live on after an oops.
 */
#include <linux/kdebug.h>
#include <linux/mm.h>
#include <linux/nmi.h>
#include <linux/slab.h>
#include <stacktap/compat.h>
#include "crash.h"
#include "instance.h"
#include "render.h"

struct st_crash {
	struct notifier_block at_oops;
	struct notifier_block at_panic;
	struct st_instance *instance;
	unsigned int count;
	u64 printed_until;		/* a panic that follows an oops repeats nothing */
	enum st_render_user user;
	struct st_renderer renderer;
};

/* One CPU prints at a time, and a crash within the printing does not start it again. */
static atomic_t printing;

/* A log would escape a frame's tab. */
static void print_lines(const char *line, const char *end)
{
	const char *newline;

	for (; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		bool is_frame = *line == '\t';

		pr_crit("crash_dump: %s%.*s\n", is_frame ? "  " : "",
			(int)(newline - line) - is_frame, line + is_frame);
	}
}

static void print_sample(struct st_crash *crash, struct st_sample *sample, unsigned int cpu)
{
	const struct st_buf *text = st_render(&crash->renderer, sample, cpu, crash->user);

	print_lines(text->data, text->data + text->len);
	touch_nmi_watchdog();
}

/* A sample that was in flight on another CPU may have overwritten the oldest since. */
static struct st_sample *sample_at(const struct st_ring *ring, u32 pos)
{
	struct st_sample *sample = st_sample_at(ring, pos);
	u32 size = sample ? READ_ONCE(sample->record.size) : 0;

	if (size < sizeof(*sample) || !IS_ALIGNED(size, ST_RECORD_ALIGN) || size > SZ_64K ||
	    sample->kernel_frames > ST_MAX_DEPTH + ST_SPARE_FRAMES ||
	    sample->user_frames > ST_MAX_DEPTH ||
	    ALIGN(st_sample_values(sample) + sample->values_size - (void *)sample,
		  ST_RECORD_ALIGN) != size)
		return NULL;
	return sample;
}

static void print_cpu(struct st_crash *crash, unsigned int cpu)
{
	const struct st_ring *ring = &per_cpu_ptr(crash->instance->cpus, cpu)->ring;
	u32 most = ring->size / sizeof(struct st_sample);
	u32 tail = READ_ONCE(ring->tail), left = 0, pos;
	struct st_sample *sample;

	for (pos = tail; left < most && (sample = sample_at(ring, pos)); left++)
		pos = st_ring_after(ring, &sample->record);
	for (pos = tail; left && (sample = sample_at(ring, pos)); left--) {
		if (left <= READ_ONCE(crash->count) && sample->time > crash->printed_until)
			print_sample(crash, sample, cpu);
		pos = st_ring_after(ring, &sample->record);
	}
}

/* Masked interrupts keep the rings from being freed.  Sums have no last samples. */
static void print_instance(struct st_crash *crash)
{
	struct st_instance *instance = crash->instance;
	unsigned long flags;
	unsigned int cpu;

	if (atomic_xchg(&printing, true))
		return;
	local_irq_save(flags);
	st_sampler_set_crashing(instance, true);
	crash->user = st_user_set_crashing(true) ? ST_RENDER_ALL : ST_RENDER_ADDRESSES;
	for_each_possible_cpu(cpu)
		if (!per_cpu_ptr(instance->cpus, cpu)->dedup)
			print_cpu(crash, cpu);
	crash->printed_until = ktime_get_mono_fast_ns();
	st_user_set_crashing(false);
	st_sampler_set_crashing(instance, false);
	local_irq_restore(flags);
	atomic_set_release(&printing, false);
}

static int on_die(struct notifier_block *block, unsigned long why, void *args)
{
	if (why == DIE_OOPS)
		print_instance(container_of(block, struct st_crash, at_oops));
	return NOTIFY_DONE;
}

static int on_panic(struct notifier_block *block, unsigned long unused, void *message)
{
	print_instance(container_of(block, struct st_crash, at_panic));
	return NOTIFY_DONE;
}

int st_crash_update(struct st_instance *instance, unsigned int count, struct st_errmsg *msg)
{
	struct st_crash *crash = instance->crash;

	lockdep_assert_held(&instance->lock);
	if (crash && count) {
		WRITE_ONCE(crash->count, count);
	} else if (crash) {
		unregister_die_notifier(&crash->at_oops);
		atomic_notifier_chain_unregister(&panic_notifier_list, &crash->at_panic);
		kvfree(crash);
		instance->crash = NULL;
	} else if (count) {
		crash = kvzalloc(sizeof(*crash), GFP_KERNEL);
		if (!crash)
			return st_errorf(msg, -ENOMEM, "no memory for crash_dump");
		crash->instance = instance;
		crash->count = count;
		crash->at_oops.notifier_call = on_die;
		crash->at_panic.notifier_call = on_panic;
		register_die_notifier(&crash->at_oops);
		atomic_notifier_chain_register(&panic_notifier_list, &crash->at_panic);
		instance->crash = crash;
	}
	return 0;
}
