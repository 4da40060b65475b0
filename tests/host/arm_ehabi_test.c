// SPDX-License-Identifier: GPL-2.0
/* The EHABI interpreter, on every opcode and on tables that make no sense. */
#include <string.h>
#include "arch/arm/kernel/ehabi.h"
#include "unit.h"

#define INDEX	0x2000
#define EXTAB	0x3000
#define CODE	0x1000
#define FINISH	0xb0

static u32 extab[8];
static unsigned int extab_words;
static struct st_arm_rule rule;

static bool read_extab(const struct st_ehabi_index *index, u32 addr, u32 *word)
{
	if (addr - EXTAB >= 4 * extab_words)
		return false;
	*word = extab[(addr - EXTAB) / 4];
	return true;
}

static u32 prel31(u32 from, u32 to)
{
	return (to - from) & 0x7fffffff;
}

static enum st_arm_unwound run_data(u32 data)
{
	const struct st_ehabi_entry entry = { prel31(INDEX, CODE), data };
	const struct st_ehabi_index index = { &entry, 1, INDEX, read_extab };

	st_arm_rule_init(&rule);
	return st_ehabi_unwind(&index, CODE, &rule);
}

static enum st_arm_unwound run_bytes(u8 first, u8 second, u8 third)
{
	return run_data(0x80000000 | first << 16 | second << 8 | third);
}

static enum st_arm_unwound run_words(const u32 *words, unsigned int count)
{
	memcpy(extab, words, 4 * count);
	extab_words = count;
	return run_data(prel31(INDEX + 4, EXTAB));
}

#define run_extab(...)	run_words((u32[]){ __VA_ARGS__ }, sizeof((u32[]){ __VA_ARGS__ }) / 4)

static void assert_value(unsigned int reg, enum st_arm_kind kind, unsigned int base, s32 offset)
{
	assert_int_equal(rule.reg[reg].kind, kind);
	assert_int_equal(rule.reg[reg].reg, base);
	assert_int_equal(rule.reg[reg].offset, offset);
}

/* The opcodes have popped just @regs, and then @skipped bytes. */
static void assert_frame(enum st_arm_unwound unwound, u32 regs, s32 skipped)
{
	unsigned int reg;
	s32 offset = 0;

	assert_int_equal(unwound, regs & BIT(ST_PC) ? ST_UNWOUND_EXCEPTION : ST_UNWOUND_CALL);
	for (reg = 0; reg < ST_ARM_REGS; reg++) {
		if (regs & BIT(reg)) {
			assert_value(reg, ST_SAVED, ST_SP, offset);
			offset += 4;
		} else if (reg == ST_PC) {
			assert_true(st_arm_same(rule.reg[ST_PC], rule.reg[ST_LR]));
		} else if (reg != ST_SP) {
			assert_value(reg, ST_SUM, reg, 0);
		}
	}
	if (!(regs & BIT(ST_SP)))
		assert_value(ST_SP, ST_SUM, ST_SP, offset + skipped);
}

static void assert_bad(enum st_arm_unwound unwound)
{
	assert_int_equal(unwound, ST_UNWOUND_BAD_DATA);
}

static bool takes_operand(unsigned int op)
{
	return op >> 4 == 8 || (op >= 0xb1 && op <= 0xb3) || (op >= 0xc6 && op <= 0xc9);
}

static void every_opcode_of_one_byte_acts_or_is_refused(void **state)
{
	unsigned int op;

	for (op = 0; op <= 0xff; op++) {
		enum st_arm_unwound unwound = run_bytes(op, FINISH, FINISH);
		unsigned int low = op % 8;

		if (takes_operand(op))
			continue;
		if (op < 0x40)
			assert_frame(unwound, 0, op * 4 + 4);
		else if (op < 0x80)
			assert_frame(unwound, 0, -(int)(op - 0x40) * 4 - 4);
		else if (op >> 4 == 9 && op != 0x9d && op != 0x9f)
			assert_value(ST_SP, ST_SUM, op - 0x90, 0);
		else if (op >> 4 == 0xa)
			assert_frame(unwound, (0xff0 & 0xfff >> (7 - low)) | (op & 8) << 11, 0);
		else if (op == FINISH)
			assert_frame(unwound, 0, 0);
		else if (op >> 3 == 0xb8 >> 3)
			assert_frame(unwound, 0, 8 * low + 12);
		else if (op >> 3 == 0xc0 >> 3 || op >> 3 == 0xd0 >> 3)
			assert_frame(unwound, 0, 8 * low + 8);
		else
			assert_bad(unwound);
	}
}

static void check_two_bytes(unsigned int op, unsigned int arg)
{
	enum st_arm_unwound unwound = run_bytes(op, arg, FINISH);
	bool in_bank = arg / 16 + arg % 16 < 16, low_set = arg >= 1 && arg <= 15;

	if (op >> 4 == 8 && (op > 0x80 || arg))
		assert_frame(unwound, (op % 16 * 256 + arg) << 4, 0);
	else if (op == 0xb1 && low_set)
		assert_frame(unwound, arg, 0);
	else if (op == 0xb2 && arg < 0x80)
		assert_frame(unwound, 0, 0x204 + 4 * arg);
	else if (op == 0xb3 && in_bank)
		assert_frame(unwound, 0, 8 * (arg % 16) + 12);
	else if ((op == 0xc6 || op == 0xc8 || op == 0xc9) && in_bank)
		assert_frame(unwound, 0, 8 * (arg % 16) + 8);
	else if (op == 0xc7 && low_set)
		assert_frame(unwound, 0, 4 * __builtin_popcount(arg));
	else
		assert_bad(unwound);
}

static void every_opcode_of_two_bytes_acts_or_is_refused(void **state)
{
	unsigned int op, arg;

	for (op = 0; op <= 0xff; op++)
		for (arg = 0; takes_operand(op) && arg <= 0xff; arg++)
			check_two_bytes(op, arg);
}

static void an_operand_past_the_end_is_refused(void **state)
{
	unsigned int op;

	for (op = 0; op <= 0xff; op++)
		if (takes_operand(op))
			assert_bad(run_bytes(0, 0, op));
}

static void a_long_operand_crosses_words(void **state)
{
	assert_frame(run_extab(0x8101b2c1, 0x02b0b0b0), 0, 1800);
	assert_bad(run_extab(0x8101b280, 0x80808000));

	run_extab(0x8101b2ff, 0xffff7fb0);
	assert_int_equal(rule.reg[ST_SP].kind, ST_UNKNOWN);
}

static void nothing_runs_after_finish(void **state)
{
	assert_frame(run_bytes(0x01, FINISH, 0xff), 0, 8);
}

static void pops_follow_a_frame_pointer(void **state)
{
	assert_int_equal(run_extab(0x81019b40, 0x8480b0b0), ST_UNWOUND_CALL);
	assert_value(ST_R11, ST_SAVED, ST_R11, -4);
	assert_value(ST_PC, ST_SAVED, ST_R11, 0);
	assert_value(ST_SP, ST_SUM, ST_R11, 4);
}

static void pops_through_a_popped_pointer_are_unknown(void **state)
{
	run_bytes(0xa0, 0x94, 0xa8);
	assert_int_equal(rule.reg[ST_PC].kind, ST_UNKNOWN);
	assert_int_equal(rule.reg[ST_SP].kind, ST_UNKNOWN);
}

static void each_model_of_entry_is_read(void **state)
{
	assert_frame(run_extab(0x80000102), 0, 24);
	assert_frame(run_extab(0x81010001, 0x02030405), 0, 84);
	assert_frame(run_extab(0x82000001), 0, 12);
	assert_frame(run_extab(0x00000100, 0x01000102, 0x03b0b0b0), 0, 40);
	assert_int_equal(run_data(ST_EHABI_CANTUNWIND), ST_UNWOUND_NO_DATA);
}

static void damaged_entries_are_refused(void **state)
{
	assert_bad(run_extab(0x83b0b0b0));
	assert_bad(run_extab(0x81020000, 0));
	assert_bad(run_extab(0x00000100));
	assert_bad(run_data(0x81010000));
	assert_bad(run_data(0x90b0b0b0));
	assert_bad(run_data(prel31(INDEX + 4, EXTAB + 2)));
	assert_bad(run_data(prel31(INDEX + 4, EXTAB - 4)));
}

/* The code of the last entry lies beyond the index, as the kernel's init text does. */
static void an_entry_holds_up_to_the_next(void **state)
{
	static const u32 starts[] = { CODE, CODE + 8, CODE + 12, INDEX + 0x100 };
	struct st_ehabi_entry entries[ARRAY_SIZE(starts)];
	const struct st_ehabi_index index = { entries, ARRAY_SIZE(entries), INDEX, read_extab };
	u32 nr;

	for (nr = 0; nr < index.count; nr++)
		entries[nr] = (struct st_ehabi_entry){ prel31(INDEX + 8 * nr, starts[nr]),
						       0x8000b0b0 | nr << 16 };
	st_arm_rule_init(&rule);
	assert_int_equal(st_ehabi_unwind(&index, CODE - 1, &rule), ST_UNWOUND_NO_DATA);

	for (nr = 0; nr < index.count; nr++) {
		u32 last = nr + 1 < index.count ? starts[nr + 1] - 1 : ~0U;

		st_arm_rule_init(&rule);
		assert_frame(st_ehabi_unwind(&index, starts[nr], &rule), 0, 4 * nr + 4);
		st_arm_rule_init(&rule);
		assert_frame(st_ehabi_unwind(&index, last, &rule), 0, 4 * nr + 4);
	}
}

static void random_entries_keep_the_stack_aligned(void **state)
{
	unsigned int round, good = 0;

	for (round = 0; round < 200000; round++) {
		if (run_extab(0x81020000 | (u16)random_bits(), random_bits(), random_bits()) !=
		    ST_UNWOUND_CALL)
			continue;
		assert_int_equal(rule.reg[ST_SP].offset % 4, 0);
		good++;
	}
	assert_true(good > 1000);
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest cases[] = {
		cmocka_unit_test(every_opcode_of_one_byte_acts_or_is_refused),
		cmocka_unit_test(every_opcode_of_two_bytes_acts_or_is_refused),
		cmocka_unit_test(an_operand_past_the_end_is_refused),
		cmocka_unit_test(a_long_operand_crosses_words),
		cmocka_unit_test(nothing_runs_after_finish),
		cmocka_unit_test(pops_follow_a_frame_pointer),
		cmocka_unit_test(pops_through_a_popped_pointer_are_unknown),
		cmocka_unit_test(each_model_of_entry_is_read),
		cmocka_unit_test(damaged_entries_are_refused),
		cmocka_unit_test(an_entry_holds_up_to_the_next),
		cmocka_unit_test(random_entries_keep_the_stack_aligned),
	};

	return run_cases(cases, argv);
}
