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
#define MAX_PROLOGUES		128
#define MAX_FUNCTIONS		2
#define LARGE_FUNCTION		0x1000
#define MAX_VARIADIC_SIZE	16
#define POOL_REACH		16

/* A function with no prologue and no return has begun no further back, in instructions. */
#define MAX_LEAF_INSNS		48
#define LEAF_LIMIT		512

/* An IT instruction governs at most four others, and ARM's epilogues are no longer. */
#define MAX_CONDITIONAL		3

const size_t st_learner_size = sizeof(struct st_learner);

enum verdict {
	UNDECIDED,	/* this is no prologue, or of no interest */
	ANOTHER,	/* it is another function's */
	POSSIBLE,	/* it may be this one's, but nothing ties the two together */
	DECIDED,
};

static bool has_rule(const struct st_sequel *sequel)
{
	return sequel->rule.kind == ST_RULE_FRAME;
}

static bool finds_caller(const struct st_body *body, const struct st_path *path,
			 const struct st_rule *rule)
{
	return st_rule_finds(&body->function, &path->state, rule, ST_COL_SP) &&
	       st_rule_finds(&body->function, &path->state, rule, ST_COL_PC);
}

/* Give the rule of @at_query.  For an interrupted PC, report those that follow from it too. */
static enum verdict conclude(struct st_learner *learner, struct st_function *function,
			     struct st_rule *rule)
{
	if (learner->query.interrupted)
		st_learn_ranges(learner, function, rule);
	else
		st_make_user_rule(function, &learner->at_query.state, false, rule);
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
	u32 limit = save > MAX_FUNCTION_SIZE ? save - MAX_FUNCTION_SIZE : 0, earlier = save;
	unsigned int step = st_insn_step(flow->abi, save);

	if (!st_decoder_seek(&flow->decoder, save))
		return false;
	if (!flow->literals.count)
		return true;
	/* A near one may be another word of the same pool. */
	while (save - earlier < POOL_REACH && !st_flow_is_literal(flow, save)) {
		earlier = st_find_save(&flow->decoder, earlier - step, limit);
		if (!earlier)
			break;
		st_flow_start(flow, earlier, ST_MAX_NODES);
		while (st_flow_next(flow))
			;
	}
	return !st_flow_is_literal(flow, save);
}

/*
 * An endless loop or a switch that follows a call and needs no frame may be a function of its own,
 * if that call never returns.  LR tells which, but on ARM a callee need not restore it.
 */
static bool may_be_next_function(struct st_learner *learner, const struct st_body *body,
				 const struct st_sequel *sequel)
{
	struct st_flow *flow = &learner->flow;
	u32 lr = learner->query.lr;
	struct st_user_insn call;

	if (!learner->query.interrupted || has_rule(sequel) || sequel->needs_frame ||
	    learner->at_query.state.regs[flow->abi->lr].kind != ST_VAL_LINK || body->passes_lr)
		return false;
	if (sequel->switches)
		return !st_follows_use_of_frame(learner);
	return body->returns || (st_follows_user_call(&flow->decoder, lr, &call) && !call.target);
}

/*
 * The body has led to the query.  If the sequel said otherwise, it must have been misled by
 * data that is known by now.  Where both still have an answer, neither counts.
 */
static enum verdict accept_body(struct st_learner *learner, struct st_body *body,
				struct st_sequel *sequel, struct st_rule *rule)
{
	const struct st_state *state = &learner->at_query.state;
	enum st_column column;
	struct st_rule found;

	if (state->new_stack || st_has_set_limits(state)) {
		if (!learner->query.interrupted || sequel->calls)
			rule->kind = ST_RULE_ROOT;
		return DECIDED;
	}
	/* A call that never returns has led into code that has its return address in LR. */
	if (sequel->reads_lr && state->regs[learner->flow.abi->lr].kind == ST_VAL_LINK)
		return ANOTHER;
	if (may_be_next_function(learner, body, sequel))
		return DECIDED;
	if (!st_make_user_rule(&body->function, state, learner->query.interrupted, &found))
		return UNDECIDED;

	if (has_rule(sequel) && !finds_caller(body, &learner->at_query, &sequel->rule)) {
		learner->at_switch = learner->at_query;
		st_search_sequel(learner, sequel);
		learner->at_query = learner->at_switch;
		if (has_rule(sequel) && !finds_caller(body, &learner->at_query, &sequel->rule))
			return DECIDED;
	}
	if (has_rule(sequel) &&
	    (sequel->rule.reg != learner->flow.abi->sp || sequel->rule.indirect))
		body->function.dynamic = true;
	/* One of the two ways has passed a call that never returns. */
	for (column = ST_COL_FP0; has_rule(sequel) && column < ST_COLUMNS; column++)
		if (sequel->rule.where[column] == ST_SAME && found.where[column] == ST_ON_STACK &&
		    !learner->query.interrupted)
			body->function.caller.column[column] = (union st_value){};
	return conclude(learner, &body->function, rule);
}

static void lose_column(struct st_sequel *sequel, enum st_column column)
{
	sequel->function.caller.column[column] = (union st_value){};
	sequel->rule.where[column] = ST_LOST;
	sequel->rule.offset[column] = 0;
}

/* The query may be a case of the body's switch, and then it has the frame of that switch. */
static enum verdict accept_case(struct st_learner *learner, struct st_body *body,
				struct st_sequel *sequel, struct st_rule *rule)
{
	const struct st_state *state = &learner->at_switch.state;
	enum st_column column;

	if (!finds_caller(body, &learner->at_switch, &sequel->rule))
		return POSSIBLE;
	for (column = ST_COL_FP0; column < ST_COLUMNS; column++)
		if (!st_rule_finds(&body->function, state, &sequel->rule, column))
			lose_column(sequel, column);
	return accept_sequel(learner, sequel, rule);
}

/* If a function has saved no frame pointer's register at its switch, a case may do so itself. */
static void doubt_unsaved_fp(struct st_learner *learner)
{
	struct st_state *state = &learner->at_query.state;
	const struct st_abi *abi = learner->flow.abi;
	unsigned int i;
	u64 regs = 0;

	for (i = 0; i < ST_FRAME_POINTERS && abi->fp[i] != ST_NO_REG; i++) {
		if (st_state_has_saved(state, st_initial(abi->fp[i])))
			return;
		regs |= 1ULL << abi->fp[i];
	}
	st_state_clobber(state, abi, regs);
}

/* Shrink-wrapping saves LR in many places, and a search from one of those sees only a part. */
static bool is_whole(const struct st_body *body)
{
	return body->function.caller.column[ST_COL_SP].offset <= MAX_VARIADIC_SIZE;
}

/* @passed is a nearer function's save of LR, or 0. */
static enum verdict try_prologue(struct st_learner *learner, u32 start, u32 save, u32 passed,
				 struct st_sequel *sequel, struct st_rule *rule)
{
	enum st_boundary boundary;
	struct st_body body;

	st_search_body(learner, start, ST_MAX_NODES, &body);
	/* With no way out, a function that needs no frame looks just like a case of this one. */
	if (body.switches && !body.reached && !has_rule(sequel)) {
		boundary = st_find_boundary(&learner->flow.decoder, start, learner->query.addr);
		if (boundary)
			return boundary == ST_BOUNDARY ? ANOTHER : POSSIBLE;
	}
	/* PowerPC's shrink-wrapping saves LR only around the calls in the cases of a switch. */
	if (body.saves_in_cases && !body.reached && !has_rule(sequel)) {
		if (passed || sequel->leaves || !st_search_to_switch(learner, &body, sequel))
			return POSSIBLE;
		return accept_sequel(learner, sequel, rule);
	}
	if (!body.returns && (body.misreturns || !body.has_frame))
		return UNDECIDED;

	if (!body.reached) {
		/* Half of a wide instruction may look like a prologue too. */
		if (!body.returns && !st_decoder_seek(&learner->flow.decoder, save))
			return UNDECIDED;
		/* The query's function returns, so this is another, or a literal. */
		if (has_rule(sequel) && !body.returns && !body.switches && !body.cut)
			return UNDECIDED;
		if (passed && !st_flow_has_seen(&learner->flow, passed))
			return is_whole(&body) ? ANOTHER : UNDECIDED;
		if (!body.switches)
			return body.cut ? POSSIBLE : is_whole(&body) ? ANOTHER : UNDECIDED;
		if (has_rule(sequel))
			return accept_case(learner, &body, sequel, rule);
		if (sequel->save || !st_search_case(learner))
			return POSSIBLE;
		doubt_unsaved_fp(learner);
	}
	if (!body.returns && !is_code(learner, save))
		return UNDECIDED;
	return accept_body(learner, &body, sequel, rule);
}

/*
 * Whether the nearest prologue confirms the sequel, which spares a search of the body.
 *
 * A compiler may save a frame pointer's register on some paths alone.  If a rule keeps them
 * all, it may come from such a path, which a call that never returns has led into.  A large
 * function takes too long to search for that, so there the rule does without them.
 */
static bool is_confirmed(struct st_learner *learner, u32 start, struct st_sequel *sequel)
{
	const struct st_rule *rule = &sequel->rule;
	bool saves_fp = memchr(rule->where + ST_COL_FP0, ST_ON_STACK, ST_FRAME_POINTERS);
	bool large = learner->query.addr - start > LARGE_FUNCTION;
	unsigned int agreed, column;

	if (!has_rule(sequel) || (!saves_fp && !large))
		return false;
	agreed = st_prologue_agrees(learner, start, rule);
	if (saves_fp && agreed == ST_ALL_COLUMNS)
		return true;
	if (!agreed || !large)
		return false;
	for (column = ST_COL_FP0; column < ST_COLUMNS; column++)
		if (rule->where[column] != ST_ON_STACK || !(agreed & BIT(column)))
			lose_column(sequel, column);
	return true;
}

/* Go back through the prologues, and return the strongest verdict. */
static enum verdict try_prologues(struct st_learner *learner, struct st_sequel *sequel,
				  struct st_rule *rule)
{
	struct st_decoder *decoder = &learner->flow.decoder;
	u32 save = learner->query.addr, passed = 0, start;
	u32 limit = save > MAX_FUNCTION_SIZE ? save - MAX_FUNCTION_SIZE : 0;
	unsigned int step = st_insn_step(learner->flow.abi, save), others = 0, nr;
	enum verdict strongest = UNDECIDED, verdict;

	for (nr = 0; nr < MAX_PROLOGUES && learner->flow.budget; nr++) {
		save = save > step ? st_find_save(decoder, save - step, limit) : 0;
		if (!save)
			return limit && strongest == UNDECIDED ? POSSIBLE : strongest;
		start = st_find_prologue(decoder, save);
		if (!passed && is_confirmed(learner, start, sequel))
			return accept_sequel(learner, sequel, rule);

		verdict = try_prologue(learner, start, save, passed, sequel, rule);
		if (verdict > strongest)
			strongest = verdict;
		others += verdict == ANOTHER;
		if (verdict == DECIDED || others == MAX_FUNCTIONS)
			return strongest;
		if (verdict != UNDECIDED) {
			passed = save;
			save = start;
		}
	}
	return POSSIBLE;
}

static bool begin_query(struct st_learner *learner, struct st_text *text, struct st_query query,
			struct st_rule *rule)
{
	const struct st_abi *abi = text->abi;
	u32 addr = query.addr, plain = abi->psr == ST_NO_REG ? addr : addr & ~ST_THUMB;

	*rule = (struct st_rule){ .kind = query.interrupted ? ST_RULE_NONE : ST_RULE_NO_CALL };
	learner->query = query;
	learner->query.assumed = ST_COND_ALWAYS;
	st_flow_init(&learner->flow, text);
	if (plain & (st_insn_step(abi, addr) - 1) || st_find_signal_frame(learner, rule))
		return false;
	/* That search went backwards, where half an instruction may seem to load a literal. */
	learner->flow.literals.count = 0;
	return true;
}

void st_learn_return(struct st_learner *learner, struct st_text *text, u32 addr,
		     struct st_rule *rule)
{
	const struct st_query query = { .addr = addr };
	struct st_user_insn call;
	struct st_sequel sequel;

	if (!begin_query(learner, text, query, rule))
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

/*
 * Whether an instruction just before may or may not have moved SP, as the flags have it.
 * If so, the query assumes that it has.
 */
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
		if (insn.cond < ST_COND_ALWAYS && st_insn_writes(&insn, abi->sp)) {
			learner->query.assumed = insn.cond;
			return true;
		}
	}
	return false;
}

/* The rest of the epilogue runs under the same condition, so the rule holds only then. */
static void try_conditional_epilogue(struct st_learner *learner, struct st_rule *rule)
{
	/* For each even condition, a bit for each value of the four flags that meets it. */
	static const u16 truth[] = { 0xf0f0, 0xcccc, 0xff00, 0xaaaa, 0x0c0c, 0xaa55, 0x0a05 };
	unsigned int cond = learner->query.assumed;
	struct st_sequel sequel;

	st_search_sequel(learner, &sequel);
	if (!sequel.certain || sequel.calls || sequel.rule.indirect)
		return;
	*rule = sequel.rule;
	rule->kind = ST_RULE_FRAME_IF;
	rule->link = cond % 2 ? ~truth[cond / 2] : truth[cond / 2];
}

/* Whether the function at @start comes to the query before it calls or saves LR. */
static bool enters_leaf(struct st_learner *learner, u32 start, struct st_body *body)
{
	const struct st_path *path = &learner->at_query;
	const struct st_abi *abi = learner->flow.abi;
	union st_value sp;

	st_search_body(learner, start, LEAF_LIMIT, body);
	sp = path->state.regs[abi->sp];
	return body->reached && !path->calls &&
	       st_same(path->state.regs[abi->lr], st_initial(abi->lr)) &&
	       st_comparable(sp, st_initial(abi->sp)) && sp.offset <= 0 && !path->state.new_stack;
}

/* A stale LR names some other function, but what it names is a function all the same. */
static bool try_callee(struct st_learner *learner, struct st_rule *rule)
{
	u32 lr = learner->query.lr;
	struct st_user_insn call;
	struct st_body body;

	if (!lr || !st_follows_user_call(&learner->flow.decoder, lr, &call) || !call.target ||
	    !enters_leaf(learner, call.target, &body))
		return false;
	conclude(learner, &body.function, rule);
	return true;
}

static bool makes_frame(struct st_learner *learner, u32 addr)
{
	return learner->flow.abi->isa->classify(&learner->flow.decoder, addr) & ST_MAKES_FRAME;
}

/*
 * A stub or an endless loop has no way out, so take the earliest code that leads to it.  Going
 * forwards finds the literals of earlier functions before they are taken for such code.  There
 * is no rule if a function leads here that has overwritten LR, as one that never returns may.
 */
static void try_leaf(struct st_learner *learner, const struct st_sequel *sequel,
		     struct st_rule *rule)
{
	struct st_decoder *decoder = &learner->flow.decoder;
	u32 starts[MAX_LEAF_INSNS] = { learner->query.addr };
	struct st_user_insn insn;
	struct st_body body;
	unsigned int i;

	for (i = 1; i < MAX_LEAF_INSNS && starts[i - 1]; i++)
		starts[i] = st_decode_before(decoder, starts[i - 1], &insn);
	for (;;) {
		if (!i--)
			return;
		if (!starts[i])
			continue;
		if (enters_leaf(learner, starts[i], &body))
			break;
		if (body.reached && !learner->at_query.calls && makes_frame(learner, starts[i]))
			return;
	}
	/* The function begins further back, and may have made a frame there. */
	if (i == MAX_LEAF_INSNS - 1)
		return;
	/* Clang does not save LR in a function that never returns, even before a call. */
	if (body.has_frame || st_follows_user_call(decoder, starts[i], &insn))
		return;
	if (!sequel->needs_frame || learner->at_query.state.regs[learner->flow.abi->sp].offset)
		conclude(learner, &body.function, rule);
}

/* The function has yet to save LR, and the PC may lie within its prologue. */
static void try_coming_prologue(struct st_learner *learner, struct st_sequel *sequel,
				struct st_rule *rule)
{
	u32 start = st_find_prologue(&learner->flow.decoder, sequel->save);
	u32 addr = learner->query.addr;

	try_prologue(learner, start < addr && addr <= sequel->save ? start : addr, sequel->save, 0,
		     sequel, rule);
}

void st_learn_interrupted(struct st_learner *learner, struct st_text *text, u32 addr, u32 lr,
			  struct st_rule *rule)
{
	const struct st_query query = { .addr = addr, .lr = lr, .interrupted = true };
	struct st_sequel sequel;
	enum verdict verdict;

	if (!begin_query(learner, text, query, rule))
		return;
	if (follows_conditional_pop(learner)) {
		try_conditional_epilogue(learner, rule);
		return;
	}

	st_search_sequel(learner, &sequel);
	if (sequel.certain) {
		/* If a switch's default cannot happen, its branch may lead to the next function. */
		if (sequel.switches && sequel.rule.where[ST_COL_PC] == ST_IN_REGISTER &&
		    try_prologues(learner, &sequel, rule) == DECIDED)
			return;
		accept_sequel(learner, &sequel, rule);
		return;
	}
	if (!has_rule(&sequel) &&
	    (st_find_program_start(learner, rule) || try_callee(learner, rule)))
		return;

	verdict = try_prologues(learner, &sequel, rule);
	if (verdict == DECIDED || (sequel.calls && st_find_stack_switch(learner, rule)))
		return;
	if (sequel.tail_call)
		accept_sequel(learner, &sequel, rule);
	else if (sequel.save && !has_rule(&sequel))
		try_coming_prologue(learner, &sequel, rule);
	else if (verdict != POSSIBLE && !sequel.calls && !sequel.leaves && !sequel.cut)
		try_leaf(learner, &sequel, rule);
}
