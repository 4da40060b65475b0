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

/* A caller keeps room for its callee's LR at no greater distance. */
#define MAX_LINKAGE	16

static bool is_exit(enum st_flow_event event)
{
	return event == ST_FLOW_RETURN || event == ST_FLOW_TAIL_CALL;
}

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

static bool is_plausible(const struct st_abi *abi, const struct st_rule *rule)
{
	s32 sp = rule->offset[ST_COL_SP], pc = rule->offset[ST_COL_PC];

	if (rule->where[ST_COL_SP] != ST_IS_ADDRESS)
		return true;
	if (sp & (abi->word_size - 1) || (rule->reg == abi->sp && !rule->indirect && sp < 0))
		return false;
	if (rule->where[ST_COL_PC] == ST_IN_REGISTER)
		return abi->call_clobbers >> pc & 1;
	return !(pc & (abi->word_size - 1)) && pc <= sp + MAX_LINKAGE;
}

static void note_instruction(struct st_flow *flow, struct st_sequel *sequel)
{
	const struct st_abi *abi = flow->abi;

	sequel->calls |= flow->insn.op == ST_DO_CALL;
	if (!flow->path.calls && !sequel->save && !(flow->path.state.written >> abi->lr & 1) &&
	    abi->isa->classify(&flow->decoder, flow->path.pc) == ST_SAVES_LR)
		sequel->save = flow->path.pc;
}

void st_search_sequel(struct st_learner *learner, struct st_sequel *sequel)
{
	struct st_state *state = &learner->at_query.state;
	bool interrupted = learner->query.interrupted;
	struct st_flow *flow = &learner->flow;
	enum st_flow_event event;

	*sequel = (struct st_sequel){};
	init_function(learner, &sequel->function);
	st_flow_start(flow, learner->query.addr, ST_MAX_NODES);
	if (!interrupted) {
		st_state_return(&flow->path.state, flow->abi);
		flow->path.calls = 1;
	}
	learner->at_query = flow->path;

	while ((event = st_flow_next(flow))) {
		if (event == ST_FLOW_INSN)
			note_instruction(flow, sequel);
		if (!is_exit(event))
			continue;
		sequel->function.caller = flow->caller;
		if (st_make_user_rule(&sequel->function, state, interrupted, &sequel->rule) &&
		    is_plausible(flow->abi, &sequel->rule)) {
			sequel->certain = !flow->path.calls ||
					  sequel->rule.where[ST_COL_PC] == ST_IN_REGISTER;
			sequel->tail_call = event == ST_FLOW_TAIL_CALL && flow->path.calls <= 1;
			return;
		}
	}
	sequel->rule = (struct st_rule){ .kind = ST_RULE_NONE };
	sequel->cut = flow->cut;
}

static bool has_saved_lr(const struct st_flow *flow)
{
	const struct st_state *state = &flow->path.state;
	unsigned int i;

	for (i = 0; i < state->nr_slots; i++)
		if (st_same(state->slots[i].value, st_initial(flow->abi->lr)))
			return true;
	return false;
}

/* The search may have begun after the function's first move of SP, so the return tells. */
static void note_exit(const struct st_flow *flow, struct st_body *body)
{
	union st_value pc = flow->caller.column[ST_COL_PC], sp = flow->caller.column[ST_COL_SP];

	if (body->returns || flow->path.state.new_stack)
		return;
	if (st_same(pc, st_initial(flow->abi->lr)) && sp.kind == ST_VAL_SUM &&
	    sp.reg != ST_MOVED_SP && sp.offset >= 0) {
		body->returns = true;
		body->function.caller = flow->caller;
	} else if (pc.kind != ST_VAL_LINK && flow->insn.jump == ST_JUMP_RETURN) {
		body->misreturns = true;
	}
}

void st_search_body(struct st_learner *learner, u32 start, unsigned int limit,
		    struct st_body *body)
{
	struct st_flow *flow = &learner->flow;
	enum st_flow_event event;

	*body = (struct st_body){};
	init_function(learner, &body->function);
	st_flow_start(flow, start, limit);
	while ((event = st_flow_next(flow))) {
		body->function.dynamic |= flow->path.state.dynamic;
		body->saves_lr = body->saves_lr || has_saved_lr(flow);
		if (event == ST_FLOW_INSN && st_is_at_query(learner)) {
			body->reached = true;
			learner->at_query = flow->path;
		} else if (event == ST_FLOW_SWITCH && !body->switches && has_saved_lr(flow) &&
			   !flow->path.state.popped) {
			body->switches = true;
			learner->at_switch = flow->path;
			learner->at_switch.state.written &= ~(1ULL << flow->abi->pc);
		} else if (is_exit(event)) {
			note_exit(flow, body);
		}
	}
	body->cut = flow->cut;
	body->reached &= !flow->unsteady || body->function.dynamic;
	if (body->reached && !learner->query.interrupted)
		st_state_return(&learner->at_query.state, flow->abi);
}

bool st_prologue_agrees(struct st_learner *learner, u32 start, const struct st_rule *rule)
{
	struct st_flow *flow = &learner->flow;
	unsigned int tries = AGREEMENT_TRIES;
	enum st_flow_event event;

	st_flow_start(flow, start, AGREEMENT_LIMIT);
	while (tries && (event = st_flow_next(flow))) {
		if (event != ST_FLOW_SWITCH && (event != ST_FLOW_INSN || flow->insn.op != ST_DO_CALL))
			continue;
		if (st_same(st_rule_return_address(flow->abi, rule, &flow->path.state),
			    st_initial(flow->abi->lr)))
			return true;
		tries--;
	}
	return false;
}

bool st_search_case(struct st_learner *learner)
{
	struct st_flow *flow = &learner->flow;
	unsigned int known = flow->nodes.count;
	enum st_flow_event event;

	st_flow_resume(flow, &learner->at_switch, learner->query.addr);
	if (!learner->query.interrupted)
		st_state_return(&flow->path.state, flow->abi);
	learner->at_query = flow->path;

	while ((event = st_flow_next(flow)))
		if (event == ST_FLOW_JOIN && flow->node < known)
			return !st_flow_sp_differs(flow, flow->node);
	return false;
}
