// SPDX-License-Identifier: GPL-2.0
/* A file is searched for, and an address in it is named, once and only when a stack has it. */
#include <stdlib.h>
#include <string.h>
#include "file.h"
#include "learn.h"

#define DELETED		" (deleted)"

static size_t length_without_suffix(const char *path)
{
	size_t len = strlen(path), suffix = strlen(DELETED);

	return len > suffix && !strcmp(path + len - suffix, DELETED) ? len - suffix : len;
}

struct st_file *st_get_file(const char *path, const struct st_build_id *id)
{
	char *bare = st_format("%.*s", (int)length_without_suffix(path), path);
	const char *name = st_make_name(*bare ? bare : "[unknown]");
	u8 key[sizeof(name) + sizeof(*id)];
	static struct st_table files;
	struct st_entry *entry;

	memcpy(key, &name, sizeof(name));
	memcpy(key + sizeof(name), id, sizeof(*id));
	entry = st_table_get(&files, key, sizeof(key));
	if (entry->value) {
		free(bare);
		return entry->value;
	}
	entry->value = st_alloc(sizeof(struct st_file));
	*(struct st_file *)entry->value = (struct st_file){ .path = bare, .name = name, .id = *id };
	return entry->value;
}

static struct st_image *get_image(struct st_file *file)
{
	/* "[vdso]" and its kin have no path, and nor has perf's "//anon". */
	if (!file->searched && file->path[0] == '/' && file->path[1] != '/')
		file->image = st_locate_image(file);
	file->searched = true;
	return file->image;
}

static void label_places(struct st_place *place, const struct st_file *file, u64 offset)
{
	for (; place; place = (struct st_place *)place->inlined_in) {
		char *where = st_format("%s+0x%llx", file->name, offset);

		place->object = file->name;
		place->label = place->function ?: st_intern(where);
		free(where);
	}
}

static struct st_site *make_site(struct st_file *file, u64 offset)
{
	struct st_place *place = st_alloc(sizeof(*place));
	struct st_site *site = st_alloc(sizeof(*site));
	struct st_image *image = get_image(file);

	site->file = file;
	if (image && st_image_address(image, offset, &site->address)) {
		const struct st_symbol *symbol = st_find_symbol(image, site->address);

		site->image = image;
		if (symbol) {
			place->function = st_demangle(symbol->name);
			site->frame.offset = site->address - symbol->start;
		}
		place = st_add_source(image, site->address, place, &site->frame.offset);
	}
	label_places(place, file, offset);
	site->frame.place = place;
	site->frame.address = offset;
	return site;
}

struct st_site *st_site_at(struct st_file *file, u64 offset)
{
	struct st_entry *entry = st_table_get(&file->sites, &offset, sizeof(offset));

	if (!entry->value)
		entry->value = make_site(file, offset);
	return entry->value;
}

struct st_site *st_find_site(const struct st_spans *mappings, u64 address)
{
	const struct st_span *mapping = st_spans_find(mappings, address);

	return mapping ? st_site_at(mapping->what, address - mapping->base) : NULL;
}

bool st_may_return_to(struct st_file *file, u64 offset)
{
	const struct st_site *site = offset ? st_site_at(file, offset - 1) : NULL;
	const struct st_machine *machine;
	u64 address;

	if (!site || !site->image)
		return site;
	address = site->address + 1;
	machine = st_elf_machine(site->image->header.e_machine);
	return !machine || st_follows_call(machine, site->image, address) ||
	       (machine->has_thumb_bit && st_follows_call(machine, site->image, address | 1));
}
