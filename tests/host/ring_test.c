// SPDX-License-Identifier: GPL-2.0
/* The ring, with a writer and a reader that take seeded turns, or race. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include "lib/ring.h"
#include "unit.h"

#define SIZE	4096
#define LARGEST	1024
#define RACED	4000

struct numbered {
	struct st_record record;
	u32 number;
	u8 filling[];
};

/* The data is exactly as large as the ring may use, so that ASan sees any overrun. */
static struct st_ring ring;
static u32 written, read_back;

static int set_up(void **state)
{
	ring = (struct st_ring){ .data = malloc(SIZE + LARGEST), .size = SIZE };
	written = 0;
	read_back = 0;
	return 0;
}

static int tear_down(void **state)
{
	free(ring.data);
	return 0;
}

/* Like a walk, this may scribble on all the room that it asked for. */
static bool write_one(u32 room, u32 size)
{
	struct numbered *next;

	if (!st_ring_has_room(&ring, room) && !st_ring_find_room(&ring, room))
		return false;
	next = memset(st_ring_next_record(&ring), written, room);
	next->number = written++;
	st_ring_commit(&ring, &next->record, size);
	return true;
}

static bool read_one(void)
{
	const struct numbered *next = (const struct numbered *)st_ring_peek(&ring, ring.tail);
	u32 i;

	if (!next)
		return false;
	assert_int_equal(next->number, read_back);
	for (i = 0; i < next->record.size - sizeof(*next); i++)
		assert_int_equal(next->filling[i], (u8)read_back);
	st_ring_consume(&ring, &next->record);
	read_back++;
	return true;
}

static u32 random_size(u32 most)
{
	return ST_RECORD_ALIGN * (1 + random_below(most / ST_RECORD_ALIGN));
}

static void records_come_back_whole_and_in_order(void **state)
{
	unsigned int turn, refused = 0;

	for (turn = 0; turn < 50000; turn++) {
		u32 room = random_size(LARGEST);
		bool flood = turn / 500 % 2;

		if (random_below(4) < (flood ? 3U : 1U))
			refused += !write_one(room, random_size(room));
		else if (!read_one())
			assert_int_equal(read_back, written);
	}
	while (read_one())
		;
	assert_int_equal(read_back, written);
	assert_true(written > 10000 && refused > 1000);
}

static void an_empty_ring_takes_the_largest_record_anywhere(void **state)
{
	unsigned int turn;

	for (turn = 0; turn < 5000; turn++) {
		assert_true(write_one(LARGEST, random_size(LARGEST)));
		assert_true(read_one());
	}
}

static void a_ring_fills_to_its_last_record(void **state)
{
	unsigned int start;

	for (start = 0; start < SIZE / 64 + 1; start++) {
		while (write_one(64, 64))
			assert_int_equal(st_ring_used(&ring), (written - read_back) * 64);
		assert_int_equal(written - read_back, SIZE / 64 - 1);
		while (read_one())
			;
	}
}

/* Nothing but the ring orders the two threads, so ThreadSanitizer judges its barriers. */
static void *write_all(void *unused)
{
	while (written < RACED) {
		u32 room = random_size(LARGEST);

		if (!write_one(room, random_size(room)))
			sched_yield();
	}
	return NULL;
}

static void a_racing_reader_gets_every_record_whole(void **state)
{
	pthread_t writer;

	assert_int_equal(pthread_create(&writer, NULL, write_all, NULL), 0);
	while (read_back < RACED) {
		assert_true(st_ring_used(&ring) < SIZE);
		if (!read_one())
			sched_yield();
	}
	pthread_join(writer, NULL);
	assert_false(read_one());
}

int main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test_setup_teardown(records_come_back_whole_and_in_order,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_empty_ring_takes_the_largest_record_anywhere,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_ring_fills_to_its_last_record,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_racing_reader_gets_every_record_whole,
						set_up, tear_down),
	};

	return run_cases(cases, argv);
}
