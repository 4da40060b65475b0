// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "input/grammar.h"
#include "event.h"
#include "sums.h"
#include "table.h"

struct st_sums st_sums;

static const struct st_item *intern_item(struct st_item item)
{
	static struct st_table items;
	struct st_entry *entry = st_table_get(&items, &item, offsetof(struct st_item, nr));

	if (!entry->value) {
		item.nr = st_sums.item_count++;
		entry->value = memcpy(st_alloc(sizeof(item)), &item, sizeof(item));
	}
	return entry->value;
}

static const struct st_item *item_of(const struct st_place *place)
{
	if (unlikely(!place->item))
		((struct st_place *)place)->item = intern_item(st_sums.item_of(place));
	return place->item;
}

static const struct st_item *item_of_key(struct st_text key)
{
	char *text = st_copy_text(key);
	const struct st_item *item = intern_item((struct st_item){ .label = st_intern(text) });

	free(text);
	return item;
}

static struct st_event *event_of(const struct st_sample *sample)
{
	const char *key[2] = { sample->event, sample->unit };
	static struct st_table events;
	struct st_entry *entry;

	/* One capture's hits are another's counts, if that is text. */
	if (st_options.base && st_is_plain_count(sample->unit))
		key[1] = NULL;
	entry = st_table_get(&events, key, sizeof(key));
	if (!entry->value) {
		struct st_event *event = st_alloc(sizeof(*event));

		event->name = sample->event;
		event->unit = sample->unit;
		event->nr = st_sums.event_count;
		st_sums.event = st_grow(st_sums.event, st_sums.event_count, sizeof(event));
		st_sums.event[st_sums.event_count++] = event;
		entry->value = event;
	}
	return entry->value;
}

static size_t key_size(size_t count)
{
	return sizeof(struct st_sum_key) + count * sizeof(struct st_item *);
}

/* The key that is being made. */
static struct st_sum_key *draft;
static size_t room;

static void make_room(void)
{
	struct st_sum_key *old = draft;

	draft = st_alloc(key_size(2 * room + 1));
	if (old)
		memcpy(draft, old, key_size(room));
	free(old);
	room = 2 * room + 1;
}

static void add_item(size_t *count, const struct st_item *item)
{
	if (unlikely(*count == room))
		make_room();
	draft->items[(*count)++] = item;
}

/* The event's keys stand outside the stack, the first of them outermost. */
static size_t add_items(const struct st_sample *sample)
{
	const struct st_stack *stack = &sample->stack;
	unsigned int keys = 0;
	struct st_text key;
	size_t count = 0;

	for (size_t i = 0; i < stack->count; i++)
		for (const struct st_place *at = stack->frames[i].place; at; at = at->inlined_in)
			add_item(&count, item_of(at));
	while (st_find_key(sample->values, keys, &key))
		keys++;
	while (keys-- && st_find_key(sample->values, keys, &key))
		add_item(&count, item_of_key(key));
	return count;
}

static void add_weight(struct st_weights *weights, u64 weight)
{
	u64 *sum = st_reading.is_base ? &weights->base : &weights->now;

	*sum = st_add_capped(*sum, weight);
}

void st_add_to_sums(const struct st_sample *sample)
{
	/* Two recordings have different ids for one thread. */
	bool has_ids = st_sums.by_thread && !st_options.base;
	size_t count = st_sums.by_thread ? 0 : add_items(sample);
	struct st_event *event = event_of(sample);
	static struct st_table table;
	struct st_entry *entry;
	struct st_sum *sum;

	if (!draft)
		make_room();
	draft->event = event;
	draft->comm = sample->comm;
	draft->pid = has_ids ? sample->pid : 0;
	draft->tid = has_ids ? sample->tid : 0;
	entry = st_table_get(&table, draft, key_size(count));
	sum = entry->value;
	if (!sum) {
		sum = st_alloc(sizeof(*sum));
		*sum = (struct st_sum){ .key = (const void *)entry->key, .count = count };
		entry->value = sum;
		st_sums.sum = st_grow(st_sums.sum, st_sums.count, sizeof(sum));
		st_sums.sum[st_sums.count++] = sum;
	}
	add_weight(&sum->weight, sample->weight);
	add_weight(&event->weight, sample->weight);
	event->samples += !st_reading.is_base;
	st_sums.uncounted |= sample->summed;
}

int st_by_text(const struct st_sum *a, const struct st_sum *b)
{
	int order = strcmp(a->key->comm, b->key->comm) ?: st_compare(a->key->tid, b->key->tid);
	size_t i = a->count, j = b->count;

	while (!order && i && j) {
		const struct st_item *p = a->key->items[--i], *q = b->key->items[--j];

		if (p != q)
			order = strcmp(p->label, q->label) ?: strcmp(p->line ?: "", q->line ?: "");
	}
	return order ?: !j - !i;
}

static int by_event(const void *a, const void *b, void *then)
{
	const struct st_sum *x = *(struct st_sum *const *)a, *y = *(struct st_sum *const *)b;
	const struct st_event *p = x->key->event, *q = y->key->event;
	int (*order)(const struct st_sum *a, const struct st_sum *b) = then;

	if (p != q)
		return strcmp(p->name, q->name) ?: strcmp(p->unit, q->unit);
	return order ? order(x, y) : 0;
}

void st_sort_sums(int (*order)(const struct st_sum *a, const struct st_sum *b))
{
	if (st_sums.count)
		qsort_r(st_sums.sum, st_sums.count, sizeof(*st_sums.sum), by_event, order);
}

void st_print_events(void (*print)(struct st_sum **sums, size_t count))
{
	struct st_sum **sum = st_sums.sum;

	if (!st_sums.count)
		puts("# no samples");
	for (size_t first = 0, end = 0; first < st_sums.count; first = end) {
		while (end < st_sums.count && sum[end]->key->event == sum[first]->key->event)
			end++;
		print(sum + first, end - first);
	}
}

const struct st_event *st_main_event(void)
{
	const struct st_event *best = st_sums.event[0];

	for (size_t i = 0; i < st_sums.event_count; i++) {
		const struct st_event *event = st_sums.event[i];

		if (event->samples && !strcmp(event->name, ST_TIMER))
			return event;
		if (event->samples > best->samples)
			best = event;
	}
	return best;
}
