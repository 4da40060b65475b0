// SPDX-License-Identifier: GPL-2.0
/*
 * The selftest file: can this board be sampled?  It walks a known chain in each
 * context, with the real walker and the real names, and touches no ring.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <stacktap/arch.h>
#include <stacktap/context.h>
#include "lib/hook.h"
#include "core/sampler.h"
#include "core/stack.h"
#include "files.h"

/* An interrupt may land in one of the few places where a walk has to stop. */
#define TRIES	5

struct trial {
	struct st_sample *sample;
	struct st_symbols symbols;
	struct st_stack stack;
};

/* Each barrier keeps the call before it from becoming a jump. */
static noinline void selftest_inner(struct st_sample *sample)
{
	st_sample_aside(sample);
	barrier();
}

ST_KEEP_NAME(selftest_inner);

static noinline void selftest_middle(struct st_sample *sample)
{
	selftest_inner(sample);
	barrier();
}

ST_KEEP_NAME(selftest_middle);

static noinline void selftest_outer(void *sample)
{
	selftest_middle(sample);
	barrier();
}

ST_KEEP_NAME(selftest_outer);

static const char * const chain[] = { "selftest_inner", "selftest_middle", "selftest_outer" };

static void call_in_task(void (*func)(void *), void *data)
{
	func(data);
}

static const struct context {
	const char *name;
	void (*call)(void (*func)(void *), void *data);
} contexts[] = {
	{ "task", call_in_task },
	{ "softirq", st_call_in_softirq },
	{ "hardirq", st_call_in_hardirq },
};

/* A compiler may add a suffix to a name. */
static bool holds_chain(const struct st_stack *stack)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(chain); i++)
		if (i == stack->count || !strstarts(stack->frames[i].symbol->name, chain[i]))
			return false;
	return true;
}

static bool passes(const struct st_stack *stack)
{
	return stack->end == ST_END_ROOT && holds_chain(stack);
}

static const char *advice(const struct st_stack *stack)
{
	if (stack->end == ST_END_TRAMPOLINE)
		return "turn off kretprobes and the function_graph tracer";
	return st_arch_advice() ?: "please report this, with the kernel's version and .config";
}

static void report(struct seq_file *seq, const char *context, const struct st_stack *stack)
{
	unsigned int i;

	if (passes(stack)) {
		seq_printf(seq, "%s: ok, %u frames up to %s\n", context, stack->count,
			   stack->frames[stack->count - 1].symbol->name);
		return;
	}
	seq_printf(seq, "%s: FAIL, got", context);
	for (i = 0; i < stack->count; i++)
		seq_printf(seq, " %s", stack->frames[i].symbol->name);
	seq_printf(seq, " %s; %s\n", st_marker(stack->end) ?: "as a whole stack", advice(stack));
}

/* Returns whether the walk was right, or an error. */
static int try_context(struct seq_file *seq, const struct context *context, struct trial *trial)
{
	unsigned int tries;
	int err;

	for (tries = 1; ; tries++) {
		context->call(selftest_outer, trial->sample);
		st_symbols_seek(&trial->symbols, trial->sample->time, NULL, NULL);
		err = st_stack_resolve(&trial->stack, &trial->symbols, trial->sample);
		if (err)
			return err;
		if (passes(&trial->stack) || tries == TRIES)
			break;
	}
	report(seq, context->name, &trial->stack);
	return passes(&trial->stack);
}

static int try_all(struct seq_file *seq, struct trial *trial)
{
	bool passed = true;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(contexts); i++) {
		int result = try_context(seq, &contexts[i], trial);

		if (result < 0)
			return result;
		passed = passed && result;
	}
	seq_printf(seq, "tracepoints: %s\n",
		   IS_ENABLED(CONFIG_EVENT_TRACING) ? "ok" : "none, " ST_NO_TRACEPOINTS);
	seq_printf(seq, "result: %s\n", passed ? "ok" : "FAIL");
	return 0;
}

int st_selftest_show(struct seq_file *seq)
{
	struct trial *trial = kvzalloc(sizeof(*trial), GFP_KERNEL);
	int err = -ENOMEM;

	if (!trial)
		return err;
	trial->sample = kzalloc(st_sample_size(ST_MAX_DEPTH, 0), GFP_KERNEL);
	if (trial->sample)
		err = try_all(seq, trial);
	st_symbols_clear(&trial->symbols);
	kfree(trial->sample);
	kvfree(trial);
	return err;
}
