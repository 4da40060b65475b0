/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a file's instructions, forwards and backwards. */
#ifndef STACKTAP_UNWIND_TEXT_H
#define STACKTAP_UNWIND_TEXT_H

#include <stacktap/decode.h>

void st_decoder_init(struct st_decoder *decoder, struct st_text *text);

/* Whether an instruction seems to start at @addr.  This readies @decoder for it. */
bool st_decoder_seek(struct st_decoder *decoder, u32 addr);

/* Decode the instruction that @decoder was readied for, or that follows the last. */
void st_decode(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn);

/* Decode the instruction that ends at @addr, and return its address; or 0. */
u32 st_decode_before(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn);

/* Whether a call ends at @addr.  If so, @insn is that call. */
bool st_follows_user_call(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn);

/* The registers that @insn may change, but for what a call or a system call does. */
u64 st_insn_written(const struct st_user_insn *insn);

static inline bool st_insn_writes(const struct st_user_insn *insn, unsigned int reg)
{
	return st_insn_written(insn) >> reg & 1;
}

/* Whether control may fail to fall out of @insn into the next one. */
bool st_ends_block(const struct st_abi *abi, const struct st_user_insn *insn);

/* The first instruction that makes a frame or saves LR, from @addr back to @limit; or 0. */
u32 st_find_save(struct st_decoder *decoder, u32 addr, u32 limit);

/* The strongest sign that a function ends between @start and @addr. */
enum st_boundary st_find_boundary(struct st_decoder *decoder, u32 start, u32 addr);

/* The first instruction of the prologue that holds the one at @save. */
u32 st_find_prologue(struct st_decoder *decoder, u32 save);

/* The least distance between two instructions. */
static inline unsigned int st_insn_step(const struct st_abi *abi, u32 addr)
{
	return abi->psr != ST_NO_REG && !(addr & ST_THUMB) ? 4 : abi->code_align;
}

#endif
