// SPDX-License-Identifier: GPL-2.0
/*
 * The tables by function and by thread.  With a base they compare shares, since two recordings
 * are seldom equally long.
 */
#include <stdlib.h>
#include <string.h>
#include "sums.h"

struct row {
	const struct st_item *item;
	const struct st_sum *last;	/* that has added to @total */
	struct st_weights self;
	struct st_weights total;
};

static void add_weights(struct st_weights *to, const struct st_weights *more)
{
	to->now = st_add_capped(to->now, more->now);
	to->base = st_add_capped(to->base, more->base);
}

/* Without a base this is the share. */
static double change(const struct st_weights *weights, const struct st_event *event)
{
	return st_share(weights->now, event->weight.now) -
	       st_share(weights->base, event->weight.base);
}

static int by_change(const struct st_weights *a, const struct st_weights *b,
		     const struct st_event *event)
{
	double x = change(a, event), y = change(b, event);

	return (x < y) - (x > y);
}

static size_t rows_to_show(size_t count)
{
	return st_options.top && st_options.top < count ? st_options.top : count;
}

static void print_head(const struct st_event *event, const char *columns)
{
	static bool follows;

	printf("%s# %s: %llu %s", follows ? "\n" : "", event->name, event->weight.now, event->unit);
	if (st_options.base)
		printf(", and %llu in the base", event->weight.base);
	printf("\n#%s\n", columns);
	follows = true;
}

static void print_change(const struct st_weights *weights, const struct st_event *event)
{
	printf(st_options.base ? "%+7.2f%% " : "%7.2f%% ", change(weights, event));
}

/* A program may lie elsewhere in the base, and folded text does not name a kernel's modules. */
static struct st_item item_of(const struct st_place *place)
{
	bool has_object = (place->function || place->kernel) && !place->marker && !st_options.base;

	return (struct st_item){
		.label = place->whole,
		.object = has_object ? place->object : NULL,
		.kind = place->kernel ? ST_ITEM_KERNEL : ST_ITEM_USER,
	};
}

static int by_self_and_total(const void *a, const void *b, void *event)
{
	const struct row *x = a, *y = b;

	return by_change(&x->self, &y->self, event) ?: by_change(&x->total, &y->total, event) ?:
	       st_compare(y->self.now, x->self.now) ?: strcmp(x->item->label, y->item->label) ?:
	       st_compare(x->item->nr, y->item->nr);
}

/* A function that calls itself counts once in a stack.  Returns the number of rows. */
static size_t fill_rows(struct row *rows, struct st_sum **sums, size_t count)
{
	static struct row **row_of;
	size_t used = 0;

	row_of = row_of ?: st_alloc(st_sums.item_count * sizeof(*row_of));
	for (struct st_sum **sum = sums; sum < sums + count; sum++) {
		for (size_t i = 0; i < (*sum)->count; i++) {
			const struct st_item *item = (*sum)->key->items[i];
			struct row *row = row_of[item->nr];

			if (!row) {
				row = &rows[used++];
				*row = (struct row){ .item = item };
				row_of[item->nr] = row;
			}
			if (!i)
				add_weights(&row->self, &(*sum)->weight);
			if (row->last != *sum)
				add_weights(&row->total, &(*sum)->weight);
			row->last = *sum;
		}
	}
	for (size_t i = 0; i < used; i++)
		row_of[rows[i].item->nr] = NULL;
	return used;
}

static void print_function(const struct row *row, const struct st_event *event)
{
	const struct st_item *item = row->item;

	print_change(&row->self, event);
	print_change(&row->total, event);
	if (st_options.base)
		printf("%12llu %12llu  %s", row->self.base, row->self.now, item->label);
	else
		printf("%12llu %12llu  %s", row->self.now, row->total.now, item->label);
	if (item->object || item->kind == ST_ITEM_KERNEL)
		printf(" (%s)", item->object ?: "[kernel]");
	putchar('\n');
}

static void print_functions(struct st_sum **sums, size_t count)
{
	const struct st_event *event = sums[0]->key->event;
	static struct row *rows;

	rows = rows ?: st_alloc(st_sums.item_count * sizeof(*rows));
	count = fill_rows(rows, sums, count);
	qsort_r(rows, count, sizeof(*rows), by_self_and_total, (void *)event);
	print_head(event, st_options.base ?
		   "   self    total    base self     now self  function" :
		   "   self    total         self        total  function");
	for (size_t i = 0; i < rows_to_show(count); i++)
		print_function(&rows[i], event);
}

static void start_functions(void)
{
	st_sums.item_of = item_of;
}

static void finish_functions(void)
{
	st_sort_sums(NULL);
	st_print_events(print_functions);
}

const struct st_output st_functions_output = {
	.start = start_functions,
	.sample = st_add_to_sums,
	.finish = finish_functions,
	.compares = true,
};

static int by_weight(const struct st_sum *a, const struct st_sum *b)
{
	return by_change(&a->weight, &b->weight, a->key->event) ?: st_by_text(a, b);
}

static void print_threads(struct st_sum **sums, size_t count)
{
	const struct st_event *event = sums[0]->key->event;

	print_head(event, st_options.base ? "  share         base          now  thread" :
		   st_sums.uncounted ? "  share       weight  thread" :
		   "  share       weight      pid/tid      thread");
	for (size_t i = 0; i < rows_to_show(count); i++) {
		const struct st_sum *sum = sums[i];

		print_change(&sum->weight, event);
		if (st_options.base)
			printf("%12llu ", sum->weight.base);
		printf("%12llu  ", sum->weight.now);
		if (!st_options.base && !st_sums.uncounted)
			printf("%7d/%-7d  ", sum->key->pid, sum->key->tid);
		puts(sum->key->comm);
	}
}

static void start_threads(void)
{
	st_sums.by_thread = true;
}

static void finish_threads(void)
{
	st_sort_sums(by_weight);
	st_print_events(print_threads);
}

const struct st_output st_threads_output = {
	.start = start_threads,
	.sample = st_add_to_sums,
	.finish = finish_threads,
	.needs_no_stack = true,
	.compares = true,
};
