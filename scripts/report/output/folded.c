// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, with the base's weights too for a flame graph of differences. */
#include <string.h>
#include "sums.h"

/* From one recording to the next, samples fall on other addresses of a function. */
struct st_item st_folded_item(const struct st_place *place)
{
	return (struct st_item){
		.label = st_options.base ? place->whole : place->label,
		.line = st_options.lines ? place->line : NULL,
		.kind = place->kernel ? ST_ITEM_KERNEL : ST_ITEM_USER,
	};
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

static void write_line(FILE *to, const struct st_sum *sum)
{
	const struct st_weights *total = &sum->key->event->weight;

	fputs(sum->key->event->name, to);
	write_name(to, sum->key->comm, !sum->count);
	for (size_t i = sum->count; i--;) {
		const struct st_item *item = sum->key->items[i];

		write_name(to, item->label, !i);
		if (item->line)
			fprintf(to, " (%s)", item->line);
		if (item->kind == ST_ITEM_KERNEL)
			fputs("_[k]", to);
	}
	/* The base is scaled, so that the colours compare shares, as the tables do. */
	if (st_options.base)
		fprintf(to, " %.2f", st_share(sum->weight.base, total->base) * total->now / 100);
	fprintf(to, " %llu\n", sum->weight.now);
}

void st_write_folded(FILE *to, const char *unit)
{
	st_sort_sums(st_by_text);
	for (size_t i = 0; i < st_sums.count; i++)
		if (!unit || st_sums.sum[i]->key->event->unit == unit)
			write_line(to, st_sums.sum[i]);
}

static void start(void)
{
	st_sums.item_of = st_folded_item;
}

static void finish(void)
{
	st_write_folded(stdout, NULL);
}

const struct st_output st_folded_output = {
	.start = start,
	.sample = st_add_to_sums,
	.finish = finish,
};
