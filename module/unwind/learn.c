// SPDX-License-Identifier: GPL-2.0
/*
 * Weighing the evidence for a rule.  A path from an address to a return is proof if it has
 * no call on it.  Any other may have run past a call that never returns, into data or into
 * another function, so the function's prologue must confirm it.  Where there is no such
 * path, the way from the prologue to the address has to do alone.
 */
#include <linux/kernel.h>
#include <linux/string.h>
#include "learner.h"

/* How far back a prologue is looked for, in bytes, and how many are tried. */
#define MAX_FUNCTION_SIZE	0x20000
#define MAX_PROLOGUES		16

/* A function with no prologue and no return has begun no further back, in instructions. */
#define MAX_LEAF_INSNS		48
#define LEAF_LIMIT		512

/* An IT instruction governs at most four others, and ARM's epilogues are no longer. */
#define MAX_CONDITIONAL		3

const size_t st_learner_size = sizeof(struct st_learner);

enum verdict {
	UNDECIDED,	/* this prologue is another function's */
	POSSIBLE,	/* it may be this one's, but nothing ties the two together */
	DECIDED,
};

static bool same_frame(const struct st_rule *a, const struct st_rule *b)
{
	return a->reg == b->reg && a->indirect == b->indirect && a->link == b->link &&
	       a->offset[ST_COL_SP] == b->offset[ST_COL_SP] &&
	       a->offset[ST_COL_PC] == b->offset[ST_COL_PC];
}

static bool agrees_with(const struct st_learner *learner, const struct st_rule *rule,
			const struct st_path *path)
{
	const struct st_abi *abi = learner->flow.abi;

	return st_same(st_rule_return_address(abi, rule, &path->state), st_initial(abi->lr));
}

/* Give the rule of @at_query.  For an interrupted PC, report those that follow from it too. */
static enum verdict conclude(struct st_learner *learner, struct st_function *function,
			     struct st_rule *rule)
{
	if (!learner->query.interrupted)
		st_make_user_rule(function, &learner->at_query.state, false, rule);
	else if (st_survey_ranges(learner, function, rule))
		st_report_ranges(learner);
	else
		*rule = (struct st_rule){ .kind = ST_RULE_NONE };
	return DECIDED;
}

static enum verdict accept_sequel(struct st_learner *learner, struct st_sequel *sequel,
				  struct st_rule *rule)
{
	if (!learner->query.interrupted) {
		*rule = sequel->rule;
		return DECIDED;
	}
	st_state_init(&learner->at_query.state, learner->flow.abi);
	return conclude(learner, &sequel->function, rule);
}

/* A word of a literal pool may look like a prologue, and then an earlier function reads it. */
static bool is_code(struct st_learner *learner, u32 save)
{
	struct st_flow *flow = &learner->flow;
	u32 earlier;

	if (!st_decoder_seek(&flow->decoder, save))
		return false;
	if (!flow->literals.count)
		return true;
	earlier = st_find_save(&flow->decoder, save - st_insn_step(flow->abi, save),
			       save > MAX_FUNCTION_SIZE ? save - MAX_FUNCTION_SIZE : 0);
	if (earlier) {
		st_flow_start(flow, earlier, ST_MAX_NODES);
		while (st_flow_next(flow))
			;
	}
	return !st_flow_is_literal(flow, save);
}

/*
 * The body has led to the query.  If the sequel said otherwise, it must have been misled by
 * data that is known by now.  Where both still have an answer, neither counts.
 */
static enum verdict accept_body(struct st_learner *learner, struct st_body *body,
				struct st_sequel *sequel, struct st_rule *rule)
{
	struct st_rule found;

	if (learner->at_query.state.new_stack) {
		if (!learner->query.interrupted || sequel->calls)
			rule->kind = ST_RULE_ROOT;
		return DECIDED;
	}
	if (sequel->rule.kind == ST_RULE_FRAME) {
		if (agrees_with(learner, &sequel->rule, &learner->at_query))
			return accept_sequel(learner, sequel, rule);
		learner->at_switch = learner->at_query;
		st_search_sequel(learner, sequel);
		learner->at_query = learner->at_switch;
	}
	if (!st_make_user_rule(&body->function, &learner->at_query.state,
			       learner->query.interrupted, &found))
		return UNDECIDED;
	if (sequel->rule.kind == ST_RULE_FRAME && !same_frame(&sequel->rule, &found))
		return DECIDED;
	return conclude(learner, &body->function, rule);
}

static enum verdict try_prologue(struct st_learner *learner, u32 start, u32 save,
				 struct st_sequel *sequel, struct st_rule *rule)
{
	struct st_body body;

	st_search_body(learner, start, ST_MAX_NODES, &body);
	if (!body.returns && (body.misreturns || !body.saves_lr))
		return UNDECIDED;

	if (!body.reached && !body.switches)
		return body.cut ? POSSIBLE : UNDECIDED;
	if (!body.reached && sequel->rule.kind == ST_RULE_FRAME) {
		if (!agrees_with(learner, &sequel->rule, &learner->at_switch))
			return POSSIBLE;
		return accept_sequel(learner, sequel, rule);
	}
	if (!body.reached && !st_search_case(learner))
		return POSSIBLE;
	if (!body.returns && !is_code(learner, save))
		return UNDECIDED;
	return accept_body(learner, &body, sequel, rule);
}

/* Go back through the prologues.  Only the nearest can be POSSIBLE. */
static enum verdict try_prologues(struct st_learner *learner, struct st_sequel *sequel,
				  struct st_rule *rule)
{
	struct st_decoder *decoder = &learner->flow.decoder;
	u32 save = learner->query.addr, start;
	u32 limit = save > MAX_FUNCTION_SIZE ? save - MAX_FUNCTION_SIZE : 0;
	unsigned int step = st_insn_step(learner->flow.abi, save), nr;
	enum verdict nearest = UNDECIDED, verdict;

	for (nr = 0; nr < MAX_PROLOGUES && save > step; nr++) {
		save = st_find_save(decoder, save - step, limit);
		if (!save)
			break;
		start = st_find_prologue(decoder, save);
		if (!nr && sequel->rule.kind == ST_RULE_FRAME &&
		    st_prologue_agrees(learner, start, &sequel->rule))
			return accept_sequel(learner, sequel, rule);

		verdict = try_prologue(learner, start, save, sequel, rule);
		if (verdict == DECIDED)
			return DECIDED;
		if (!nr)
			nearest = verdict;
	}
	return nearest;
}

static bool begin_query(struct st_learner *learner, struct st_text *text, u32 addr,
			bool interrupted, struct st_rule *rule)
{
	const struct st_abi *abi = text->abi;
	u32 plain = abi->psr == ST_NO_REG ? addr : addr & ~ST_THUMB;

	*rule = (struct st_rule){ .kind = interrupted ? ST_RULE_NONE : ST_RULE_NO_CALL };
	learner->query = (struct st_query){ .addr = addr, .interrupted = interrupted };
	st_flow_init(&learner->flow, text);
	return !(plain & (st_insn_step(abi, addr) - 1)) && !st_find_signal_frame(learner, rule);
}

void st_learn_return(struct st_learner *learner, struct st_text *text, u32 addr,
		     struct st_rule *rule)
{
	struct st_user_insn call;
	struct st_sequel sequel;

	if (!begin_query(learner, text, addr, false, rule))
		return;
	if (!st_follows_user_call(&learner->flow.decoder, addr, &call)) {
		st_find_coroutine_start(learner, rule);
		return;
	}
	rule->kind = ST_RULE_NONE;
	if (st_find_program_start(learner, rule))
		return;

	st_search_sequel(learner, &sequel);
	if (try_prologues(learner, &sequel, rule) == DECIDED || st_find_stack_switch(learner, rule))
		return;
	/* A lazy binding's resolver has no prologue that saves LR, since the PLT does that. */
	if (sequel.tail_call)
		accept_sequel(learner, &sequel, rule);
}

/* Whether an instruction just before may or may not have moved SP, as the flags have it. */
static bool follows_conditional_pop(struct st_learner *learner)
{
	struct st_decoder *decoder = &learner->flow.decoder;
	const struct st_abi *abi = learner->flow.abi;
	u32 addr = learner->query.addr;
	struct st_user_insn insn;
	unsigned int i;

	st_decoder_seek(decoder, addr);
	st_decode(decoder, addr, &insn);
	for (i = 0; i < MAX_CONDITIONAL && insn.cond < ST_COND_ALWAYS; i++) {
		addr = st_decode_before(decoder, addr, &insn);
		if (!addr || st_insn_writes(&insn, abi->pc))
			break;
		if (insn.cond < ST_COND_ALWAYS && st_insn_writes(&insn, abi->sp))
			return true;
	}
	return false;
}

/* Whether the function at @start comes to the query before it calls or saves LR. */
static bool enters_leaf(struct st_learner *learner, u32 start, struct st_body *body)
{
	const struct st_path *path = &learner->at_query;
	const struct st_abi *abi = learner->flow.abi;
	union st_value sp;

	st_search_body(learner, start, LEAF_LIMIT, body);
	sp = path->state.regs[abi->sp];
	return body->reached && !path->calls && !(path->state.written >> abi->lr & 1) &&
	       st_comparable(sp, st_initial(abi->sp)) && sp.offset <= 0 && !path->state.new_stack;
}

/* A stale LR names some other function, but what it names is a function all the same. */
static bool try_callee(struct st_learner *learner, u32 lr, struct st_rule *rule)
{
	struct st_user_insn call;
	struct st_body body;

	if (!lr || !st_follows_user_call(&learner->flow.decoder, lr, &call) || !call.target ||
	    !enters_leaf(learner, call.target, &body))
		return false;
	conclude(learner, &body.function, rule);
	return true;
}

/* A stub or an endless loop has no way out, so take the earliest code that leads to it. */
static void try_leaf(struct st_learner *learner, struct st_rule *rule)
{
	u32 addr = learner->query.addr, start = addr;
	struct st_user_insn insn;
	struct st_body body;
	unsigned int i;

	for (i = 0; i < MAX_LEAF_INSNS; i++) {
		addr = st_decode_before(&learner->flow.decoder, addr, &insn);
		if (!addr)
			break;
		if (enters_leaf(learner, addr, &body))
			start = addr;
	}
	if (enters_leaf(learner, start, &body) && !body.saves_lr)
		conclude(learner, &body.function, rule);
}

/* The function has yet to save LR, and the PC may lie within its prologue. */
static void try_coming_prologue(struct st_learner *learner, struct st_sequel *sequel,
				struct st_rule *rule)
{
	u32 start = st_find_prologue(&learner->flow.decoder, sequel->save);
	u32 addr = learner->query.addr;

	try_prologue(learner, start < addr && addr <= sequel->save ? start : addr, sequel->save,
		     sequel, rule);
}

void st_learn_interrupted(struct st_learner *learner, struct st_text *text, u32 addr, u32 lr,
			  struct st_rule *rule)
{
	struct st_sequel sequel;
	enum verdict verdict;

	if (!begin_query(learner, text, addr, true, rule) || follows_conditional_pop(learner))
		return;

	st_search_sequel(learner, &sequel);
	if (sequel.certain) {
		accept_sequel(learner, &sequel, rule);
		return;
	}
	if (sequel.rule.kind == ST_RULE_NONE &&
	    (st_find_program_start(learner, rule) || try_callee(learner, lr, rule)))
		return;

	verdict = try_prologues(learner, &sequel, rule);
	if (verdict == DECIDED || (sequel.calls && st_find_stack_switch(learner, rule)))
		return;
	if (sequel.tail_call)
		accept_sequel(learner, &sequel, rule);
	else if (sequel.save && sequel.rule.kind == ST_RULE_NONE)
		try_coming_prologue(learner, &sequel, rule);
	else if (verdict == UNDECIDED && !sequel.calls && !sequel.cut)
		try_leaf(learner, rule);
}
