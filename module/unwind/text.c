// SPDX-License-Identifier: GPL-2.0
/* Reading a file's instructions through a small cache of its blocks. */
#include <linux/kernel.h>
#include <linux/string.h>
#include "text.h"

/* ARMv4 calls through a register with two instructions, which are decoded as one. */
#define MAX_CALL_SIZE	8

/* A shorter scan is not worth a place in the cache. */
#define LONG_SCAN	1024

/* An instruction takes about this many times longer to run than to classify. */
#define RUN_EFFORT	16
#define MAX_EFFORT	(12 * RUN_EFFORT)

static __always_inline void spend(struct st_decoder *decoder, unsigned int effort)
{
	decoder->effort += effort;
	if (likely(decoder->effort < MAX_EFFORT))
		return;
	decoder->effort = 0;
	if (decoder->text->pause)
		decoder->text->pause();
}

void st_decoder_init(struct st_decoder *decoder, struct st_text *text)
{
	decoder->text = text;
	decoder->effort = 0;
	decoder->big_endian = text->big_endian;
	if (!text->file || text->file != decoder->file)
		memset(decoder->tags, 0, sizeof(decoder->tags));
	decoder->file = text->file;
}

void st_load_block(struct st_decoder *decoder, unsigned int nr, u32 start)
{
	decoder->unread[nr] = !decoder->text->read(decoder->text, start, decoder->blocks[nr]);
	if (decoder->unread[nr]) {
		memset(decoder->blocks[nr], 0, ST_TEXT_BLOCK);
		decoder->file = 0;
	}
	decoder->tags[nr] = start + 1;
}

bool st_decoder_seek(struct st_decoder *decoder, u32 addr)
{
	const struct st_isa *isa = decoder->text->abi->isa;

	decoder->it_state = 0;
	return !isa->sync || isa->sync(decoder, addr);
}

void st_decode(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	static const struct st_user_insn blank = {
		.cond = ST_COND_ALWAYS,
		.size = 4,
		.rd = ST_NO_REG,
		.rn = ST_NO_REG,
		.rm = ST_NO_REG,
	};

	*insn = blank;
	decoder->text->abi->isa->decode(decoder, addr, insn);
	spend(decoder, RUN_EFFORT);
}

u32 st_decode_before(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	unsigned int step = st_insn_step(decoder->text->abi, addr), size;

	for (size = step; size <= 4 && size < addr; size += step) {
		if (!st_decoder_seek(decoder, addr - size))
			continue;
		st_decode(decoder, addr - size, insn);
		if (insn->size >= size)
			return addr - size;
	}
	return 0;
}

/* Data may stand before the call and hide where it starts, so each size is tried. */
bool st_follows_user_call(struct st_decoder *decoder, u32 addr, struct st_user_insn *insn)
{
	unsigned int size = st_insn_step(decoder->text->abi, addr);

	for (; size <= MAX_CALL_SIZE && size < addr; size *= 2) {
		decoder->it_state = 0;
		st_decode(decoder, addr - size, insn);
		if (insn->op == ST_DO_CALL && insn->size == size)
			return true;
	}
	return false;
}

static u64 mask_of(u8 reg)
{
	return reg == ST_NO_REG ? 0 : 1ULL << reg;
}

u64 st_insn_written(const struct st_user_insn *insn)
{
	u64 regs = insn->clobbers;
	unsigned int i;

	if (insn->op == ST_DO_ADD || insn->op == ST_DO_INSERT)
		return regs | mask_of(insn->rd);
	if (insn->op != ST_DO_LOAD && insn->op != ST_DO_STORE)
		return regs;
	for (i = 0; insn->op == ST_DO_LOAD && i < insn->nr_regs; i++)
		regs |= mask_of(insn->regs[i]);
	return regs | (insn->writeback || insn->writes_back_rm ? mask_of(insn->rn) : 0);
}

/* The cached scan that one from @addr would come to first, or NULL. */
static struct st_scan *find_scan(struct st_decoder *decoder, u32 addr, unsigned int step)
{
	struct st_scan *scan, *nearest = NULL;
	u64 file = decoder->text->file;

	for (scan = decoder->scans; file && scan < decoder->scans + ST_CACHED_SCANS; scan++)
		if (scan->file == file && scan->save <= addr &&
		    !((addr - scan->save) & (step - 1)) && (!nearest || scan->save > nearest->save))
			nearest = scan;
	return nearest;
}

static void cache_scan(struct st_decoder *decoder, u32 from, u32 save)
{
	if (decoder->text->file && from - save >= LONG_SCAN)
		decoder->scans[decoder->nr_scans++ % ST_CACHED_SCANS] =
			(struct st_scan){ .file = decoder->text->file, .save = save, .from = from };
}

/* A timer stops all over a large function, and each of those queries leads back to its start. */
u32 st_find_save(struct st_decoder *decoder, u32 addr, u32 limit)
{
	const struct st_abi *abi = decoder->text->abi;
	unsigned int step = st_insn_step(abi, addr);
	struct st_scan *known = find_scan(decoder, addr, step);
	u32 from = addr;

	for (; addr >= limit && addr >= step; addr -= step) {
		/* The first instruction of a scan may have reached into a block that was unread. */
		if (known && addr < known->from) {
			if (from > known->from)
				known->from = from;
			return known->save >= limit ? known->save : 0;
		}
		if (abi->isa->classify(decoder, addr) & (ST_SAVES_LR | ST_MAKES_FRAME)) {
			cache_scan(decoder, from, addr);
			return addr;
		}
		if (decoder->unread[st_block_slot(addr)])
			break;
		spend(decoder, 1);
	}
	return 0;
}

enum st_boundary st_find_boundary(struct st_decoder *decoder, u32 start, u32 addr)
{
	const struct st_isa *isa = decoder->text->abi->isa;
	enum st_boundary found = ST_NO_BOUNDARY;

	for (; isa->boundary && addr > start && found != ST_BOUNDARY; addr -= 4) {
		found = isa->boundary(decoder, addr) ?: found;
		spend(decoder, 1);
	}
	return found;
}

bool st_ends_block(const struct st_abi *abi, const struct st_user_insn *insn)
{
	if (insn->op == ST_DO_CALL || insn->op == ST_DO_STOP)
		return true;
	return insn->cond == ST_COND_ALWAYS &&
	       (insn->op == ST_DO_BRANCH || st_insn_writes(insn, abi->pc));
}

u32 st_find_prologue(struct st_decoder *decoder, u32 save)
{
	const struct st_abi *abi = decoder->text->abi;
	u32 start = save, addr = save;
	struct st_user_insn insn;
	unsigned int i, kind;

	for (i = 0; i < abi->isa->prologue_reach; i++) {
		addr = st_decode_before(decoder, addr, &insn);
		if (!addr || st_ends_block(abi, &insn))
			break;
		kind = abi->isa->classify(decoder, addr);
		if (kind & ST_COMES_FIRST)
			start = addr;
		else if (kind)
			break;		/* that begins a frame of its own, or is a literal */
	}
	return start;
}
