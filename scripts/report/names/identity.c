// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "identity.h"

#define OPEN_DIRECTORIES	32

struct st_build_id st_make_id(const void *bytes, ssize_t size)
{
	struct st_build_id id = {};

	if (size > 0) {
		id.size = (size_t)size < sizeof(id.bytes) ? (size_t)size : sizeof(id.bytes);
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

const char *st_id_in_hex(const struct st_build_id *id)
{
	char text[2 * sizeof(id->bytes) + 1] = "none";

	for (unsigned int i = 0; i < id->size; i++)
		sprintf(text + 2 * i, "%02x", id->bytes[i]);
	return st_intern(text);
}

static struct st_build_id go_id_of(Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(st_find_section(elf, ".note.go.buildid", &header), NULL);
	struct st_build_id id = {};
	size_t owner, text;
	GElf_Nhdr note;

	if (data && data->d_buf && gelf_getnote(data, 0, &note, &owner, &text) &&
	    note.n_type == ST_GO_NOTE_TYPE)
		st_fold_go_id(&id, (u8 *)data->d_buf + text, note.n_descsz);
	return id;
}

static bool has_section(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return st_find_section(elf, name, &header) && header.sh_type != SHT_NOBITS;
}

struct st_identity st_identify(Elf *elf)
{
	struct st_identity identity = { .go = go_id_of(elf), .has_code = true };
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	GElf_Shdr text;

	identity.gnu = st_make_id(bytes, size);
	if (st_find_section(elf, ".text", &text)) {
		identity.text_address = text.sh_addr;
		identity.text_size = text.sh_size;
		identity.has_code = text.sh_type != SHT_NOBITS;
	}
	if (has_section(elf, ".debug_info") || has_section(elf, ".zdebug_info"))
		identity.detail = ST_HAS_DWARF;
	else if (has_section(elf, ".symtab"))
		identity.detail = ST_HAS_SYMBOLS;
	return identity;
}

bool st_has_id(const struct st_identity *identity, const struct st_build_id *id)
{
	return id->size && (!memcmp(&identity->gnu, id, sizeof(*id)) ||
			    !memcmp(&identity->go, id, sizeof(*id)));
}

bool st_have_same_text(Elf *one, Elf *other)
{
	struct st_section a = st_read_section(one, ".text"), b = st_read_section(other, ".text");

	return a.size && a.size == b.size && a.address == b.address &&
	       !memcmp(a.bytes, b.bytes, a.size);
}

static struct st_indexed *files;
static size_t file_count;

static int index_file(const char *path, const struct stat *status, int type, struct FTW *where)
{
	Elf *elf = type == FTW_F && status->st_size && where->level ? st_open_elf(path) : NULL;
	GElf_Ehdr header;

	if (elf && gelf_getehdr(elf, &header)->e_type != ET_REL) {
		files = st_grow(files, file_count, sizeof(*files));
		files[file_count].path = st_format("%s", path);
		files[file_count++].identity = st_identify(elf);
	}
	elf_end(elf);
	return 0;
}

/* The host's own root is too large to be read through. */
const struct st_indexed *st_index_sysroots(size_t *count)
{
	static size_t done;

	for (; done < st_options.sysroot_count; done++)
		if (*st_options.sysroots[done])
			nftw(st_options.sysroots[done], index_file, OPEN_DIRECTORIES, FTW_PHYS);
	*count = file_count;
	return files;
}

bool st_has_server(void)
{
	return *(getenv("DEBUGINFOD_URLS") ?: "");
}

/* With no directories to search, libdwfl goes straight to the servers. */
char *st_download(const struct st_build_id *id, bool code)
{
	Dwfl_Callbacks callbacks = { .debuginfo_path = &(char *){ "" } };
	char *name = NULL, *path = NULL;
	Dwfl_Module *module;
	int fd = -1;
	Dwfl *dwfl;
	Elf *elf = NULL;

	if (!id->size || !st_has_server())
		return NULL;
	dwfl = dwfl_begin(&callbacks);
	module = dwfl ? dwfl_report_module(dwfl, "", 0, 1) : NULL;
	if (module && !dwfl_module_report_build_id(module, id->bytes, id->size, 0))
		fd = code ? dwfl_build_id_find_elf(module, NULL, "", 0, &name, &elf) :
		     dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &name);
	if (fd >= 0) {
		char *link = st_format("/proc/self/fd/%d", fd);

		path = realpath(link, NULL);
		free(link);
		close(fd);
	}
	elf_end(elf);
	free(name);
	dwfl_end(dwfl);
	return path;
}
