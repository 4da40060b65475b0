// SPDX-License-Identifier: GPL-2.0
/*
 * The identity of a mapping's code.  Unwind rules are kept under a keyed hash of all that
 * tells one file, or one version of it, from another.  So they hold no reference to it,
 * and no user can make two files collide.
 */
#include <linux/highmem.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <stacktap/compat.h>
#include "elf.h"
#include "internal.h"

static siphash_key_t key;

void st_files_init(void)
{
	get_random_bytes(&key, sizeof(key));
}

/* With DAX a mapping's entries are no pages, and hugetlbfs may index them by huge page. */
static bool has_page_cache(struct file *file)
{
	const struct inode *inode = file_inode(file);

	return S_ISREG(inode->i_mode) && !IS_DAX(inode) && inode->i_sb->s_magic != HUGETLBFS_MAGIC;
}

static bool read_page(struct file *file, u64 pos, void *to, size_t size)
{
	struct page *page = find_get_page(file->f_mapping, pos >> PAGE_SHIFT);
	bool valid;

	if (!page)
		return false;
	valid = PageUptodate(page);
	if (valid) {
		memcpy(to, kmap(page) + offset_in_page(pos), size);
		kunmap(page);
	}
	put_page(page);
	return valid;
}

bool st_file_read_cached(struct file *file, u64 *pos, void *to, size_t size)
{
	u64 end = i_size_read(file_inode(file));

	while (size && *pos < end) {
		size_t part = min3((u64)size, end - *pos, (u64)(PAGE_SIZE - offset_in_page(*pos)));

		if (!read_page(file, *pos, to, part))
			return false;
		*pos += part;
		to += part;
		size -= part;
	}
	memset(to, 0, size);
	return true;
}

/* The headers and the notes are many small reads, and nearly always lie within @head. */
struct cached_elf {
	struct st_elf elf;
	struct file *file;
	u8 head[SZ_1K];
};

static bool read_cached_elf(struct st_elf *elf, u64 offset, void *to, size_t size)
{
	struct cached_elf *cached = container_of(elf, struct cached_elf, elf);

	if (offset >= sizeof(cached->head) || size > sizeof(cached->head) - offset)
		return st_file_read_cached(cached->file, &offset, to, size);
	memcpy(to, cached->head + offset, size);
	return true;
}

static void read_build_id(struct st_file *file, struct file *from)
{
	static struct cached_elf cached;
	u64 pos = 0;

	cached.elf.read = read_cached_elf;
	cached.file = from;
	if (st_file_read_cached(from, &pos, cached.head, sizeof(cached.head)))
		file->has_go_id = st_elf_build_id(&cached.elf, &file->build_id);
}

u64 st_file_version(struct file *file)
{
	const struct inode *inode = file_inode(file);
	struct timespec64 mtime = st_inode_mtime(inode);
	const u64 fields[] __aligned(SIPHASH_ALIGNMENT) = {
		(unsigned long)inode->i_sb, inode->i_sb->s_dev, inode->i_ino, inode->i_generation,
		i_size_read(inode), mtime.tv_sec, mtime.tv_nsec,
	};

	return siphash(fields, sizeof(fields), &key);
}

/*
 * A program can set mtime back, but not ctime.  Both are coarse, so a file that has changed
 * in this very tick could change again unseen: it gets an id that it shares with no other.
 */
static u64 identify_inode(const struct st_file *file, struct inode *inode, const struct st_abi *abi)
{
	struct timespec64 ctime = st_inode_ctime(inode), now = current_time(inode);
	static u64 serial;
	const u64 fields[] __aligned(SIPHASH_ALIGNMENT) = {
		file->version, ctime.tv_sec, ctime.tv_nsec, (unsigned long)abi,
		siphash(file->build_id.bytes, file->build_id.size, &key),
		timespec64_equal(&ctime, &now) ? ++serial : 0,
	};

	return siphash(fields, sizeof(fields), &key);
}

/* Whether the process sees the file's own bytes, and nobody is about to change them. */
static bool is_stable(const struct st_vma *vma)
{
	return !(vma->flags & (VM_WRITE | VM_SHARED)) && !vma->written &&
	       !(vma->file && (inode_is_open_for_write(file_inode(vma->file)) ||
			       mapping_writably_mapped(vma->file->f_mapping)));
}

/* The kernel gives these to every process of an ABI, and never changes them. */
static bool is_kernel_code(const char *name)
{
	return !strcmp(name, "[vdso]") || !strcmp(name, "[sigpage]") || !strcmp(name, "[vectors]");
}

static enum st_code_source source_of(const struct st_vma *vma)
{
	if (vma->gate)
		return ST_CODE_GATE;
	if (vma->file && has_page_cache(vma->file) && is_stable(vma))
		return ST_CODE_PAGE_CACHE;
	if (vma->anonymous || (vma->flags & (VM_IO | VM_PFNMAP)))
		return ST_CODE_PRESENT;
	return ST_CODE_MEMORY;
}

int st_file_describe(struct st_file *file, const struct st_vma *vma, const struct st_abi *abi)
{
	const char *name = vma->name ?: "[anon]";

	if (vma->file)
		name = d_path(st_file_user_path(vma->file), file->path, PATH_MAX);
	if (IS_ERR(name))
		return PTR_ERR(name);
	memmove(file->path, name, strlen(name) + 1);
	memset(file, 0, offsetof(struct st_file, path));
	file->source = source_of(vma);

	if (vma->file && has_page_cache(vma->file))
		read_build_id(file, vma->file);
	if (vma->file && S_ISREG(file_inode(vma->file)->i_mode) && is_stable(vma)) {
		file->version = st_file_version(vma->file);
		file->id = identify_inode(file, file_inode(vma->file), abi);
	} else if (vma->name && is_kernel_code(vma->name) && is_stable(vma)) {
		file->id = siphash_2u64(siphash(name, strlen(name), &key), (unsigned long)abi,
					&key);
	}
	return 0;
}
