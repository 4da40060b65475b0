// SPDX-License-Identifier: GPL-2.0
/*
 * Feeding the learner with a mapping's code, and keeping what it finds.  The worker reads
 * only what is in memory.  For the rest it asks blocking.c, and tries again later.
 */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <stacktap/learn.h>
#include "elf.h"
#include "internal.h"

/* Address 0 means none to the learner, and generated code may start there. */
#define BIAS	ST_TEXT_BLOCK

struct code {
	struct st_text text;
	struct st_elf elf;
	struct mm_struct *mm;
	const struct st_mapping *mapping;
	const struct st_site *site;
	struct file *file;	/* for ST_CODE_PAGE_CACHE */
	int err;		/* of the first read that may succeed another time */
};

static struct st_learner *learner;

static bool read_file(struct code *code, u64 pos, void *to, size_t size)
{
	if (pos >= i_size_read(file_inode(code->file)))
		return false;
	if (!st_file_read_cached(code->file, &pos, to, size))
		code->err = st_fetch_file(code->file, pos);
	return !code->err;
}

/* A debugger may have written to the vDSO since the snapshot, and its rules serve everyone. */
static bool may_keep(struct code *code, unsigned long addr)
{
	if (code->mapping->file->id)
		code->err = st_vma_check_unwritten(code->mm, addr);
	return !code->err;
}

/* Mappings and blocks are aligned, so these bytes lie in one page unless the file is damaged. */
static bool read_memory(struct code *code, u64 pos, void *to, size_t size)
{
	const struct st_mapping *mapping = code->mapping;
	unsigned long addr = mapping->range.low + (pos - mapping->offset);

	if (pos - mapping->offset >= mapping->range.high - mapping->range.low ||
	    offset_in_page(addr) + size > PAGE_SIZE)
		return false;
	if (mapping->file->source == ST_CODE_GATE)
		return !copy_from_kernel_nofault(to, (void *)addr, size);
	if (st_mm_read(code->mm, to, addr, size))
		return may_keep(code, addr);
	if (mapping->file->source == ST_CODE_MEMORY)
		code->err = st_fetch_memory(code->mm, addr);
	else if (mapping->file->id)
		code->err = -EFAULT;
	return false;
}

static bool read_code(struct code *code, u64 pos, void *to, size_t size)
{
	if (code->err)
		return false;
	return code->file ? read_file(code, pos, to, size) : read_memory(code, pos, to, size);
}

static bool read_block(struct st_text *text, u32 addr, u8 block[ST_TEXT_BLOCK])
{
	return addr >= BIAS &&
	       read_code(container_of(text, struct code, text), addr - BIAS, block, ST_TEXT_BLOCK);
}

static void reschedule(void)
{
	cond_resched();
}

static bool read_elf(struct st_elf *elf, u64 offset, void *to, size_t size)
{
	return read_code(container_of(elf, struct code, elf), offset, to, size);
}

static void keep_range(struct st_text *text, u32 start, u32 end, const struct st_rule *rule)
{
	const struct code *code = container_of(text, struct code, text);
	struct st_site site = *code->site;

	site.offset = (start - BIAS) | (site.offset & ST_THUMB);
	if (!code->err && start >= BIAS && start < end)
		st_rules_add(&site, end - start, rule);
	cond_resched();
}

static const struct st_rule *find_kept(struct st_text *text, u32 addr)
{
	const struct st_site site = {
		.file = text->file, .offset = addr - BIAS, .interrupted = true
	};

	return st_rules_find(&site);
}

/* The snapshot pins nothing, so the file comes from the process, which may have moved on. */
static int open_file(struct code *code)
{
	struct file *file = st_vma_get_file(code->mm, code->mapping->range.low);

	if (IS_ERR(file))
		return PTR_ERR(file) == -EAGAIN ? -EAGAIN : -ESTALE;
	if (st_file_version(file) != code->mapping->file->version) {
		fput(file);
		return -ESTALE;
	}
	code->file = file;
	return 0;
}

/* LR as the learner sees it, if it points into this mapping; or 0. */
static u32 link_hint(const struct st_mapping *mapping, const struct st_unwind *unwind)
{
	unsigned long lr = unwind->regs[unwind->abi->lr] & unwind->pc_mask;

	if (unwind->abi->word_size == sizeof(u32))
		lr = (u32)lr;
	if (!st_range_holds(&mapping->range, lr, 1))
		return 0;
	return lr - mapping->range.low + mapping->offset + BIAS;
}

/* Most walks meet several new addresses in one file, so its entry point is read once. */
static u32 entry_point(struct code *code)
{
	static u64 last_file;
	static u32 last_entry;

	if (!last_file || last_file != code->site->file) {
		last_entry = st_elf_entry(&code->elf);
		last_file = code->err ? 0 : code->site->file;
	}
	return last_entry ? last_entry + BIAS : 0;
}

int st_code_learn(struct mm_struct *mm, const struct st_mapping *mapping,
		  const struct st_site *site, const struct st_unwind *unwind, struct st_rule *rule)
{
	struct code code = {
		.text.abi = unwind->abi,
		.text.file = site->file,
		.text.big_endian = ST_USER_CODE_BIG_ENDIAN,
		.text.read = read_block,
		.text.found = site->file && site->interrupted ? keep_range : NULL,
		.text.known = site->file && site->interrupted ? find_kept : NULL,
		.text.pause = reschedule,
		.elf.read = read_elf,
		.mm = mm,
		.mapping = mapping,
		.site = site,
	};
	u32 addr = site->offset + BIAS;
	int err;

	if (mapping->file->source == ST_CODE_PAGE_CACHE) {
		err = open_file(&code);
		if (err)
			return err;
	}
	st_vdso_copy(mapping, &code.elf);
	/* The walk waits for a page that is on its way, but does not need the copy. */
	if (code.err != -EINPROGRESS)
		code.err = 0;
	code.text.entry = entry_point(&code);
	if (site->interrupted)
		st_learn_interrupted(learner, &code.text, addr, link_hint(mapping, unwind), rule);
	else
		st_learn_return(learner, &code.text, addr, rule);
	if (code.file)
		fput(code.file);

	if (site->file && !code.err)
		st_rules_add(site, 1, rule);
	st_rules_commit();
	return code.err;
}

int st_code_start(void)
{
	learner = __vmalloc(st_learner_size, ST_GFP | __GFP_ZERO);
	return learner ? 0 : -ENOMEM;
}

void st_code_stop(void)
{
	vfree(learner);
	learner = NULL;
}
