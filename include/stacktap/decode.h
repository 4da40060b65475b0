/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What learn.h needs of an instruction set.  A folder of arch/ supplies it in user_insn.c,
 * which reduces each instruction to what it does to a frame and to the flow of control.
 */
#ifndef STACKTAP_DECODE_H
#define STACKTAP_DECODE_H

#include <asm/byteorder.h>
#include <linux/bitops.h>
#include <stacktap/learn.h>

/* An instruction that writes the PC's register is a jump, and has a kind. */
enum st_user_op {
	ST_DO_OTHER,	/* nothing but @clobbers */
	ST_DO_ADD,	/* @rd = @rn + @rm + @imm, where either register may be ST_NO_REG */
	ST_DO_INSERT,	/* @rd = (@rn & @keep) | @imm, which builds a constant or aligns SP */
	ST_DO_LOAD,	/* @regs, in order from @rn + @rm + @imm; then @rn += @writeback */
	ST_DO_STORE,	/* likewise */
	ST_DO_BRANCH,	/* to @target */
	ST_DO_CALL,	/* of @target, or through a register if that is 0 */
	ST_DO_SYSCALL,
	ST_DO_STOP,	/* a trap, or no instruction at all */
};

enum st_jump {
	ST_JUMP_ANY,
	ST_JUMP_RETURN,
	ST_JUMP_TAIL_CALL,
	ST_JUMP_SWITCH,
};

/* Below these are ARM's condition codes, in which bit 0 gives the opposite. */
#define ST_COND_ALWAYS	14
#define ST_COND_OTHER	16

struct st_user_insn {
	u8 op;
	u8 jump;
	u8 cond;
	u8 size;
	u8 rd;
	u8 rn;
	u8 rm;
	bool subtracts_rm;
	bool writes_back_rm;	/* @rm is added to @rn, before a store or after a load */
	bool is_nop;
	u8 literal_size;	/* of the data at @target, if it reads some from among the code */
	u8 nr_regs;
	u8 regs[16];		/* ST_NO_REG stands for a word of no interest */
	s32 imm;
	union {
		s32 writeback;
		s32 keep;
	};
	u32 target;
	u64 clobbers;
};

#define ST_CACHED_BLOCKS	16
#define ST_CACHED_SCANS		16

struct st_decoder {
	struct st_text *text;
	bool big_endian;
	u8 it_state;		/* Thumb's, for the next instruction */
	u8 effort;		/* since the last pause */
	u64 file;		/* for which @blocks outlast a query; or 0 */
	bool unread[ST_CACHED_BLOCKS];
	u32 tags[ST_CACHED_BLOCKS];	/* a block's address plus one; or 0 */
	u8 blocks[ST_CACHED_BLOCKS][ST_TEXT_BLOCK] __aligned(4);

	/* The long ways that st_find_save() has gone back.  These outlast a query. */
	unsigned int nr_scans;
	struct st_scan {
		u64 file;
		u32 save;
		u32 from;
	} scans[ST_CACHED_SCANS];
};

/* What an instruction may be in a prologue. */
#define ST_SAVES_LR	BIT(0)
#define ST_MAKES_FRAME	BIT(1)	/* it moves SP, though LR may be saved much later or never */
#define ST_COMES_FIRST	BIT(2)	/* it may stand before one of those, and matters to the frame */

enum st_boundary { ST_NO_BOUNDARY, ST_MAYBE_BOUNDARY, ST_BOUNDARY };

/* Each address has its Thumb bit. */
struct st_isa {
	/* @insn starts as a four-byte ST_DO_OTHER that always runs and names no register. */
	void (*decode)(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn);
	/* By the opcode alone, since this looks through whole functions. */
	unsigned int (*classify)(struct st_decoder *decoder, u32 addr);
	/*
	 * Where instructions have two sizes: whether one seems to start at @addr.  This
	 * also sets the IT state.
	 */
	bool (*sync)(struct st_decoder *decoder, u32 addr);
	/* Where compilers mark the end of a function: whether the word at @addr does so. */
	enum st_boundary (*boundary)(struct st_decoder *decoder, u32 addr);
	/* How many instructions may stand between the first and the last of a prologue. */
	u8 prologue_reach;
};

void st_load_block(struct st_decoder *decoder, unsigned int nr, u32 start);

static inline unsigned int st_block_slot(u32 addr)
{
	return addr / ST_TEXT_BLOCK % ST_CACHED_BLOCKS;
}

static __always_inline const void *st_find_bytes(struct st_decoder *decoder, u32 addr)
{
	unsigned int nr = st_block_slot(addr), offset = addr % ST_TEXT_BLOCK;

	if (unlikely(decoder->tags[nr] != addr - offset + 1))
		st_load_block(decoder, nr, addr - offset);
	return &decoder->blocks[nr][offset];
}

/* These round @addr down to their size.  What cannot be read is zeroes. */
static inline u32 st_fetch16(struct st_decoder *decoder, u32 addr)
{
	const void *bytes = st_find_bytes(decoder, addr & ~1);

	return decoder->big_endian ? __be16_to_cpup(bytes) : __le16_to_cpup(bytes);
}

static inline u32 st_fetch32(struct st_decoder *decoder, u32 addr)
{
	const void *bytes = st_find_bytes(decoder, addr & ~3);

	return decoder->big_endian ? __be32_to_cpup(bytes) : __le32_to_cpup(bytes);
}

static inline void st_set_add(struct st_user_insn *insn, u8 rd, u8 rn, s32 imm)
{
	insn->op = ST_DO_ADD;
	insn->rd = rd;
	insn->rn = rn;
	insn->imm = imm;
}

static inline void st_set_add_regs(struct st_user_insn *insn, u8 rd, u8 rn, u8 rm, bool subtract)
{
	st_set_add(insn, rd, rn, 0);
	insn->rm = rm;
	insn->subtracts_rm = subtract;
}

static inline void st_set_insert(struct st_user_insn *insn, u8 rd, u8 rn, u32 keep, u32 imm)
{
	st_set_add(insn, rd, rn, imm);
	insn->op = ST_DO_INSERT;
	insn->keep = keep;
}

static inline void st_set_transfer(struct st_user_insn *insn, bool load, u8 rn, s32 imm)
{
	insn->op = load ? ST_DO_LOAD : ST_DO_STORE;
	insn->rn = rn;
	insn->imm = imm;
}

static inline void st_add_transferred(struct st_user_insn *insn, u8 reg)
{
	insn->regs[insn->nr_regs++] = reg;
}

static inline void st_set_branch(struct st_user_insn *insn, enum st_user_op op, u32 target,
				 bool conditional)
{
	insn->op = op;
	insn->target = target;
	if (conditional)
		insn->cond = ST_COND_OTHER;
}

#endif
