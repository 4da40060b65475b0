/* SPDX-License-Identifier: GPL-2.0 */
/* Weights summed by event, thread and stack.  Memory grows with distinct stacks alone. */
#ifndef REPORT_SUMS_H
#define REPORT_SUMS_H

#include "report.h"

/* A frame or a key, as far as the output tells them apart.  Equal items are the same pointer. */
struct st_item {
	const char *label;
	const char *line;
	const char *object;
	enum { ST_ITEM_USER, ST_ITEM_KERNEL, ST_ITEM_INLINED } kind;
	unsigned int nr;	/* from 0, in the order in which they came */
};

struct st_weights {
	u64 now;
	u64 base;
};

/* The same name with another unit is another event. */
struct st_event {
	const char *name;
	const char *unit;
	struct st_weights weight;
	u64 samples;
	unsigned int nr;
};

struct st_sum {
	struct st_weights weight;
	const struct st_sum_key {
		const struct st_event *event;
		const char *comm;
		s32 pid;			/* both are 0, unless sums are by thread */
		s32 tid;
		const struct st_item *items[];	/* innermost first, and then the event's keys */
	} *key;
	size_t count;
};

extern struct st_sums {
	/* An output sets one of these before the first sample. */
	struct st_item (*item_of)(const struct st_place *place);
	bool by_thread;

	struct st_sum **sum;
	size_t count;
	struct st_event **event;
	size_t event_count;
	size_t item_count;
	bool uncounted;		/* folded lines do not say how many samples they stand for */
} st_sums;

void st_add_to_sums(const struct st_sample *sample);

/* Sort by event, and then by @order, which gets two struct st_sum. */
void st_sort_sums(int (*order)(const struct st_sum *a, const struct st_sum *b));
int st_by_text(const struct st_sum *a, const struct st_sum *b);

/* Call @print for each event's sums, once they are sorted. */
void st_print_events(void (*print)(struct st_sum **sums, size_t count));

/* cpu-clock if it is there, and else the one with most samples.  There must be one. */
const struct st_event *st_main_event(void);

static inline double st_share(u64 part, u64 whole)
{
	return whole ? 100.0 * part / whole : 0;
}

/* folded.c */

struct st_item st_folded_item(const struct st_place *place);

/* Write the stacks that are weighed in @unit, or all for NULL. */
void st_write_folded(FILE *to, const char *unit);

#endif
