// SPDX-License-Identifier: GPL-2.0
/* The bytes of an ELF file. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include "image.h"

/* The libelf of Debian 12 has neither this number nor the means. */
#define COMPRESSED_BY_ZSTD	2

Elf *st_open_elf(const char *path)
{
	struct stat status;
	GElf_Ehdr header;
	Elf *elf = NULL;
	int fd;

	/* To open a device or a FIFO could block, or worse. */
	if (stat(path, &status))
		return NULL;
	if (S_ISREG(status.st_mode)) {
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			return NULL;
		elf_version(EV_CURRENT);
		elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
		if (!gelf_getehdr(elf, &header) || elf_cntl(elf, ELF_C_FDREAD)) {
			elf_end(elf);
			elf = NULL;
		}
		close(fd);
	}
	errno = ENOEXEC;
	return elf;
}

Elf_Scn *st_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header))
		if (!strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name))
			return section;
	return NULL;
}

struct st_section st_read_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(st_find_section(elf, name, &header), NULL);

	if (!data || !data->d_buf)
		return (struct st_section){};
	return (struct st_section){
		.bytes = data->d_buf,
		.address = header.sh_addr,
		.size = data->d_size,
		.big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB,
	};
}

static void decompress(Elf *elf, Elf_Scn *section)
{
	size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr header;
	GElf_Chdr how;
	void *bytes;

	if (!gelf_getchdr(section, &how) || how.ch_type != COMPRESSED_BY_ZSTD ||
	    how.ch_size >> 20 >= st_max_memory_mb)
		return;
	bytes = st_alloc(how.ch_size);
	if (ZSTD_decompress(bytes, how.ch_size, data->d_buf + skip, data->d_size - skip) !=
	    how.ch_size) {
		free(bytes);
		return;
	}
	data->d_buf = bytes;
	data->d_size = how.ch_size;
	gelf_getshdr(section, &header)->sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
}

Dwarf *st_open_dwarf(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_flags & SHF_COMPRESSED)
			decompress(elf, section);
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

static void load_segments(struct st_image *image)
{
	size_t size;
	char *bytes = elf_rawfile(image->elf, &size);
	GElf_Phdr segment;

	for (int i = 0; bytes && gelf_getphdr(image->elf, i, &segment); i++) {
		u64 offset = segment.p_offset, address = segment.p_vaddr, len = segment.p_filesz;
		struct st_span memory = { address, address + len, address, NULL };
		struct st_span code = { offset, offset + len, offset - address, NULL };

		if (segment.p_type != PT_LOAD || offset > size || len > size - offset)
			continue;
		memory.what = bytes + offset;
		st_spans_append(&image->memory, memory);
		if (segment.p_flags & PF_X)
			st_spans_append(&image->code, code);
	}
	st_spans_sort(&image->memory);
	st_spans_sort(&image->code);
}

/* The linker leaves the debug data of code that it dropped at address 0, below all of this. */
static u64 find_code_start(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	u64 start = 0;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_flags & SHF_EXECINSTR && (!start || header.sh_addr < start))
			start = header.sh_addr;
	return start;
}

struct st_image *st_make_image(Elf *elf, Elf *debug, const char *debug_path)
{
	struct st_image *image = st_alloc(sizeof(*image));

	image->elf = elf;
	image->debug = debug;
	image->name = st_make_name(debug_path);
	gelf_getehdr(elf, &image->header);
	image->big_endian = image->header.e_ident[EI_DATA] == ELFDATA2MSB;
	image->code_start = find_code_start(elf);
	load_segments(image);
	st_load_symbols(image, debug == elf ? NULL : debug_path);
	image->eh_frame = dwarf_getcfi_elf(elf);
	image->dwarf = st_open_dwarf(debug);
	image->debug_frame = dwarf_getcfi(image->dwarf);
	return image;
}

bool st_image_address(const struct st_image *image, u64 offset, u64 *address)
{
	const struct st_span *segment = st_spans_find(&image->code, offset);

	if (segment)
		*address = offset - segment->base;
	return segment;
}

const u8 *st_image_bytes(const struct st_image *image, u64 address, u64 size)
{
	const struct st_span *segment = st_spans_find(&image->memory, address);

	if (!segment || size > segment->high - address)
		return NULL;
	return (const u8 *)segment->what + (address - segment->base);
}

bool st_read_data(const struct st_image *image, u64 address, unsigned int size, u64 *value)
{
	const u8 *bytes = st_image_bytes(image, address, size);

	if (bytes)
		*value = st_load(bytes, size, image->big_endian);
	return bytes;
}

bool st_has_big_endian_code(const struct st_image *image)
{
	const GElf_Ehdr *header = &image->header;

	return image->big_endian && header->e_machine != EM_AARCH64 &&
	       !(header->e_machine == EM_ARM && header->e_flags & EF_ARM_BE8);
}

bool st_read_code(const struct st_image *image, u64 address, unsigned int size, u32 *opcode)
{
	const u8 *bytes = address % size ? NULL : st_image_bytes(image, address, size);

	if (bytes)
		*opcode = st_load(bytes, size, st_has_big_endian_code(image));
	return bytes;
}
