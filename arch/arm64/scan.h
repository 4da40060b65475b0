/* SPDX-License-Identifier: GPL-2.0 */
/* What the instructions say about a function that was stopped at an arbitrary point. */
#ifndef STACKTAP_ARM64_SCAN_H
#define STACKTAP_ARM64_SCAN_H

#include <stacktap/code.h>

enum st_caller {
	ST_CALLER_UNKNOWN,
	ST_CALLER_IN_RECORD,	/* x29 points to the function's own record, and LR is stale */
	ST_CALLER_IN_LR,	/* x29 points to the caller's record */
};

/* Where the return address is, just before the instruction at @pc runs. */
enum st_caller st_find_caller(st_fetch_t *fetch, unsigned long pc);

bool st_follows_call(st_fetch_t *fetch, unsigned long addr);

#endif
