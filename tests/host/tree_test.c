// SPDX-License-Identifier: GPL-2.0
/* Count mode's tree of names, beside plain arrays that say what it should hold. */
#include <stdlib.h>
#include <string.h>
#include <shim/kernel.h>
#include "mode/count/tree.h"
#include "unit.h"

#define MOST		4096
#define LONGEST		40

static struct {
	char text[LONGEST + 1];
	u32 number;
} labels[MOST];
static struct st_node nodes[MOST];
static u32 nr_labels, nr_nodes, refusals;
static struct st_tree tree;
static void *memory;

/* The memory is exactly as large as the table, and dirty. */
static void start(size_t size)
{
	free(memory);
	memory = memset(malloc(size), 0xa5, size);
	st_tree_init(&tree, memory, size);
	nr_labels = 0;
	nr_nodes = 0;
	refusals = 0;
}

/* Most are short, so that they repeat and begin one another.  The text has no NUL at its end. */
static void add_label(void)
{
	size_t len = random_below(random_below(8) ? 6 : LONGEST + 1), i;
	char text[LONGEST + 1];
	u32 number;

	for (i = 0; i < sizeof(text); i++)
		text[i] = 'a' + random_below(2);
	number = st_tree_label(&tree, text, len);
	text[len] = '\0';

	for (i = 0; i < nr_labels && strcmp(labels[i].text, text); i++)
		;
	if (i < nr_labels) {
		assert_int_equal(number, labels[i].number);
	} else if (number) {
		memcpy(labels[i].text, text, sizeof(text));
		labels[nr_labels++].number = number;
	} else {
		refusals++;
	}
}

static void add_stack(void)
{
	u32 parent = 0, depth, i;

	for (depth = 1 + random_below(4); depth; depth--) {
		u32 label = labels[random_below(1 + random_below(nr_labels)) / 8].number;
		u64 offset = (u64)random_below(2) << 32;
		u32 node = st_tree_child(&tree, parent, label, offset);

		for (i = 0; i < nr_nodes; i++)
			if (nodes[i].parent == parent && nodes[i].label == label &&
			    nodes[i].offset == offset)
				break;
		if (i == nr_nodes && !node) {
			refusals++;
			return;
		}
		assert_int_equal(node, i + 1);
		if (i == nr_nodes)
			nodes[nr_nodes++] = (struct st_node){ 0, offset, parent, label };
		parent = node;
	}
	st_tree_node(&tree, parent)->weight += ~0U;
	nodes[parent - 1].weight += ~0U;
}

static void check_all(void)
{
	u32 label = 0, i;

	for (i = nr_labels; i--;) {
		label = st_tree_earlier_label(&tree, label);
		assert_int_equal(label, labels[i].number);
		assert_string_equal(st_tree_label_text(&tree, label), labels[i].text);
	}
	assert_int_equal(st_tree_earlier_label(&tree, label), 0);

	assert_int_equal(tree.count, nr_nodes);
	for (i = 0; i < nr_nodes; i++)
		assert_memory_equal(st_tree_node(&tree, i + 1), &nodes[i],
				    offsetof(struct st_node, next));
}

static void fill(void)
{
	while (refusals < 200) {
		if (!nr_labels || !random_below(3))
			add_label();
		else
			add_stack();
	}
}

static void a_table_keeps_all_that_it_took_until_it_is_full_and_after(void **state)
{
	unsigned int turn;

	for (turn = 0; turn < 60; turn++) {
		start(1024 * (1 + random_below(24)));
		fill();
		check_all();
	}
}

/* Buckets take a sixteenth at most.  A label has a head of two words and is padded to one. */
static void a_table_refuses_only_when_its_memory_is_used(void **state)
{
	size_t size, used, i;

	for (size = 1024; size <= 32768; size *= 2) {
		start(size);
		fill();
		used = size / 16 + nr_nodes * sizeof(struct st_node);
		for (i = 0; i < nr_labels; i++)
			used += 8 + ALIGN(strlen(labels[i].text) + 1, 4);
		assert_in_range(used, size - sizeof(struct st_node) + 1, size);
	}
}

static void a_new_start_forgets_everything(void **state)
{
	start(4096);
	fill();
	st_tree_init(&tree, memory, 4096);
	nr_labels = 0;
	nr_nodes = 0;
	refusals = 0;
	check_all();
	fill();
	check_all();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(a_table_keeps_all_that_it_took_until_it_is_full_and_after),
		cmocka_unit_test(a_table_refuses_only_when_its_memory_is_used),
		cmocka_unit_test(a_new_start_forgets_everything),
	};

	return run_cases(cases, argv);
}
