/* SPDX-License-Identifier: GPL-2.0 */
/* What the instructions say about a function that was stopped at an arbitrary point. */
#ifndef STACKTAP_POWERPC_SCAN_H
#define STACKTAP_POWERPC_SCAN_H

#include <stacktap/code.h>

/* A verdict is zero, or one of the first two flags and perhaps the third. */
#define ST_RETURN_IN_LR		1
#define ST_RETURN_IN_SLOT	2	/* in the LR slot of the caller's frame */
#define ST_HAS_FRAME		4	/* otherwise r1 points to the caller's frame */

/*
 * Where the return address is, just before the instruction at @pc runs.  @slot
 * is the distance from r1 to the LR slot of the frame that r1's back chain names.
 */
unsigned int st_find_caller(st_fetch_t *fetch, unsigned long pc, unsigned long slot);

/* The same for the function that made a call on another stack, once it is back from there. */
unsigned int st_find_caller_after_switch(st_fetch_t *fetch, unsigned long addr);

bool st_follows_call(st_fetch_t *fetch, unsigned long addr);

#endif
