/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The count tree holds weights by stack, in fixed memory.  Stacks run from the outside in, so
 * those that start alike share nodes.  It holds names and no addresses, and so outlasts
 * processes and modules.  Its functions are for any context, and the caller serializes them.
 */
#ifndef STACKTAP_MODE_COUNT_TREE_H
#define STACKTAP_MODE_COUNT_TREE_H

#include <linux/types.h>

/* Nodes and labels are numbered from 1.  0 is the root, and what there was no room for. */
struct st_node {
	u64 weight;
	u64 offset;
	u32 parent;
	u32 label;
	u32 next;
};

struct st_tree {
	u32 *node_buckets;
	u32 *label_buckets;
	u32 mask;
	struct st_node *nodes;
	char *end;
	u32 count;		/* of nodes */
	u32 latest_label;
};

/* Start an empty tree in @memory. */
void st_tree_init(struct st_tree *tree, void *memory, size_t size);

/* Find a label, or add it. */
u32 st_tree_label(struct st_tree *tree, const char *text, size_t len);
const char *st_tree_label_text(const struct st_tree *tree, u32 label);
/* The label that was added before @label, or the latest after 0. */
u32 st_tree_earlier_label(const struct st_tree *tree, u32 label);

/* Find a child, or add it. */
u32 st_tree_child(struct st_tree *tree, u32 parent, u32 label, u64 offset);

static inline struct st_node *st_tree_node(const struct st_tree *tree, u32 node)
{
	return &tree->nodes[node - 1];
}

#endif
