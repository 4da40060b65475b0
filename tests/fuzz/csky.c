// SPDX-License-Identifier: GPL-2.0
/* C-SKY's walks of the kernel. */
#include "arch/csky/walk.h"
#include "tests/host/csky_insn.h"
#include "world.h"

#define TEXT	0x80010000
#define PLACES	(TEXT + CODE_PAGE)

static const struct world world = { 4, TEXT, { 0x82008000, 0x82002000 }, ST_SR_KERNEL };

static const u16 sample[] = {
	PROLOGUE, BSR, BT(-4), JSR(R3), EPILOGUE, PUSH_LR, BSR, LEAF_EPILOGUE, MCOUNT,
	PUSH_LR, LRW(R26), JSR32(R26), PUSH_R4_LR, JSRI, POP_R4_LR, STM(R4, LR), LDM(R4, LR),
	BEZ(R0, 10), LDR(R3), JMP(R3), JMPI(8), RTE, NOP, BR(-2),
};

static const struct st_text text = {
	.fetch = st_read_text,
	.entry = { PLACES + CODE_SIZE - 64, PLACES + CODE_SIZE },
	.tracer = { PLACES + CODE_SIZE / 2, PLACES + CODE_SIZE - 64 },
};

static struct st_range live;
static struct st_stopped at;
static bool idle;

static enum st_end walk_kernel(struct st_trace *trace, bool stopped)
{
	if (stopped && at.at_entry)
		return st_walk_from_entry(&text, live, idle, &at, trace);
	return stopped ? st_walk_from_exception(&text, live, idle, trace) :
			 st_walk_records(&text, live, idle, at.fp, trace);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	enum walk kind = start_walk(data, size);
	struct st_stacks stacks;

	make_world(&world, sample, sizeof(sample), 2);
	at = take_stopped(&stacks);
	idle = take(1) % 2;
	live = stacks.range[0];
	live.low += at.sp % STACK_SIZE;
	check_walk(kind, walk_kernel);
	return 0;
}
