// SPDX-License-Identifier: GPL-2.0
/* The search for the kernel's unwind index, among read-only data that resembles it. */
#include "arch/arm/kernel/index.h"
#include "unit.h"

#define TEXT	0xc0300000
#define RODATA	0xc0400000
#define INDEX	0xc0423458
#define DATA	0xc0480000
#define ENTRIES	1000

static const struct st_arm_landmarks marks = { 0xc0000000, TEXT + 0x1000, RODATA + 3, DATA };

static int fill_with_noise(void **state)
{
	u32 addr;

	mem_reset(4);
	mem_map_text(RODATA, DATA);
	for (addr = RODATA; addr < DATA; addr += 4)
		mem_put_word(addr, random_bits());
	return 0;
}

static void put_entries(u32 addr, unsigned int count, u32 code, s32 stride)
{
	static const u32 data[] = { 0x80a8b0b0, 1, 0x4000 };

	for (; count--; addr += 8, code += stride) {
		mem_put_word(addr, (code - addr) & 0x7fffffff);
		mem_put_word(addr + 4, data[count % 3]);
	}
}

static void the_index_is_found_with_its_init_entries(void **state)
{
	struct st_range found;

	put_entries(INDEX, ENTRIES, TEXT, 64);
	put_entries(INDEX + 8 * ENTRIES, 50, DATA - 0x8000, 64);
	assert_true(st_arm_find_index(&marks, &found));
	assert_int_equal(found.low, INDEX);
	assert_int_equal(found.high, INDEX + 8 * (ENTRIES + 50));
}

static void look_alikes_are_passed_over(void **state)
{
	struct st_range found;

	put_entries(RODATA + 0x1000, 100, TEXT, 64);		/* too short */
	put_entries(RODATA + 0x4000, ENTRIES, TEXT + 0x10000, -64);
	put_entries(RODATA + 0x8000, ENTRIES, TEXT + 0x10000, 64);	/* misses known text */
	put_entries(RODATA + 0xc000, ENTRIES, RODATA + 0xc004, 8);	/* small numbers */
	assert_false(st_arm_find_index(&marks, &found));

	put_entries(INDEX, ENTRIES, TEXT, 64);
	assert_true(st_arm_find_index(&marks, &found));
	assert_int_equal(found.low, INDEX);
}

static void a_hole_in_the_image_is_survived(void **state)
{
	struct st_range found;

	mem_reset(4);
	mem_map_text(INDEX, INDEX + 8 * ENTRIES);
	put_entries(INDEX, ENTRIES, TEXT, 64);
	assert_true(st_arm_find_index(&marks, &found));
	assert_int_equal(found.high - found.low, 8 * ENTRIES);
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest cases[] = {
		cmocka_unit_test_setup(the_index_is_found_with_its_init_entries, fill_with_noise),
		cmocka_unit_test_setup(look_alikes_are_passed_over, fill_with_noise),
		cmocka_unit_test(a_hole_in_the_image_is_survived),
	};

	return run_cases(cases, argv);
}
