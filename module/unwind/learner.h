/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of learning.  learn.c weighs what the others find:
 *
 *	search.c	how a function is left, and what its prologue has done
 *	roots.c		the frames that have no ordinary caller
 *	ranges.c	the rules of the instructions around one that has its rule
 */
#ifndef STACKTAP_UNWIND_LEARNER_H
#define STACKTAP_UNWIND_LEARNER_H

#include "flow.h"
#include "rule.h"

/* The address that a rule is wanted for. */
struct st_query {
	u32 addr;
	u32 lr;			/* the hint of st_learn_interrupted(); or 0 */
	bool interrupted;
	u8 assumed;		/* an ARM condition that is taken to hold, or ST_COND_ALWAYS */
};

#define ST_RANGE_NODES	512
#define ST_RANGE_RULES	64

struct st_ranges {
	unsigned int nr_rules;
	unsigned int nr_nodes;
	struct st_rule rules[ST_RANGE_RULES];	/* the first is ST_RULE_NONE */
	struct st_range_node {
		u32 addr;
		u8 rule;
		u8 size;
	} nodes[ST_RANGE_NODES];
};

struct st_learner {
	struct st_query query;
	struct st_path at_query;	/* the state that its rule is made from */
	struct st_path at_switch;	/* a function's, as it jumps through a table */
	struct st_ranges ranges;
	struct st_flow flow;
};

/* What follows the query's address. */
struct st_sequel {
	struct st_function function;	/* if @rule is one */
	struct st_rule rule;		/* by the first way out that makes sense */
	bool certain;			/* no call that fails to return could have misled */
	bool tail_call;			/* that way is a tail call, with no call before it */
	bool calls;
	bool switches;
	bool leaves;			/* by some way, even if that gives no rule */
	bool needs_frame;		/* it uses the stack, or a callee-saved register */
	bool reads_lr;			/* before anything has changed it */
	bool cut;			/* so there may be a way out that was not found */
	u32 save;			/* of LR or a back chain, which is still to come; or 0 */
};

/* What a search from the start of a function found. */
struct st_body {
	struct st_function function;
	bool returns;			/* to the LR that it started with */
	bool passes_lr;		/* it has the address that the query has in LR */
	bool misreturns;		/* to some other word of the stack */
	bool has_frame;			/* with LR in it, at some call or the end of a path */
	bool reached;			/* the query, whose state is in @at_query */
	bool switches;			/* with a frame, whose state is in @at_switch */
	bool saves_in_cases;		/* LR is not in that frame yet */
	bool cut;
};

void st_search_sequel(struct st_learner *learner, struct st_sequel *sequel);
void st_search_body(struct st_learner *learner, u32 start, unsigned int limit,
		    struct st_body *body);

#define ST_CALLER_COLUMNS	(BIT(ST_COL_SP) | BIT(ST_COL_PC))
#define ST_ALL_COLUMNS		(BIT(ST_COLUMNS) - 1)

/* A bit for each column that @rule finds in the function at @start, once that has a frame. */
unsigned int st_prologue_agrees(struct st_learner *learner, u32 start, const struct st_rule *rule);

/* Whether the straight code before the query uses the stack, or a callee-saved register. */
bool st_follows_use_of_frame(struct st_learner *learner);

/* After st_search_body(): whether the query leads into that function as a case of its switch. */
bool st_search_case(struct st_learner *learner);

/* The same for a function that has yet to save LR there.  If so, @sequel gets the rule. */
bool st_search_to_switch(struct st_learner *learner, const struct st_body *body,
			 struct st_sequel *sequel);

/* Each of these gives @rule if it finds the query to be such a place. */
bool st_find_signal_frame(struct st_learner *learner, struct st_rule *rule);
bool st_find_coroutine_start(struct st_learner *learner, struct st_rule *rule);
bool st_find_program_start(struct st_learner *learner, struct st_rule *rule);
bool st_find_stack_switch(struct st_learner *learner, struct st_rule *rule);

/* Whether a new thread may run the code after the query too, with its parent's LR. */
bool st_may_follow_clone(struct st_learner *learner);

/*
 * Give the rule of an interrupted PC whose state is @at_query, and hand those of the code
 * after it to the text's owner.  It does neither if the paths contradict one another.
 */
void st_learn_ranges(struct st_learner *learner, struct st_function *function,
		     struct st_rule *rule);

/*
 * Whether the flow's state is that of the query.  A PC can stand after a system call that
 * never returns, as a return address can after a call.
 */
static inline bool st_is_at_query(const struct st_learner *learner)
{
	const struct st_flow *flow = &learner->flow;
	const struct st_query *query = &learner->query;

	if (flow->path.pc + flow->insn.size == query->addr)
		return flow->insn.op == (query->interrupted ? ST_DO_SYSCALL : ST_DO_CALL);
	return query->interrupted && flow->path.pc == query->addr;
}

#endif
