/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Following code forwards from an address, to each instruction once.  The caller takes
 * the events of the search one by one, and stops when it has what it wants.
 */
#ifndef STACKTAP_UNWIND_FLOW_H
#define STACKTAP_UNWIND_FLOW_H

#include "state.h"
#include "text.h"

#define ST_MAX_NODES	8192
#define ST_NO_NODE	ST_MAX_NODES
#define ST_MAX_LITERALS	2048
#define ST_MAX_QUEUED	256

enum st_flow_event {
	ST_FLOW_END,
	ST_FLOW_INSN,		/* @insn is about to run, for the first time, as @node */
	ST_FLOW_JOIN,		/* the path has come to @node again, and ends */
	ST_FLOW_RETURN,		/* @insn has left the function, for @caller */
	ST_FLOW_TAIL_CALL,	/* likewise, by a jump to another function */
	ST_FLOW_SWITCH,		/* @insn has jumped to places unknown */
};

struct st_path {
	u32 pc;
	u32 returned_to;	/* from a call, if only padding has followed; or 0 */
	u16 from;		/* the last node on it */
	u16 calls;		/* that it has taken to return */
	u8 it_state;
	u8 assumed;		/* an ARM condition that holds, or ST_COND_ALWAYS */
	bool leaving;		/* it moved SP under that condition, so it must jump next */
	struct st_state state;
};

/* An address's number is its place in @entries.  Emptying a set touches no bucket. */
#define ST_ADDRESS_SET(size) struct {		\
	unsigned int count;			\
	u16 buckets[size];			\
	struct st_set_entry entries[size];	\
}

struct st_set_entry {
	u32 addr;
	s16 sp;			/* of a node: the low bits of SP's offset */
	u16 next;
};

struct st_flow {
	const struct st_abi *abi;
	unsigned int budget;		/* instructions that all searches may still decode */
	unsigned int limit;		/* and nodes that this one may have */

	struct st_user_insn insn;
	unsigned int node;
	struct st_caller_regs caller;
	bool unsteady;			/* SP is not the same each time at some instruction */
	bool cut;			/* a limit has kept it from some code */
	bool met_data;			/* a path with no call has run into a literal */

	enum { ST_PATH_NONE, ST_PATH_FETCH, ST_PATH_EXECUTE } phase;
	struct st_path path;
	unsigned int first;
	unsigned int queued;
	struct st_path queue[ST_MAX_QUEUED];

	ST_ADDRESS_SET(ST_MAX_NODES) nodes;
	ST_ADDRESS_SET(ST_MAX_LITERALS) literals;	/* words of data, from all searches */
	struct st_decoder decoder;
};

/* Renew the budget, and forget the last query. */
void st_flow_init(struct st_flow *flow, struct st_text *text);

/* Begin a search of at most @limit instructions.  The caller may then change @flow->path. */
void st_flow_start(struct st_flow *flow, u32 addr, unsigned int limit);

/* Go on with a search that has ended, from @addr and with the state of @path. */
void st_flow_resume(struct st_flow *flow, const struct st_path *path, u32 addr);

enum st_flow_event st_flow_next(struct st_flow *flow);

static inline bool st_flow_is_exit(enum st_flow_event event)
{
	return event == ST_FLOW_RETURN || event == ST_FLOW_TAIL_CALL;
}

static inline bool st_flow_is_call(const struct st_flow *flow, enum st_flow_event event)
{
	return event == ST_FLOW_INSN && flow->insn.op == ST_DO_CALL;
}

/* Drop the path of the last event. */
static inline void st_flow_abandon(struct st_flow *flow)
{
	flow->phase = ST_PATH_NONE;
}

bool st_flow_has_seen(const struct st_flow *flow, u32 addr);
bool st_flow_is_literal(const struct st_flow *flow, u32 addr);

/* The rule that an earlier query gave for this instruction, if it is a plain frame's; or NULL. */
const struct st_rule *st_flow_known_frame(const struct st_flow *flow);

/* Whether the path has another SP than the one that first came to @node. */
bool st_flow_sp_differs(const struct st_flow *flow, unsigned int node);

#endif
