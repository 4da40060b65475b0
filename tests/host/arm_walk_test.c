// SPDX-License-Identifier: GPL-2.0
/* ARM's walker, in a made-up kernel of a few functions. */
#include "arch/arm/kernel/record.h"
#include "arch/arm/kernel/walk.h"
#include "arm_insn.h"
#include "unit.h"

#define TEXT		0xc0100000
#define INDEX		0xc0200000
#define EXTAB		0xc0210000
#define INIT		0xc0300000
#define IRQ_LOW		0xf0800000
#define IRQ_HIGH	0xf0802000
#define TASK_LOW	0xe0900000
#define TASK_HIGH	0xe0902000
#define TASK_START	(TASK_HIGH - 8)
#define USER_REGS	(TASK_START - 72)

/* Each has four instructions, so its return address is at RET() unless it says otherwise. */
enum { ENTRY, SAMPLER, SMALL, LARGE, KEEPS_FP, SWITCH, IRQ_SVC, LEAF, NORETURN, DECOY, BARE, END };

#define AT(func, insn)	(TEXT + 16 * (func) + 4 * (insn))
#define RET(func)	AT(func, 3)

static const struct {
	u32 code[4];
	u32 data;
} functions[] = {
	[ENTRY] =    { { NOP, NOP, BL, MOVS_PC_LR }, ST_EHABI_CANTUNWIND },
	[SAMPLER] =  { { PUSH_R4_LR, SUB_SP(16), NOP, BL }, 0x8003a8b0 },
	[SMALL] =    { { PUSH_R4_LR, NOP, BL, POP_R4_PC }, 0x80a8b0b0 },
	[LARGE] =    { { PUSH_R4_LR, SUB_SP(32), BL, ADD_SP(32) }, 0x8007a8b0 },
	[KEEPS_FP] = { { NOP, NOP, BL, NOP }, 0x808480b0 },
	[SWITCH] =   { { NOP, NOP, BL, NOP }, 0x809b8480 },
	[IRQ_SVC] =  { { NOP, NOP, BL, MOVS_PC_LR }, EXTAB - (INDEX + 8 * IRQ_SVC + 4) },
	[LEAF] =     { { NOP, NOP, NOP, BX_LR }, 0x80b0b0b0 },
	[NORETURN] = { { PUSH_R4_LR, NOP, NOP, BL }, 0x80a8b0b0 },
	[DECOY] =    { { PUSH_R4_LR, SUB_SP(32), BL, NOP }, 0x8007a8b0 },
	[BARE] =     { { PUSH_R4_LR, NOP, BL, POP_R4_PC }, ST_EHABI_CANTUNWIND },
};

static struct st_ehabi_entry entries[END + 1];
static struct st_arm_text text, init_text, svc_text, entry_text;
static struct st_arm_cache cache;

/* The thread that a test builds, outermost frame first. */
static struct st_regs regs;
static unsigned long frames[4096];
static unsigned int count;

const struct st_arm_text *st_arm_find_text(u32 addr)
{
	if (st_range_holds(&init_text.range, addr, 1))
		return &init_text;
	if (st_range_holds(&svc_text.range, addr, 1))
		return &svc_text;
	if (st_range_holds(&entry_text.range, addr, 1))
		return &entry_text;
	return st_range_holds(&text.range, addr, 1) ? &text : NULL;
}

static int boot(void **state)
{
	unsigned int nr;

	mem_reset(4);
	mem_map_stack(IRQ_LOW, IRQ_HIGH);
	mem_map_stack(TASK_LOW, TASK_HIGH);
	mem_map_text(TEXT, TEXT + 4096);
	mem_map_text(EXTAB, EXTAB + 8);
	mem_put_word(EXTAB, 0x8101b10f);
	mem_put_word(EXTAB + 4, 0x8fffb0b0);

	for (nr = 0; nr < END; nr++) {
		mem_put(AT(nr, 0), functions[nr].code, sizeof(functions[nr].code));
		entries[nr].code = (AT(nr, 0) - (INDEX + 8 * nr)) & 0x7fffffff;
		entries[nr].data = functions[nr].data;
	}
	entries[END] = (struct st_ehabi_entry){ INIT - (INDEX + 8 * END), 0x80a8b0b0 };
	text = (struct st_arm_text){ .range = { TEXT, AT(END, 0) } };
	text.index = (struct st_ehabi_index){ entries, END + 1, INDEX, st_arm_read_extab };
	init_text = (struct st_arm_text){ { INIT, INIT + 16 }, text.index, .freed = true };
	svc_text = (struct st_arm_text){ .layout = st_arm_unwind_exception };
	entry_text = (struct st_arm_text){};

	st_arm_cache_init(&cache);
	regs = (struct st_regs){ .sp = USER_REGS - 8, .pc = AT(ENTRY, 0) };
	return 0;
}

static void push(u32 word)
{
	regs.sp -= 4;
	mem_put_word(regs.sp, word);
}

/* Call a function that saves LR in a frame of @size bytes, and stop it at @pc. */
static void call(u32 pc, u32 size)
{
	push(regs.pc);
	regs.sp -= size - 4;
	regs.pc = pc;
}

static void call_saving_fp(u32 pc)
{
	push(regs.pc);
	push(regs.fp);
	regs.fp = regs.sp;
	regs.pc = pc;
}

static void interrupt(u32 lr)
{
	u32 sp = regs.sp;

	regs.sp = (sp - 80) & ~7;
	mem_put_word(regs.sp + 4 * ST_R11, regs.fp);
	mem_put_word(regs.sp + 4 * ST_SP, sp);
	mem_put_word(regs.sp + 4 * ST_LR, lr);
	mem_put_word(regs.sp + 4 * ST_PC, regs.pc);
	mem_put_word(regs.sp + 4 * ST_ARM_PSR, 0x60000013);
	regs.pc = RET(IRQ_SVC);
}

static void switch_to_irq_stack(void)
{
	call_saving_fp(RET(SWITCH));
	regs.sp = IRQ_HIGH;
}

static enum st_end walk_from(const struct st_regs *from, unsigned int depth)
{
	struct st_trace trace = { frames, frames + depth };
	struct st_stacks stacks;
	enum st_end end;

	st_stacks_init(&stacks);
	st_stacks_add(&stacks, IRQ_LOW, IRQ_HIGH);
	st_stacks_add(&stacks, TASK_LOW, TASK_HIGH);
	end = st_arm_walk(from, &stacks, &cache, &trace);
	count = trace.next - frames;
	return end;
}

static enum st_end sample(unsigned int depth)
{
	struct st_regs thread = regs, sampler;

	call(AT(SAMPLER, 2), 24);
	sampler = regs;
	regs = thread;
	return walk_from(&sampler, depth);
}

/* The second walk finds every step in the cache. */
static void check_sample(enum st_end end, const unsigned long *wanted, unsigned int length)
{
	unsigned int round, i;

	for (round = 0; round < 2; round++) {
		assert_int_equal(sample(ARRAY_SIZE(frames)), end);
		assert_int_equal(count, length);
		for (i = 0; i < length; i++)
			assert_int_equal(frames[i], wanted[i]);
	}
}

#define FRAMES(...)	((unsigned long[]){ __VA_ARGS__ })
#define assert_sample(end, ...) \
	check_sample(end, FRAMES(__VA_ARGS__), sizeof(FRAMES(__VA_ARGS__)) / sizeof(long))

static void a_system_call_ends_at_its_hand_set_return_address(void **state)
{
	call(RET(LARGE), 40);
	call(RET(SMALL), 8);
	assert_sample(ST_END_ROOT, RET(SMALL), RET(LARGE), EXACT(AT(ENTRY, 0)));
}

static void entry_code_is_a_root_only_at_the_users_registers(void **state)
{
	regs = (struct st_regs){ .sp = USER_REGS, .pc = RET(ENTRY) };
	assert_sample(ST_END_ROOT, RET(ENTRY));
	regs.sp -= 16;
	assert_sample(ST_END_NO_INFO, RET(ENTRY));
}

static void a_stuck_function_is_no_root_however_little_it_has_pushed(void **state)
{
	static const u32 pcs[] = { AT(SMALL, 0), AT(SMALL, 1), 0xbf001000 };
	unsigned int i, pushed;

	mem_put_word(AT(SMALL, 1), KPROBE);
	for (i = 0; i < ARRAY_SIZE(pcs); i++) {
		for (pushed = 0; pushed <= 8; pushed += 8) {
			regs = (struct st_regs){ .sp = USER_REGS - pushed, .pc = pcs[i] };
			interrupt(RET(ENTRY));
			assert_sample(ST_END_NO_INFO, RET(IRQ_SVC), EXACT(pcs[i]));
		}
	}
}

static void an_idle_task_ends_in_freed_text_whatever_that_saved(void **state)
{
	regs = (struct st_regs){ .sp = TASK_START, .pc = RET(SMALL) };
	call(INIT + 8, 8);
	call(RET(SMALL), 8);
	assert_sample(ST_END_ROOT, RET(SMALL), INIT + 8);
}

static void a_call_that_never_returns_keeps_its_own_rule(void **state)
{
	call(AT(DECOY, 0), 8);
	assert_sample(ST_END_ROOT, AT(DECOY, 0), EXACT(AT(ENTRY, 0)));
}

static void assembly_with_no_entry_is_followed_to_its_return(void **state)
{
	call(RET(BARE), 8);
	assert_sample(ST_END_ROOT, RET(BARE), EXACT(AT(ENTRY, 0)));
}

static void an_interrupt_leads_into_a_leaf_and_to_its_caller(void **state)
{
	call(RET(SMALL), 8);
	regs.pc = AT(LEAF, 1);
	interrupt(RET(SMALL));
	switch_to_irq_stack();
	call_saving_fp(RET(KEEPS_FP));
	regs.fp = 0xdeadbeef;
	assert_sample(ST_END_ROOT, RET(KEEPS_FP), RET(SWITCH), RET(IRQ_SVC), EXACT(AT(LEAF, 1)),
		      RET(SMALL), EXACT(AT(ENTRY, 0)));
}

static void a_leaf_with_a_frame_pointer_returns_by_lr(void **state)
{
	static const u32 leaf[] = { NOP, SUB_SP_FP(4), POP_R4_FP, BX_LR };

	mem_put(AT(LEAF, 0), leaf, sizeof(leaf));
	call_saving_fp(RET(SWITCH));
	regs.sp -= 16;
	push(regs.fp);
	regs.fp = regs.sp;
	regs.sp -= 20;
	regs.pc = AT(LEAF, 0);
	interrupt(RET(SWITCH));
	assert_sample(ST_END_ROOT, RET(IRQ_SVC), EXACT(AT(LEAF, 0)), RET(SWITCH),
		      EXACT(AT(ENTRY, 0)));
}

static void an_interrupted_body_ignores_its_stale_lr(void **state)
{
	call(RET(LARGE), 40);
	call(AT(SMALL, 3), 8);
	interrupt(RET(SMALL));
	assert_sample(ST_END_ROOT, RET(IRQ_SVC), EXACT(AT(SMALL, 3)), RET(LARGE),
		      EXACT(AT(ENTRY, 0)));
}

static void half_a_prologue_is_undone(void **state)
{
	call(AT(LARGE, 1), 8);
	interrupt(0);
	assert_sample(ST_END_ROOT, RET(IRQ_SVC), EXACT(AT(LARGE, 1)), EXACT(AT(ENTRY, 0)));
}

static void an_exception_handler_can_be_interrupted_too(void **state)
{
	call(AT(SMALL, 3), 8);
	interrupt(0);
	interrupt(0);
	assert_sample(ST_END_ROOT, RET(IRQ_SVC), EXACT(RET(IRQ_SVC)), EXACT(AT(SMALL, 3)),
		      EXACT(AT(ENTRY, 0)));
}

static void an_interrupted_pc_in_unknown_code_is_kept(void **state)
{
	call(0xbf001000, 8);
	interrupt(RET(SMALL));
	assert_sample(ST_END_NO_INFO, RET(IRQ_SVC), EXACT(0xbf001000));
}

static void a_false_exception_frame_names_nothing(void **state)
{
	call(AT(SMALL, 3), 8);
	interrupt(0);
	mem_put_word(regs.sp + 4 * ST_ARM_PSR, 0x10);
	assert_sample(ST_END_NO_INFO, RET(IRQ_SVC));
	mem_put_word(regs.sp + 4 * ST_ARM_PSR, 0x13 | ST_ARM_PSR_THUMB);
	assert_sample(ST_END_NO_INFO, RET(IRQ_SVC));
	mem_put_word(regs.sp + 4 * ST_ARM_PSR, 0x13 | ST_ARM_PSR_IT);
	assert_sample(ST_END_NO_INFO, RET(IRQ_SVC));
	mem_put_word(regs.sp + 4 * ST_SP, regs.sp);
	assert_sample(ST_END_BOUNDS, RET(IRQ_SVC));
}

static void a_return_address_with_no_call_is_not_named(void **state)
{
	call(AT(LEAF, 1), 8);
	call(RET(SMALL), 8);
	assert_sample(ST_END_TRAMPOLINE, RET(SMALL));
	mem_put_word(regs.sp + 4, 0x12345678);
	assert_sample(ST_END_NO_INFO, RET(SMALL));
}

static void wild_frame_pointers_stop_the_walk(void **state)
{
	static const u32 wild[] = { 0, 0xfffff000, 0xfffffffc, TASK_HIGH - 4, TASK_HIGH - 250,
				    TASK_LOW - 4, TASK_LOW + 0x100, IRQ_LOW, TEXT };
	unsigned int i;

	call_saving_fp(RET(SWITCH));
	regs.sp -= 512;
	for (i = 0; i < ARRAY_SIZE(wild); i++) {
		regs.fp = wild[i];
		assert_sample(ST_END_BOUNDS, RET(SWITCH));
	}
}

static void cycles_of_frames_end(void **state)
{
	u32 outer;

	call_saving_fp(RET(SWITCH));
	outer = regs.fp;
	mem_put_word(outer + 4, RET(SWITCH));
	mem_put_word(outer, outer);
	assert_sample(ST_END_BOUNDS, RET(SWITCH), RET(SWITCH));

	regs.sp = IRQ_HIGH;
	call_saving_fp(RET(SWITCH));
	mem_put_word(outer, regs.fp);
	assert_sample(ST_END_BOUNDS, RET(SWITCH), RET(SWITCH), RET(SWITCH));
}

static void a_frame_cannot_run_off_the_interrupt_stack(void **state)
{
	regs = (struct st_regs){ .sp = IRQ_HIGH - 16, .pc = RET(LARGE) };
	assert_sample(ST_END_BOUNDS, RET(LARGE));
	regs.pc = RET(IRQ_SVC);
	assert_sample(ST_END_BOUNDS, RET(IRQ_SVC));
}

static void depth_is_reported_only_when_a_frame_is_left_out(void **state)
{
	call(RET(LARGE), 40);
	call(RET(SMALL), 8);
	assert_int_equal(sample(3), ST_END_ROOT);
	assert_int_equal(sample(2), ST_END_DEPTH);
	assert_int_equal(sample(1), ST_END_DEPTH);
	assert_int_equal(count, 1);
}

static void a_known_stack_reads_no_text(void **state)
{
	unsigned long reads;

	call(RET(LARGE), 40);
	sample(8);
	reads = mem_text_reads();
	assert_int_equal(sample(8), ST_END_ROOT);
	assert_int_equal(mem_text_reads(), reads);
}

static void forgotten_code_takes_its_steps_along(void **state)
{
	const struct st_range gone = { AT(LARGE, 0), AT(END, 0) };

	call(RET(LARGE), 40);
	call(RET(SMALL), 8);
	sample(8);
	text.range.high = gone.low;
	st_arm_cache_forget(&cache, &gone);
	assert_sample(ST_END_NO_INFO, RET(SMALL));
	text.range.high = gone.high;
	assert_sample(ST_END_ROOT, RET(SMALL), RET(LARGE), EXACT(AT(ENTRY, 0)));
}

static void use_records(enum st_arm_unwound (*layout)(struct st_arm_rule *))
{
	text.layout = layout;
	svc_text.range = (struct st_range){ AT(IRQ_SVC, 0), AT(IRQ_SVC + 1, 0) };
	entry_text.range = (struct st_range){ AT(ENTRY, 0), AT(ENTRY + 1, 0) };
}

/* Call a function that makes a frame record, and has locals below it. */
static void call_with_record(u32 pc, u32 locals)
{
	u32 sp = regs.sp;

	if (text.layout == st_arm_unwind_apcs) {
		push(0);
		push(regs.pc);
		push(sp);
		push(regs.fp);
		regs.fp = sp - 4;
		regs.pc = pc;
	} else {
		call_saving_fp(pc);
	}
	regs.sp -= locals;
}

static void check_records(enum st_arm_unwound (*layout)(struct st_arm_rule *))
{
	static const unsigned long wanted[] = {
		RET(LARGE), RET(SWITCH), RET(IRQ_SVC), EXACT(AT(LEAF, 1)), RET(SMALL), RET(ENTRY)
	};

	use_records(layout);
	regs = (struct st_regs){ .sp = USER_REGS, .pc = RET(ENTRY) };
	call_with_record(AT(LEAF, 1), 0);
	interrupt(RET(SMALL));
	call_with_record(RET(SWITCH), 0);
	regs.sp = IRQ_HIGH;
	call_with_record(RET(LARGE), 24);
	call_with_record(AT(SAMPLER, 2), 16);

	assert_int_equal(walk_from(&regs, ARRAY_SIZE(frames)), ST_END_ROOT);
	assert_int_equal(count, ARRAY_SIZE(wanted));
	assert_memory_equal(frames, wanted, sizeof(wanted));
}

static void gcc_records_lead_through_an_interrupt_to_the_root(void **state)
{
	check_records(st_arm_unwind_apcs);
}

static void clang_records_lead_through_an_interrupt_to_the_root(void **state)
{
	check_records(st_arm_unwind_aapcs);
}

static u32 random_word(u32 near)
{
	switch (random_below(8)) {
	case 0:
		return random_bits();
	case 1:
		return near + 4 * random_below(16);
	case 2:
		return (random_below(2) ? IRQ_LOW : TASK_LOW) + random_below(0x2020) - 0x10;
	case 3:
		return random_below(2) ? AT(random_below(END), random_below(4)) :
					 0x13 | (random_bits() & ~0x1f);
	default:
		return RET(random_below(END));
	}
}

/* The made-up memory fails any read outside the stacks, and a walk that loops hits its depth. */
static unsigned int walk_random_stacks(unsigned int rounds)
{
	unsigned int longest = 0;
	u32 offset;

	for (offset = 0; offset < IRQ_HIGH - IRQ_LOW; offset += 4) {
		mem_put_word(IRQ_LOW + offset, random_word(IRQ_LOW + offset));
		mem_put_word(TASK_LOW + offset, random_word(TASK_LOW + offset));
	}
	while (rounds--) {
		regs.sp = (random_below(2) ? IRQ_HIGH : TASK_HIGH) - 2 * random_below(0x1010) + 8;
		regs.fp = random_word(regs.sp);
		regs.pc = AT(random_below(END), random_below(4));
		assert_int_not_equal(walk_from(&regs, ARRAY_SIZE(frames)), ST_END_DEPTH);
		longest = count > longest ? count : longest;
	}
	return longest;
}

static void random_stacks_are_read_within_bounds(void **state)
{
	unsigned int round;

	for (round = 0; round < 20; round++)
		assert_true(walk_random_stacks(5000) >= 3);
}

static void random_records_are_read_within_bounds(void **state)
{
	unsigned int round, longest = 0;

	for (round = 0; round < 20; round++) {
		boot(NULL);
		use_records(round % 2 ? st_arm_unwind_apcs : st_arm_unwind_aapcs);
		longest += walk_random_stacks(5000);
	}
	assert_true(longest > 20);
}

static void random_code_and_tables_are_read_within_bounds(void **state)
{
	unsigned int round, nr, longest = 0;

	for (round = 0; round < 300; round++) {
		boot(NULL);
		for (nr = 0; nr < END; nr++) {
			mem_put_word(AT(nr, random_below(4)), 0xe0000000 | random_bits());
			mem_put_word(AT(nr, random_below(4)), random_bits());
			if (random_below(2))
				entries[nr].data = 0x80000000 | random_below(1 << 24);
		}
		longest += walk_random_stacks(300);
	}
	assert_true(longest > 300);
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest cases[] = {
		cmocka_unit_test_setup(a_system_call_ends_at_its_hand_set_return_address, boot),
		cmocka_unit_test_setup(entry_code_is_a_root_only_at_the_users_registers, boot),
		cmocka_unit_test_setup(a_stuck_function_is_no_root_however_little_it_has_pushed,
				       boot),
		cmocka_unit_test_setup(an_idle_task_ends_in_freed_text_whatever_that_saved, boot),
		cmocka_unit_test_setup(a_call_that_never_returns_keeps_its_own_rule, boot),
		cmocka_unit_test_setup(assembly_with_no_entry_is_followed_to_its_return, boot),
		cmocka_unit_test_setup(an_interrupt_leads_into_a_leaf_and_to_its_caller, boot),
		cmocka_unit_test_setup(a_leaf_with_a_frame_pointer_returns_by_lr, boot),
		cmocka_unit_test_setup(an_interrupted_body_ignores_its_stale_lr, boot),
		cmocka_unit_test_setup(half_a_prologue_is_undone, boot),
		cmocka_unit_test_setup(an_exception_handler_can_be_interrupted_too, boot),
		cmocka_unit_test_setup(an_interrupted_pc_in_unknown_code_is_kept, boot),
		cmocka_unit_test_setup(a_false_exception_frame_names_nothing, boot),
		cmocka_unit_test_setup(a_return_address_with_no_call_is_not_named, boot),
		cmocka_unit_test_setup(wild_frame_pointers_stop_the_walk, boot),
		cmocka_unit_test_setup(cycles_of_frames_end, boot),
		cmocka_unit_test_setup(a_frame_cannot_run_off_the_interrupt_stack, boot),
		cmocka_unit_test_setup(depth_is_reported_only_when_a_frame_is_left_out, boot),
		cmocka_unit_test_setup(a_known_stack_reads_no_text, boot),
		cmocka_unit_test_setup(forgotten_code_takes_its_steps_along, boot),
		cmocka_unit_test_setup(gcc_records_lead_through_an_interrupt_to_the_root, boot),
		cmocka_unit_test_setup(clang_records_lead_through_an_interrupt_to_the_root, boot),
		cmocka_unit_test(random_records_are_read_within_bounds),
		cmocka_unit_test_setup(random_stacks_are_read_within_bounds, boot),
		cmocka_unit_test_setup(random_code_and_tables_are_read_within_bounds, boot),
	};

	return run_cases(cases, argv);
}
