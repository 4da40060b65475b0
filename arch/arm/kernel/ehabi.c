// SPDX-License-Identifier: GPL-2.0
/* The EHABI interpreter.  It trusts nothing in a table, and never sees a stack. */
#include <linux/compiler.h>
#include "ehabi.h"

#define COMPACT		BIT(31)
#define FINISH		0xb0

struct interpreter {
	const struct st_ehabi_index *index;
	struct st_arm_rule *rule;
	struct st_arm_value vsp;
	u32 popped;

	/* Opcodes leave a word from its top byte down. */
	u32 addr;
	u32 word;
	unsigned int bytes;
	unsigned int words;
};

static bool at_end(const struct interpreter *in)
{
	return !in->bytes && !in->words;
}

static bool next_word(struct interpreter *in)
{
	in->addr += 4;
	return in->index->read(in->index, in->addr, &in->word);
}

static bool next_byte(struct interpreter *in, u8 *byte)
{
	if (!in->bytes) {
		if (!in->words || !next_word(in))
			return false;
		in->words--;
		in->bytes = 4;
	}
	*byte = in->word >> (8 * --in->bytes);
	return true;
}

static bool open_compact(struct interpreter *in, bool in_index)
{
	u32 personality = in->word >> 24 & 0x7f;

	in->bytes = personality ? 2 : 3;
	in->words = personality ? in->word >> 16 & 0xff : 0;
	return personality <= 2 && !(in_index && in->words);
}

/* GCC and Clang put the same opcodes after the address of their own personality routines. */
static bool open_generic(struct interpreter *in)
{
	if (!next_word(in))
		return false;
	in->bytes = 3;
	in->words = in->word >> 24;
	return true;
}

static bool open_entry(struct interpreter *in, u32 nr)
{
	in->word = in->index->entries[nr].data;
	if (in->word & COMPACT)
		return open_compact(in, true);

	in->addr = st_ehabi_target(in->index->addr + nr * 8 + 4, in->word);
	if (in->addr % 4 || !in->index->read(in->index, in->addr, &in->word))
		return false;
	return in->word & COMPACT ? open_compact(in, false) : open_generic(in);
}

static bool move_vsp(struct interpreter *in, s32 amount)
{
	in->vsp = st_arm_add(in->vsp, amount);
	return true;
}

static bool move_vsp_far(struct interpreter *in)
{
	unsigned int shift;
	u32 words = 0;
	u8 byte;

	for (shift = 0; shift < 28 && next_byte(in, &byte); shift += 7) {
		words |= (u32)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return move_vsp(in, 0x204 + 4 * words);
	}
	return false;
}

static bool set_vsp(struct interpreter *in, unsigned int reg)
{
	in->vsp = in->rule->reg[reg];
	return reg != ST_SP && reg != ST_PC;
}

/* An empty set is either a refusal to unwind or a spare code. */
static bool pop(struct interpreter *in, u32 regs)
{
	unsigned int reg;

	for (reg = 0; regs >> reg; reg++) {
		if (regs & BIT(reg)) {
			in->rule->reg[reg] = st_arm_word_at(in->vsp);
			move_vsp(in, 4);
		}
	}
	if (regs & BIT(ST_SP))
		in->vsp = in->rule->reg[ST_SP];
	in->popped |= regs;
	return regs;
}

/* @range holds a first register and a count less one, in a bank of sixteen doublewords. */
static bool skip_doubles(struct interpreter *in, u8 range, s32 padding)
{
	unsigned int count = (range & 0xf) + 1;

	return (range >> 4) + count <= 16 && move_vsp(in, 8 * count + padding);
}

static bool is_low_set(u8 regs)
{
	return regs && regs <= 0xf;
}

static bool run_opcode(struct interpreter *in, u8 op)
{
	u8 arg;

	switch (op) {
	case 0x00 ... 0x3f:
		return move_vsp(in, 4 * (op + 1));
	case 0x40 ... 0x7f:
		return move_vsp(in, -4 * ((op & 0x3f) + 1));
	case 0x80 ... 0x8f:
		return next_byte(in, &arg) && pop(in, (op & 0xf) << 12 | arg << 4);
	case 0x90 ... 0x9f:
		return set_vsp(in, op & 0xf);
	case 0xa0 ... 0xaf:
		return pop(in, ((2 << (op & 7)) - 1) << 4 | (op & 8 ? BIT(ST_LR) : 0));
	case 0xb1:
		return next_byte(in, &arg) && is_low_set(arg) && pop(in, arg);
	case 0xb2:
		return move_vsp_far(in);
	case 0xb3:		/* VFP, as FSTMFDX saves them */
		return next_byte(in, &arg) && skip_doubles(in, arg, 4);
	case 0xb8 ... 0xbf:
		return skip_doubles(in, op & 7, 4);
	case 0xc0 ... 0xc5:	/* iWMMXt data */
	case 0xd0 ... 0xd7:	/* VFP */
		return skip_doubles(in, op & 7, 0);
	case 0xc6:
	case 0xc8 ... 0xc9:
		return next_byte(in, &arg) && skip_doubles(in, arg, 0);
	case 0xc7:		/* iWMMXt control */
		return next_byte(in, &arg) && is_low_set(arg) && move_vsp(in, 4 * hweight32(arg));
	default:		/* spare, or for the M profile */
		return false;
	}
}

enum st_arm_unwound st_ehabi_run(const struct st_ehabi_index *index, u32 nr,
				 struct st_arm_rule *rule)
{
	struct interpreter in = { .index = index, .rule = rule, .vsp = rule->reg[ST_SP] };
	u8 op;

	if (index->entries[nr].data == ST_EHABI_CANTUNWIND)
		return ST_UNWOUND_NO_DATA;
	if (!open_entry(&in, nr))
		return ST_UNWOUND_BAD_DATA;

	while (!at_end(&in)) {
		if (!next_byte(&in, &op))
			return ST_UNWOUND_BAD_DATA;
		if (op == FINISH)
			break;
		if (!run_opcode(&in, op))
			return ST_UNWOUND_BAD_DATA;
	}

	rule->reg[ST_SP] = in.vsp;
	if (in.popped & BIT(ST_PC))
		return ST_UNWOUND_EXCEPTION;
	rule->reg[ST_PC] = rule->reg[ST_LR];
	return ST_UNWOUND_CALL;
}

enum st_arm_unwound st_ehabi_unwind(const struct st_ehabi_index *index, u32 site,
				    struct st_arm_rule *rule)
{
	u32 low = 0, high = index->count;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (st_ehabi_code(index, middle) <= site)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? st_ehabi_run(index, low - 1, rule) : ST_UNWOUND_NO_DATA;
}
