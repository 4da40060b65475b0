// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <string.h>
#include <linux/bitops.h>
#include "starts.h"

/* Not every libc has it. */
#define MACHINE_CSKY	252

/* Version 1, with a count of four bytes and entries that are offsets from the table. */
#define TABLE_HEAD	"\x01\x1b\x03\x3b"
#define TABLE_START	12

/* A program may mix ARM and Thumb code, so each stretch of this size is judged by itself. */
#define STRETCH		512

struct insn {
	unsigned int size;
	bool calls;
	s32 distance;	/* from the instruction to its target; or 0 if that is in a register */
	bool saves_lr;
};

static u32 load16(const struct st_section *section, u64 at)
{
	return section->bytes[at + section->big_endian] |
	       section->bytes[at + !section->big_endian] << 8;
}

static u32 load32(const struct st_section *section, u64 at)
{
	return load16(section, at + 2 * section->big_endian) |
	       load16(section, at + 2 * !section->big_endian) << 16;
}

static struct insn decode_thumb(u32 first, u32 second, u64 at)
{
	struct insn insn = { .size = first >= 0xe800 ? 4 : 2 };
	u32 sign = first >> 10 & 1, offset;

	insn.saves_lr = first >> 8 == 0xb5 || (first == 0xe92d && second >> 14 == 1);
	insn.calls = (first & 0xff87) == 0x4780;
	/* A negative constant in a literal pool would pass for a call. */
	if (first >> 11 != 0x1e || second >> 14 != 3 || second == 0xffff)
		return insn;
	offset = sign << 24 | !((second >> 13 & 1) ^ sign) << 23 |
		 !((second >> 11 & 1) ^ sign) << 22 | (first & 0x3ff) << 12 | (second & 0x7ff) << 1;
	insn.calls = true;
	insn.distance = 4 + sign_extend32(offset, 24) - (second & 0x1000 ? 0 : (int)(at & 2));
	return insn;
}

static struct insn decode_arm(u32 word)
{
	struct insn insn = { .size = 4, .saves_lr = word >> 14 == 0xe92d4000 >> 14 };
	bool to_thumb = word >> 25 == 0x7d;

	if (word >> 24 == 0xeb || to_thumb)
		insn.distance = 8 + 4 * sign_extend32(word, 23) + 2 * (to_thumb && word & BIT(24));
	insn.calls = insn.distance || word >> 4 == 0xe12fff3;
	return insn;
}

static struct insn decode_csky(u32 first, u32 second)
{
	struct insn insn = { .size = first >> 14 == 3 ? 4 : 2 };

	if (first >> 10 == 0x38)
		insn.distance = 2 * sign_extend32(first << 16 | second, 25);
	insn.calls = insn.distance || first == 0xeae0 || (first & 0xffc3) == 0x7bc1;
	return insn;
}

/* Four bytes can be read at @at. */
static struct insn decode(const struct st_starts *starts, u64 at, bool thumb)
{
	u32 first = load16(&starts->text, at), second = load16(&starts->text, at + 2);
	u32 word = load32(&starts->text, at);
	struct insn insn = { .size = 4 };

	switch (starts->machine) {
	case EM_ARM:
		return thumb ? decode_thumb(first, second, starts->text.address + at) :
			       decode_arm(word);
	case MACHINE_CSKY:
		return decode_csky(first, second);
	case EM_AARCH64:
		insn.distance = word >> 26 == 0x25 ? 4 * sign_extend32(word, 25) : 0;
		insn.calls = insn.distance || (word & 0xfffffc1f) == 0xd63f0000;
		break;
	case EM_PPC:
	case EM_PPC64:
		insn.distance = (word & 0xfc000003) == 0x48000001 ? sign_extend32(word - 1, 25) : 0;
		insn.calls = insn.distance || word == 0x4e800421;
		break;
	}
	return insn;
}

/* Most ARM instructions have the condition "always". */
static bool is_thumb(const struct st_starts *starts, u64 at)
{
	int always = 0;

	at -= at % STRETCH;
	for (u64 end = at + STRETCH; at < end && at + 4 <= starts->text.size; at += 4)
		always += load32(&starts->text, at) >> 28 == 0xe ? 1 : -1;
	return always <= 0;
}

void st_mark_start(struct st_starts *starts, u64 address)
{
	u64 at = address - starts->text.address;

	if (at < starts->text.size)
		starts->marks[at / 16] |= 1 << at / 2 % 8;
}

static bool is_marked(const struct st_starts *starts, u64 at)
{
	return starts->marks[at / 16] >> at / 2 % 8 & 1;
}

/*
 * The first pass marks what is called.  A function that is only called through a pointer shows in
 * the second, on ARM, by saving LR where that has been saved already.
 */
static void scan(struct st_starts *starts, bool by_prologues)
{
	bool thumb = false, saved = false;
	struct insn insn;

	for (u64 at = 0, judged = 0; at + 4 <= starts->text.size; at += insn.size) {
		if (starts->machine == EM_ARM && at >= judged) {
			thumb = is_thumb(starts, at);
			judged += STRETCH;
			at -= thumb ? 0 : at % 4;
		}
		insn = decode(starts, at, thumb);
		if (!by_prologues && insn.distance && insn.distance != (s32)insn.size)
			st_mark_start(starts, starts->text.address + at + insn.distance);
		if (by_prologues && insn.saves_lr && saved)
			st_mark_start(starts, starts->text.address + at);
		saved = insn.saves_lr || (saved && !is_marked(starts, at));
	}
}

void st_find_starts(struct st_starts *starts, const struct st_section *table)
{
	bool listed = table->size > TABLE_START && !memcmp(table->bytes, TABLE_HEAD, 4);

	for (u64 at = TABLE_START; listed && at + 8 <= table->size; at += 8)
		st_mark_start(starts, table->address + (s32)load32(table, at));
	if (!listed || starts->machine == EM_ARM)
		scan(starts, false);
	if (starts->machine == EM_ARM)
		scan(starts, true);
}

bool st_start_of(const struct st_starts *starts, u64 address, u64 *start)
{
	u64 at = (address - starts->text.address) & ~1ULL;

	if (at >= starts->text.size)
		return false;
	while (at && !is_marked(starts, at))
		at = at >= 16 && !starts->marks[at / 16] ? at / 16 * 16 - 2 : at - 2;
	*start = starts->text.address + at;
	return true;
}

bool st_is_after_call(const struct st_starts *starts, u64 address)
{
	u64 at = address - starts->text.address;

	for (unsigned int size = 2; size <= 4; size += 2) {
		for (int thumb = 0; thumb < 2; thumb++) {
			struct insn insn = {};

			if (at >= size && at - size < starts->text.size &&
			    at - size + 4 <= starts->text.size)
				insn = decode(starts, at - size, thumb);
			if (insn.calls && insn.size == size)
				return true;
		}
	}
	return false;
}
