// SPDX-License-Identifier: GPL-2.0
/*
 * A timer seldom stops at one address twice, so the rule of an interrupted PC is carried
 * on to the instructions that follow it.  Beyond a call they may be no part of the
 * function.  So an instruction there is trusted only if it leads to a return that gives the
 * caller its registers back, or to a trusted instruction with the rule that this expects.
 */
#include <linux/kernel.h>
#include <linux/string.h>
#include "learner.h"

#define NO_RULE		0
/* Each round carries trust across at least one more backward branch. */
#define MAX_ROUNDS	8

struct survey {
	struct st_ranges *ranges;
	const struct st_function *function;
	unsigned int rule;	/* of the flow's state */
	bool stale;		/* the last instruction may have changed that */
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

/* Most instructions neither store to the stack nor write a register that a rule rests on. */
static bool may_change_rule(const struct st_abi *abi, const struct st_user_insn *insn,
			    const struct st_rule *rule)
{
	if (insn->op == ST_DO_CALL || insn->op == ST_DO_SYSCALL || rule->kind != ST_RULE_FRAME ||
	    memchr(rule->where, ST_IN_REGISTER, sizeof(rule->where)))
		return true;
	if (insn->op == ST_DO_STORE && (memchr(insn->regs, abi->fp[0], insn->nr_regs) ||
					memchr(insn->regs, abi->fp[1], insn->nr_regs) ||
					rule->indirect))
		return true;
	return st_insn_writes(insn, rule->reg) || st_insn_writes(insn, abi->sp) ||
	       st_insn_writes(insn, abi->lr) || st_insn_writes(insn, abi->fp[0]) ||
	       (abi->fp[1] != ST_NO_REG && st_insn_writes(insn, abi->fp[1]));
}

/* The rule of the flow's path, which may be that of the node that it comes from. */
static unsigned int current_rule(struct survey *survey, const struct st_flow *flow)
{
	struct st_ranges *ranges = survey->ranges;
	struct st_rule rule;

	if (!survey->stale && flow->path.from == flow->nodes.count - 2)
		return survey->rule;
	st_make_user_rule(survey->function, &flow->path.state, true, &rule);
	return intern_rule(ranges, &rule);
}

static void add_edge(struct st_ranges *ranges, const struct st_flow *flow)
{
	struct st_range_node *from = &ranges->nodes[flow->path.from];

	if (flow->path.from != ST_NO_NODE)
		from->next[from->next[0] != ST_NO_NODE] = flow->node;
}

/* While a condition is assumed, another path passes the same instructions with another SP. */
static void add_node(struct survey *survey, const struct st_flow *flow)
{
	struct st_ranges *ranges = survey->ranges;
	bool shared = flow->path.assumed != ST_COND_ALWAYS && flow->insn.cond != ST_COND_ALWAYS;

	survey->rule = current_rule(survey, flow);
	survey->stale = may_change_rule(flow->abi, &flow->insn, &ranges->rules[survey->rule]);
	ranges->nodes[flow->node] = (struct st_range_node){
		.next = { ST_NO_NODE, ST_NO_NODE },
		.rule = shared ? NO_RULE : survey->rule,
		.size = flow->insn.size,
		.trusted = !flow->path.calls,
	};
	add_edge(ranges, flow);
}

static bool returns_to_caller(const struct st_flow *flow, const struct st_function *function)
{
	return st_same(flow->caller.column[ST_COL_SP], function->caller.column[ST_COL_SP]) &&
	       st_same(flow->caller.column[ST_COL_PC], function->caller.column[ST_COL_PC]);
}

/* Returns false if a path without a call contradicts @function, or @function has changed. */
static bool survey_once(struct st_learner *learner, struct st_function *function)
{
	struct survey survey = { .ranges = &learner->ranges, .function = function, .stale = true };
	struct st_ranges *ranges = &learner->ranges;
	struct st_flow *flow = &learner->flow;
	enum st_flow_event event;

	ranges->nr_rules = 1;
	st_flow_start(flow, learner->query.addr, ST_RANGE_NODES);
	st_flow_resume(flow, &learner->at_query, learner->query.addr);
	flow->path.calls = 0;

	while ((event = st_flow_next(flow))) {
		if (flow->path.state.dynamic && !function->dynamic) {
			function->dynamic = true;
			return false;
		}
		if (event == ST_FLOW_INSN) {
			add_node(&survey, flow);
			continue;
		}
		survey.stale = true;
		if (event == ST_FLOW_JOIN) {
			if (current_rule(&survey, flow) == ranges->nodes[flow->node].rule)
				add_edge(ranges, flow);
		} else if (event != ST_FLOW_SWITCH) {
			if (returns_to_caller(flow, function))
				ranges->nodes[flow->path.from].trusted = true;
			else if (!flow->path.calls && !flow->path.state.new_stack)
				return false;
		}
	}
	return !flow->unsteady;
}

bool st_survey_ranges(struct st_learner *learner, struct st_function *function,
		      struct st_rule *rule)
{
	struct st_ranges *ranges = &learner->ranges;
	bool dynamic = function->dynamic;

	if (!survey_once(learner, function) &&
	    (dynamic == function->dynamic || !survey_once(learner, function)))
		return false;
	if (!learner->flow.nodes.count)
		return false;
	*rule = ranges->rules[ranges->nodes[0].rule];
	return rule->kind == ST_RULE_FRAME;
}

static bool spread_trust(struct st_range_node *nodes, unsigned int count)
{
	bool changed = false;
	unsigned int i;

	while (count--) {
		struct st_range_node *node = &nodes[count];

		for (i = 0; i < ARRAY_SIZE(node->next) && !node->trusted; i++) {
			node->trusted = node->next[i] != ST_NO_NODE && nodes[node->next[i]].trusted;
			changed |= node->trusted;
		}
	}
	return changed;
}

void st_report_ranges(struct st_learner *learner)
{
	const struct st_set_entry *entries = learner->flow.nodes.entries;
	struct st_range_node *nodes = learner->ranges.nodes;
	struct st_text *text = learner->flow.decoder.text;
	unsigned int count = learner->flow.nodes.count, first, nr;

	if (!text->found)
		return;
	for (nr = 0; nr < MAX_ROUNDS && spread_trust(nodes, count); nr++)
		;
	for (first = 0; first < count; first = nr) {
		u32 end = entries[first].addr + nodes[first].size;

		nr = first + 1;
		if (!nodes[first].trusted || nodes[first].rule == NO_RULE)
			continue;
		for (; nr < count && entries[nr].addr == end && nodes[nr].trusted &&
		       nodes[nr].rule == nodes[first].rule; nr++)
			end += nodes[nr].size;
		text->found(text, entries[first].addr & ~ST_THUMB, end & ~ST_THUMB,
			    &learner->ranges.rules[nodes[first].rule]);
	}
}
