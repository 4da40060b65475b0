/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_STACK_H
#define REPORT_STACK_H

#include "names/file.h"
#include "unwind/machine.h"

/* The parts of a sample's record from which its stack is made. */
struct st_raw_stack {
	const u8 *chain;	/* perf's callchain */
	u64 chain_count;
	const u8 *dump;		/* from the user SP up */
	u64 dump_size;
};

void st_build_stack(struct st_sample *sample, const struct st_raw_stack *raw);

#endif
