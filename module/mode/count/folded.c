// SPDX-License-Identifier: GPL-2.0
/* The files that show the sums.  An open folded costs eight bytes for each node of the tree. */
#include <linux/mm.h>
#include <linux/slab.h>
#include "core/probe.h"
#include "count.h"

/* The event, the task and the keys, and two stacks with their markers. */
#define MAX_PATH	(2 + ST_MAX_KEYS + 2 * (ST_MAX_DEPTH + 1))

/* Nodes never change but for their weights.  Position 0 is the line of losses. */
struct folded {
	struct st_instance *instance;
	u64 generation;
	u32 nodes;
	u32 path[MAX_PATH];
	u64 weights[];
};

/* An instance that has had no event yet has no tree. */
static struct st_count *count_of(const struct st_instance *instance)
{
	const struct st_buffers *buffers = instance->buffers;

	return buffers && buffers->mode == &st_count_mode ? buffers->state : NULL;
}

static int prepare(struct st_instance *instance, const char *file)
{
	lockdep_assert_held(&instance->lock);
	st_buffers_flush(instance);
	st_count_probes(instance);
	if (instance->settings.mode == &st_count_mode)
		return 0;
	return st_errorf(&instance->last_error, -EINVAL,
			 "%s is for count mode; read trace_pipe or perf.data, or set mode to count",
			 file);
}

static void show_node(struct seq_file *seq, const struct st_tree *tree, u32 number)
{
	const struct st_node *node = st_tree_node(tree, number);
	const char *label = st_tree_label_text(tree, node->label);

	if (*label == ST_LABEL_FILE)
		seq_printf(seq, "%s+0x%llx", strchr(label, ' ') + 1, node->offset);
	else
		seq_puts(seq, label + 1);
}

static int folded_show(struct seq_file *seq, void *item)
{
	struct folded *folded = seq->private;
	const struct st_count *count = count_of(folded->instance);
	u32 node = (u64 *)item - folded->weights;
	unsigned int depth = 0;

	if (!node)
		seq_puts(seq, KBUILD_MODNAME ":lost;[lost];[lost]");
	for (; node; node = st_tree_node(&count->tree, node)->parent)
		folded->path[depth++] = node;
	while (depth--) {
		show_node(seq, &count->tree, folded->path[depth]);
		seq_puts(seq, depth ? ";" : "");
	}
	seq_printf(seq, " %llu\n", *(u64 *)item);
	return 0;
}

static void *find_line(struct folded *folded, loff_t *pos)
{
	while (*pos <= folded->nodes && !folded->weights[*pos])
		++*pos;
	return *pos <= folded->nodes ? &folded->weights[*pos] : NULL;
}

static void *folded_start(struct seq_file *seq, loff_t *pos)
{
	struct folded *folded = seq->private;
	const struct st_count *count;
	void *item;

	mutex_lock(&folded->instance->lock);
	count = count_of(folded->instance);
	item = find_line(folded, pos);
	if (item && folded->generation != (count ? count->generation : 0))
		return ERR_PTR(st_errorf(&folded->instance->last_error, -ESTALE,
					 "the sums were cleared meanwhile; read folded again"));
	return item;
}

static void *folded_next(struct seq_file *seq, void *item, loff_t *pos)
{
	++*pos;
	return find_line(seq->private, pos);
}

static void folded_stop(struct seq_file *seq, void *item)
{
	mutex_unlock(&((struct folded *)seq->private)->instance->lock);
}

static const struct seq_operations folded_ops = {
	.start = folded_start,
	.next = folded_next,
	.stop = folded_stop,
	.show = folded_show,
};

int st_folded_open(struct st_instance *instance, struct file *file)
{
	const struct st_count *count = count_of(instance);
	struct folded *folded;
	u32 nodes, i;
	int err;

	err = prepare(instance, "folded");
	if (err)
		return err;
	nodes = count ? count->tree.count : 0;
	folded = kvzalloc(struct_size(folded, weights, nodes + 1), GFP_KERNEL | __GFP_NOWARN);
	if (!folded || seq_open(file, &folded_ops)) {
		kvfree(folded);
		return -ENOMEM;
	}
	((struct seq_file *)file->private_data)->private = folded;

	folded->instance = instance;
	folded->generation = count ? count->generation : 0;
	folded->nodes = nodes;
	folded->weights[0] = count ? count->lost : 0;
	for_each_possible_cpu(i) {
		const struct st_cpu *cpu = per_cpu_ptr(instance->cpus, i);

		folded->weights[0] += st_missed(cpu) - cpu->missed_shown;
	}
	for (i = 1; i <= nodes; i++)
		folded->weights[i] = st_tree_node(&count->tree, i)->weight;
	if (count)
		st_objects_weigh(&instance->buffers->objects, folded->weights, nodes);
	return 0;
}

int st_build_ids_show(struct st_instance *instance, struct seq_file *seq)
{
	const struct st_count *count = count_of(instance);
	int err = prepare(instance, "build_ids");
	u32 label = 0;

	while (!err && count && (label = st_tree_earlier_label(&count->tree, label))) {
		const char *text = st_tree_label_text(&count->tree, label);

		if (*text == ST_LABEL_FILE)
			seq_printf(seq, "%s\n", text + 1);
	}
	return err;
}
