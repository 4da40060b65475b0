// SPDX-License-Identifier: GPL-2.0
/* From a task's registers to a call's arguments.  The registers last until the call returns. */
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>
#include <stacktap/arch.h>
#include "calls.h"

/* mmap2() counts in these, whatever a page is. */
#define MMAP2_UNIT	4096

struct args {
	unsigned long words[ST_SYSCALL_ARGS];
	unsigned int next;
	bool is_32bit;
};

static u64 take_word(struct args *args)
{
	unsigned long word = args->next < ST_SYSCALL_ARGS ? args->words[args->next++] : 0;

	return args->is_32bit ? (u32)word : word;
}

static u64 take_pair(struct args *args, bool high_first)
{
	u64 first = take_word(args), second = take_word(args);

	return high_first ? first << 32 | second : second << 32 | first;
}

static u64 take_number(struct args *args, char kind)
{
	switch (kind) {
	case 'i':
		return (int)take_word(args);
	case 'u':
		return (u32)take_word(args);
	case 'l':
		return args->is_32bit ? (u64)(int)take_word(args) : take_word(args);
	case 'q':
		if (!args->is_32bit)
			return take_word(args);
		if (ST_ALIGNS_PAIRS)
			args->next = ALIGN(args->next, 2);
		return take_pair(args, IS_ENABLED(CONFIG_CPU_BIG_ENDIAN));
	case 'h':
		return take_pair(args, true);
	case 'm':
		return take_word(args) * MMAP2_UNIT;
	default:
		return take_word(args);
	}
}

/* The call reads the string too, so its page is no device's.  But that page may be absent yet. */
static bool add_string(struct st_syscall_record *record, struct st_values *values, u64 *slot)
{
	const char __user *from = (const char __user *)(unsigned long)*slot;
	long room = sizeof(*record) - values->size, len = 0;
	u32 loc;

	if (from) {
		pagefault_disable();
		len = strncpy_from_user((char *)record + values->size, from, room);
		pagefault_enable();
		if (len < 0 || !room)
			return false;
		len += len < room;
	}
	loc = len << 16 | values->size;
	memcpy(slot, &loc, sizeof(loc));
	values->size += len;
	return true;
}

void st_read_args(const struct st_variant *variant, struct pt_regs *regs,
		  struct st_syscall_record *record, struct st_values *values)
{
	struct args args = { .is_32bit = variant->is_32bit };
	unsigned int i;

	syscall_get_arguments(current, regs, args.words);
	for (i = 0; i < ST_SYSCALL_ARGS && variant->kinds[i]; i++) {
		u64 number = take_number(&args, variant->kinds[i]);
		int slot = variant->slots[i];

		if (slot < 0)
			continue;
		record->args[slot] = number;
		if (variant->kinds[i] != 's' || add_string(record, values, &record->args[slot]))
			values->unknown &= ~BIT(slot);
	}
}
