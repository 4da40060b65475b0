// SPDX-License-Identifier: GPL-2.0
/*
 * perf's ordinary file: a header, the records, the features and then the attributes.  What the
 * stream says of tasks and symbols is copied, and each sample is written with its whole chain.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <linux/bitops.h>
#include "input/records.h"
#include "event.h"
#include "table.h"

#define HEADER_SIZE		104
#define RECORD_HEADER_SIZE	8
#define SECTION_SIZE		16
#define RANGE_SIZE		12
#define STRING_ALIGN		64
#define FEATURES		3
#define ATTR_FLAGS		(BIT(18) | BIT(25))		/* sample_id_all, use_clockid */
#define CLOCK_ID		1				/* CLOCK_MONOTONIC */

/* What ends a record that is no sample: the ids, the time, the CPU and the event's id. */
#define TRAILER_SIZE		32
#define SAMPLE_SIZE		56	/* without its chain */
#define MAX_CHAIN		((UINT16_MAX - RECORD_HEADER_SIZE - SAMPLE_SIZE) / 8)

/* An event's id is its place here, from 1.  Records that belong to none go to the first. */
static const char **events;
static size_t event_count;

static const char *machine;
static FILE *file;

/* What comes before the first sample waits here, so that no file is overwritten in vain. */
static char *early;
static size_t early_size;

static void put(u64 value, unsigned int size)
{
	for (; size; size--, value >>= 8)
		putc_unlocked(value, file);
}

static void begin_record(u32 type, u16 misc, size_t size)
{
	file = file ?: open_memstream(&early, &early_size);
	if (!file)
		st_die("out of memory");
	put(type, 4);
	put(misc, 2);
	put(RECORD_HEADER_SIZE + size, 2);
}

/*
 * perf tells the functions of one module apart only by their size.  The first record for a
 * function fixes its range, so the later ones, which have its name, can each claim another.
 */
static void put_kernel_range(const u8 *body)
{
	u64 start = st_load(body, 8, false);
	u32 size = st_load(body + 8, 4, false);
	bool is_gone = st_load(body + 14, 2, false);
	static u32 largest;
	static u64 last;

	if (start == last && !is_gone) {
		largest = size > largest ? size : largest + 1;
		size = largest;
	}
	last = is_gone ? 0 : start;
	put(start, 8);
	put(size, 4);
}

static void copy_record(u32 type, u16 misc, const u8 *body, size_t size)
{
	if (type == ST_RECORD_HEADER_FEATURE && size > 12 &&
	    st_load(body, 8, false) == ST_FEATURE_CPUDESC)
		machine = st_make_name((const char *)body + 12);
	if (type == ST_RECORD_FINISHED_ROUND)
		begin_record(type, 0, 0);
	if (size < TRAILER_SIZE || (type != PERF_RECORD_MMAP && type != PERF_RECORD_MMAP2 &&
				    type != PERF_RECORD_COMM && type != PERF_RECORD_FORK &&
				    type != PERF_RECORD_KSYMBOL))
		return;
	begin_record(type, misc, size);
	if (type == PERF_RECORD_KSYMBOL) {
		put_kernel_range(body);
		body += RANGE_SIZE;
		size -= RANGE_SIZE;
	}
	fwrite(body, 1, size - 8, file);
	put(1, 8);
}

static void put_task_and_time(const struct st_sample *sample)
{
	put(sample->pid, 4);
	put(sample->tid, 4);
	put(sample->time, 8);
	put(sample->cpu, 8);
}

static void check_input(void)
{
	if (!machine)
		st_die("--perf-data needs perf.data as its input, since text has no mappings");
}

/* "perf script" shows the first record, and "perf report" sums the second. */
static void add_loss(const struct st_sample *loss)
{
	check_input();
	begin_record(PERF_RECORD_LOST, 0, 16 + TRAILER_SIZE);
	put(1, 8);
	put(loss->weight, 8);
	put_task_and_time(loss);
	put(1, 8);

	begin_record(PERF_RECORD_LOST_SAMPLES, 0, 8 + TRAILER_SIZE);
	put(loss->weight, 8);
	put_task_and_time(loss);
	put(1, 8);
}

static void open_file(void)
{
	if (file)
		fclose(file);
	file = st_open_output();
	if (fseeko(file, HEADER_SIZE, SEEK_SET))
		st_die("--perf-data needs a file in which it can seek: %s", strerror(errno));
	if (early)
		fwrite(early, 1, early_size, file);
}

static u64 id_of(const struct st_sample *sample)
{
	const char *key[2] = { sample->event, sample->unit };
	static struct st_table ids;
	struct st_entry *entry = st_table_get(&ids, key, sizeof(key));

	if (!entry->value) {
		events = st_grow(events, event_count, sizeof(*events));
		events[event_count++] = sample->event;
		entry->value = (void *)event_count;
	}
	return (size_t)entry->value;
}

static size_t make_chain(const struct st_stack *stack, u64 *chain)
{
	size_t count = 0;
	u64 last = 0;

	for (size_t i = 0; i < stack->count && count + 2 <= MAX_CHAIN; i++) {
		const struct st_place *place = stack->frames[i].place;
		u64 context = place->kernel || place->marker ? PERF_CONTEXT_KERNEL :
							       PERF_CONTEXT_USER;

		if (context != last)
			chain[count++] = context;
		chain[count++] = stack->frames[i].ip;
		last = context;
	}
	return count;
}

static void add_sample(const struct st_sample *sample)
{
	static u64 chain[MAX_CHAIN];
	size_t count = make_chain(&sample->stack, chain);
	bool in_kernel = count && chain[0] == (u64)PERF_CONTEXT_KERNEL;

	check_input();
	if (!event_count)
		open_file();
	begin_record(PERF_RECORD_SAMPLE,
		     in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		     SAMPLE_SIZE + 8 * count);
	put(id_of(sample), 8);
	put(count ? chain[1] : 0, 8);
	put_task_and_time(sample);
	put(sample->weight, 8);
	put(count, 8);
	for (size_t i = 0; i < count; i++)
		put(chain[i], 8);
}

/* "perf diff" pairs the events of two files by their type and config. */
static void put_attribute(const char *name)
{
	bool is_timer = !strcmp(name, ST_TIMER);

	put(is_timer ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW, 4);
	put(PERF_ATTR_SIZE_VER3, 4);
	put(is_timer ? PERF_COUNT_SW_CPU_CLOCK : crc32(0, (const u8 *)name, strlen(name)), 8);
	put(1, 8);		/* sample_period */
	put(ST_FIXED_FIELDS, 8);
	put(0, 8);		/* read_format */
	put(ATTR_FLAGS, 8);
	put(0, offsetof(struct perf_event_attr, clockid) -
	       offsetof(struct perf_event_attr, wakeup_events));
	put(CLOCK_ID, 4);
}

static void put_string(const char *text)
{
	size_t len = strlen(text), padding = STRING_ALIGN - len % STRING_ALIGN;

	put(len + padding, 4);
	fputs(text, file);
	put(0, padding);
}

static void put_event_descriptions(void)
{
	put(event_count, 4);
	put(PERF_ATTR_SIZE_VER3, 4);
	for (size_t i = 0; i < event_count; i++) {
		put_attribute(events[i]);
		put(1, 4);
		put_string(events[i]);
		put(i + 1, 8);
	}
}

static void put_section(u64 start, u64 end)
{
	put(start, 8);
	put(end - start, 8);
}

/* Their table must follow the records.  Returns where they end. */
static u64 put_features(u64 table)
{
	u64 at[FEATURES + 1] = { table + FEATURES * SECTION_SIZE };

	fseeko(file, at[0], SEEK_SET);
	put_string(machine);
	at[1] = ftello(file);
	put_string(machine);
	at[2] = ftello(file);
	put_event_descriptions();
	at[3] = ftello(file);

	fseeko(file, table, SEEK_SET);
	for (size_t i = 0; i < FEATURES; i++)
		put_section(at[i], at[i + 1]);
	return at[FEATURES];
}

static void finish(void)
{
	u64 data_end, ids, attributes, end;

	if (!event_count)
		st_die("no samples to write");
	data_end = ftello(file);
	ids = put_features(data_end);
	fseeko(file, ids, SEEK_SET);
	for (size_t i = 0; i < event_count; i++)
		put(i + 1, 8);
	attributes = ftello(file);
	for (size_t i = 0; i < event_count; i++) {
		put_attribute(events[i]);
		put_section(ids + 8 * i, ids + 8 * (i + 1));
	}
	end = ftello(file);

	fseeko(file, 0, SEEK_SET);
	fputs("PERFILE2", file);
	put(HEADER_SIZE, 8);
	put(PERF_ATTR_SIZE_VER3 + SECTION_SIZE, 8);
	put_section(attributes, end);
	put_section(HEADER_SIZE, data_end);
	put_section(0, 0);
	put(1 << ST_FEATURE_ARCH | 1 << ST_FEATURE_CPUDESC | 1 << ST_FEATURE_EVENT_DESC, 32);
	st_close_output(file);
}

const struct st_output st_perf_output = {
	.sample = add_sample,
	.loss = add_loss,
	.record = copy_record,
	.finish = finish,
};
