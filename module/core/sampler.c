// SPDX-License-Identifier: GPL-2.0
/*
 * The sampling path runs in any context and under any lock, so it never allocates, sleeps,
 * prints or, but for persist, names a symbol.  It takes no lock, but to wake the worker where
 * that is safe.
 *
 * Interrupts are masked throughout, which gives each ring one writer and puts its times in
 * order.  It also means that a CPU which has answered an IPI is done with the old settings,
 * and has seen the new.  The masking is raw, as the traced kind has tracepoints of its own.
 */
#include <linux/irqflags.h>
#include <linux/ktime.h>
#include <linux/smp.h>
#include <stacktap/arch.h>
#include <stacktap/compat.h>
#include "lib/returns.h"
#include "in_sample.h"
#include "persist.h"
#include "probe.h"
#include "throttle.h"
#include "values.h"

DEFINE_PER_CPU(bool, st_in_sample);

/* What is to become of a hit.  For a plain tracepoint's, the compiler knows all but the weight. */
struct verdict {
	const struct st_hit *hit;	/* or NULL */
	const struct st_shown *shown;	/* or NULL */
	u64 weight;
	bool stops;
};

static __always_inline enum st_start start_of(const struct st_hit *hit)
{
	return hit ? hit->start : ST_FROM_HERE;
}

static __always_inline bool is_trigger(const struct st_probe *probe)
{
	return READ_ONCE(probe->terms[ST_TO_STOP]);
}

static __always_inline bool stops(const struct st_probe *probe, const struct verdict *verdict)
{
	return verdict->hit ? verdict->stops : is_trigger(probe);
}

static noinline bool admit_slowly(const struct st_probe *probe, struct st_cpu *cpu, bool stops)
{
	struct st_sampler *sampler = &probe->instance->sampler;
	unsigned int max_rate = READ_ONCE(sampler->max_rate);

	if (st_is_stopped(sampler) || (stops && xchg(&sampler->triggered, true)))
		return false;
	if (stops)
		st_wake_on_trigger(probe->instance);

	cpu->counts[ST_NR_HITS]++;
	if (READ_ONCE(sampler->state) == ST_PAUSED || READ_ONCE(sampler->crashing))
		st_count_miss(cpu, ST_NR_LOST);
	else if (max_rate && !stops && st_is_over_rate(cpu, max_rate))
		st_count_miss(cpu, ST_NR_THROTTLED);
	else
		return true;
	return false;
}

/* Count a hit, and say whether it is to be stored. */
static __always_inline bool admit(const struct st_instance *instance, const struct st_probe *probe,
				  struct st_cpu *cpu, const struct verdict *verdict)
{
	if (unlikely(READ_ONCE(instance->sampler.limited)))
		return admit_slowly(probe, cpu, stops(probe, verdict));
	cpu->counts[ST_NR_HITS]++;
	return true;
}

/* An interrupt of our own paces itself, but for one with a hit for each of many subjects. */
static __always_inline bool is_own_interrupt(const struct st_hit *hit)
{
	return start_of(hit) == ST_FROM_INTERRUPT && !hit->subject;
}

/* A hit of stop_on must not be missed. */
static __always_inline bool is_paced(const struct st_probe *probe, const struct verdict *verdict)
{
	return !is_own_interrupt(verdict->hit) && unlikely(!in_task()) && !stops(probe, verdict);
}

static __always_inline bool reserve(struct st_instance *instance, struct st_cpu *cpu, u32 size)
{
	if (likely(st_ring_has_room(&cpu->ring, size)) ||
	    instance->buffers->mode->make_room(instance, cpu, size))
		return true;
	st_count_miss(cpu, ST_NR_LOST);
	return false;
}

/* A function that is returning has no frame any more. */
static enum st_end walk_from_return(const struct st_hit *hit, struct st_trace *trace)
{
	unsigned long *first = trace->next;
	enum st_end end;

	trace->returns = hit->spent_returns;
	end = st_walk_entry(hit->entry, trace);
	st_trace_drop(trace, first);
	return end;
}

/* A task that has never run has a made-up context, and no frames. */
static enum st_end walk_from_switch(struct st_trace *trace)
{
	if (!trace->task->nvcsw && !trace->task->nivcsw)
		return ST_END_ROOT;
	return st_walk_switched(trace->task, trace);
}

static __always_inline enum st_end walk_kernel(const struct st_hit *hit, struct st_trace *trace)
{
	struct st_regs regs;

	switch (start_of(hit)) {
	case ST_FROM_HERE:
		st_capture_regs(&regs);
		return st_walk_kernel(&regs, trace);
	case ST_FROM_ENTRY:
		return st_walk_entry(hit->entry, trace);
	case ST_FROM_RETURN:
		return walk_from_return(hit, trace);
	case ST_FROM_SWITCH:
		return walk_from_switch(trace);
	case ST_FROM_NOWHERE:
		return ST_END_UNFINISHED;
	default:
		if (user_mode((struct pt_regs *)hit->regs))
			return ST_END_ROOT;
		return st_walk_interrupted(hit->regs, trace);
	}
}

/* Returns where the stacks end. */
static __always_inline void *fill(struct st_sample *sample, const struct st_event *event,
				  struct st_sample_spec spec, const struct st_hit *hit,
				  enum st_probe_context context)
{
	struct st_trace trace = { .next = sample->frames };
	struct task_struct *task = current;
	enum st_end end;

	if (start_of(hit) >= ST_FROM_SWITCH)
		task = (struct task_struct *)hit->subject;
	sample->spec = spec;
	sample->event = event;
	trace.end = trace.next + sample->spec.depth + ST_SPARE_FRAMES;
	trace.task = task;

	end = walk_kernel(hit, &trace);
	if (unlikely(st_first_hooked_return(task)))
		end = st_unhook_returns(&trace, sample->frames, end);

	sample->pid = task->tgid;
	sample->tid = task->pid;
	sample->dump_size = 0;
	__builtin_memcpy(sample->comm, task->comm, sizeof(sample->comm));
	sample->kernel_frames = trace.next - sample->frames;
	sample->kernel_end = end;
	sample->user_frames = 0;
	sample->user_end = ST_END_ROOT;
	sample->user_bits = 0;
	sample->revised = false;
	sample->values_size = 0;
	sample->handle = NULL;
	if (!sample->spec.user_stack && !sample->spec.user_regs)
		return trace.next;
	return st_sample_user(sample, task, context);
}

/* Sums need no time. */
static __always_inline u64 read_clock(const struct st_cpu *cpu)
{
	return cpu->dedup ? U64_MAX : ktime_get_mono_fast_ns();
}

/* The worker may have finished the walk already, as it has for most waits of off-cpu. */
static noinline void count_unfinished(struct st_instance *instance, struct st_cpu *cpu,
				      const struct st_sample *sample)
{
	enum st_end end = ST_END_UNFINISHED;

	if (sample->handle)
		end = st_handle_store(sample->handle, instance->stats.finished);
	cpu->counts[ST_NR_USER_ENDS + end]++;
	cpu->counts[ST_NR_DEFERRED] += end != ST_END_UNFINISHED;
}

/* Returns the record that stands for @sample. */
static __always_inline struct st_sample *commit(struct st_instance *instance, struct st_cpu *cpu,
						struct st_sample *sample, void *end)
{
	struct st_sample *equal;

	if (sample->user_frames) {
		if (unlikely(sample->user_end == ST_END_UNFINISHED))
			count_unfinished(instance, cpu, sample);
		else
			cpu->counts[ST_NR_USER_ENDS + sample->user_end]++;
	}
	cpu->counts[ST_NR_KERNEL_ENDS + sample->kernel_end]++;

	if (cpu->dedup) {
		equal = st_dedup_merge(cpu->dedup, &cpu->ring, sample, end);
		if (equal) {
			st_sample_put(sample);
			return equal;
		}
	} else {
		sample->missed = cpu->counts[ST_NR_LOST] + cpu->counts[ST_NR_THROTTLED] +
				 local_read(&cpu->recursion);
		if (unlikely(READ_ONCE(instance->sampler.persists)))
			st_persist(sample);
	}
	st_ring_commit(&cpu->ring, &sample->record, ALIGN(end - (void *)sample, ST_RECORD_ALIGN));
	return sample;
}

/* The newest samples persist even if their ring is full, as it is when it has no reader. */
static __always_inline bool persists(const struct st_instance *instance, const struct st_cpu *cpu)
{
	return READ_ONCE(instance->sampler.persists) && !cpu->dedup;
}

static noinline void st_probe_past_ring(const struct st_probe *probe, const struct st_hit *hit,
					const struct st_shown *shown, u64 weight,
					enum st_probe_context context)
{
	struct st_sample_spec spec = READ_ONCE(probe->instance->sampler.spec);
	struct st_sample *sample = st_persist_spare();
	void *end;

	spec.user_regs = false;
	spec.stack_dump = 0;
	sample->time = ktime_get_mono_fast_ns();
	sample->weight = weight;
	end = fill(sample, probe->event, spec, hit, context);
	if (shown)
		sample->values_size = st_keep_values(end, shown, false, &hit->values);
	st_persist(sample);
	st_sample_put(sample);
}

ST_KEEP_NAME(st_probe_past_ring);

static struct st_object *add_object(struct st_instance *instance, const void *key, u64 weight)
{
	struct st_objects *objects = &instance->buffers->objects;
	/* Pairs with the release in st_objects_prepare(). */
	struct st_object *object = smp_load_acquire(&objects->ready) ?
				   st_table_add(&objects->table, key) : NULL;

	if (object)
		WRITE_ONCE(object->weight, weight);
	return object;
}

static __always_inline void store(struct st_instance *instance, const struct st_probe *probe,
				  struct st_cpu *cpu, const struct verdict *verdict,
				  enum st_probe_context context)
{
	struct st_sample_spec spec = READ_ONCE(instance->sampler.spec);
	u32 more = verdict->shown ? st_kept_size(verdict->hit->values.size) : 0;
	bool room = reserve(instance, cpu, READ_ONCE(instance->sampler.room) + more);
	bool paced = is_paced(probe, verdict);
	struct st_object *object = NULL;
	struct st_sample *sample;
	void *end;

	if (unlikely(!room)) {
		if (!persists(instance, cpu) || (paced && !st_pace_begin()))
			return;
		st_probe_past_ring(probe, verdict->hit, verdict->shown, verdict->weight, context);
		goto out;
	}
	if (paced && !st_pace_begin()) {
		st_count_miss(cpu, ST_NR_THROTTLED);
		return;
	}
	if (verdict->hit && verdict->hit->object) {
		object = add_object(instance, verdict->hit->object, verdict->weight);
		if (!object) {
			st_count_miss(cpu, ST_NR_LOST);
			goto out;
		}
	}
	sample = st_ring_next_record(&cpu->ring);
	OPTIMIZER_HIDE_VAR(sample);	/* as in take_hit() */
	sample->weight = object ? 0 : verdict->weight;
	sample->time = read_clock(cpu);
	end = fill(sample, probe->event, spec, verdict->hit, context);
	if (verdict->shown) {
		/* Sums have no use for other values than keys. */
		sample->values_size = st_keep_values(end, verdict->shown, cpu->dedup,
						     &verdict->hit->values);
		end += sample->values_size;
	}
	sample = commit(instance, cpu, sample, end);
	if (object)
		st_pending_publish(&object->pending, (unsigned long)sample);
out:
	if (paced)
		st_pace_end();
}

/* Interrupts have been masked, and @flags saved. */
static __always_inline void take_hit(struct st_instance *instance, const struct st_probe *probe,
				     const struct verdict *verdict, unsigned long flags)
{
	bool irqs_were_on = !raw_irqs_disabled_flags(flags), *busy = raw_cpu_ptr(&st_in_sample);
	struct st_cpu *cpu = raw_cpu_ptr(instance->cpus);
	enum st_start start = start_of(verdict->hit);
	enum st_probe_context context = ST_MAY_READ;

	if (start == ST_FROM_ENTRY || start == ST_FROM_RETURN)
		context = ST_MAY_READ_IF_SAFE;
	else if (start == ST_FROM_HERE && irqs_were_on)
		context = ST_MAY_WAKE;
	/* Or the compiler would keep each base and offset too, in registers that it must save. */
	OPTIMIZER_HIDE_VAR(busy);
	OPTIMIZER_HIDE_VAR(cpu);
	if (st_enter_sample(instance, busy, irqs_were_on)) {
		if (admit(instance, probe, cpu, verdict))
			store(instance, probe, cpu, verdict, context);
		st_leave_sample(busy, irqs_were_on);
	}
}

static noinline void st_probe_here(const struct st_probe *probe, struct st_instance *instance,
				   u32 weight)
{
	unsigned long flags;

	if (st_is_self(&instance->filter))
		return;
	raw_local_irq_save(flags);
	take_hit(instance, probe, &(struct verdict){ .weight = weight }, flags);
	raw_local_irq_restore(flags);
}

ST_KEEP_NAME(st_probe_here);

bool st_probe_wants_task(const struct st_probe *probe)
{
	struct st_filter *filter = &probe->instance->filter;

	return !st_is_self(filter) && (!READ_ONCE(filter->tests) || st_filter_passes(filter));
}

bool st_probe_wants_subject(const struct st_probe *probe, const struct task_struct *task)
{
	const struct st_filter *filter = &probe->instance->filter;

	return (!st_is_ours(filter, task) || READ_ONCE(filter->self)) &&
	       st_filter_passes_task(filter, task);
}

/* An interrupt of our own sees the reader and the worker too. */
static __always_inline bool passes_filters(struct st_probe *probe, const struct st_hit *hit)
{
	struct st_filter *filter = &probe->instance->filter;

	if (hit->subject)
		return st_probe_wants_subject(probe, hit->subject) &&
		       st_filter_passes_cpu(filter, raw_smp_processor_id());
	return is_own_interrupt(hit) ? st_filter_passes(filter) : st_probe_wants_task(probe);
}

/* Each probe counts for itself, or two that take turns would hide one another. */
static u32 weigh(struct st_probe *probe)
{
	return st_period_weigh(&probe->skipped, READ_ONCE(probe->instance->filter.period));
}

static noinline void st_probe_if_wanted(struct st_probe *probe)
{
	u32 weight = !st_probe_wants_task(probe) ? 0 : is_trigger(probe) ? 1 : weigh(probe);

	if (weight)
		st_probe_here(probe, probe->instance, weight);
}

ST_KEEP_NAME(st_probe_if_wanted);

void st_probe(void *probe)
{
	struct st_instance *instance = ((struct st_probe *)probe)->instance;
	unsigned int tests = READ_ONCE(instance->filter.tests);

	if (unlikely(tests)) {
		if (!preemptible() && !st_filter_may_pass(&instance->filter, tests))
			return;
		if (preemptible() || tests & (ST_BY_COMM | ST_BY_PERIOD)) {
			st_probe_if_wanted(probe);
			return;
		}
	}
	st_probe_here(probe, instance, 1);
}

/* Returns how many hits this one stands for, or 0 if the terms of this purpose turn it away. */
static __always_inline u64 apply_terms(struct st_probe *probe, enum st_purpose purpose,
				       struct st_terms *terms, const struct st_hit *hit)
{
	if (!terms || (terms->filter.count && !st_expr_matches(&terms->filter, &hit->values)))
		return 0;
	if (probe->event->source->least_period)
		return 1;
	if (terms->period)
		return st_period_weigh(&terms->skipped, terms->period);
	return purpose == ST_TO_STOP ? 1 : weigh(probe);
}

/* A weight that is unknown or negative is 0. */
static u64 weight_in(const struct st_field *field, const struct st_values *values)
{
	u64 number;

	if (!st_field_number(field, values, &number))
		return 0;
	return field->is_signed && (s64)number < 0 ? 0 : number;
}

/* A hit that stops the sampling is shown as its terms in events say, unless it has its own. */
static __always_inline bool judge(struct st_probe *probe, struct verdict *verdict)
{
	struct st_terms *terms = READ_ONCE(probe->terms[ST_TO_SAMPLE]);
	struct st_terms *own = READ_ONCE(probe->terms[ST_TO_STOP]);
	const struct st_hit *hit = verdict->hit;

	verdict->weight = apply_terms(probe, ST_TO_STOP, own, hit);
	verdict->stops = verdict->weight;
	if (!verdict->stops)
		verdict->weight = apply_terms(probe, ST_TO_SAMPLE, terms, hit);
	else if (!terms || st_terms_show(own))
		terms = own;
	if (!verdict->weight)
		return false;
	verdict->weight *= terms->shown.weight ? weight_in(terms->shown.weight, &hit->values) :
						 hit->weight ?: 1;
	if (terms->shown.keys[0] ||
	    (st_terms_show(terms) && !READ_ONCE(probe->instance->sampler.sums)))
		verdict->shown = &terms->shown;
	return true;
}

noinline void st_probe_hit(struct st_probe *probe, struct st_hit *hit)
{
	struct verdict verdict = { .hit = hit };
	unsigned long flags;

	if (!passes_filters(probe, hit))
		return;
	raw_local_irq_save(flags);
	hit->values.comm = current->comm;
	hit->values.pid = current->pid;
	hit->values.cpu = raw_smp_processor_id();
	if (judge(probe, &verdict))
		take_hit(probe->instance, probe, &verdict, flags);
	raw_local_irq_restore(flags);
}

struct st_sample *st_probe_and_hold(struct st_probe *probe, struct st_sample_spec spec,
				    struct st_sample *(*find_room)(struct st_probe *probe))
{
	struct st_instance *instance = probe->instance;
	struct st_cpu *cpu = raw_cpu_ptr(instance->cpus);
	bool *busy = raw_cpu_ptr(&st_in_sample);
	struct st_sample *sample;

	/* A wait that begins during a clear outlasts it. */
	if (READ_ONCE(instance->sampler.state) == ST_STOPPED ||
	    READ_ONCE(instance->sampler.triggered) || st_is_self(&instance->filter) ||
	    !st_filter_passes(&instance->filter) || !st_enter_sample(instance, busy, false))
		return NULL;
	sample = find_room(probe);
	if (sample) {
		void *end;

		sample->time = ktime_get_mono_fast_ns();
		end = fill(sample, probe->event, spec, NULL, ST_MAY_READ);
		sample->record.size = end - (void *)sample;
	} else if (!st_is_stopped(&instance->sampler)) {
		cpu->counts[ST_NR_HITS]++;
		st_count_miss(cpu, ST_NR_LOST);
	}
	st_leave_sample(busy, false);
	return sample;
}

static void store_held(const struct st_probe *probe, struct st_cpu *cpu,
		       const struct st_sample *held, u64 weight)
{
	u32 size = held->record.size;
	bool room = reserve(probe->instance, cpu, ALIGN(size, ST_RECORD_ALIGN));
	struct st_sample *sample;

	if (!room && !persists(probe->instance, cpu))
		return;
	sample = memcpy(room ? st_ring_next_record(&cpu->ring) : st_persist_spare(), held, size);
	sample->time = read_clock(cpu);
	sample->weight = weight;
	if (!room) {
		st_persist(sample);
		return;
	}
	if (sample->handle)
		st_handle_get(sample->handle);
	commit(probe->instance, cpu, sample, (void *)sample + size);
}

bool st_sample_release(struct st_probe *probe, const struct st_sample *held, u64 weight,
		       bool regardless)
{
	struct st_instance *instance = probe->instance;
	struct st_cpu *cpu = raw_cpu_ptr(instance->cpus);
	bool *busy = raw_cpu_ptr(&st_in_sample);

	if (!regardless && st_is_stopped(&instance->sampler))
		return READ_ONCE(instance->sampler.state) == ST_CLEARING;
	if (!st_enter_sample(instance, busy, false))
		return true;
	cpu->counts[ST_NR_HITS] += regardless;
	if (!held)
		st_count_miss(cpu, ST_NR_LOST);
	else if (regardless || admit(instance, probe, cpu, &(struct verdict){}))
		store_held(probe, cpu, held, weight);
	st_leave_sample(busy, false);
	return true;
}

void st_sample_aside(struct st_sample *sample)
{
	const struct st_sample_spec spec = { .depth = ST_MAX_DEPTH - ST_SPARE_FRAMES };
	unsigned long flags;

	local_irq_save(flags);
	this_cpu_write(st_in_sample, true);
	sample->time = ktime_get_mono_fast_ns();
	fill(sample, NULL, spec, NULL, ST_MAY_READ);
	this_cpu_write(st_in_sample, false);
	local_irq_restore(flags);
}

noinline void st_sample_thread(struct st_sample *sample, const struct st_event *event,
			       struct st_sample_spec spec, const struct st_shown *shown,
			       const struct st_hit *hit)
{
	void *end;

	spec.user_stack &= hit->start != ST_FROM_NOWHERE;
	__this_cpu_write(st_in_sample, true);
	sample->time = ktime_get_mono_fast_ns();
	sample->weight = 1;
	end = fill(sample, event, spec, hit, ST_MAY_READ);
	sample->values_size = st_keep_values(end, shown, false, &hit->values);
	__this_cpu_write(st_in_sample, false);
}

bool st_cpu_in_sample(unsigned int cpu)
{
	/* Pairs with the release in st_leave_sample(). */
	return smp_load_acquire(&per_cpu(st_in_sample, cpu));
}
