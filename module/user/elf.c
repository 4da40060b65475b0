// SPDX-License-Identifier: GPL-2.0
/* The kernel's own parser of build ids is not exported.  Each field is read once, to a copy. */
#include <linux/elf.h>
#include <linux/string.h>
#include "elf.h"

#define MAX_SEGMENTS	64
#define MAX_NOTES	32

#define NOTE_BUILD_ID	3
#define NOTE_OWNER	"GNU"

#define PPC64_ABI_MASK	3
#define PPC64_ELF_V2	2

struct header {
	bool wide;
	bool has_descriptors;	/* a function's address is that of a pointer to its code */
	u64 entry;
	u64 segments;
	unsigned int count;
};

struct segment {
	u32 type;
	u64 offset;
	u64 addr;
	u64 size;
};

static bool read_header(struct st_elf *elf, struct header *header)
{
	union {
		struct elf32_hdr narrow;
		struct elf64_hdr wide;
	} raw;

	if (!elf->read(elf, 0, &raw, sizeof(raw)) || memcmp(raw.wide.e_ident, ELFMAG, SELFMAG))
		return false;
	header->wide = raw.wide.e_ident[EI_CLASS] == ELFCLASS64;
	header->has_descriptors = header->wide && raw.wide.e_machine == EM_PPC64 &&
				  (raw.wide.e_flags & PPC64_ABI_MASK) != PPC64_ELF_V2;
	header->entry = header->wide ? raw.wide.e_entry : raw.narrow.e_entry;
	header->segments = header->wide ? raw.wide.e_phoff : raw.narrow.e_phoff;
	header->count = header->wide ? raw.wide.e_phnum : raw.narrow.e_phnum;
	return true;
}

static bool read_segment(struct st_elf *elf, const struct header *header, unsigned int index,
			 struct segment *segment)
{
	size_t size = header->wide ? sizeof(struct elf64_phdr) : sizeof(struct elf32_phdr);
	union {
		struct elf32_phdr narrow;
		struct elf64_phdr wide;
	} raw;

	if (index >= header->count || index >= MAX_SEGMENTS ||
	    !elf->read(elf, header->segments + index * size, &raw, size))
		return false;
	segment->type = header->wide ? raw.wide.p_type : raw.narrow.p_type;
	segment->offset = header->wide ? raw.wide.p_offset : raw.narrow.p_offset;
	segment->addr = header->wide ? raw.wide.p_vaddr : raw.narrow.p_vaddr;
	segment->size = header->wide ? raw.wide.p_filesz : raw.narrow.p_filesz;
	return true;
}

static u64 note_padded(u32 size)
{
	return ((u64)size + 3) & ~3ULL;
}

/* @notes counts those that have been read, in all segments. */
static unsigned int search_notes(struct st_elf *elf, const struct segment *segment,
				 unsigned int *notes, u8 *id)
{
	struct {
		struct elf32_note head;
		char owner[sizeof(NOTE_OWNER)];
	} note;
	u64 at = 0;

	while (at < segment->size && (*notes)++ < MAX_NOTES &&
	       elf->read(elf, segment->offset + at, &note, sizeof(note))) {
		u32 size = note.head.n_descsz;

		at += sizeof(note.head) + note_padded(note.head.n_namesz);
		if (note.head.n_type == NOTE_BUILD_ID && note.head.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(note.owner, NOTE_OWNER, sizeof(NOTE_OWNER)) && size <= ST_MAX_BUILD_ID)
			return elf->read(elf, segment->offset + at, id, size) ? size : 0;
		at += note_padded(size);
	}
	return 0;
}

unsigned int st_elf_build_id(struct st_elf *elf, u8 id[ST_MAX_BUILD_ID])
{
	unsigned int i, notes = 0, size = 0;
	struct segment segment;
	struct header header;

	if (!read_header(elf, &header))
		return 0;
	for (i = 0; !size && read_segment(elf, &header, i, &segment); i++)
		if (segment.type == PT_NOTE)
			size = search_notes(elf, &segment, &notes, id);
	return size;
}

/* Returns 0 if the file does not hold @addr. */
static u64 to_offset(struct st_elf *elf, const struct header *header, u64 addr)
{
	struct segment segment;
	unsigned int i;

	for (i = 0; addr && read_segment(elf, header, i, &segment); i++)
		if (segment.type == PT_LOAD && addr - segment.addr < segment.size)
			return addr - segment.addr + segment.offset;
	return 0;
}

u32 st_elf_entry(struct st_elf *elf)
{
	struct header header;
	u64 offset, code;

	if (!read_header(elf, &header))
		return 0;
	offset = to_offset(elf, &header, header.entry);
	if (offset && header.has_descriptors)
		offset = elf->read(elf, offset, &code, sizeof(code)) ?
			 to_offset(elf, &header, code) : 0;
	return offset == (u32)offset ? offset : 0;
}
