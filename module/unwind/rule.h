/* SPDX-License-Identifier: GPL-2.0 */
/* From a symbolic state to a rule, and back. */
#ifndef STACKTAP_UNWIND_RULE_H
#define STACKTAP_UNWIND_RULE_H

#include "state.h"

/* What is known of the function whose instructions are being followed. */
struct st_function {
	const struct st_abi *abi;
	struct st_caller_regs caller;
	bool thumb;
	bool dynamic;	/* on some path SP may have moved by an unknown amount */
};

/*
 * Say where the caller's registers are in @state, or give ST_RULE_NONE and return false.
 * Only an @interrupted function can have them in its own.
 */
bool st_make_user_rule(const struct st_function *function, const struct st_state *state,
		       bool interrupted, struct st_rule *rule);

/* Whether @rule, applied to @state, gives the caller's register in @column. */
bool st_rule_finds(const struct st_function *function, const struct st_state *state,
		   const struct st_rule *rule, enum st_column column);

/* What @rule gives for @column in @state. */
union st_value st_rule_value(const struct st_abi *abi, const struct st_state *state,
			     const struct st_rule *rule, enum st_column column);

#endif
