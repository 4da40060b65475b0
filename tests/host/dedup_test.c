// SPDX-License-Identifier: GPL-2.0
/* Count mode's first stage: whatever is merged, each kind of sample keeps its own sum. */
#include <pthread.h>
#include <sched.h>
#include "core/dedup.h"
#include "unit.h"

#define SIZE		65536
#define MOST_FRAMES	7
#define LARGEST		st_sample_size(MOST_FRAMES, 0)
#define KINDS		4096
#define RACED_ROUNDS	100

struct total {
	u64 hits;
	u64 weight;
};

static struct {
	struct st_ring ring;
	struct st_dedup *dedup;
} cpu;
static struct total given[KINDS], folded[KINDS];
static unsigned int records, lost;

static int set_up(void **state)
{
	cpu.ring = (struct st_ring){ .data = malloc(SIZE + LARGEST), .size = SIZE };
	cpu.dedup = calloc(1, sizeof(*cpu.dedup));
	st_dedup_next_round(cpu.dedup);
	memset(given, 0, sizeof(given));
	memset(folded, 0, sizeof(folded));
	records = 0;
	lost = 0;
	return 0;
}

static int tear_down(void **state)
{
	free(cpu.ring.data);
	free(cpu.dedup);
	return 0;
}

/*
 * Each bit of @kind changes one field.  The hash leaves some of them out, so such
 * kinds always share a slot.  The pid, which is not compared, tells the reader the kind.
 */
static unsigned long *fill(struct st_sample *sample, unsigned int kind)
{
	unsigned long *end;

	memset(sample, 0, LARGEST);
	sample->pid = kind;
	sample->comm[0] = kind & 1;
	sample->comm[ARRAY_SIZE(sample->comm) - 1] = kind & 2;
	sample->kernel_frames = kind & 4 ? 4 : 2;
	sample->user_frames = kind & 8 ? 3 : 1;
	sample->kernel_end = kind & 16 ? ST_END_DEPTH : ST_END_ROOT;
	sample->user_end = kind & 32 ? ST_END_FAULT : ST_END_ROOT;
	sample->spec.depth = kind & 64;
	sample->handle = (void *)(kind & 128UL);
	sample->event = (void *)(kind & 256UL);
	end = st_sample_regs(sample);
	sample->frames[0] = kind & 512;
	sample->frames[1] = kind & 1024;
	end[-1] = kind & 2048;
	return end;
}

/* As the sampler does. */
static void hit(unsigned int kind)
{
	struct st_sample *sample = st_ring_next_record(&cpu.ring);
	unsigned long *end;

	if (!st_ring_has_room(&cpu.ring, LARGEST) && !st_ring_find_room(&cpu.ring, LARGEST)) {
		lost++;
		return;
	}
	end = fill(sample, kind);
	sample->weight = random_bits() >> 24;
	given[kind].hits++;
	given[kind].weight += sample->weight;
	if (!st_dedup_merge(cpu.dedup, &cpu.ring, sample, end))
		st_ring_commit(&cpu.ring, &sample->record, (char *)end - (char *)sample);
}

/* A few kinds are common, and all occur. */
static unsigned int random_kind(void)
{
	return random_below(1U << random_below(13));
}

static u32 freeze(void)
{
	st_dedup_next_round(cpu.dedup);
	return cpu.ring.head;
}

static void fold_up_to(u32 frozen)
{
	while (cpu.ring.tail != frozen) {
		const struct st_sample *sample = st_sample_at(&cpu.ring, cpu.ring.tail);

		folded[sample->pid].hits += sample->hits;
		folded[sample->pid].weight += sample->weight;
		records++;
		st_ring_consume(&cpu.ring, &sample->record);
	}
}

static void check_sums(void)
{
	fold_up_to(freeze());
	assert_memory_equal(folded, given, sizeof(given));
}

static void equal_samples_share_one_record(void **state)
{
	unsigned int turn;

	for (turn = 0; turn < 10000; turn++)
		hit(KINDS - 1);
	check_sums();
	assert_int_equal(records, 1);
}

/* A slot is made to lead to the other record, as if their hashes were equal. */
static void samples_that_differ_in_one_field_stay_apart(void **state)
{
	unsigned int bit, slot;

	for (bit = 1; bit < KINDS; bit *= 2) {
		u32 first = cpu.ring.head;

		hit(0);
		for (slot = 0; slot < ARRAY_SIZE(cpu.dedup->slots); slot++) {
			cpu.dedup->slots[slot].round = cpu.dedup->round;
			cpu.dedup->slots[slot].offset = first;
		}
		hit(bit);
		check_sums();
	}
}

static void each_kind_keeps_its_sum_through_rounds_and_losses(void **state)
{
	unsigned int round, turn, hits = 0;

	for (round = 0; round < 100; round++) {
		u32 frozen = freeze();

		for (turn = random_below(1000); turn; turn--, hits++) {
			hit(random_kind());
			if (!random_below(500))
				fold_up_to(frozen);
		}
		fold_up_to(frozen);
	}
	check_sums();
	assert_in_range(lost, 100, hits / 2);
	assert_in_range(records, hits / 10, hits * 3 / 4);
}

/* The IPI by which the reader has the writer's CPU freeze its records. */
static enum { IDLE, ASKED, OVER } call;
static u32 answer;

static void *write_until_over(void *unused)
{
	unsigned int turn;
	int seen;

	do {
		seen = __atomic_load_n(&call, __ATOMIC_ACQUIRE);
		if (seen == ASKED) {
			answer = freeze();
			__atomic_store_n(&call, IDLE, __ATOMIC_RELEASE);
		}
		for (turn = 0; turn < 200; turn++)
			hit(random_kind());
		sched_yield();
	} while (seen != OVER);
	return NULL;
}

static void a_racing_reader_gets_records_that_no_longer_change(void **state)
{
	unsigned int round;
	pthread_t writer;

	assert_int_equal(pthread_create(&writer, NULL, write_until_over, NULL), 0);
	for (round = 0; round < RACED_ROUNDS; round++) {
		__atomic_store_n(&call, ASKED, __ATOMIC_RELEASE);
		while (__atomic_load_n(&call, __ATOMIC_ACQUIRE) == ASKED)
			sched_yield();
		fold_up_to(answer);
	}
	__atomic_store_n(&call, OVER, __ATOMIC_RELEASE);
	pthread_join(writer, NULL);
	check_sums();
	assert_true(records > RACED_ROUNDS);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test_setup_teardown(equal_samples_share_one_record, set_up, tear_down),
		cmocka_unit_test_setup_teardown(samples_that_differ_in_one_field_stay_apart,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(each_kind_keeps_its_sum_through_rounds_and_losses,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_racing_reader_gets_records_that_no_longer_change,
						set_up, tear_down),
	};

	return run_cases(cases, argv);
}
