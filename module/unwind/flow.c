// SPDX-License-Identifier: GPL-2.0
/*
 * The order of the search.  Nothing in the code says that a call never returns, and what
 * follows such a call may be data or another function.  So a path waits at each call
 * until all code that can be reached by fewer calls has been seen.
 */
#include <linux/kernel.h>
#include <linux/string.h>
#include "flow.h"

/* A loop that probes the stack is no longer. */
#define PROBE_LOOP_SIZE	32

/* An instruction below this does not wrap around. */
#define LAST_ADDRESS	0xfffffff0

/* No true offset of SP is odd. */
#define ANY_SP		1

#define bucket_of(set, address)	((address) / 2 % ARRAY_SIZE((set)->buckets))

/* A bucket's number is stale unless it leads to an entry of that bucket. */
#define first_in_bucket(set, address) ({						\
	unsigned int bucket = bucket_of(set, address), first = (set)->buckets[bucket];	\
											\
	first < (set)->count && bucket_of(set, (set)->entries[first].addr) == bucket ?	\
		first : ST_NO_NODE;							\
})

static __always_inline unsigned int find_entry(const struct st_set_entry *entries, unsigned int nr,
					       u32 addr)
{
	while (nr != ST_NO_NODE && entries[nr].addr != addr)
		nr = entries[nr].next;
	return nr;
}

#define set_find(set, address)	find_entry((set)->entries, first_in_bucket(set, address), address)

/* @first is what first_in_bucket() gave. */
#define set_add(set, address, first) do {				\
	unsigned int nr = (set)->count;					\
									\
	(set)->entries[nr].next = (first);				\
	(set)->entries[nr].addr = (address);				\
	(set)->buckets[bucket_of(set, address)] = nr;			\
	(set)->count++;							\
} while (0)

void st_flow_init(struct st_flow *flow, struct st_text *text)
{
	flow->abi = text->abi;
	flow->budget = ST_LEARN_BUDGET;
	flow->literals.count = 0;
	st_decoder_init(&flow->decoder, text);
}

static void begin_path(struct st_flow *flow, u32 addr)
{
	st_decoder_seek(&flow->decoder, addr);
	flow->path.pc = addr;
	flow->path.it_state = flow->decoder.it_state;
	flow->path.assumed = ST_COND_ALWAYS;
	flow->path.returned_to = 0;
	flow->path.leaving = false;
	flow->path.from = ST_NO_NODE;
	flow->phase = ST_PATH_FETCH;
}

void st_flow_start(struct st_flow *flow, u32 addr, unsigned int limit)
{
	flow->limit = limit;
	flow->unsteady = false;
	flow->cut = false;
	flow->met_data = false;
	flow->queued = 0;
	flow->nodes.count = 0;
	flow->path.calls = 0;
	st_state_init(&flow->path.state, flow->abi);
	begin_path(flow, addr);
}

static void copy_path(const struct st_flow *flow, struct st_path *to, const struct st_path *from)
{
	memcpy(to, from, offsetof(struct st_path, state.slots) +
			 from->state.nr_slots * sizeof(struct st_slot));
	memcpy(to->state.regs, from->state.regs, flow->abi->nr_regs * sizeof(union st_value));
}

void st_flow_resume(struct st_flow *flow, const struct st_path *path, u32 addr)
{
	copy_path(flow, &flow->path, path);
	begin_path(flow, addr);
}

/* Queue a copy of the path, to be followed next or @last.  Returns the copy, or NULL. */
static noinline struct st_path *fork_path(struct st_flow *flow, bool last)
{
	struct st_path *copy;

	if (flow->queued == ST_MAX_QUEUED) {
		flow->cut = true;
		return NULL;
	}
	if (!last)
		flow->first = (flow->first - 1) % ST_MAX_QUEUED;
	copy = &flow->queue[(flow->first + (last ? flow->queued : 0)) % ST_MAX_QUEUED];
	flow->queued++;
	copy_path(flow, copy, &flow->path);
	return copy;
}

static bool take_next_path(struct st_flow *flow)
{
	if (!flow->queued)
		return false;
	copy_path(flow, &flow->path, &flow->queue[flow->first]);
	flow->first = (flow->first + 1) % ST_MAX_QUEUED;
	flow->queued--;
	return true;
}

bool st_flow_has_seen(const struct st_flow *flow, u32 addr)
{
	return set_find(&flow->nodes, addr) != ST_NO_NODE;
}

static __always_inline bool is_literal(const struct st_flow *flow, u32 addr)
{
	return flow->literals.count && set_find(&flow->literals, addr & ~3) != ST_NO_NODE;
}

bool st_flow_is_literal(const struct st_flow *flow, u32 addr)
{
	return is_literal(flow, addr);
}

const struct st_rule *st_flow_known_frame(const struct st_flow *flow)
{
	struct st_text *text = flow->decoder.text;
	const struct st_rule *rule;

	if (!text->known || flow->path.assumed != ST_COND_ALWAYS)
		return NULL;
	rule = text->known(text, flow->path.pc);
	if (!rule || rule->kind != ST_RULE_FRAME || rule->reg != flow->abi->sp || rule->indirect ||
	    rule->where[ST_COL_PC] != ST_ON_STACK || rule->where[ST_COL_FP0] == ST_LOST ||
	    rule->where[ST_COL_FP1] == ST_LOST)
		return NULL;
	return rule;
}

static noinline void add_literal(struct st_flow *flow, u32 addr, unsigned int size)
{
	for (addr &= ~3; size; addr += 4, size -= 4)
		if (flow->literals.count < ST_MAX_LITERALS && !st_flow_is_literal(flow, addr))
			set_add(&flow->literals, addr, first_in_bucket(&flow->literals, addr));
}

static s16 sp_of(const struct st_flow *flow)
{
	const struct st_state *state = &flow->path.state;

	return state->regs[flow->abi->sp].reg == ST_MOVED_SP ? ANY_SP :
							       state->regs[flow->abi->sp].offset;
}

bool st_flow_sp_differs(const struct st_flow *flow, unsigned int node)
{
	s16 first = flow->nodes.entries[node].sp, now = sp_of(flow);

	return first != now && first != ANY_SP && now != ANY_SP;
}

/*
 * A frame that is made just after a call shows that the call never returns, even if LR is not
 * saved.  But with no padding in between, SP may only make room for the next call's arguments.
 */
static bool begins_next_function(const struct st_flow *flow)
{
	const struct st_user_insn *insn = &flow->insn;
	unsigned int sp = flow->abi->sp;

	if (insn->op == ST_DO_ADD)
		return insn->rd == sp && insn->rn == sp && insn->imm < 0 &&
		       flow->path.pc != flow->path.returned_to;
	return insn->op == ST_DO_STORE && insn->rn == sp && insn->writeback < 0;
}

/* ST_FLOW_END stands for no event here.  A path that is leaving has no nodes of its own. */
static enum st_flow_event fetch(struct st_flow *flow)
{
	struct st_path *path = &flow->path;
	u32 pc = path->pc;
	unsigned int first = first_in_bucket(&flow->nodes, pc);
	unsigned int seen = path->leaving ? ST_NO_NODE : find_entry(flow->nodes.entries, first, pc);

	flow->phase = ST_PATH_NONE;
	if (seen != ST_NO_NODE) {
		flow->node = seen;
		flow->unsteady |= !path->calls && !path->state.dynamic &&
				  st_flow_sp_differs(flow, seen);
		return ST_FLOW_JOIN;
	}
	if (pc >= LAST_ADDRESS || is_literal(flow, pc)) {
		flow->met_data |= !path->calls;
		return ST_FLOW_END;
	}
	if (!flow->budget || flow->nodes.count >= flow->limit) {
		flow->cut = true;
		flow->queued = 0;
		return ST_FLOW_END;
	}

	flow->budget--;
	flow->decoder.it_state = path->it_state;
	st_decode(&flow->decoder, pc, &flow->insn);
	path->it_state = flow->decoder.it_state;
	if (path->returned_to && begins_next_function(flow))
		return ST_FLOW_END;
	if (!flow->insn.is_nop)
		path->returned_to = 0;
	if (flow->insn.literal_size)
		add_literal(flow, flow->insn.target, flow->insn.literal_size);
	flow->phase = ST_PATH_EXECUTE;
	if (path->leaving)
		return ST_FLOW_END;

	flow->node = flow->nodes.count;
	flow->nodes.entries[flow->node].sp = sp_of(flow);
	set_add(&flow->nodes, pc, first);
	return ST_FLOW_INSN;
}

static void redirect(struct st_path *path, u32 target)
{
	path->pc = target;
	path->it_state = 0;
	path->assumed = ST_COND_ALWAYS;
	path->leaving = false;
}

/* Each round of a loop that probes the stack moves SP, so where it ends up is unknown. */
static void branch_or_not(struct st_flow *flow)
{
	u32 target = flow->insn.target;
	unsigned int seen = set_find(&flow->nodes, target);
	struct st_path *taken;

	if (seen != ST_NO_NODE && flow->path.pc - target <= PROBE_LOOP_SIZE &&
	    st_flow_sp_differs(flow, seen)) {
		flow->unsteady |= !flow->path.state.dynamic;
		st_state_clobber(&flow->path.state, flow->abi, 1ULL << flow->abi->sp);
		return;
	}
	taken = fork_path(flow, false);
	if (taken)
		redirect(taken, target);
}

static noinline void pass_call(struct st_flow *flow)
{
	st_state_return(&flow->path.state, flow->abi);
	flow->path.calls++;
	flow->path.returned_to = flow->path.pc;
	flow->path.assumed = ST_COND_ALWAYS;
	if (flow->queued) {
		fork_path(flow, true);
		flow->phase = ST_PATH_NONE;
	}
}

/* After an epilogue, a jump through a register can only be a tail call or a return. */
static noinline enum st_flow_event leave(struct st_flow *flow)
{
	const struct st_state *state = &flow->path.state;
	const struct st_abi *abi = flow->abi;
	union st_value target = state->regs[abi->pc], lr = state->regs[abi->lr];
	enum st_jump jump = flow->insn.jump;
	unsigned int i;

	flow->phase = ST_PATH_NONE;
	if (jump == ST_JUMP_ANY && st_same(target, st_initial(abi->lr)))
		jump = ST_JUMP_RETURN;
	else if (jump == ST_JUMP_ANY && state->popped && lr.kind >= ST_VAL_SUM)
		jump = ST_JUMP_TAIL_CALL;
	else if (jump == ST_JUMP_ANY && state->popped && target.kind >= ST_VAL_SUM)
		jump = ST_JUMP_RETURN;
	if (jump == ST_JUMP_ANY || jump == ST_JUMP_SWITCH)
		return ST_FLOW_SWITCH;

	flow->caller.column[ST_COL_SP] = state->regs[abi->sp];
	flow->caller.column[ST_COL_PC] = jump == ST_JUMP_RETURN ? target : lr;
	for (i = 0; i < ST_FRAME_POINTERS; i++)
		flow->caller.column[ST_COL_FP0 + i] =
			abi->fp[i] == ST_NO_REG ? (union st_value){} : state->regs[abi->fp[i]];
	return jump == ST_JUMP_RETURN ? ST_FLOW_RETURN : ST_FLOW_TAIL_CALL;
}

/*
 * An ARM epilogue may be several instructions under one condition.  So where one moves SP
 * or jumps, the path splits, and each half remembers the condition.  Any other just loses
 * its results.  Returns whether this path runs the instruction.
 */
static noinline bool decide(struct st_flow *flow)
{
	const struct st_user_insn *insn = &flow->insn;
	const struct st_abi *abi = flow->abi;
	struct st_path *path = &flow->path, *other;

	if (insn->cond < ST_COND_ALWAYS && insn->cond / 2 == path->assumed / 2)
		return insn->cond == path->assumed;
	if (insn->op == ST_DO_BRANCH) {
		branch_or_not(flow);
		return false;
	}
	if (insn->op == ST_DO_STOP)
		return false;
	if (!st_insn_writes(insn, abi->sp) && !st_insn_writes(insn, abi->pc)) {
		st_state_clobber(&path->state, abi, insn->op == ST_DO_CALL ? abi->call_clobbers :
									     st_insn_written(insn));
		return false;
	}

	other = fork_path(flow, false);
	if (other && !st_insn_writes(insn, abi->pc))
		other->assumed = insn->cond ^ 1;
	path->assumed = insn->cond;
	path->leaving = true;
	return true;
}

static enum st_flow_event execute(struct st_flow *flow)
{
	const struct st_user_insn *insn = &flow->insn;
	struct st_path *path = &flow->path;
	bool in_it_block = path->it_state;

	flow->phase = ST_PATH_FETCH;
	if (!path->leaving)
		path->from = flow->node;
	path->pc += insn->size;

	if (insn->cond != ST_COND_ALWAYS) {
		if (!decide(flow))
			return ST_FLOW_END;
	} else if (path->leaving && !in_it_block) {
		flow->unsteady = true;
		flow->phase = ST_PATH_NONE;
		return ST_FLOW_END;
	} else if (!in_it_block) {
		path->assumed = ST_COND_ALWAYS;
	}

	if (!st_state_execute(&path->state, flow->abi, insn))
		flow->phase = ST_PATH_NONE;
	else if (insn->op == ST_DO_BRANCH)
		redirect(path, insn->target);
	else if (insn->op == ST_DO_CALL)
		pass_call(flow);
	else if (path->state.written >> flow->abi->pc & 1)
		return leave(flow);
	return ST_FLOW_END;
}

enum st_flow_event st_flow_next(struct st_flow *flow)
{
	enum st_flow_event event;

	do {
		if (flow->phase == ST_PATH_NONE && !take_next_path(flow))
			return ST_FLOW_END;
		event = flow->phase == ST_PATH_EXECUTE ? execute(flow) : fetch(flow);
	} while (event == ST_FLOW_END);
	return event;
}
