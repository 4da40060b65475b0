// SPDX-License-Identifier: GPL-2.0
/* The memory holds two arrays of hash buckets, then nodes going up and labels coming down. */
#include <linux/jhash.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/string.h>
#include "tree.h"

#define BYTES_PER_BUCKET	128

/* A label's number is its distance from the memory's end. */
struct label {
	u32 next;
	u32 len;
	char text[];
};

void st_tree_init(struct st_tree *tree, void *memory, size_t size)
{
	u32 buckets = rounddown_pow_of_two(size / BYTES_PER_BUCKET);

	tree->node_buckets = memory;
	tree->label_buckets = tree->node_buckets + buckets;
	tree->mask = buckets - 1;
	tree->nodes = (struct st_node *)(tree->label_buckets + buckets);
	tree->end = memory + size;
	tree->count = 0;
	tree->latest_label = 0;
	memset(memory, 0, 2 * buckets * sizeof(u32));
}

static struct label *label_at(const struct st_tree *tree, u32 label)
{
	return (struct label *)(tree->end - label);
}

static size_t room(const struct st_tree *tree)
{
	return (char *)label_at(tree, tree->latest_label) - (char *)&tree->nodes[tree->count];
}

static size_t label_size(size_t len)
{
	return ALIGN(sizeof(struct label) + len + 1, __alignof__(struct label));
}

u32 st_tree_label(struct st_tree *tree, const char *text, size_t len)
{
	u32 *bucket = &tree->label_buckets[jhash(text, len, 0) & tree->mask], label;
	struct label *new;

	for (label = *bucket; label; label = label_at(tree, label)->next)
		if (label_at(tree, label)->len == len &&
		    !memcmp(label_at(tree, label)->text, text, len))
			return label;
	if (label_size(len) > room(tree))
		return 0;

	tree->latest_label += label_size(len);
	new = label_at(tree, tree->latest_label);
	new->next = *bucket;
	new->len = len;
	memcpy(new->text, text, len);
	new->text[len] = '\0';
	*bucket = tree->latest_label;
	return *bucket;
}

const char *st_tree_label_text(const struct st_tree *tree, u32 label)
{
	return label_at(tree, label)->text;
}

u32 st_tree_earlier_label(const struct st_tree *tree, u32 label)
{
	return label ? label - label_size(label_at(tree, label)->len) : tree->latest_label;
}

u32 st_tree_child(struct st_tree *tree, u32 parent, u32 label, u64 offset)
{
	u32 *bucket = &tree->node_buckets[jhash_3words(parent, label, offset, 0) & tree->mask];
	u32 node;

	for (node = *bucket; node; node = st_tree_node(tree, node)->next) {
		const struct st_node *child = st_tree_node(tree, node);

		if (child->parent == parent && child->label == label && child->offset == offset)
			return node;
	}
	if (sizeof(struct st_node) > room(tree))
		return 0;

	tree->nodes[tree->count++] = (struct st_node){
		.offset = offset,
		.parent = parent,
		.label = label,
		.next = *bucket,
	};
	*bucket = tree->count;
	return *bucket;
}
