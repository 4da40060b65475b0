// SPDX-License-Identifier: GPL-2.0
/*
 * The sampling path: from a probe's hit to a record in this CPU's ring.
 *
 * It runs in any context and under any lock, so it never allocates, sleeps,
 * prints or names a symbol.  It takes no lock, but to wake our thread where that
 * is safe.  Interrupts are masked throughout, which gives each ring one writer
 * and puts its times in order.  The masking is raw, as the traced kind has
 * tracepoints of its own.
 */
#include <linux/irqflags.h>
#include <linux/ktime.h>
#include <linux/smp.h>
#include <stacktap/arch.h>
#include <stacktap/filter.h>
#include <stacktap/repeats.h>
#include <stacktap/sample.h>
#include "throttle.h"

/* What the path needs of the settings.  Each field may change under it. */
static struct {
	bool limited;		/* by any of the next three */
	bool has_stops;
	enum st_gate gate;
	unsigned int max_rate;
	int tripped;
	struct st_wanted wanted;
	u32 room;		/* for the largest sample that @wanted allows, or a larger */
} plan __read_mostly = { .limited = true, .gate = ST_GATE_SHUT };

/* Where the kernel's walk starts. */
enum start { FROM_HERE, FROM_ENTRY, FROM_ANYWHERE };

static bool is_stopped(void)
{
	return READ_ONCE(plan.gate) == ST_GATE_SHUT || READ_ONCE(plan.tripped);
}

void st_count_recursion(unsigned long hits)
{
	if (!is_stopped())
		local_add(hits, &raw_cpu_ptr(&st_cpus)->recursion);
}

static __always_inline bool enter(struct st_cpu *cpu, bool irqs_were_on)
{
	if (unlikely(READ_ONCE(cpu->busy))) {
		st_count_recursion(1);
		return false;
	}
	WRITE_ONCE(cpu->busy, true);
	barrier();	/* for the test above, in a hit from within this one */
	/* Now that it cannot recurse, tell lockdep: a fault or a wake-up would confuse it. */
	if (irqs_were_on)
		trace_hardirqs_off();
	return true;
}

static __always_inline void leave(struct st_cpu *cpu, bool irqs_were_on)
{
	if (irqs_were_on)
		trace_hardirqs_on();
	/* Pairs with the acquire in await_sample(), which then sees the record. */
	smp_store_release(&cpu->busy, false);
}

static void count_miss(u64 *counter)
{
	/* Pairs with the barrier in peek_last_loss(), which then sees the samples before. */
	smp_wmb();
	++*counter;
}

static noinline bool admit_slowly(struct st_cpu *cpu, const struct st_event *event)
{
	unsigned int max_rate = READ_ONCE(plan.max_rate);
	bool stops = READ_ONCE(event->stops);

	if (is_stopped() || (stops && xchg(&plan.tripped, true)))
		return false;
	if (stops)
		st_stop_soon();

	cpu->counts.hits++;
	if (READ_ONCE(plan.gate) == ST_GATE_HELD)
		count_miss(&cpu->counts.lost);
	else if (max_rate && !stops && st_is_over_rate(cpu, max_rate))
		count_miss(&cpu->counts.throttled);
	else
		return true;
	return false;
}

/* Count a hit, and say whether it is to be stored. */
static __always_inline bool admit(struct st_cpu *cpu, const struct st_event *event)
{
	if (unlikely(READ_ONCE(plan.limited)))
		return admit_slowly(cpu, event);
	cpu->counts.hits++;
	return true;
}

/* The timer paces itself, and a hit of stop_on must not be missed. */
static __always_inline bool is_paced(const struct st_event *event, enum start start)
{
	return start != FROM_ANYWHERE && unlikely(!in_task()) && !READ_ONCE(event->stops);
}

static __always_inline struct st_sample *reserve(struct st_cpu *cpu, u32 size)
{
	if (likely(st_ring_has_room(&cpu->ring, size)) || st_store_find_room(cpu, size))
		return st_ring_next_record(&cpu->ring);
	count_miss(&cpu->counts.lost);
	return NULL;
}

/* Returns where the record ends. */
static __always_inline void *fill(struct st_sample *sample, const struct st_event *event,
				  struct st_wanted wanted, enum start start,
				  const struct pt_regs *stopped, enum st_freedom freedom)
{
	struct st_trace trace = { sample->frames, sample->frames + wanted.depth + ST_SPARE_FRAMES };
	const struct task_struct *task = current;
	struct st_regs regs;

	sample->pid = task->tgid;
	sample->tid = task->pid;
	sample->dump_size = 0;
	sample->user_bits = 0;
	__builtin_memcpy(sample->comm, task->comm, sizeof(sample->comm));
	sample->user_frames = 0;
	sample->user_end = ST_END_ROOT;
	sample->wanted = wanted;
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
	return wanted.user_stack || wanted.user_regs ? st_sample_user(sample, freedom) : trace.next;
}

/* Sums need no time. */
static __always_inline u64 read_clock(const struct st_cpu *cpu)
{
	return cpu->repeats ? U64_MAX : ktime_get_mono_fast_ns();
}

/* The worker may have finished the walk already, as it has for most waits of off-cpu. */
static noinline void count_unfinished(struct st_cpu *cpu, const struct st_sample *sample)
{
	enum st_end end = sample->handle ? st_handle_store(sample->handle) : ST_END_UNFINISHED;

	cpu->counts.user_ends[end]++;
	cpu->counts.deferred += end != ST_END_UNFINISHED;
}

static __always_inline void commit(struct st_cpu *cpu, struct st_sample *sample, void *end)
{
	cpu->counts.kernel_ends[sample->kernel_end]++;
	if (sample->user_frames) {
		if (unlikely(sample->user_end == ST_END_UNFINISHED))
			count_unfinished(cpu, sample);
		else
			cpu->counts.user_ends[sample->user_end]++;
	}

	if (!cpu->repeats) {
		sample->missed = cpu->counts.lost + cpu->counts.throttled +
				 local_read(&cpu->recursion);
	} else if (st_merge_repeat(cpu, sample, end)) {
		st_sample_put(sample);
		return;
	}
	st_ring_commit(&cpu->ring, &sample->record, ALIGN(end - (void *)sample, ST_RECORD_ALIGN));
}

static __always_inline void store(struct st_cpu *cpu, const struct st_event *event, u32 weight,
				  enum start start, const struct pt_regs *stopped,
				  enum st_freedom freedom)
{
	struct st_wanted wanted = READ_ONCE(plan.wanted);
	struct st_sample *sample = reserve(cpu, READ_ONCE(plan.room));
	bool paced = is_paced(event, start);

	if (unlikely(!sample))
		return;
	if (paced && !st_pace_begin(cpu)) {
		count_miss(&cpu->counts.throttled);
		return;
	}
	sample->time = read_clock(cpu);
	sample->weight = weight;
	commit(cpu, sample, fill(sample, event, wanted, start, stopped, freedom));
	if (paced)
		st_pace_end(cpu);
}

static __always_inline void take_hit(const struct st_event *event, u32 weight, enum start start,
				     const struct pt_regs *stopped)
{
	enum st_freedom freedom = start == FROM_ENTRY ? ST_MAY_READ_IF_SAFE : ST_MAY_READ;
	struct st_cpu *cpu;
	unsigned long flags;
	bool irqs_were_on;

	raw_local_irq_save(flags);
	cpu = raw_cpu_ptr(&st_cpus);
	irqs_were_on = !raw_irqs_disabled_flags(flags);
	if (start == FROM_HERE && irqs_were_on)
		freedom = ST_MAY_WAKE;
	if (enter(cpu, irqs_were_on)) {
		if (admit(cpu, event))
			store(cpu, event, weight, start, stopped, freedom);
		leave(cpu, irqs_were_on);
	}
	raw_local_irq_restore(flags);
}

static noinline void st_probe_here(const struct st_event *event, u32 weight)
{
	if (!st_is_self())
		take_hit(event, weight, FROM_HERE, NULL);
}

/* 0 for a hit that is not wanted. */
static u32 weigh(struct st_event *event)
{
	return !st_is_self() && st_filter_passes() ? st_filter_weigh(event) : 0;
}

static noinline void st_probe_if_wanted(struct st_event *event)
{
	u32 weight = weigh(event);

	if (weight)
		st_probe_here(event, weight);
}

void st_probe(void *event)
{
	unsigned int tests = READ_ONCE(st_filter.tests);

	if (likely(!tests))
		st_probe_here(event, 1);
	else if (preemptible() || st_filter_may_pass(tests))
		st_probe_if_wanted(event);
}

static noinline void sample_stopped(const struct st_event *event, u32 weight, bool at_entry,
				    const struct pt_regs *regs)
{
	take_hit(event, weight, at_entry ? FROM_ENTRY : FROM_ANYWHERE, regs);
}

void st_sample_entry(struct st_event *event, const struct pt_regs *regs)
{
	u32 weight = weigh(event);

	if (weight)
		sample_stopped(event, weight, true, regs);
}

void st_sample_tick(struct st_event *event, const struct pt_regs *regs)
{
	if (st_filter_passes())
		sample_stopped(event, 1, false, regs);
}

void st_probe_and_hold(struct st_event *event, struct st_wanted wanted,
		       struct st_sample *(*find_room)(void))
{
	struct st_cpu *cpu = raw_cpu_ptr(&st_cpus);
	struct st_sample *sample;

	if (is_stopped() || st_is_self() || !st_filter_passes() || !enter(cpu, false))
		return;
	sample = find_room();
	if (sample) {
		sample->time = ktime_get_mono_fast_ns();
		sample->record.size = fill(sample, event, wanted, FROM_HERE, NULL, ST_MAY_READ) -
				      (void *)sample;
	} else {
		cpu->counts.hits++;
		count_miss(&cpu->counts.lost);
	}
	leave(cpu, false);
}

static void store_held(struct st_cpu *cpu, const struct st_sample *held, u64 weight)
{
	struct st_sample *sample = reserve(cpu, ALIGN(held->record.size, ST_RECORD_ALIGN));

	if (!sample)
		return;
	memcpy(sample, held, held->record.size);
	if (sample->handle)
		st_handle_get(sample->handle);
	sample->time = read_clock(cpu);
	sample->weight = weight;
	commit(cpu, sample, (void *)sample + held->record.size);
}

bool st_sample_release(struct st_event *event, const struct st_sample *held, u64 weight,
		       bool regardless)
{
	struct st_cpu *cpu = raw_cpu_ptr(&st_cpus);

	if (!regardless && is_stopped())
		return false;
	if (!enter(cpu, false))
		return true;
	cpu->counts.hits += regardless;
	if (!held)
		count_miss(&cpu->counts.lost);
	else if (regardless || admit(cpu, event))
		store_held(cpu, held, weight);
	leave(cpu, false);
	return true;
}

void st_sample_aside(struct st_sample *sample)
{
	const struct st_wanted wanted = { .depth = ST_MAX_DEPTH - ST_SPARE_FRAMES };
	unsigned long flags;

	local_irq_save(flags);
	this_cpu_write(st_cpus.busy, true);
	sample->time = ktime_get_mono_fast_ns();
	fill(sample, NULL, wanted, FROM_HERE, NULL, ST_MAY_READ);
	this_cpu_write(st_cpus.busy, false);
	local_irq_restore(flags);
}

static void update_limited(void)
{
	WRITE_ONCE(plan.limited, plan.gate != ST_GATE_OPEN || plan.max_rate || plan.has_stops);
}

/*
 * The plan is read with interrupts masked, so a CPU that has answered an IPI is
 * done with the old one.  It has also seen all that we stored before the IPI,
 * which spares the path a barrier.
 */
void st_sampler_set_gate(enum st_gate gate)
{
	if (gate == plan.gate)
		return;
	if (gate == ST_GATE_OPEN)
		kick_all_cpus_sync();
	WRITE_ONCE(plan.gate, gate);
	update_limited();
	if (gate != ST_GATE_OPEN)
		kick_all_cpus_sync();
}

static void set_wanted(struct st_wanted wanted)
{
	if (plan.room && !memcmp(&wanted, &plan.wanted, sizeof(wanted)))
		return;
	WRITE_ONCE(plan.room, max(plan.room, st_largest_sample(wanted)));
	kick_all_cpus_sync();
	WRITE_ONCE(plan.wanted, wanted);
	kick_all_cpus_sync();
	WRITE_ONCE(plan.room, st_largest_sample(wanted));
}

void st_sampler_configure(const struct st_settings *settings)
{
	set_wanted((struct st_wanted){
		.depth = settings->depth,
		.user_stack = settings->user_stack,
		.user_regs = st_saves_regs(settings),
		.stack_dump = settings->stack_dump,
	});
	WRITE_ONCE(plan.max_rate, settings->max_rate);
	plan.has_stops = !st_selection_empty(&settings->stop_on);
	update_limited();
}

bool st_sampler_tripped(void)
{
	return READ_ONCE(plan.tripped);
}

void st_sampler_reset_trip(void)
{
	WRITE_ONCE(plan.tripped, false);
}
