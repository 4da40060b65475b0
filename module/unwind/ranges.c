// SPDX-License-Identifier: GPL-2.0
/*
 * A timer seldom stops at one address twice, so the rule of an interrupted PC is carried on
 * to the instructions that follow it.  That ends at each call, since what lies beyond may
 * be no part of the function.
 */
#include <linux/kernel.h>
#include <linux/string.h>
#include "learner.h"

#define NO_RULE		0
/* How far the code beyond calls is searched for an alloca(). */
#define SCAN_LIMIT	2048

struct scan {
	struct st_ranges *ranges;
	const struct st_function *function;
	unsigned int rule;	/* of the flow's state */
	u64 watched;
	bool stale;		/* the last instruction may have changed that */
	bool has_fp;		/* a frame pointer's register has pointed into the frame */
};

static unsigned int intern_rule(struct st_ranges *ranges, const struct st_rule *rule)
{
	unsigned int nr;

	for (nr = ranges->nr_rules; nr--;)
		if (!memcmp(&ranges->rules[nr], rule, sizeof(*rule)))
			return nr;
	if (ranges->nr_rules == ST_RANGE_RULES)
		return NO_RULE;
	ranges->rules[ranges->nr_rules] = *rule;
	return ranges->nr_rules++;
}

/* The registers that @rule rests on. */
static u64 watched_by(const struct st_abi *abi, const struct st_rule *rule)
{
	u64 watched = 1ULL << rule->reg | 1ULL << abi->sp | 1ULL << abi->lr;
	unsigned int i;

	for (i = 0; i < ST_FRAME_POINTERS && abi->fp[i] != ST_NO_REG; i++)
		watched |= 1ULL << abi->fp[i];
	for (i = 0; i < ST_COLUMNS; i++)
		if (rule->where[i] == ST_IN_REGISTER)
			watched |= 1ULL << rule->offset[i];
	return watched;
}

/* Most instructions neither save nor write one of those. */
static bool may_change_rule(const struct scan *scan, const struct st_user_insn *insn)
{
	return scan->ranges->rules[scan->rule].kind != ST_RULE_FRAME || insn->op == ST_DO_STORE ||
	       insn->op == ST_DO_SYSCALL || st_insn_written(insn) & scan->watched;
}

/* Past a tail call, other paths come in that have never had this function's frame. */
static void forget_frame(struct st_state *state, const struct st_abi *abi,
			 const struct st_rule *rule)
{
	if (state->popped && rule->reg == abi->sp && !rule->indirect && !rule->offset[ST_COL_SP] &&
	    rule->where[ST_COL_PC] == ST_IN_REGISTER && rule->offset[ST_COL_PC] == abi->lr &&
	    !memchr(rule->where, ST_ON_STACK, sizeof(rule->where))) {
		state->nr_slots = 0;
		state->forgetful = true;
	}
}

static void update_rule(struct scan *scan, struct st_flow *flow)
{
	struct st_state *state = &flow->path.state;
	const struct st_abi *abi = flow->abi;
	struct st_rule rule;
	unsigned int i;

	st_make_user_rule(scan->function, state, true, &rule);
	scan->rule = intern_rule(scan->ranges, &rule);
	scan->watched = watched_by(abi, &rule);
	forget_frame(state, abi, &rule);
	for (i = 0; i < ST_FRAME_POINTERS && abi->fp[i] != ST_NO_REG; i++)
		scan->has_fp |= st_comparable(state->regs[abi->fp[i]], state->regs[abi->sp]);
}

/* While a condition is assumed, another path passes the same instructions with another SP. */
static void add_node(struct scan *scan, struct st_flow *flow)
{
	bool shared = flow->path.assumed != ST_COND_ALWAYS && flow->insn.cond != ST_COND_ALWAYS;
	bool cloned = flow->node && flow->path.state.new_stack;
	struct st_ranges *ranges = scan->ranges;

	if (scan->stale || flow->path.from != flow->node - 1)
		update_rule(scan, flow);
	scan->stale = may_change_rule(scan, &flow->insn);
	ranges->nodes[ranges->nr_nodes++] = (struct st_range_node){
		.addr = flow->path.pc & ~ST_THUMB,
		.rule = shared || cloned ? NO_RULE : scan->rule,
		.size = flow->insn.size,
	};
}

/* Functions with frames of any size jump there, so no rule of this one holds for it. */
static bool enters_shared_epilogue(struct st_flow *flow)
{
	struct st_decoder *decoder = &flow->decoder;
	struct st_user_insn first;

	if (!flow->abi->frame_scratch)
		return false;
	st_decode(decoder, flow->insn.target, &first);
	return first.op == ST_DO_LOAD && flow->abi->frame_scratch >> first.rn & 1;
}

/* An earlier scan has gone on from here, but it may not have looked for an alloca(). */
static bool meets_earlier_scan(const struct scan *scan, const struct st_flow *flow)
{
	const struct st_rule *known = scan->has_fp ? NULL : st_flow_known_frame(flow);

	return known && !memcmp(known, &scan->ranges->rules[scan->rule], sizeof(*known));
}

static bool returns_to_caller(const struct st_flow *flow, const struct st_function *function)
{
	return st_same(flow->caller.column[ST_COL_SP], function->caller.column[ST_COL_SP]) &&
	       st_same(flow->caller.column[ST_COL_PC], function->caller.column[ST_COL_PC]);
}

static void drop_rules_by_sp(struct st_ranges *ranges, const struct st_abi *abi)
{
	struct st_range_node *node;

	for (node = ranges->nodes; node < ranges->nodes + ranges->nr_nodes; node++)
		if (ranges->rules[node->rule].reg == abi->sp && !ranges->rules[node->rule].indirect)
			node->rule = NO_RULE;
}

/*
 * A path through alloca() may come back to these instructions with another SP.  So if one is
 * met, this changes @function and fails.  It also fails if a path contradicts @function.
 */
static bool scan_once(struct st_learner *learner, struct st_function *function)
{
	struct scan scan = { .ranges = &learner->ranges, .function = function, .stale = true };
	struct st_ranges *ranges = &learner->ranges;
	struct st_flow *flow = &learner->flow;
	enum st_flow_event event;
	bool strayed = false;

	ranges->nr_rules = 1;
	ranges->nr_nodes = 0;
	st_flow_start(flow, learner->query.addr, SCAN_LIMIT);
	st_flow_resume(flow, &learner->at_query, learner->query.addr);
	flow->path.calls = 0;

	while ((event = st_flow_next(flow))) {
		if (flow->path.state.dynamic && !function->dynamic) {
			function->dynamic = true;
			return false;
		}
		if (flow->path.calls || ranges->nr_nodes == ST_RANGE_NODES) {
			if (function->dynamic || !scan.has_fp)
				break;
		} else if (event == ST_FLOW_INSN) {
			add_node(&scan, flow);
			if (flow->insn.op == ST_DO_BRANCH &&
			    (enters_shared_epilogue(flow) || meets_earlier_scan(&scan, flow)))
				st_flow_abandon(flow);
		} else if (st_flow_is_exit(event) && !flow->path.state.new_stack &&
			   !returns_to_caller(flow, function)) {
			/* A branch that is never taken may lead into another function. */
			if (flow->caller.column[ST_COL_PC].kind != ST_VAL_UNKNOWN)
				return false;
			strayed = true;
		}
	}
	if (strayed)
		ranges->nr_nodes = 1;
	if (flow->unsteady)
		drop_rules_by_sp(ranges, flow->abi);
	return ranges->nr_nodes;
}

static void report(const struct st_ranges *ranges, struct st_text *text)
{
	const struct st_range_node *node = ranges->nodes, *last = node + ranges->nr_nodes;

	while (node < last) {
		const struct st_range_node *first = node;
		u32 end = first->addr;

		for (; node < last && node->addr == end && node->rule == first->rule; node++)
			end += node->size;
		if (first->rule != NO_RULE)
			text->found(text, first->addr, end, &ranges->rules[first->rule]);
	}
}

void st_learn_ranges(struct st_learner *learner, struct st_function *function,
		     struct st_rule *rule)
{
	struct st_text *text = learner->flow.decoder.text;
	struct st_ranges *ranges = &learner->ranges;
	bool dynamic = function->dynamic;

	if (!scan_once(learner, function) &&
	    (dynamic == function->dynamic || !scan_once(learner, function)))
		return;
	*rule = ranges->rules[ranges->nodes[0].rule];
	if (text->found && !st_may_follow_clone(learner))
		report(ranges, text);
}
