// SPDX-License-Identifier: GPL-2.0
/* ARM's walks of the kernel, and the EHABI interpreter. */
#include <stdlib.h>
#include "arch/arm/kernel/record.h"
#include "arch/arm/kernel/walk.h"
#include "tests/host/arm_insn.h"
#include "world.h"

#define TEXT		0xc0100000
#define INDEX		0xc0200000
#define PSR_SVC		0x13
#define MAX_ENTRIES	8

#define PAIR(first, second)	((u32)(second) << 16 | (first))
#define WIDE(...)		PAIR(__VA_ARGS__)

static const struct world world = { 4, TEXT, { 0xf0800000, 0xe0900000 }, PSR_SVC };

static const u32 sample[] = {
	PUSH_R4_LR, SUB_SP(32), BL, ADD_SP(32), POP_R4_PC, NOP, BX_LR,
	APCS_PROLOGUE, BL, APCS_EPILOGUE, PUSH_FP_LR, ADD_FP_SP(4), BL, POP_FP_PC,
	PUSH_ARGUMENTS, PUSH_FP_LR, ADD_FP_SP(0), BL, B_SELF, MOVS_PC_LR,
	PAIR(T_PUSH_R7_LR, T_ADD_R7_SP), WIDE(T_BL), PAIR(T_NOP, T_POP_R7_PC),
	PAIR(T_PUSH_R4_LR, T_SUB_SP(16)), WIDE(T_BL), PAIR(T_ADD_SP(16), T_POP_R4_PC),
	PAIR(T_IT_EQ, T_BX_LR),
};

static struct st_arm_text texts[3];
static struct st_arm_cache cache;
static struct st_stacks stacks;
static struct st_stopped at;

const struct st_arm_text *st_arm_find_text(u32 addr)
{
	const struct st_arm_text *text;

	for (text = texts; text < texts + ARRAY_SIZE(texts); text++)
		if (st_range_holds(&text->range, addr, 1))
			return text;
	return NULL;
}

static u32 refer(u32 place, u32 target)
{
	return (target - place) & ~BIT(31);
}

/* Opcodes stand in the entry, or else among the code, which the input can overwrite. */
static u32 take_unwind_data(u32 place)
{
	static const u32 usual[] = { 0x80a8b0b0, 0x8007a8b0, 0x809b8480, ST_EHABI_CANTUNWIND };

	switch (take(1) % 4) {
	case 0:
		return take_one_of(usual);
	case 1:
		return 0x80000000 | take(3);
	case 2:
		return refer(place, take_code_address() & ~3);
	default:
		return take(4);
	}
}

static struct st_ehabi_index take_index(void)
{
	u32 count = take(1) % (MAX_ENTRIES + 1), code = TEXT + CODE_PAGE, nr;
	struct st_ehabi_entry *entries = calloc(count, sizeof(*entries));

	for (nr = 0; nr < count; nr++, code += (s8)take(1) * 4) {
		entries[nr].code = refer(INDEX + 8 * nr, code);
		entries[nr].data = take_unwind_data(INDEX + 8 * nr + 4);
	}
	return (struct st_ehabi_index){ entries, count, INDEX, st_arm_read_extab };
}

/* An exception's entry, freed init text, and the rest. */
static void describe_kernel(const struct st_ehabi_index *index)
{
	static enum st_arm_unwound (*const layouts[])(struct st_arm_rule *rule) = {
		NULL, NULL, st_arm_unwind_apcs, st_arm_unwind_aapcs
	};
	u32 last = TEXT + CODE_PAGE + CODE_SIZE - 64;

	texts[2] = (struct st_arm_text){ { TEXT, TEXT + TEXT_SIZE }, *index, take_one_of(layouts) };
	texts[1] = (struct st_arm_text){ { last - 64, last }, *index, texts[2].layout, true };
	texts[0] = (struct st_arm_text){ { last, last + 64 }, .layout = st_arm_unwind_exception };
	st_arm_cache_init(&cache);
}

static enum st_end walk_kernel(struct st_trace *trace, bool stopped)
{
	struct st_regs here = { at.pc, at.sp, at.fp };
	struct st_stacks open = stacks;

	return stopped ? st_arm_walk_stopped(&at, PSR_SVC, &open, &cache, trace) :
			 st_arm_walk(&here, &open, &cache, trace);
}

/* A module's tables are run for any address, not only for those that a walk reaches. */
static void run_tables(const struct st_ehabi_index *index)
{
	struct st_arm_rule rule;
	u32 nr;

	for (nr = 0; nr < index->count; nr++) {
		st_arm_rule_init(&rule);
		st_ehabi_run(index, nr, &rule);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	enum walk kind = start_walk(data, size);
	struct st_ehabi_index index;

	make_world(&world, sample, sizeof(sample), 2);
	at = take_stopped(&stacks);
	index = take_index();
	describe_kernel(&index);
	run_tables(&index);
	check_walk(kind, walk_kernel);
	free((void *)index.entries);
	return 0;
}
