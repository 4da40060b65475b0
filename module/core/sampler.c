// SPDX-License-Identifier: GPL-2.0
/*
 * The sampling path runs in any context and under any lock, so it never allocates, sleeps,
 * prints or names a symbol.  It takes no lock, but to wake the worker where that is safe.
 *
 * Interrupts are masked throughout, which gives each ring one writer and puts its times in
 * order.  It also means that a CPU which has answered an IPI is done with the old settings,
 * and has seen the new.  The masking is raw, as the traced kind has tracepoints of its own.
 */
#include <linux/irqflags.h>
#include <linux/ktime.h>
#include <linux/smp.h>
#include <stacktap/arch.h>
#include "lib/sync.h"
#include "instance.h"
#include "probe.h"
#include "throttle.h"

/* A CPU takes one sample at a time, of whichever instance, since the walkers keep state. */
static DEFINE_PER_CPU(bool, in_sample);

/* Where the kernel's walk starts. */
enum start { FROM_HERE, FROM_ENTRY, FROM_ANYWHERE };

static bool is_stopped(const struct st_sampler *sampler)
{
	return READ_ONCE(sampler->state) >= ST_CLEARING || READ_ONCE(sampler->triggered);
}

void st_count_recursion(struct st_instance *instance, unsigned long hits)
{
	if (!is_stopped(&instance->sampler))
		local_add(hits, &raw_cpu_ptr(instance->cpus)->recursion);
}

void st_count_skipped_ticks(struct st_instance *instance, u64 ticks)
{
	if (!is_stopped(&instance->sampler))
		raw_cpu_ptr(instance->cpus)->counts[ST_NR_SKIPPED_TICKS] += ticks;
}

static __always_inline bool enter(struct st_instance *instance, bool *busy, bool irqs_were_on)
{
	if (unlikely(READ_ONCE(*busy))) {
		st_count_recursion(instance, 1);
		return false;
	}
	WRITE_ONCE(*busy, true);
	barrier();	/* for the test above, in a hit from within this one */
	/* Now that it cannot recurse, tell lockdep: a fault or a wake-up would confuse it. */
	if (irqs_were_on)
		trace_hardirqs_off();
	return true;
}

static __always_inline void leave(bool *busy, bool irqs_were_on)
{
	if (irqs_were_on)
		trace_hardirqs_on();
	/* Pairs with the acquire in st_sample_is_stuck(), which then sees the ring at rest. */
	smp_store_release(busy, false);
}

static void count_miss(struct st_cpu *cpu, enum st_counter counter)
{
	/* Pairs with the barrier in peek_last_loss(), which then sees the samples before. */
	smp_wmb();
	cpu->counts[counter]++;
}

static noinline bool admit_slowly(const struct st_probe *probe, struct st_cpu *cpu)
{
	struct st_sampler *sampler = &probe->instance->sampler;
	unsigned int max_rate = READ_ONCE(sampler->max_rate);
	bool stops = READ_ONCE(probe->stops);

	if (is_stopped(sampler) || (stops && xchg(&sampler->triggered, true)))
		return false;
	if (stops)
		st_wake_on_trigger(probe->instance);

	cpu->counts[ST_NR_HITS]++;
	if (READ_ONCE(sampler->state) == ST_PAUSED)
		count_miss(cpu, ST_NR_LOST);
	else if (max_rate && !stops && st_is_over_rate(cpu, max_rate))
		count_miss(cpu, ST_NR_THROTTLED);
	else
		return true;
	return false;
}

/* Count a hit, and say whether it is to be stored. */
static __always_inline bool admit(const struct st_instance *instance, const struct st_probe *probe,
				  struct st_cpu *cpu)
{
	if (unlikely(READ_ONCE(instance->sampler.limited)))
		return admit_slowly(probe, cpu);
	cpu->counts[ST_NR_HITS]++;
	return true;
}

/* The timer paces itself, and a hit of stop_on must not be missed. */
static __always_inline bool is_paced(const struct st_probe *probe, enum start start)
{
	return start != FROM_ANYWHERE && unlikely(!in_task()) && !READ_ONCE(probe->stops);
}

static __always_inline struct st_sample *reserve(struct st_instance *instance, struct st_cpu *cpu,
						 u32 size)
{
	if (likely(st_ring_has_room(&cpu->ring, size)) ||
	    instance->buffers->mode->make_room(instance, cpu, size))
		return st_ring_next_record(&cpu->ring);
	count_miss(cpu, ST_NR_LOST);
	return NULL;
}

/* Returns where the record ends. */
static __always_inline void *fill(struct st_sample *sample, const struct st_event *event,
				  struct st_sample_spec spec, enum start start,
				  const struct pt_regs *stopped, enum st_probe_context context)
{
	struct st_trace trace = { sample->frames, sample->frames + spec.depth + ST_SPARE_FRAMES };
	const struct task_struct *task = current;
	struct st_regs regs;

	sample->pid = task->tgid;
	sample->tid = task->pid;
	sample->dump_size = 0;
	sample->user_bits = 0;
	sample->revised = false;
	__builtin_memcpy(sample->comm, task->comm, sizeof(sample->comm));
	sample->user_frames = 0;
	sample->user_end = ST_END_ROOT;
	sample->spec = spec;
	sample->handle = NULL;
	sample->event = event;

	if (start == FROM_HERE) {
		st_capture_regs(&regs);
		sample->kernel_end = st_walk_kernel(&regs, &trace);
	} else if (user_mode((struct pt_regs *)stopped)) {
		sample->kernel_end = ST_END_ROOT;
	} else {
		sample->kernel_end = st_walk_stopped(stopped, start == FROM_ENTRY, &trace);
	}
	sample->kernel_frames = trace.next - sample->frames;
	return spec.user_stack || spec.user_regs ? st_sample_user(sample, context) : trace.next;
}

/* Sums need no time. */
static __always_inline u64 read_clock(const struct st_cpu *cpu)
{
	return cpu->dedup ? U64_MAX : ktime_get_mono_fast_ns();
}

/* The worker may have finished the walk already, as it has for most waits of off-cpu. */
static noinline void count_unfinished(const struct st_probe *probe, struct st_cpu *cpu,
				      const struct st_sample *sample)
{
	enum st_end end = ST_END_UNFINISHED;

	if (sample->handle)
		end = st_handle_store(sample->handle, probe->instance->stats.finished);
	cpu->counts[ST_NR_USER_ENDS + end]++;
	cpu->counts[ST_NR_DEFERRED] += end != ST_END_UNFINISHED;
}

static __always_inline void commit(const struct st_probe *probe, struct st_cpu *cpu,
				   struct st_sample *sample, void *end)
{
	cpu->counts[ST_NR_KERNEL_ENDS + sample->kernel_end]++;
	if (sample->user_frames) {
		if (unlikely(sample->user_end == ST_END_UNFINISHED))
			count_unfinished(probe, cpu, sample);
		else
			cpu->counts[ST_NR_USER_ENDS + sample->user_end]++;
	}

	if (!cpu->dedup) {
		sample->missed = cpu->counts[ST_NR_LOST] + cpu->counts[ST_NR_THROTTLED] +
				 local_read(&cpu->recursion);
	} else if (st_dedup_merge(cpu->dedup, &cpu->ring, sample, end)) {
		st_sample_put(sample);
		return;
	}
	st_ring_commit(&cpu->ring, &sample->record, ALIGN(end - (void *)sample, ST_RECORD_ALIGN));
}

static __always_inline void store(struct st_instance *instance, const struct st_probe *probe,
				  struct st_cpu *cpu, u32 weight, enum start start,
				  const struct pt_regs *stopped, enum st_probe_context context)
{
	struct st_sample_spec spec = READ_ONCE(instance->sampler.spec);
	struct st_sample *sample = reserve(instance, cpu, READ_ONCE(instance->sampler.room));
	bool paced = is_paced(probe, start);

	if (unlikely(!sample))
		return;
	if (paced && !st_pace_begin()) {
		count_miss(cpu, ST_NR_THROTTLED);
		return;
	}
	sample->time = read_clock(cpu);
	sample->weight = weight;
	commit(probe, cpu, sample, fill(sample, probe->event, spec, start, stopped, context));
	if (paced)
		st_pace_end();
}

static __always_inline void take_hit(struct st_instance *instance, const struct st_probe *probe,
				     u32 weight, enum start start, const struct pt_regs *stopped)
{
	enum st_probe_context context = start == FROM_ENTRY ? ST_MAY_READ_IF_SAFE : ST_MAY_READ;
	struct st_cpu *cpu;
	unsigned long flags;
	bool irqs_were_on, *busy;

	raw_local_irq_save(flags);
	cpu = raw_cpu_ptr(instance->cpus);
	busy = raw_cpu_ptr(&in_sample);
	irqs_were_on = !raw_irqs_disabled_flags(flags);
	if (start == FROM_HERE && irqs_were_on)
		context = ST_MAY_WAKE;
	if (enter(instance, busy, irqs_were_on)) {
		if (admit(instance, probe, cpu))
			store(instance, probe, cpu, weight, start, stopped, context);
		leave(busy, irqs_were_on);
	}
	raw_local_irq_restore(flags);
}

static noinline void st_probe_here(const struct st_probe *probe, struct st_instance *instance,
				   u32 weight)
{
	if (!st_is_self(&instance->filter))
		take_hit(instance, probe, weight, FROM_HERE, NULL);
}

/* Returns 0 for a hit that is not wanted. */
static u32 weigh(struct st_probe *probe)
{
	struct st_filter *filter = &probe->instance->filter;

	return !st_is_self(filter) && st_filter_passes(filter) ? st_filter_weigh(filter, probe) : 0;
}

static noinline void st_probe_if_wanted(struct st_probe *probe)
{
	u32 weight = weigh(probe);

	if (weight)
		st_probe_here(probe, probe->instance, weight);
}

void st_probe(void *probe)
{
	struct st_instance *instance = ((struct st_probe *)probe)->instance;
	unsigned int tests = READ_ONCE(instance->filter.tests);

	if (likely(!tests))
		st_probe_here(probe, instance, 1);
	else if (preemptible() || st_filter_may_pass(&instance->filter, tests))
		st_probe_if_wanted(probe);
}

static noinline void sample_stopped(const struct st_probe *probe, u32 weight, bool at_entry,
				    const struct pt_regs *regs)
{
	take_hit(probe->instance, probe, weight, at_entry ? FROM_ENTRY : FROM_ANYWHERE, regs);
}

void st_sample_entry(struct st_probe *probe, const struct pt_regs *regs)
{
	u32 weight = weigh(probe);

	if (weight)
		sample_stopped(probe, weight, true, regs);
}

void st_sample_tick(struct st_probe *probe, const struct pt_regs *regs)
{
	if (st_filter_passes(&probe->instance->filter))
		sample_stopped(probe, 1, false, regs);
}

struct st_sample *st_probe_and_hold(struct st_probe *probe, struct st_sample_spec spec,
				    struct st_sample *(*find_room)(struct st_probe *probe))
{
	struct st_instance *instance = probe->instance;
	struct st_cpu *cpu = raw_cpu_ptr(instance->cpus);
	bool *busy = raw_cpu_ptr(&in_sample);
	struct st_sample *sample;

	/* A wait that begins during a clear outlasts it. */
	if (READ_ONCE(instance->sampler.state) == ST_STOPPED ||
	    READ_ONCE(instance->sampler.triggered) || st_is_self(&instance->filter) ||
	    !st_filter_passes(&instance->filter) || !enter(instance, busy, false))
		return NULL;
	sample = find_room(probe);
	if (sample) {
		void *end;

		sample->time = ktime_get_mono_fast_ns();
		end = fill(sample, probe->event, spec, FROM_HERE, NULL, ST_MAY_READ);
		sample->record.size = end - (void *)sample;
	} else if (!is_stopped(&instance->sampler)) {
		cpu->counts[ST_NR_HITS]++;
		count_miss(cpu, ST_NR_LOST);
	}
	leave(busy, false);
	return sample;
}

static void store_held(const struct st_probe *probe, struct st_cpu *cpu,
		       const struct st_sample *held, u64 weight)
{
	u32 size = held->record.size;
	struct st_sample *sample = reserve(probe->instance, cpu, ALIGN(size, ST_RECORD_ALIGN));

	if (!sample)
		return;
	memcpy(sample, held, size);
	if (sample->handle)
		st_handle_get(sample->handle);
	sample->time = read_clock(cpu);
	sample->weight = weight;
	commit(probe, cpu, sample, (void *)sample + size);
}

bool st_sample_release(struct st_probe *probe, const struct st_sample *held, u64 weight,
		       bool regardless)
{
	struct st_instance *instance = probe->instance;
	struct st_cpu *cpu = raw_cpu_ptr(instance->cpus);
	bool *busy = raw_cpu_ptr(&in_sample);

	if (!regardless && is_stopped(&instance->sampler))
		return READ_ONCE(instance->sampler.state) == ST_CLEARING;
	if (!enter(instance, busy, false))
		return true;
	cpu->counts[ST_NR_HITS] += regardless;
	if (!held)
		count_miss(cpu, ST_NR_LOST);
	else if (regardless || admit(instance, probe, cpu))
		store_held(probe, cpu, held, weight);
	leave(busy, false);
	return true;
}

void st_sample_aside(struct st_sample *sample)
{
	const struct st_sample_spec spec = { .depth = ST_MAX_DEPTH - ST_SPARE_FRAMES };
	unsigned long flags;

	local_irq_save(flags);
	this_cpu_write(in_sample, true);
	sample->time = ktime_get_mono_fast_ns();
	fill(sample, NULL, spec, FROM_HERE, NULL, ST_MAY_READ);
	this_cpu_write(in_sample, false);
	local_irq_restore(flags);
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
	/* Pairs with the release in leave(). */
	if (cpumask_test_cpu(cpu, stuck) && !smp_load_acquire(&per_cpu(in_sample, cpu)))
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
