/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that are under way, for exits that need to know of their entry. */
#ifndef STACKTAP_SOURCE_SYSCALL_ACTIVE_H
#define STACKTAP_SOURCE_SYSCALL_ACTIVE_H

#include "calls.h"

struct st_active_call {
	const struct st_variant *variant;
	u64 began;
};

/* Both sleep.  Nothing may be using the table. */
int st_active_calls_start(void);
void st_active_calls_stop(void);

/* Add the current task's call to the table.  Preemption is off. */
void st_active_call_begin(const struct st_variant *variant);

/* Take it out again.  Returns false if it is not there.  Preemption is off. */
bool st_active_call_end(struct st_active_call *call);

/* Whether a call that should have been there found no room, and did not just begin too early. */
bool st_active_call_overflowed(void);

/* Whether any call in the table replaces its task's registers. */
bool st_active_calls_replace_regs(void);

#endif
