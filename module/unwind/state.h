/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Symbolic execution.  A state gives each register and a few words of the stack in terms
 * of the registers and the memory at the start of a path.
 */
#ifndef STACKTAP_UNWIND_STATE_H
#define STACKTAP_UNWIND_STATE_H

#include <stacktap/decode.h>

enum st_value_kind {
	ST_VAL_UNKNOWN,
	ST_VAL_CONSTANT,	/* @offset */
	ST_VAL_LINK,		/* what a call on this path has left in LR */
	ST_VAL_FOREIGN,		/* a word from memory that is not known to be the stack */
	ST_VAL_SUM,		/* the base plus @offset */
	ST_VAL_WORD,		/* the word at that address, if it cannot be a base itself */
};

/* The base is as in a rule.  After a move by an unknown amount, SP is a base of its own. */
#define ST_MOVED_SP	0x7f
#define ST_MAX_LINK	0x7fff

union st_value {
	struct {
		s32 offset;
		s16 link;	/* for ST_MOVED_SP, which of the moves it was */
		u8 reg : 7;
		u8 indirect : 1;
		u8 kind;
	};
	struct {
		s32 unused;
		u32 base;	/* with the kind */
	};
	u64 bits;
};

#define ST_SLOTS_KEPT	12

struct st_state {
	u64 written;		/* the registers that this path has set, and not saved since */
	u8 nr_slots;
	u8 sp_moves;
	bool forgetful;		/* nothing is known of the stack but @slots */
	bool popped;		/* the last change of SP was no push */
	bool has_popped;	/* so was one since the last call */
	bool has_left;		/* one has taken all that this path had pushed */
	bool dynamic;		/* SP has been set by more than adding a constant */
	bool new_stack;		/* SP is, or in a child of clone() may be, on another stack */
	u8 limits;		/* stores of an address far below SP, outside the stack */
	struct st_slot {
		union st_value address;
		union st_value value;
	} slots[ST_SLOTS_KEPT];
	union st_value regs[ST_UNWIND_REGS];
};

/* The values that the caller's registers have, in the same terms. */
struct st_caller_regs {
	union st_value column[ST_COLUMNS];
};

static inline bool st_same(union st_value a, union st_value b)
{
	return a.bits == b.bits;
}

/* Whether these are addresses at a known distance. */
static inline bool st_comparable(union st_value a, union st_value b)
{
	return a.kind == ST_VAL_SUM && a.base == b.base;
}

static inline union st_value st_initial(unsigned int reg)
{
	return (union st_value){ .kind = ST_VAL_SUM, .reg = reg };
}

/* Go's start-up code makes the main stack its own by recording its end and two guards. */
static inline bool st_has_set_limits(const struct st_state *state)
{
	return state->limits >= 3;
}

static inline bool st_starts_back_chain(const struct st_abi *abi, const struct st_user_insn *insn)
{
	return insn->op == ST_DO_STORE && insn->rn == abi->sp && insn->writeback &&
	       insn->nr_regs == 1 && insn->regs[0] == abi->sp;
}

union st_value st_value_add(union st_value value, s32 amount);

/* The address that @value was loaded from, before the path began; or an unknown value. */
union st_value st_value_home(union st_value value);

/* Whether a word of the stack is known to hold @value. */
bool st_state_has_saved(const struct st_state *state, union st_value value);

void st_state_init(struct st_state *state, const struct st_abi *abi);

union st_value st_state_load(const struct st_state *state, const struct st_abi *abi,
			     union st_value address);
void st_state_clobber(struct st_state *state, const struct st_abi *abi, u64 regs);

/* What a call leaves behind when it returns. */
void st_state_return(struct st_state *state, const struct st_abi *abi);

/*
 * Run an instruction, but for its effect on the flow of control.  Returns false if no
 * compiled code would do this, so that the path must have run off its function's end.
 */
bool st_state_execute(struct st_state *state, const struct st_abi *abi,
		      const struct st_user_insn *insn);

#endif
