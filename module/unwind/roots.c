// SPDX-License-Identifier: GPL-2.0
/*
 * The frames that have no ordinary caller.  A root needs evidence as any rule does, since
 * a false one would cut a stack short in silence.
 */
#include <linux/kernel.h>
#include "learner.h"

/* A trampoline may move SP, and then sets the system call's number. */
#define TRAMPOLINE_INSNS	3
/* The code that a program, a thread or a coroutine starts in is no longer, in bytes. */
#define START_SIZE		384
#define START_INSNS		128
/* What an instruction that changes the stack works with is set up no further before it. */
#define OPERAND_INSNS		12
/* The parent and the child of clone() have parted by then. */
#define CLONE_INSNS		4
/* setcontext() has loaded SP by then. */
#define CONTEXT_INSNS		512
/* It loads every register that a callee must keep, and no ABI has fewer. */
#define CONTEXT_REGS		9

static bool set_kind(struct st_rule *rule, enum st_rule_kind kind)
{
	*rule = (struct st_rule){ .kind = kind };
	return true;
}

static bool make_signal_rule(const struct st_flow *flow, struct st_rule *rule)
{
	const struct st_abi *abi = flow->abi;
	union st_value nr = flow->path.state.regs[abi->syscall_reg];
	union st_value sp = flow->path.state.regs[abi->sp];
	const struct st_sigframe *frame;

	if (nr.kind != ST_VAL_CONSTANT || !st_comparable(sp, st_initial(abi->sp)))
		return false;
	for (frame = abi->sigframes; frame < abi->sigframes + ARRAY_SIZE(abi->sigframes); frame++) {
		if (!frame->nr || frame->nr != nr.offset)
			continue;
		*rule = (struct st_rule){ .kind = ST_RULE_SIGNAL, .reg = abi->sp };
		rule->indirect = frame->indirect;
		rule->offset[ST_COL_PC] = frame->nr;
		if (frame->indirect)
			rule->link = sp.offset + frame->offset;
		else
			rule->offset[ST_COL_SP] = sp.offset + frame->offset;
		return true;
	}
	return false;
}

/* Every query asks, and this is far quicker than to run the instructions. */
static bool has_system_call(struct st_decoder *decoder, u32 addr, unsigned int insns)
{
	struct st_user_insn insn;

	decoder->it_state = 0;
	for (; insns--; addr += insn.size) {
		st_decode(decoder, addr, &insn);
		if (insn.op == ST_DO_SYSCALL)
			return true;
	}
	return false;
}

static bool returns_from_signal(struct st_flow *flow, u32 addr, unsigned int insns,
				struct st_rule *rule)
{
	if (!has_system_call(&flow->decoder, addr, insns))
		return false;
	st_flow_start(flow, addr, insns);
	while (st_flow_next(flow) == ST_FLOW_INSN && flow->insn.op != ST_DO_CALL &&
	       flow->insn.op != ST_DO_BRANCH)
		if (flow->insn.op == ST_DO_SYSCALL)
			return make_signal_rule(flow, rule);
	return false;
}

/* 64-bit PowerPC starts a signal in its trampoline, which calls the handler. */
static bool is_before_handler(struct st_flow *flow, u32 addr, struct st_rule *rule)
{
	struct st_user_insn call;

	st_decoder_seek(&flow->decoder, addr);
	st_decode(&flow->decoder, addr, &call);
	return call.op == ST_DO_CALL && !call.target &&
	       returns_from_signal(flow, addr + call.size, TRAMPOLINE_INSNS, rule);
}

/*
 * During the system call the PC is past the trampoline, where other code may begin.  Only
 * the call's number can tell the two apart.
 */
bool st_find_signal_frame(struct st_learner *learner, struct st_rule *rule)
{
	struct st_flow *flow = &learner->flow;
	u32 addr = learner->query.addr;
	struct st_user_insn insn;
	unsigned int i;

	for (i = 0; learner->query.interrupted && i < 2; i++) {
		addr = st_decode_before(&flow->decoder, addr, &insn);
		if (addr && returns_from_signal(flow, addr, 2, rule)) {
			rule->kind = ST_RULE_SIGRETURN;
			return true;
		}
	}
	addr = learner->query.addr;
	return returns_from_signal(flow, addr, TRAMPOLINE_INSNS, rule) ||
	       (learner->query.interrupted && is_before_handler(flow, addr, rule));
}

/*
 * A goroutine returns into runtime.goexit, which is a no-op and a call, and then padding.  On
 * PowerPC a load of the TOC pointer takes the place of the no-op, and padding comes before.
 */
static bool is_goexit(struct st_decoder *decoder, u32 addr)
{
	struct st_user_insn insn;
	u32 start = st_decode_before(decoder, addr, &insn);

	if (!start)
		return false;
	if (!insn.is_nop && (insn.op != ST_DO_LOAD || !st_decode_before(decoder, start, &insn) ||
			     !st_ends_block(decoder->text->abi, &insn) || insn.op == ST_DO_CALL))
		return false;
	st_decode(decoder, addr, &insn);
	if (insn.op != ST_DO_CALL)
		return false;
	st_decode(decoder, addr + insn.size, &insn);
	return insn.is_nop || insn.op == ST_DO_STOP;
}

static bool has_loaded_context(const struct st_flow *flow)
{
	const union st_value *regs = flow->path.state.regs;
	const struct st_abi *abi = flow->abi;
	unsigned int reg, loaded = 0;

	for (reg = 0; reg < abi->nr_regs; reg++)
		loaded += !(abi->call_clobbers >> reg & 1) && regs[reg].kind == ST_VAL_FOREIGN;
	return loaded >= CONTEXT_REGS && flow->path.assumed == ST_COND_ALWAYS &&
	       regs[abi->sp].kind == ST_VAL_FOREIGN && regs[abi->lr].kind == ST_VAL_FOREIGN;
}

static bool has_kernel_swap_context(const struct st_flow *flow)
{
	union st_value nr = flow->path.state.regs[flow->abi->syscall_reg];

	return flow->insn.op == ST_DO_SYSCALL && flow->abi->nr_swapcontext &&
	       nr.kind == ST_VAL_CONSTANT && nr.offset == flow->abi->nr_swapcontext;
}

/* Whether the code at @addr jumps to a saved context.  @callee gets the first function it calls. */
static bool resumes_context(struct st_flow *flow, u32 addr, u32 *callee)
{
	enum st_flow_event event;

	*callee = 0;
	st_flow_start(flow, addr, CONTEXT_INSNS);
	while ((event = st_flow_next(flow))) {
		if ((st_flow_is_exit(event) || event == ST_FLOW_SWITCH) && has_loaded_context(flow))
			return true;
		if (event == ST_FLOW_INSN && has_kernel_swap_context(flow))
			return true;
		if (st_flow_is_call(flow, event) && !*callee)
			*callee = flow->insn.target;
	}
	return false;
}

/* The function of makecontext() returns to code that jumps to setcontext(), or calls it. */
bool st_find_coroutine_start(struct st_learner *learner, struct st_rule *rule)
{
	struct st_flow *flow = &learner->flow;
	u32 addr = learner->query.addr, callee;

	if (is_goexit(&flow->decoder, addr))
		return set_kind(rule, ST_RULE_ROOT);

	if (resumes_context(flow, addr, &callee) ||
	    (callee && resumes_context(flow, callee, &callee)))
		return set_kind(rule, ST_RULE_START);
	return false;
}

/* Follow the code from @start to the query, but into no function that saves LR. */
static bool leads_to_query(struct st_learner *learner, u32 start)
{
	struct st_flow *flow = &learner->flow;
	enum st_flow_event event;

	st_flow_start(flow, start, START_INSNS);
	while ((event = st_flow_next(flow))) {
		if (event != ST_FLOW_INSN)
			continue;
		if (st_is_at_query(learner))
			return true;
		if (flow->abi->isa->classify(&flow->decoder, flow->path.pc) & ST_SAVES_LR)
			st_flow_abandon(flow);
	}
	return false;
}

bool st_find_program_start(struct st_learner *learner, struct st_rule *rule)
{
	u32 entry = learner->flow.decoder.text->entry, addr = learner->query.addr;

	return entry && addr - entry < START_SIZE && !((addr ^ entry) & ST_THUMB) &&
	       leads_to_query(learner, entry) && set_kind(rule, ST_RULE_ROOT);
}

static bool may_change_stack(const struct st_abi *abi, const struct st_user_insn *insn)
{
	if (insn->op == ST_DO_ADD && insn->rn == abi->sp)
		return insn->rd != abi->sp && insn->imm <= 0;
	return insn->op == ST_DO_SYSCALL || (st_insn_writes(insn, abi->sp) && !insn->writeback);
}

/*
 * Code that calls on a stack of its own making need not have a prologue to be found by.  Nor
 * has Go's start-up code.
 */
bool st_find_stack_switch(struct st_learner *learner, struct st_rule *rule)
{
	const struct st_state *state = &learner->flow.path.state;
	u32 addr = learner->query.addr, start = addr;
	struct st_user_insn insn;
	unsigned int tries = 0;

	while (addr - start < START_SIZE) {
		start = st_decode_before(&learner->flow.decoder, start, &insn);
		if (!start)
			break;
		if (may_change_stack(learner->flow.abi, &insn))
			tries = OPERAND_INSNS;
		if (!tries)
			continue;
		tries--;
		if (!leads_to_query(learner, start))
			continue;
		if (st_has_set_limits(state) ||
		    (state->new_stack && addr - start <= START_SIZE / 2))
			return set_kind(rule, ST_RULE_ROOT);
	}
	return false;
}

bool st_may_follow_clone(struct st_learner *learner)
{
	struct st_flow *flow = &learner->flow;
	struct st_user_insn insn = {};
	u32 addr = learner->query.addr;
	unsigned int i;

	for (i = 0; addr && i < CLONE_INSNS && insn.op != ST_DO_SYSCALL; i++)
		addr = st_decode_before(&flow->decoder, addr, &insn);
	if (insn.op != ST_DO_SYSCALL)
		return false;
	for (i = 1; addr && i <= OPERAND_INSNS; i++) {
		addr = st_decode_before(&flow->decoder, addr, &insn);
		st_flow_start(flow, addr, i + 2);
		while (st_flow_next(flow))
			if (flow->path.state.new_stack)
				return true;
	}
	return false;
}
