// SPDX-License-Identifier: GPL-2.0
/* Each event's heaviest stacks. */
#include "event.h"
#include "sums.h"

static struct st_item item_of(const struct st_place *place)
{
	struct st_item item = { .label = place->label, .line = place->line };

	if (place->inlined_in)
		item.kind = ST_ITEM_INLINED;
	else if ((place->function || place->kernel) && !place->marker)
		item.object = place->object;
	return item;
}

static int by_weight(const struct st_sum *a, const struct st_sum *b)
{
	return st_compare(b->weight.now, a->weight.now) ?: st_by_text(a, b);
}

static void print_stack(const struct st_sum *sum)
{
	printf("%.2f%% %llu %s\n", st_share(sum->weight.now, sum->key->event->weight.now),
	       sum->weight.now, sum->key->comm);
	for (size_t i = 0; i < sum->count; i++) {
		const struct st_item *item = sum->key->items[i];

		printf("\t%s", item->label);
		if (item->line)
			printf(" at %s", item->line);
		if (item->object || item->kind == ST_ITEM_INLINED)
			printf(" (%s)", item->object ?: "inlined");
		putchar('\n');
	}
	putchar('\n');
}

/* Scripts read the first line, so the unit has one of its own, unless the weights just count. */
static void print_event(struct st_sum **sums, size_t count)
{
	const struct st_event *event = sums[0]->key->event;
	size_t shown = st_options.top && st_options.top < count ? st_options.top : count;

	printf("# %s: ", event->name);
	if (!st_sums.uncounted)
		printf("%llu samples, ", event->samples);
	printf("weight %llu, the heaviest %zu of %zu stacks\n", event->weight.now, shown, count);
	if (!st_is_plain_count(event->unit))
		printf("# weights are in %s\n", event->unit);
	putchar('\n');
	for (size_t i = 0; i < shown; i++)
		print_stack(sums[i]);
}

static void start(void)
{
	st_sums.item_of = item_of;
}

static void finish(void)
{
	st_sort_sums(by_weight);
	st_print_events(print_event);
}

const struct st_output st_heaviest_output = {
	.start = start,
	.sample = st_add_to_sums,
	.finish = finish,
};
