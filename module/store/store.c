// SPDX-License-Identifier: GPL-2.0
/*
 * The store's memory.  Each possible CPU has a ring, so that hotplug needs no care.
 * A ring costs its size, and one largest sample more to spill into.  In count mode
 * the rings are smaller, and the rest of buffer_kb goes to one table of sums.
 */
#include <linux/cpu.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>
#include <stacktap/repeats.h>
#include <stacktap/sums.h>

#define MIN_RING_KB	16

struct store {
	unsigned int kb;
	enum st_mode mode;
	void *sums;
	void *buffers[];	/* for each CPU: its repeats in count mode, and then its ring */
};

/* Each CPU's own; see store.h. */
DEFINE_PER_CPU(struct st_cpu, st_cpus);
static struct store *store;

unsigned int st_store_kb(void)
{
	return store ? store->kb : 0;
}

enum st_mode st_store_mode(void)
{
	return store ? store->mode : ST_MODE_STREAM;
}

/* Settling keeps the worker from counting this sample's walk after the next clear. */
static bool drop_oldest(struct st_ring *ring)
{
	const struct st_sample *oldest = (const void *)st_ring_peek(ring);

	if (!oldest)
		return false;
	st_sample_tail(oldest);
	st_sample_put(oldest);
	st_ring_consume(ring, &oldest->record);
	return true;
}

bool st_store_find_room(struct st_cpu *cpu, u32 size)
{
	bool found = st_ring_find_room(&cpu->ring, size);

	if (store->mode == ST_MODE_FLIGHT) {
		/* There is no reader while a flight recorder runs, so the writer moves the tail. */
		while (!found && drop_oldest(&cpu->ring)) {
			cpu->counts.overwritten++;
			found = st_ring_find_room(&cpu->ring, size);
		}
	} else if (!found || st_ring_used(&cpu->ring) >= cpu->ring.size / 2) {
		st_wake_soon();
	}
	return found;
}

/* A stack that ends in a marker is a smaller harm than a sample that is lost. */
bool st_store_should_wait(const struct st_sample *sample, unsigned long patience)
{
	unsigned int cpu;

	if (!sample->handle || !st_handle_is_pending(sample->handle, patience))
		return false;
	for_each_possible_cpu(cpu) {
		const struct st_ring *ring = &per_cpu(st_cpus, cpu).ring;

		if (st_ring_used(ring) > ring->size / 8 * 5)
			return false;
	}
	return true;
}

u64 st_store_bytes(void)
{
	u64 bytes = st_sums_count() * sizeof(struct st_sum);
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		bytes += st_ring_used(&per_cpu(st_cpus, cpu).ring);
	return bytes;
}

unsigned int st_store_largest_dump(unsigned int kb)
{
	return min_t(unsigned int, kb * SZ_1K / 4, ST_MAX_DUMP);
}

static size_t ring_size(const struct store *of)
{
	size_t kb = of->mode == ST_MODE_COUNT ? max_t(size_t, of->kb / 4, MIN_RING_KB) : of->kb;

	return kb * SZ_1K;
}

static size_t repeats_size(const struct store *of)
{
	return of->mode == ST_MODE_COUNT ? ALIGN(sizeof(struct st_repeats), ST_RECORD_ALIGN) : 0;
}

static size_t sums_size(const struct store *of)
{
	u64 size = (u64)(of->kb - of->kb / 4) * SZ_1K * num_possible_cpus();

	return of->mode == ST_MODE_COUNT ? min_t(u64, size, ST_MAX_SUMS_SIZE) : 0;
}

static unsigned long pages_to_kb(unsigned long pages)
{
	return pages << (PAGE_SHIFT - 10);
}

int st_store_check(unsigned int kb, struct st_why *why)
{
	unsigned long most = pages_to_kb(totalram_pages()) / 2 / num_possible_cpus();

	if (kb <= most)
		return 0;
	return st_explain(why, -ENOMEM,
			  "%u KB on each of %u CPUs is more than half of RAM; set buffer_kb to %lu or less",
			  kb, num_possible_cpus(), most);
}

static void free_store(struct store *old)
{
	unsigned int cpu;

	if (!old)
		return;
	for_each_possible_cpu(cpu)
		vfree(old->buffers[cpu]);
	vfree(old->sums);
	kfree(old);
}

static bool alloc_parts(struct store *new)
{
	struct st_wanted most = { ST_MAX_DEPTH, true, true, st_store_largest_dump(new->kb) };
	size_t size = repeats_size(new) + ring_size(new) + st_largest_sample(most);
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		new->buffers[cpu] = __vmalloc(size, GFP_STORE);
		if (!new->buffers[cpu])
			return false;
	}
	new->sums = sums_size(new) ? __vmalloc(sums_size(new), GFP_STORE) : NULL;
	return new->sums || !sums_size(new);
}

static struct store *alloc_store(unsigned int kb, enum st_mode mode)
{
	struct store *new;

	if (kb > pages_to_kb(si_mem_available()) / num_possible_cpus())
		return NULL;
	new = kzalloc(struct_size(new, buffers, nr_cpu_ids), GFP_STORE);
	if (!new)
		return NULL;
	new->kb = kb;
	new->mode = mode;
	if (alloc_parts(new))
		return new;
	free_store(new);
	return NULL;
}

static void start_empty(void)
{
	unsigned int nr;

	for_each_possible_cpu(nr) {
		struct st_cpu *cpu = &per_cpu(st_cpus, nr);

		cpu->ring = (struct st_ring){};
		cpu->repeats = NULL;
		if (!store)
			continue;
		cpu->ring.data = store->buffers[nr] + repeats_size(store);
		cpu->ring.size = ring_size(store);
		cpu->repeats = repeats_size(store) ? store->buffers[nr] : NULL;
		if (cpu->repeats)
			cpu->repeats->round++;
	}
	st_sums_start(store ? store->sums : NULL, store ? sums_size(store) : 0);
}

static int refuse_if_stored(struct st_why *why)
{
	if (!st_store_bytes())
		return 0;
	if (store->mode == ST_MODE_COUNT)
		return st_explain(why, -EBUSY,
				  "that would discard the sums; set enable to 0, read folded, then write 1 to clear");
	return st_explain(why, -EBUSY,
			  "that would discard unread samples; set enable to 0, then read them or write 1 to clear");
}

int st_store_remake(unsigned int kb, enum st_mode mode, struct st_why *why)
{
	int err = refuse_if_stored(why);
	struct store *other;

	if (err)
		return err;
	other = kb ? alloc_store(kb, mode) : NULL;
	if (kb && !other)
		return st_explain(why, -ENOMEM,
				  "no memory for %u KB on each of %u CPUs; lower buffer_kb",
				  kb, num_possible_cpus());

	if (st_sampling(&st_settings))
		st_sampler_set_gate(ST_GATE_HELD);
	err = refuse_if_stored(why);
	if (!err) {
		swap(store, other);
		start_empty();
	}
	free_store(other);
	return err;
}

static void drop_samples(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		while (drop_oldest(&per_cpu(st_cpus, cpu).ring))
			cond_resched();
}

void st_store_clear(void)
{
	unsigned int nr;

	drop_samples();
	/* The worker counts a walk with interrupts masked, so it is done with that after this. */
	kick_all_cpus_sync();
	for_each_possible_cpu(nr) {
		struct st_cpu *cpu = &per_cpu(st_cpus, nr);

		cpu->counts = (struct st_counts){};
		local_set(&cpu->recursion, 0);
		cpu->rate_used = 0;
		cpu->missed_shown = 0;
	}
	start_empty();
	st_stats_clear();
}

int st_store_init(void)
{
	st_wake_init();
	return 0;
}

void st_store_exit(void)
{
	st_wake_exit();
	drop_samples();
	free_store(store);
}

struct visit {
	struct st_cpu *cpu;
	void (*func)(struct st_cpu *cpu, void *data);
	void *data;
};

static void visit_cpu(void *info)
{
	const struct visit *visit = info;

	WRITE_ONCE(visit->cpu->busy, true);
	barrier();	/* both are for the sampler's enter(), in an NMI */
	visit->func(visit->cpu, visit->data);
	barrier();
	WRITE_ONCE(visit->cpu->busy, false);
}

void st_between_samples(unsigned int nr, void (*func)(struct st_cpu *cpu, void *data), void *data)
{
	struct visit visit = { &per_cpu(st_cpus, nr), func, data };

	cpus_read_lock();
	if (cpu_online(nr))
		smp_call_function_single(nr, visit_cpu, &visit, true);
	else
		visit_cpu(&visit);
	cpus_read_unlock();
}
