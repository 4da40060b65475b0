// SPDX-License-Identifier: GPL-2.0
/*
 * There are two ways to a rule.  The code that follows an address must give the caller its
 * registers back, and so shows where they are.  The code from the function's start must
 * have put them there.  The first way fails where a function never returns, and the second
 * behind a jump table.
 */
#include <linux/kernel.h>
#include "learner.h"

/* A function has made its first call by then, if its prologue is of any interest. */
#define AGREEMENT_LIMIT	512
/* Shrink-wrapping may put the first of them before the frame is whole. */
#define AGREEMENT_TRIES	3

/* The end of an interpreter's case, which picks the next, is no longer. */
#define DISPATCH_INSNS	24

static void init_function(const struct st_learner *learner, struct st_function *function)
{
	const struct st_abi *abi = learner->flow.abi;
	unsigned int i;

	*function = (struct st_function){ .abi = abi, .thumb = learner->query.addr & ST_THUMB };
	function->caller.column[ST_COL_SP] = st_initial(abi->sp);
	function->caller.column[ST_COL_PC] = st_initial(abi->lr);
	for (i = 0; i < ST_FRAME_POINTERS; i++)
		function->caller.column[ST_COL_FP0 + i] = st_initial(abi->fp[i]);
}

/* A function with no prologue may use neither the stack nor a register that it must keep. */
static bool needs_frame(const struct st_abi *abi, const struct st_user_insn *insn)
{
	return insn->op == ST_DO_CALL || insn->rn == abi->sp ||
	       st_insn_written(insn) & ~(abi->call_clobbers | 1ULL << abi->pc);
}

static void add_instruction(struct st_flow *flow, struct st_sequel *sequel)
{
	const struct st_user_insn *insn = &flow->insn;
	const struct st_abi *abi = flow->abi;

	sequel->calls |= insn->op == ST_DO_CALL;
	sequel->needs_frame = sequel->needs_frame || needs_frame(abi, insn);
	if (sequel->save || !st_same(flow->path.state.regs[abi->lr], st_initial(abi->lr)))
		return;
	if (abi->isa->classify(&flow->decoder, flow->path.pc) & ST_SAVES_LR ||
	    st_starts_back_chain(abi, insn))
		sequel->save = flow->path.pc;
	sequel->reads_lr |= sequel->save || (insn->op == ST_DO_ADD && insn->rn == abi->lr);
}

/* What is left of such a function is a tail call, though it may look like a switch. */
static bool follows_pop_of_lr(struct st_flow *flow, u32 addr)
{
	const struct st_abi *abi = flow->abi;
	struct st_user_insn insn;

	return st_decode_before(&flow->decoder, addr, &insn) && insn.op == ST_DO_LOAD &&
	       insn.cond == ST_COND_ALWAYS && insn.rn == abi->sp && insn.writeback > 0 &&
	       st_insn_writes(&insn, abi->lr) && !st_insn_writes(&insn, abi->pc);
}

static void start_at_query(struct st_learner *learner)
{
	struct st_flow *flow = &learner->flow;

	st_flow_start(flow, learner->query.addr, ST_MAX_NODES);
	if (learner->query.interrupted) {
		flow->path.assumed = learner->query.assumed;
		flow->path.state.popped = follows_pop_of_lr(flow, learner->query.addr);
	} else {
		st_state_return(&flow->path.state, flow->abi);
		flow->path.calls = 1;
	}
	learner->at_query = flow->path;
}

/* LR is about to be stored through SP, and the way out loads it through a frame pointer. */
static bool reads_unsaved_lr(const struct st_abi *abi, const struct st_sequel *sequel,
			     const struct st_user_insn *first)
{
	const struct st_rule *rule = &sequel->rule;

	if (rule->reg == abi->sp || rule->where[ST_COL_PC] != ST_ON_STACK)
		return false;
	/* PowerPC has moved LR to another register by then. */
	return sequel->save || (first->op == ST_DO_STORE && first->rn == abi->sp &&
				first->imm == rule->offset[ST_COL_PC]);
}

/* Where the caller is, in the flow's terms, if @rule holds for its state. */
static void follow_rule(const struct st_flow *flow, const struct st_rule *rule,
			struct st_caller_regs *caller)
{
	unsigned int column;

	for (column = 0; column < ST_COLUMNS; column++)
		caller->column[column] = st_rule_value(flow->abi, &flow->path.state, rule, column);
}

/* A lookup takes long, and one of these is never far.  Past a call lies any function's code. */
static bool is_worth_lookup(const struct st_flow *flow, enum st_flow_event event)
{
	return event == ST_FLOW_INSN && !flow->path.calls &&
	       (flow->insn.op == ST_DO_BRANCH || flow->insn.op == ST_DO_CALL);
}

/*
 * An instruction whose rule is known is as good as a way out, if the query shares its frame.
 * A path that has saved LR on the way may have jumped to a function that never returns.
 */
static bool meets_known_frame(struct st_learner *learner, struct st_sequel *sequel)
{
	const struct st_flow *flow = &learner->flow;
	const struct st_rule *known = st_flow_known_frame(flow);

	if (!known || flow->path.state.dynamic)
		return false;
	follow_rule(flow, known, &sequel->function.caller);
	sequel->function.dynamic = false;
	return st_make_user_rule(&sequel->function, &learner->at_query.state, true,
				 &sequel->rule) &&
	       sequel->rule.reg == flow->abi->sp && sequel->rule.where[ST_COL_PC] == ST_ON_STACK;
}

void st_search_sequel(struct st_learner *learner, struct st_sequel *sequel)
{
	struct st_state *state = &learner->at_query.state;
	bool interrupted = learner->query.interrupted;
	struct st_flow *flow = &learner->flow;
	struct st_user_insn first = {};
	enum st_flow_event event;
	bool branched = false;

	*sequel = (struct st_sequel){};
	init_function(learner, &sequel->function);
	start_at_query(learner);

	while ((event = st_flow_next(flow))) {
		if (event == ST_FLOW_INSN)
			add_instruction(flow, sequel);
		if (event == ST_FLOW_INSN && interrupted && flow->path.pc == learner->query.addr)
			first = flow->insn;
		sequel->switches |= event == ST_FLOW_SWITCH;
		branched |= flow->insn.op == ST_DO_BRANCH;
		if (is_worth_lookup(flow, event) && meets_known_frame(learner, sequel)) {
			sequel->certain = true;
			return;
		}
		if (!st_flow_is_exit(event))
			continue;
		sequel->leaves = true;
		sequel->function.caller = flow->caller;
		sequel->function.dynamic = flow->path.state.dynamic;
		if (st_make_user_rule(&sequel->function, state, interrupted, &sequel->rule) &&
		    !reads_unsaved_lr(flow->abi, sequel, &first)) {
			sequel->certain = !flow->path.calls ||
					  sequel->rule.where[ST_COL_PC] == ST_IN_REGISTER;
			sequel->tail_call = event == ST_FLOW_TAIL_CALL && !branched &&
					    flow->path.calls <= 1;
			return;
		}
	}
	sequel->rule = (struct st_rule){ .kind = ST_RULE_NONE };
	sequel->cut = flow->cut || flow->met_data;
}

static bool has_saved_lr(const struct st_flow *flow)
{
	return st_state_has_saved(&flow->path.state, st_initial(flow->abi->lr));
}

/*
 * Whether there is a frame with a back chain, and LR is still in its register.  A store to the
 * caller's frame shows that the search has begun too late, after LR was moved to another.
 */
static bool has_pushed(const struct st_flow *flow)
{
	const struct st_state *state = &flow->path.state;
	const union st_value *regs = state->regs;
	const struct st_abi *abi = flow->abi;
	const struct st_slot *slot;

	for (slot = state->slots; slot < state->slots + state->nr_slots; slot++)
		if (st_comparable(slot->address, st_initial(abi->sp)) &&
		    slot->address.offset > 0 && slot->address.offset <= 2 * abi->word_size)
			return false;
	return st_same(st_state_load(state, abi, regs[abi->sp]), st_initial(abi->sp)) &&
	       st_same(regs[abi->lr], st_initial(abi->lr));
}

/* After a tail call, a frame is another function's. */
static bool is_in_own_frame(const struct st_flow *flow)
{
	return !flow->path.state.popped && !flow->path.state.has_left &&
	       (has_saved_lr(flow) || has_pushed(flow));
}

static bool has_whole_frame(const struct st_flow *flow, const struct st_function *function)
{
	struct st_rule rule;

	return st_make_user_rule(function, &flow->path.state, false, &rule) &&
	       (rule.reg != flow->abi->sp || rule.indirect || rule.offset[ST_COL_SP]);
}

/* The search may have begun after the function's first move of SP, so the return tells. */
static void add_exit(const struct st_flow *flow, struct st_body *body)
{
	union st_value pc = flow->caller.column[ST_COL_PC], sp = flow->caller.column[ST_COL_SP];

	if (body->returns || flow->path.state.new_stack)
		return;
	if (st_same(pc, st_initial(flow->abi->lr)) && sp.kind == ST_VAL_SUM &&
	    sp.reg != ST_MOVED_SP) {
		body->returns = true;
		body->function.caller = flow->caller;
	} else if (pc.kind != ST_VAL_LINK && flow->insn.jump == ST_JUMP_RETURN) {
		body->misreturns = true;
	}
}

/* Without a frame pointer or a back chain there is no alloca(), which only a full search finds. */
static bool has_fixed_frame(const struct st_abi *abi, const struct st_state *state)
{
	union st_value sp = state->regs[abi->sp];
	unsigned int i;

	for (i = 0; i < ST_FRAME_POINTERS && abi->fp[i] != ST_NO_REG; i++)
		if (st_comparable(state->regs[abi->fp[i]], sp))
			return false;
	return !state->dynamic;
}

static bool is_settled(const struct st_learner *learner, const struct st_body *body)
{
	if (!body->returns)
		return body->misreturns;
	return body->reached && body->has_frame &&
	       has_fixed_frame(learner->flow.abi, &learner->at_query.state);
}

void st_search_body(struct st_learner *learner, u32 start, unsigned int limit,
		    struct st_body *body)
{
	struct st_flow *flow = &learner->flow;
	enum st_flow_event event;

	*body = (struct st_body){};
	init_function(learner, &body->function);
	st_flow_start(flow, start, limit);
	while (!is_settled(learner, body) && (event = st_flow_next(flow))) {
		body->function.dynamic |= flow->path.state.dynamic;
		if (!body->has_frame && (event != ST_FLOW_INSN || flow->insn.op == ST_DO_CALL))
			body->has_frame = has_whole_frame(flow, &body->function);
		if (event == ST_FLOW_INSN && !body->reached && st_is_at_query(learner)) {
			body->reached = true;
			learner->at_query = flow->path;
		} else if (event == ST_FLOW_SWITCH && !body->switches && is_in_own_frame(flow)) {
			body->switches = true;
			body->saves_in_cases = !has_saved_lr(flow);
			body->has_frame |= body->saves_in_cases;
			learner->at_switch = flow->path;
			learner->at_switch.state.written &= ~(1ULL << flow->abi->pc);
		} else if (st_flow_is_exit(event)) {
			add_exit(flow, body);
		}
	}
	body->cut = flow->cut;
	body->passes_lr = st_flow_has_seen(flow, learner->query.lr);
	body->reached &= !flow->unsteady || body->function.dynamic;
	if (body->reached && !learner->query.interrupted)
		st_state_return(&learner->at_query.state, flow->abi);
}

unsigned int st_prologue_agrees(struct st_learner *learner, u32 start, const struct st_rule *rule)
{
	unsigned int tries = AGREEMENT_TRIES, best = 0, found, column;
	struct st_flow *flow = &learner->flow;
	struct st_function function;
	enum st_flow_event event;

	init_function(learner, &function);
	st_flow_start(flow, start, AGREEMENT_LIMIT);
	while (tries && best != ST_ALL_COLUMNS && (event = st_flow_next(flow))) {
		if (event != ST_FLOW_SWITCH && !st_flow_is_call(flow, event))
			continue;
		for (column = 0, found = 0; column < ST_COLUMNS; column++)
			if (st_rule_finds(&function, &flow->path.state, rule, column))
				found |= BIT(column);
		if ((found & ST_CALLER_COLUMNS) == ST_CALLER_COLUMNS && found > best)
			best = found;
		tries--;
	}
	return best;
}

/* A call is no such use, since it may never return. */
bool st_follows_use_of_frame(struct st_learner *learner)
{
	struct st_flow *flow = &learner->flow;
	u32 addr = learner->query.addr;
	struct st_user_insn insn;
	unsigned int i;

	for (i = 0; i < DISPATCH_INSNS; i++) {
		addr = st_decode_before(&flow->decoder, addr, &insn);
		if (!addr || st_ends_block(flow->abi, &insn))
			break;
		if (needs_frame(flow->abi, &insn))
			return !st_insn_writes(&insn, flow->abi->sp);
	}
	return false;
}

/* An interpreter's case may lead nowhere but to another jump through the table. */
bool st_search_case(struct st_learner *learner)
{
	struct st_flow *flow = &learner->flow;
	union st_value sp = learner->at_switch.state.regs[flow->abi->sp];
	bool dispatches = false, framed = !learner->query.interrupted;
	/* If LR has been restored for this switch, it may not have been for another. */
	bool lr_varies = st_same(learner->at_switch.state.regs[flow->abi->lr],
				 st_initial(flow->abi->lr)) &&
			 learner->at_switch.state.written >> flow->abi->lr & 1;
	unsigned int known = flow->nodes.count;
	enum st_flow_event event;

	st_flow_resume(flow, &learner->at_switch, learner->query.addr);
	if (!learner->query.interrupted)
		st_state_return(&flow->path.state, flow->abi);
	learner->at_query = flow->path;

	while ((event = st_flow_next(flow))) {
		if (event == ST_FLOW_JOIN && flow->node < known)
			return !st_flow_sp_differs(flow, flow->node);
		framed |= event == ST_FLOW_INSN && needs_frame(flow->abi, &flow->insn);
		dispatches |= event == ST_FLOW_SWITCH &&
			      (!lr_varies || flow->path.pc == learner->at_switch.pc) &&
			      st_same(flow->path.state.regs[flow->abi->sp], sp);
	}
	return dispatches && (framed || st_follows_use_of_frame(learner));
}

/* Whether the rest of the search comes back from a call with the LR that it has left. */
static bool loses_lr_in_case(struct st_flow *flow)
{
	unsigned int before_calls = flow->path.calls ? 0 : flow->nodes.count;
	enum st_flow_event event;

	while ((event = st_flow_next(flow))) {
		if (event == ST_FLOW_INSN && !flow->path.calls)
			before_calls = flow->nodes.count;
		if (flow->path.state.regs[flow->abi->lr].kind != ST_VAL_LINK)
			continue;
		if (event == ST_FLOW_SWITCH || (event == ST_FLOW_JOIN && flow->node < before_calls))
			return true;
	}
	return false;
}

/* The rule at the function's switch tells where the caller is when a case comes back there. */
bool st_search_to_switch(struct st_learner *learner, const struct st_body *body,
			 struct st_sequel *sequel)
{
	bool interrupted = learner->query.interrupted;
	struct st_flow *flow = &learner->flow;
	enum st_flow_event event;
	struct st_rule rule;

	if (!st_make_user_rule(&body->function, &learner->at_switch.state, true, &rule))
		return false;
	start_at_query(learner);
	do
		event = st_flow_next(flow);
	while (event && event != ST_FLOW_SWITCH);
	if (!event || !st_same(flow->path.state.regs[flow->abi->sp], st_initial(flow->abi->sp)))
		return false;
	if (flow->path.pc != learner->at_switch.pc && !sequel->needs_frame &&
	    !st_follows_use_of_frame(learner))
		return false;

	follow_rule(flow, &rule, &sequel->function.caller);
	if (loses_lr_in_case(flow))
		return false;
	return st_make_user_rule(&sequel->function, &learner->at_query.state, interrupted,
				 &sequel->rule);
}
