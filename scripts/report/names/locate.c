// SPDX-License-Identifier: GPL-2.0
/*
 * Which of the host's files is the board's.  One that a build id or a checksum
 * vouches for may lie anywhere.  Any other must be at its own path in a sysroot.
 */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include "unwind/machine.h"
#include "file.h"
#include "identity.h"

#define DEBUG_DIR	"/usr/lib/debug"

struct search {
	struct st_build_id id;
	GElf_Word crc;			/* counts only if there is no @id */
	Elf *same_text;			/* counts in place of that, if it is set */
	bool needs_code;

	Elf *elf;
	char *path;
	char *near_miss;		/* the first file that had the name but was not the one */
};

static u32 crc_of(Elf *elf)
{
	size_t size;
	const char *bytes = elf_rawfile(elf, &size);

	return crc32_z(0, (const Bytef *)bytes, size);
}

/* What is wrong with @elf, or NULL. */
static char *find_fault(const struct search *search, Elf *elf)
{
	struct st_identity identity = st_identify(elf);
	GElf_Ehdr header;

	if (search->id.size && !st_has_id(&identity, &search->id))
		return st_format("its build id is %s, not %s",
				 st_id_in_hex(identity.gnu.size ? &identity.gnu : &identity.go),
				 st_id_in_hex(&search->id));
	if (search->same_text)
		return st_have_same_text(elf, search->same_text) ? NULL :
		       st_format("its code differs");
	if (!search->needs_code && !search->id.size && crc_of(elf) != search->crc)
		return st_format("its checksum differs");
	if (search->needs_code && !identity.has_code)
		return st_format("it holds only debug data");
	if (search->needs_code && !st_board_runs(gelf_getehdr(elf, &header)->e_machine))
		return st_format("it is for another architecture");
	return NULL;
}

/* This frees any @path.  Only a candidate that is @expected to be right can be a near miss. */
static void try(struct search *search, char *path, bool expected)
{
	char *fault = NULL;
	Elf *elf;

	if (search->elf || !path) {
		free(path);
		return;
	}
	elf = st_open_elf(path);
	if (elf)
		fault = find_fault(search, elf);
	else if (errno != ENOENT && errno != ENOTDIR)
		fault = st_format("%s", errno == ENOEXEC ? "it is not ELF" : strerror(errno));

	if (elf && !fault) {
		search->elf = elf;
		search->path = path;
		return;
	}
	if (fault && expected && !search->near_miss)
		search->near_miss = st_format("%s: %s", st_make_name(path), fault);
	elf_end(elf);
	free(fault);
	free(path);
}

static void end_search(struct search *search)
{
	free(search->path);
	free(search->near_miss);
}

/* The sysroots, and then the host's own root. */
static const char *root_at(size_t i)
{
	if (i < st_options.sysroot_count)
		return st_options.sysroots[i];
	return i == st_options.sysroot_count ? "" : NULL;
}

static void try_by_id(struct search *search, const char *suffix)
{
	const char *id = st_id_in_hex(&search->id), *root;

	for (size_t i = 0; search->id.size && (root = root_at(i)); i++) {
		try(search, st_format("%s" DEBUG_DIR "/.build-id/%.2s/%s%s", root, id, id + 2,
				      suffix), false);
		try(search, st_format("%s/.build-id/%.2s/%s%s", root, id, id + 2, suffix), false);
	}
}

static void try_server(struct search *search)
{
	if (!search->elf)
		try(search, st_download(&search->id, search->needs_code), false);
}

/* With no build id, a file that has the same code as @stripped will do. */
static bool is_candidate(const struct search *search, const struct st_identity *identity,
			 const struct st_identity *stripped)
{
	if (search->id.size || !stripped)
		return st_has_id(identity, &search->id);
	return !identity->gnu.size && identity->text_address == stripped->text_address &&
	       identity->text_size == stripped->text_size;
}

/* The file that has most to say comes first.  It must have more than any @stripped one. */
static void try_anywhere(struct search *search, const struct st_identity *stripped)
{
	int least = stripped ? stripped->detail + 1 : ST_STRIPPED;
	const struct st_indexed *files;
	size_t count;

	if (search->elf)
		return;
	files = st_index_sysroots(&count);
	for (int detail = ST_HAS_DWARF; detail >= least; detail--)
		for (size_t i = 0; i < count; i++)
			if ((int)files[i].identity.detail == detail &&
			    is_candidate(search, &files[i].identity, stripped))
				try(search, st_format("%s", files[i].path), false);
}

/* Where /lib is a link to /usr/lib, a file has two paths.  The caller frees the other. */
static char *other_path(const char *path)
{
	return strncmp(path, "/usr/", 5) ? st_format("/usr%s", path) : st_format("%s", path + 4);
}

/* An absolute link in a sysroot leads to the host's file of that name, not the board's. */
static bool leaves(const char *root, const char *path)
{
	char *real = realpath(path, NULL);
	size_t len = strlen(root);
	bool outside = real && (strncmp(real, root, len) || real[len] != '/');

	free(real);
	return outside;
}

static void try_inside(struct search *search, const char *root, const char *path)
{
	char *inside = st_format("%s%s", root, path);

	if (search->id.size || !leaves(root, inside))
		try(search, inside, true);
	else
		free(inside);
}

static void find_code(struct search *search, const char *path)
{
	const char *root;

	if (st_reading.is_base && st_options.base_sysroot)
		try_inside(search, st_options.base_sysroot, path);
	if (st_reading.is_base && st_options.base_sysroot && !search->id.size)
		return;
	for (size_t i = 0; i < st_options.sysroot_count; i++)
		try_inside(search, root_at(i), path);
	if (!search->id.size)
		return;
	for (size_t i = 0; (root = root_at(i)); i++)
		try(search, st_format("%s/%s", root, *root ? basename(path) : path + 1), false);
	try_by_id(search, "");
	try_by_id(search, ".debug");
	try_anywhere(search, NULL);
	try_server(search);
}

static int directory_length(const char *path)
{
	return basename(path) - path;
}

static void try_by_link(struct search *search, const char *path, const char *found,
			const char *link)
{
	char *other = other_path(path);
	int len = directory_length(path);
	const char *root;

	for (size_t i = 0; (root = root_at(i)); i++) {
		try(search, st_format("%s%.*s.debug/%s", root, len, path, link), *root);
		try(search, st_format("%s" DEBUG_DIR "%.*s%s", root, len, path, link), *root);
		try(search, st_format("%s" DEBUG_DIR "%.*s%s", root, directory_length(other), other,
				      link), *root);
	}
	free(other);
	len = directory_length(found);
	try(search, st_format("%.*s.debug/%s", len, found, link), true);
	if (strcmp(link, basename(found)))
		try(search, st_format("%.*s%s", len, found, link), true);
}

static void find_debug_data(struct search *search, const struct st_file *file,
			    const struct search *code, const struct st_identity *stripped)
{
	const char *link = dwelf_elf_gnu_debuglink(code->elf, &search->crc);

	search->id = stripped->gnu.size ? stripped->gnu : stripped->go;
	try_by_id(search, ".debug");
	if (!file->is_vdso && (link || search->id.size))
		try_by_link(search, file->path, code->path, basename(link ?: file->path));
	search->same_text = search->id.size ? NULL : code->elf;
	try_anywhere(search, stripped);
	try_server(search);
}

/*
 * dwz moves what several files share into one more.  libdw would look for that
 * itself on the first use of a unit, on the host and with no check.
 */
static bool attach_shared_debug_data(Dwarf *dwarf, const char *debug_path)
{
	struct search search = {};
	const char *link, *root;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id);
	Dwarf *shared;

	if (size <= 0)
		return !size;
	search.id = st_make_id(id, size);
	try_by_id(&search, ".debug");
	try(&search, st_format("%.*s%s", directory_length(debug_path), debug_path, link), false);
	for (size_t i = 0; (root = root_at(i)); i++)
		try(&search, st_format("%s/%s", root, link), false);
	try_anywhere(&search, NULL);
	try_server(&search);
	end_search(&search);

	shared = search.elf ? st_open_dwarf(search.elf) : NULL;
	if (shared)
		dwarf_setalt(dwarf, shared);
	else
		st_warn("%s: no source lines without %s", st_make_name(debug_path),
			st_make_name(link));
	return shared;
}

static struct st_image *load(struct st_file *file, const struct search *code)
{
	struct st_identity identity = st_identify(code->elf);
	struct search debug = {};
	struct st_image *image;

	if (identity.detail != ST_HAS_DWARF)
		find_debug_data(&debug, file, code, &identity);
	if (!debug.elf && debug.near_miss) {
		st_warn("%s: its debug data is not in %s", file->name, debug.near_miss);
		file->explained = true;
	}
	image = st_make_image(code->elf, debug.elf ?: code->elf, debug.path ?: code->path);
	if (image->dwarf && attach_shared_debug_data(image->dwarf, debug.path ?: code->path))
		st_load_units(image);
	end_search(&debug);
	return image;
}

static void explain(struct st_file *file, const struct search *code)
{
	if (code->elf && !file->id.size)
		st_warn("%s: no build id, so it could not be checked against %s%s", file->name,
			st_make_name(code->path), st_reading.is_base && !st_options.base_sysroot ?
			"; if the base ran another build, give --base-sysroot" : "");
	else if (!code->elf && code->near_miss)
		st_explain(file, "it differs from %s; give --sysroot the board's build",
			   code->near_miss);
	else if (!code->elf)
		st_explain(file, "it was not found (build id %s); give --sysroot a directory %s",
			   st_id_in_hex(&file->id), file->id.size ? "that holds it" :
			   "that has it at this path");
}

struct st_image *st_complete_image(struct st_file *file, Elf *elf)
{
	return load(file, &(struct search){ .elf = elf, .path = file->path });
}

struct st_image *st_locate_image(struct st_file *file)
{
	struct search code = { .id = file->id, .needs_code = true };
	struct st_image *image = NULL;

	find_code(&code, file->path);
	explain(file, &code);
	if (code.elf)
		image = load(file, &code);
	end_search(&code);
	return image;
}
