// SPDX-License-Identifier: GPL-2.0
/* The counters, summed over the CPUs. */
#include <linux/string.h>
#include <stacktap/sample.h>
#include <stacktap/store.h>

static const char * const end_names[ST_END_COUNT] = {
	[ST_END_ROOT]		= "root",
	[ST_END_DEPTH]		= "depth",
	[ST_END_BOUNDS]		= "bounds",
	[ST_END_FAULT]		= "fault",
	[ST_END_NO_INFO]	= "no_unwind_info",
	[ST_END_TRAMPOLINE]	= "trampoline",
	[ST_END_UNFINISHED]	= "unfinished",
};

/* What the reader adds to the walkers' counts.  Each array sums to zero, but for @lost. */
static struct {
	s64 kernel_ends[ST_END_COUNT];
	s64 user_ends[ST_END_COUNT];
	u64 unnamed;
	u64 lost;
} revisions;

/* How the walks ended that were counted as unfinished when they were stored. */
static u64 finished[ST_END_COUNT];

/* A 32-bit CPU writes a counter in halves, so wait for a value that holds still. */
static u64 read_counter(const u64 *counter)
{
	u64 value;

	do
		value = READ_ONCE(*counter);
	while (BITS_PER_LONG == 32 && value != READ_ONCE(*counter));
	return value;
}

static u64 read_recursion(const struct st_cpu *cpu)
{
	return (unsigned long)local_read(&cpu->recursion);
}

u64 st_missed(const struct st_cpu *cpu)
{
	return read_counter(&cpu->counts.lost) + read_counter(&cpu->counts.throttled) +
	       read_recursion(cpu);
}

u64 st_all_missed(void)
{
	u64 missed = revisions.lost;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		missed += st_missed(&per_cpu(st_cpus, cpu)) - per_cpu(st_cpus, cpu).missed_shown;
	return missed;
}

static void add_ends(const struct st_sample *sample, s64 hits, enum st_end kernel,
		     enum st_end user)
{
	revisions.kernel_ends[kernel] += hits;
	revisions.user_ends[user] += sample->user_frames ? hits : 0;
}

/* Take back what the sampler and the worker have counted for @sample. */
static void subtract_ends(const struct st_sample *sample, u32 hits)
{
	const struct st_tail *tail = st_sample_tail(sample);

	add_ends(sample, -(s64)hits, sample->kernel_end, tail ? tail->end : sample->user_end);
}

void st_stats_revise(const struct st_sample *sample, u32 hits, enum st_end kernel,
		     enum st_end user, unsigned int unnamed_frames)
{
	subtract_ends(sample, hits);
	add_ends(sample, hits, kernel, user);
	revisions.unnamed += (u64)hits * unnamed_frames;
}

void st_stats_revoke(const struct st_sample *sample, u32 hits)
{
	subtract_ends(sample, hits);
	revisions.lost += hits;
}

void st_stats_finished(enum st_end end)
{
	if (end != ST_END_UNFINISHED)
		WRITE_ONCE(finished[end], finished[end] + 1);
}

void st_stats_clear(void)
{
	memset(finished, 0, sizeof(finished));
	memset(&revisions, 0, sizeof(revisions));
}

static void add_counts(struct st_counts *sum, const struct st_counts *counts)
{
	enum st_end end;

	sum->hits += read_counter(&counts->hits);
	sum->lost += read_counter(&counts->lost);
	sum->throttled += read_counter(&counts->throttled);
	sum->overwritten += read_counter(&counts->overwritten);
	sum->skipped_ticks += read_counter(&counts->skipped_ticks);
	sum->deferred += read_counter(&counts->deferred);
	for (end = 0; end < ST_END_COUNT; end++) {
		sum->kernel_ends[end] += read_counter(&counts->kernel_ends[end]);
		sum->user_ends[end] += read_counter(&counts->user_ends[end]);
	}
}

static void add_finished(struct st_counts *sum)
{
	enum st_end end;

	for (end = 0; end < ST_END_COUNT; end++) {
		u64 count = read_counter(&finished[end]);

		sum->user_ends[end] += count;
		sum->user_ends[ST_END_UNFINISHED] -= count;
		sum->deferred += count;
	}
}

/* While sampling runs the counters are not read all at once, so a sum may seem negative. */
static void show_ends(struct seq_file *seq, const char *side, const u64 *ends, const s64 *revised,
		      enum st_end last)
{
	enum st_end end;

	for (end = 0; end <= last; end++)
		seq_printf(seq, "%s_%s %lld\n", side, end_names[end],
			   max_t(s64, ends[end] + revised[end], 0));
}

int st_stats_show(struct seq_file *seq)
{
	u64 samples = 0, recursion = 0;
	struct st_counts sum = {};
	unsigned int cpu;
	enum st_end end;

	add_finished(&sum);
	for_each_possible_cpu(cpu) {
		add_counts(&sum, &per_cpu(st_cpus, cpu).counts);
		recursion += read_recursion(&per_cpu(st_cpus, cpu));
	}
	for (end = 0; end < ST_END_COUNT; end++)
		samples += sum.kernel_ends[end] + revisions.kernel_ends[end];

	seq_printf(seq, "hits %llu\n", sum.hits + recursion);
	seq_printf(seq, "samples %llu\n", samples);
	seq_printf(seq, "lost %llu\n", sum.lost + revisions.lost);
	seq_printf(seq, "recursion %llu\n", recursion);
	seq_printf(seq, "throttled %llu\n", sum.throttled);
	seq_printf(seq, "overwritten %llu\n", sum.overwritten);
	show_ends(seq, "kernel", sum.kernel_ends, revisions.kernel_ends, ST_END_TRAMPOLINE);
	show_ends(seq, "user", sum.user_ends, revisions.user_ends, ST_END_UNFINISHED);
	seq_printf(seq, "unnamed_user_frames %llu\n", revisions.unnamed);
	seq_printf(seq, "skipped_ticks %llu\n", sum.skipped_ticks);
	seq_printf(seq, "stored_bytes %llu\n", st_store_bytes());
	seq_printf(seq, "deferred %llu\n", sum.deferred);
	return 0;
}
