// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "grammar.h"
#include "sums.h"
#include "table.h"

enum kind { USER, KERNEL, INLINED };

/* Keys are compared as bytes, so neither of these has padding. */
struct item {
	const char *label;
	const char *line;
	const char *object;
	unsigned long kind;
};

struct key {
	const char *event;
	const char *comm;
	struct item items[];	/* innermost first */
};

struct sum {
	const struct key *key;
	size_t count;
	u64 weight;
	u64 samples;
};

static struct st_table table;
static struct sum **sums;
static size_t sum_count;

/* Whether stacks that would give the same folded line are still told apart. */
static bool detailed;

/* Whether the number of samples is unknown. */
static bool uncounted;

static struct item item_of(const struct st_place *place)
{
	struct item item = {
		.label = place->label,
		.line = st_options.lines ? place->line : NULL,
		.kind = place->kernel ? KERNEL : USER,
	};

	if (detailed && place->inlined_in)
		item.kind = INLINED;
	else if (detailed && (place->function || place->kernel) && !place->marker)
		item.object = place->object;
	return item;
}

static struct item item_of_key(const struct st_sample *sample, unsigned int nr)
{
	struct item item = { .kind = USER };
	struct st_text key;
	char *text;

	st_find_key(sample->values, nr, &key);
	text = st_copy_text(key);
	item.label = st_intern(text);
	free(text);
	return item;
}

static size_t key_size(size_t count)
{
	return sizeof(struct key) + count * sizeof(struct item);
}

static size_t count_items(const struct st_sample *sample)
{
	const struct st_stack *stack = &sample->stack;
	struct st_text text;
	size_t count = 0;

	while (st_find_key(sample->values, count, &text))
		count++;
	for (size_t i = 0; i < stack->count; i++)
		for (const struct st_place *at = stack->frames[i].place; at; at = at->inlined_in)
			count++;
	return count;
}

static const struct key *make_key(const struct st_sample *sample, size_t count)
{
	const struct st_stack *stack = &sample->stack;
	static struct key *key;
	static size_t room;
	struct item *item;

	if (key_size(count) > room) {
		free(key);
		room = key_size(2 * count);
		key = st_alloc(room);
	}
	key->event = sample->event;
	key->comm = sample->comm;
	item = key->items;
	for (size_t i = 0; i < stack->count; i++)
		for (const struct st_place *at = stack->frames[i].place; at; at = at->inlined_in)
			*item++ = item_of(at);
	/* The event's keys stand outside the stack, the first of them outermost. */
	for (; item < key->items + count; item++)
		*item = item_of_key(sample, key->items + count - 1 - item);
	return key;
}

void st_add_to_sums(const struct st_sample *sample)
{
	size_t count = count_items(sample);
	struct st_entry *entry = st_table_get(&table, make_key(sample, count), key_size(count));
	struct sum *sum = entry->value;

	if (!sum) {
		sum = st_alloc(sizeof(*sum));
		*sum = (struct sum){ .key = (const void *)entry->key, .count = count };
		entry->value = sum;
		sums = st_grow(sums, sum_count, sizeof(*sums));
		sums[sum_count++] = sum;
	}
	sum->weight = st_add_capped(sum->weight, sample->weight);
	sum->samples++;
	uncounted |= sample->summed;
}

bool st_has_sums(void)
{
	return sum_count;
}

static int by_text(const void *a, const void *b)
{
	const struct sum *x = *(struct sum *const *)a, *y = *(struct sum *const *)b;
	int order = strcmp(x->key->event, y->key->event) ?: strcmp(x->key->comm, y->key->comm);
	size_t i = x->count, j = y->count;

	while (!order && i && j) {
		const struct item *p = &x->key->items[--i], *q = &y->key->items[--j];

		order = strcmp(p->label, q->label) ?: strcmp(p->line ?: "", q->line ?: "");
	}
	return order ?: !j - !i;
}

/* Weights of different events are in different units, so each has a ranking of its own. */
static int by_event_and_weight(const void *a, const void *b)
{
	const struct sum *x = *(struct sum *const *)a, *y = *(struct sum *const *)b;

	return strcmp(x->key->event, y->key->event) ?:
	       (x->weight < y->weight) - (x->weight > y->weight) ?: by_text(a, b);
}

static void sort_sums(int (*order)(const void *a, const void *b))
{
	if (sum_count)
		qsort(sums, sum_count, sizeof(*sums), order);
}

/* FlameGraph takes a space and a number at the end of a stack for one more weight. */
static void write_name(FILE *to, const char *name, bool last)
{
	const char *space = last ? strrchr(name, ' ') : NULL;

	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		fprintf(to, ";%.*s\\x20%s", (int)(space - name), name, space + 1);
	else
		fprintf(to, ";%s", name);
}

static void write_line(FILE *to, const struct sum *sum)
{
	fputs(sum->key->event, to);
	write_name(to, sum->key->comm, !sum->count);
	for (size_t i = sum->count; i--;) {
		const struct item *item = &sum->key->items[i];

		write_name(to, item->label, !i);
		if (item->line)
			fprintf(to, " (%s)", item->line);
		if (item->kind == KERNEL)
			fputs("_[k]", to);
	}
	fprintf(to, " %llu\n", sum->weight);
}

void st_write_folded(FILE *to)
{
	sort_sums(by_text);
	for (size_t i = 0; i < sum_count; i++)
		write_line(to, sums[i]);
}

static void print_folded(void)
{
	st_write_folded(stdout);
}

const struct st_output st_folded_output = {
	.sample = st_add_to_sums,
	.finish = print_folded,
};

static void print_stack(const struct sum *sum, u64 total)
{
	printf("%.2f%% %llu %s\n", total ? 100.0 * sum->weight / total : 0, sum->weight,
	       sum->key->comm);
	for (size_t i = 0; i < sum->count; i++) {
		const struct item *item = &sum->key->items[i];

		printf("\t%s", item->label);
		if (item->line)
			printf(" at %s", item->line);
		if (item->object || item->kind == INLINED)
			printf(" (%s)", item->object ?: "inlined");
		putchar('\n');
	}
	putchar('\n');
}

/* Return where the next event's sums start. */
static size_t print_event(size_t first)
{
	const char *event = sums[first]->key->event;
	u64 weight = 0, samples = 0;
	size_t end, shown;

	for (end = first; end < sum_count && sums[end]->key->event == event; end++) {
		weight = st_add_capped(weight, sums[end]->weight);
		samples += sums[end]->samples;
	}
	shown = st_options.top && st_options.top < end - first ? st_options.top : end - first;
	printf("# %s: ", event);
	if (!uncounted)
		printf("%llu samples, ", samples);
	printf("weight %llu, the heaviest %zu of %zu stacks\n\n", weight, shown, end - first);
	for (size_t i = first; i < first + shown; i++)
		print_stack(sums[i], weight);
	return end;
}

static void start_heaviest(void)
{
	detailed = true;
}

static void print_heaviest(void)
{
	if (!sum_count)
		puts("# no samples");
	sort_sums(by_event_and_weight);
	for (size_t i = 0; i < sum_count;)
		i = print_event(i);
}

const struct st_output st_heaviest_output = {
	.start = start_heaviest,
	.sample = st_add_to_sums,
	.finish = print_heaviest,
};
