// SPDX-License-Identifier: GPL-2.0
/* Applying rules of each kind to a made-up user stack. */
#include <string.h>
#include <stacktap/memory.h>
#include <stacktap/unwind.h>
#include "unit.h"

#define STACK		0x7f001000UL
#define STACK_END	0x7f002000UL
#define START_SP	(STACK + 0x400)
#define START_PC	0x10000UL
#define CALLER		0x20000UL
#define OUTER		0x30000UL

enum { R7 = 7, R11 = 11, IP, SP, LR, PC, PSR, PSR_THUMB = 0x20 };

static struct st_unwind unwind;
static unsigned long regs[ST_UNWIND_REGS], frames[4];
static struct st_trace trace;

static bool read_word(struct st_unwind *unused, unsigned long addr, unsigned long *word)
{
	if (addr < STACK || addr >= STACK_END)
		return false;
	*word = st_read_stack(addr);
	return true;
}

static enum st_end start(const struct st_abi *abi)
{
	mem_reset(abi->word_size);
	mem_map_stack(STACK, STACK_END);
	regs[abi->pc] = START_PC;
	regs[abi->sp] = START_SP;
	unwind = (struct st_unwind){ .abi = abi, .read = read_word, .pc_mask = ~0UL };
	trace = (struct st_trace){ frames, frames + ARRAY_SIZE(frames) };
	return st_unwind_start(&unwind, regs);
}

static enum st_end step(struct st_rule rule)
{
	return st_unwind_step(&unwind, &rule, &trace);
}

/* The frame is @size bytes from @reg on, with the return address at @ra. */
static struct st_rule frame(unsigned int reg, s32 size, s32 ra)
{
	return (struct st_rule){
		.kind = ST_RULE_FRAME,
		.reg = reg,
		.where = { ST_IS_ADDRESS, ST_ON_STACK, ST_SAME, ST_SAME },
		.offset = { size, ra },
	};
}

static struct st_rule with(struct st_rule rule, enum st_column column, enum st_where where,
			   s32 offset)
{
	rule.where[column] = where;
	rule.offset[column] = offset;
	return rule;
}

static struct st_rule leaf(void)
{
	return with(frame(unwind.abi->sp, 0, 0), ST_COL_PC, ST_IN_REGISTER, unwind.abi->lr);
}

/* Stand at the return address CALLER, with SP as it was. */
static void start_at_caller(const struct st_abi *abi)
{
	regs[abi->lr] = CALLER;
	start(abi);
	assert_int_equal(step(leaf()), ST_GO_ON);
}

static void expect_at(unsigned long pc, unsigned long sp, size_t nr_frames)
{
	assert_int_equal(unwind.pc, pc);
	assert_int_equal(unwind.sp, sp);
	assert_int_equal(trace.next - frames, nr_frames);
}

static void a_return_address_is_added_by_its_own_rule(void **state)
{
	regs[LR] = CALLER | 1;
	regs[PSR] = PSR_THUMB;
	start(&st_abi_arm);
	expect_at(START_PC | 1, START_SP, 0);
	assert_int_equal(step(leaf()), ST_GO_ON);
	expect_at(CALLER | 1, START_SP, 0);

	mem_put_word(START_SP + 12, OUTER);
	assert_int_equal(step(frame(SP, 16, 12)), ST_GO_ON);
	expect_at(OUTER, START_SP + 16, 1);
	assert_int_equal(frames[0], CALLER);
}

static void each_last_rule_has_its_end_and_its_frames(void **state)
{
	static const struct {
		enum st_rule_kind kind;
		enum st_end end;
		size_t nr_frames;
	} cases[] = {
		{ ST_RULE_NONE, ST_END_NO_INFO, 1 },
		{ ST_RULE_NO_CALL, ST_END_NO_INFO, 0 },
		{ ST_RULE_ROOT, ST_END_ROOT, 1 },
		{ ST_RULE_START, ST_END_ROOT, 0 },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		start_at_caller(&st_abi_arm64);
		assert_int_equal(step((struct st_rule){ .kind = cases[i].kind }), cases[i].end);
		assert_int_equal(trace.next - frames, cases[i].nr_frames);
	}
}

static void a_full_trace_ends_the_walk(void **state)
{
	start_at_caller(&st_abi_arm);
	trace.end = trace.next;
	assert_int_equal(step((struct st_rule){ .kind = ST_RULE_ROOT }), ST_END_DEPTH);
}

static void a_back_chain_gives_the_base(void **state)
{
	struct st_rule rule = frame(st_abi_ppc64.sp, 0, 16);

	start_at_caller(&st_abi_ppc64);
	rule.indirect = true;
	rule.link = 8;
	mem_put_word(START_SP + 8, START_SP + 0x100);
	mem_put_word(START_SP + 0x110, OUTER);
	assert_int_equal(step(rule), ST_GO_ON);
	expect_at(OUTER, START_SP + 0x100, 1);
}

static void a_signature_is_taken_off(void **state)
{
	start_at_caller(&st_abi_arm64);
	unwind.pc_mask = (1UL << 48) - 1;
	mem_put_word(START_SP + 8, OUTER | 0x5aUL << 48);
	assert_int_equal(step(frame(st_abi_arm64.sp, 16, 8)), ST_GO_ON);
	expect_at(OUTER, START_SP + 16, 1);
}

static void zero_is_a_root_only_on_the_stack(void **state)
{
	start(&st_abi_arm);
	assert_int_equal(step(leaf()), ST_END_NO_INFO);
	assert_int_equal(step(frame(SP, 8, 4)), ST_END_ROOT);
}

static void reads_keep_within_bounds(void **state)
{
	start(&st_abi_arm);
	assert_int_equal(step(frame(SP, 8, 2)), ST_END_BOUNDS);
	assert_int_equal(step(frame(SP, 8, -4)), ST_END_BOUNDS);
	assert_int_equal(step(frame(SP, 0x1000, 0xffc)), ST_END_FAULT);
	regs[IP] = 0xfffffffc;
	assert_int_equal(step(frame(IP, 0, 8)), ST_END_BOUNDS);
	assert_int_equal(mem_stack_reads(), 0);
}

static void the_red_zone_may_be_read(void **state)
{
	start(&st_abi_ppc64);
	mem_put_word(START_SP - 296, OUTER);
	mem_put_word(START_SP - 288, CALLER);
	assert_int_equal(step(frame(st_abi_ppc64.sp, 0, -296)), ST_END_BOUNDS);
	assert_int_equal(step(frame(st_abi_ppc64.sp, 0, -288)), ST_GO_ON);
	expect_at(CALLER, START_SP, 0);
}

static void a_walk_neither_falls_nor_stands_still(void **state)
{
	start_at_caller(&st_abi_ppc32);
	mem_put_word(START_SP + 4, OUTER);
	assert_int_equal(step(frame(st_abi_ppc32.sp, -16, 4)), ST_END_BOUNDS);
	assert_int_equal(step(frame(st_abi_ppc32.sp, 0, 4)), ST_GO_ON);
	assert_int_equal(step(frame(st_abi_ppc32.sp, 0, 4)), ST_END_BOUNDS);
}

static void frame_pointers_are_kept_or_restored(void **state)
{
	regs[R11] = START_SP + 0x80;
	start_at_caller(&st_abi_arm);
	mem_put_word(START_SP, START_SP + 0x40);
	mem_put_word(START_SP + 4, OUTER);
	mem_put_word(START_SP + 0x44, OUTER + 4);
	mem_put_word(START_SP + 0x84, OUTER + 8);
	assert_int_equal(step(with(frame(SP, 8, 4), ST_COL_FP0, ST_ON_STACK, 0)), ST_GO_ON);
	assert_int_equal(step(frame(R7, 8, 4)), ST_GO_ON);
	expect_at(OUTER + 4, START_SP + 0x48, 2);
	assert_int_equal(step(frame(R11, 8, 4)), ST_GO_ON);
	expect_at(OUTER + 8, START_SP + 0x88, 3);
}

static void lose_frame_pointer(enum st_where where, s32 offset)
{
	regs[R7] = START_SP + 0x40;
	start_at_caller(&st_abi_arm);
	mem_put_word(START_SP + 4, OUTER);
	mem_put_word(START_SP + 12, OUTER + 4);
	mem_put_word(START_SP + 0x44, OUTER + 8);
	assert_int_equal(step(with(frame(SP, 8, 4), ST_COL_FP0, where, offset)), ST_GO_ON);
	assert_int_equal(step(frame(SP, 8, 4)), ST_GO_ON);
	assert_int_equal(step(frame(R7, 8, 4)), ST_END_BOUNDS);
}

static void a_lost_frame_pointer_matters_only_once_it_is_needed(void **state)
{
	lose_frame_pointer(ST_LOST, 0);
	lose_frame_pointer(ST_ON_STACK, 0x1000);
}

/* The handler has a stack of its own, above the one that was interrupted. */
static struct st_rule put_signal_frame(enum st_rule_kind kind)
{
	unsigned long saved = START_SP + 32;

	mem_put_word(saved + 4 * SP, STACK + 0x100);
	mem_put_word(saved + 4 * LR, OUTER + 8);
	mem_put_word(saved + 4 * PC, OUTER);
	mem_put_word(saved + 4 * PSR, PSR_THUMB);
	return (struct st_rule){ .kind = kind, .reg = SP, .offset = { 32, 119 } };
}

static void a_signal_frame_gives_an_interrupted_pc(void **state)
{
	start_at_caller(&st_abi_arm);
	assert_int_equal(step(put_signal_frame(ST_RULE_SIGNAL)), ST_GO_ON);
	expect_at(OUTER | 1, STACK + 0x100, 1);
	assert_int_equal(frames[0], EXACT(OUTER));
	assert_int_equal(step(leaf()), ST_GO_ON);
	expect_at(OUTER + 8, STACK + 0x100, 1);
}

static void a_signal_frame_needs_room_and_all_its_registers(void **state)
{
	struct st_rule rule;

	start_at_caller(&st_abi_arm);
	rule = put_signal_frame(ST_RULE_SIGNAL);
	assert_int_equal(step(with(rule, ST_COL_SP, ST_LOST, STACK_END - START_SP - 4 * PSR)),
			 ST_END_FAULT);
	trace.end = trace.next;
	assert_int_equal(step(rule), ST_END_DEPTH);
}

static void sigreturn_is_known_by_its_number(void **state)
{
	regs[R7] = 118;
	start(&st_abi_arm);
	assert_int_equal(step(put_signal_frame(ST_RULE_SIGRETURN)), ST_END_NO_INFO);
	regs[R7] = 119;
	assert_int_equal(step(put_signal_frame(ST_RULE_SIGRETURN)), ST_GO_ON);
	expect_at(OUTER | 1, STACK + 0x100, 1);
}

static void a_new_thread_is_a_root_and_its_parent_is_not(void **state)
{
	regs[R7] = st_abi_arm.nr_clone;
	regs[1] = START_SP;
	assert_int_equal(start(&st_abi_arm), ST_END_ROOT);
	regs[0] = 1234;
	assert_int_equal(start(&st_abi_arm), ST_GO_ON);

	/* The child of a fork() has a copy of its parent's stack. */
	regs[0] = 0;
	regs[1] = 0;
	assert_int_equal(start(&st_abi_arm), ST_GO_ON);
}

static void a_conditional_rule_holds_only_for_its_flags(void **state)
{
	struct st_rule rule = frame(SP, 8, 4);
	unsigned long flags;

	rule.kind = ST_RULE_FRAME_IF;
	rule.link = (s16)0xf0f0;	/* Z is set */
	for (flags = 0; flags < 16; flags++) {
		regs[PSR] = flags << 28;
		start(&st_abi_arm);
		mem_put_word(START_SP + 4, CALLER);
		assert_int_equal(step(rule), flags & 4 ? ST_GO_ON : ST_END_NO_INFO);
		assert_int_equal(unwind.pc, flags & 4 ? CALLER : START_PC);
	}
}

static int clear_regs(void **state)
{
	memset(regs, 0, sizeof(regs));
	return 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test_setup(a_return_address_is_added_by_its_own_rule, clear_regs),
		cmocka_unit_test_setup(each_last_rule_has_its_end_and_its_frames, clear_regs),
		cmocka_unit_test_setup(a_conditional_rule_holds_only_for_its_flags, clear_regs),
		cmocka_unit_test_setup(a_full_trace_ends_the_walk, clear_regs),
		cmocka_unit_test_setup(a_back_chain_gives_the_base, clear_regs),
		cmocka_unit_test_setup(a_signature_is_taken_off, clear_regs),
		cmocka_unit_test_setup(zero_is_a_root_only_on_the_stack, clear_regs),
		cmocka_unit_test_setup(reads_keep_within_bounds, clear_regs),
		cmocka_unit_test_setup(the_red_zone_may_be_read, clear_regs),
		cmocka_unit_test_setup(a_walk_neither_falls_nor_stands_still, clear_regs),
		cmocka_unit_test_setup(frame_pointers_are_kept_or_restored, clear_regs),
		cmocka_unit_test_setup(a_lost_frame_pointer_matters_only_once_it_is_needed,
				       clear_regs),
		cmocka_unit_test_setup(a_signal_frame_gives_an_interrupted_pc, clear_regs),
		cmocka_unit_test_setup(a_signal_frame_needs_room_and_all_its_registers, clear_regs),
		cmocka_unit_test_setup(sigreturn_is_known_by_its_number, clear_regs),
		cmocka_unit_test_setup(a_new_thread_is_a_root_and_its_parent_is_not, clear_regs),
	};

	return run_cases(cases, argv);
}
