// SPDX-License-Identifier: GPL-2.0
/* PowerPC's walks of the kernel, in both word sizes. */
#include "arch/powerpc/walk.h"
#include "tests/host/powerpc_insn.h"
#include "world.h"

#define TEXT	0xc0010000
#define MARKER	0x52454753

static const u32 sample[] = {
	MFLR(0), STD_R0(16), STDU(32), BL(7), NOP, BEQ(-2), ADDI_R1(32), LD_R0(16), MTLR(0), BLR,
	STWU(16), MFLR(0), STW_R0(20), BCTRL, LWZ_R0_R11, MTLR(0), MR_R1_R11, BEQLR, TRAP,
	MR_R31_R1, ALLOCA, STD_R0_R31(48), BL(-22), LD_R1, LD_R12, MTCTR_R12, BCTR, GET_PC,
	ADD_R12, PREFIX, TDNEI, RFID, BL(1), LOW_PRIORITY, B(-1),
};

static const struct st_layout layouts[] = {
	{ 8, TEXT, MARKER, 32, 48, 400, 288 },
	{ 8, TEXT, MARKER, 96, 112, 464, 288 },
	{ 4, TEXT, MARKER, 8, 16, 192, 0 },
}, *layout;

static struct st_stacks stacks;
static struct st_stopped at;

static enum st_end walk_kernel(struct st_trace *trace, bool stopped)
{
	struct st_stacks open = stacks;

	return stopped ? st_walk_stopped_frames(layout, &open, &at, trace) :
			 st_walk_frames(layout, &open, at.sp, trace);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	enum walk kind = start_walk(data, size);

	layout = &take_one_of(layouts);
	make_world(&(struct world){ layout->word, TEXT, { 0xc4000000, 0xc3000000 }, MARKER },
		   sample, sizeof(sample), 4);
	at = take_stopped(&stacks);
	/* The sampler's own frame is a real one. */
	if (kind == FROM_HERE)
		at.sp = stacks.range[0].low + at.sp % (STACK_SIZE - 32) / 16 * 16;
	check_walk(kind, walk_kernel);
	return 0;
}
