// SPDX-License-Identifier: GPL-2.0
/* AArch64's walks of the kernel. */
#include "arch/arm64/walk.h"
#include "tests/host/arm64_insn.h"
#include "world.h"

static const struct world kernel = {
	8, 0xffff800080010000, { 0xffff800083000000, 0xffff800082000000 }, .magic = 2
};

static const u32 sample[] = {
	PACIASP, PUSH_RECORD, MOV_FP_SP, BL(5), CBZ(-1), POP_RECORD, AUTIASP, RET,
	SUB_SP, STORE_RECORD, ADD_FP_SP, BLR_X1, B_NE(3), POP_SHADOW_LR, RETAA,
	MOV_X9_LR, BL(-16), RET_X9, TBZ(2), BRK, ADD_X16_TABLE, BR_X16, MOV_X16_X0, BR_X16,
	STORE_LR, LOAD_X0_LR, MOV_LR_X0, POP_FP, ERET, BL(1), NOP, B(0),
};

static const struct st_layout layouts[] = {
	{ 336, 304, 0xffff000000000000 },
	{ 320, 304, 0xffff000000000000 },
	{ 320, 296, 0xffff000000000000 },
}, *layout;

static struct st_stacks stacks;
static struct st_stopped at;

static enum st_end walk_kernel(struct st_trace *trace, bool stopped)
{
	struct st_stacks open = stacks;

	return stopped ? st_walk_stopped_records(layout, &open, &at, trace) :
			 st_walk_records(layout, &open, at.fp, trace);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	enum walk kind = start_walk(data, size);

	layout = &take_one_of(layouts);
	make_world(&kernel, sample, sizeof(sample), 4);
	at = take_stopped(&stacks);
	check_walk(kind, walk_kernel);
	return 0;
}
