// SPDX-License-Identifier: GPL-2.0
/* The kernel's own parser of build ids is not exported.  Each field is read once, to a copy. */
#include <linux/elf.h>
#include <linux/string.h>
#include "elf.h"

#define MAX_SEGMENTS	64
#define MAX_SECTIONS	64
#define MAX_NOTES	32
#define MAX_GO_ID	128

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
	u64 sections;
	unsigned int section_count;
};

/* Or a section. */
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
	header->sections = header->wide ? raw.wide.e_shoff : raw.narrow.e_shoff;
	header->section_count = header->wide ? raw.wide.e_shnum : raw.narrow.e_shnum;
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

static bool read_section(struct st_elf *elf, const struct header *header, unsigned int index,
			 struct segment *section)
{
	size_t size = header->wide ? sizeof(struct elf64_shdr) : sizeof(struct elf32_shdr);
	union {
		struct elf32_shdr narrow;
		struct elf64_shdr wide;
	} raw;

	if (index >= header->section_count || index >= MAX_SECTIONS ||
	    !elf->read(elf, header->sections + index * size, &raw, size))
		return false;
	section->type = header->wide ? raw.wide.sh_type : raw.narrow.sh_type;
	section->offset = header->wide ? raw.wide.sh_offset : raw.narrow.sh_offset;
	section->size = header->wide ? raw.wide.sh_size : raw.narrow.sh_size;
	return true;
}

static u64 note_padded(u32 size)
{
	return ((u64)size + 3) & ~3ULL;
}

struct search {
	struct st_elf *elf;
	struct st_build_id *id;
	unsigned int notes;	/* that have been read */
	bool is_go;
};

struct note {
	struct elf32_note head;
	char owner[sizeof(NOTE_OWNER)];
};

static bool is_note(const struct note *note, u32 type, const char *owner, u32 max_size)
{
	return note->head.n_type == type && note->head.n_namesz == sizeof(note->owner) &&
	       !memcmp(note->owner, owner, sizeof(note->owner)) && note->head.n_descsz <= max_size;
}

/* Returns whether the search is over.  Go's note counts only if no GNU one turns up. */
static bool search_notes(struct search *search, const struct segment *segment)
{
	struct st_elf *elf = search->elf;
	u8 bytes[MAX_GO_ID];
	struct note note;
	u64 at = 0;

	while (at < segment->size && search->notes++ < MAX_NOTES &&
	       elf->read(elf, segment->offset + at, &note, sizeof(note))) {
		u32 size = note.head.n_descsz;

		at += sizeof(note.head) + note_padded(note.head.n_namesz);
		if (is_note(&note, NOTE_BUILD_ID, NOTE_OWNER, sizeof(search->id->bytes))) {
			if (elf->read(elf, segment->offset + at, bytes, size)) {
				*search->id = (struct st_build_id){ .size = size };
				memcpy(search->id->bytes, bytes, size);
				search->is_go = false;
			}
			return true;
		}
		if (is_note(&note, ST_GO_NOTE_TYPE, ST_GO_NOTE_OWNER, sizeof(bytes)) &&
		    elf->read(elf, segment->offset + at, bytes, size)) {
			st_fold_go_id(search->id, bytes, size);
			search->is_go = true;
		}
		at += note_padded(size);
	}
	return false;
}

bool st_elf_build_id(struct st_elf *elf, struct st_build_id *id)
{
	struct search search = { .elf = elf, .id = id };
	struct segment segment;
	struct header header;
	unsigned int i;

	*id = (struct st_build_id){};
	if (!read_header(elf, &header))
		return false;
	for (i = 0; read_segment(elf, &header, i, &segment); i++)
		if (segment.type == PT_NOTE && search_notes(&search, &segment))
			return search.is_go;

	/* Go's linker leaves the GNU note out of PT_NOTE. */
	for (i = 0; search.is_go && read_section(elf, &header, i, &segment); i++)
		if (segment.type == SHT_NOTE && search_notes(&search, &segment))
			break;
	return search.is_go;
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
