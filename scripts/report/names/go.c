// SPDX-License-Identifier: GPL-2.0
/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#include <string.h>
#include "image.h"

#define MAGIC_1_16	0xfffffffa
#define MAGIC_1_18	0xfffffff0
#define MAGIC_1_20	0xfffffff1

#define FIRST_WORD	8

/* The words of the header.  Go 1.16 has no TEXT. */
enum { COUNT, FILE_COUNT, TEXT, NAMES, UNITS, FILES, PC_TABLES, FUNCTIONS };

/* Zero if it lies outside. */
static u64 load(const struct st_section *table, u64 at, unsigned int size)
{
	if (at > table->size || size > table->size - at)
		return 0;
	return st_load(table->bytes + at, size, table->big_endian);
}

static const char *string_at(const struct st_section *table, u64 at)
{
	if (at >= table->size || !memchr(table->bytes + at, 0, table->size - at))
		return NULL;
	return (const char *)table->bytes + at;
}

void st_read_go_functions(const struct st_image *image,
			  void (*take)(void *data, struct st_symbol symbol), void *data)
{
	struct st_section table = st_read_section(image->elf, ".gopclntab");
	struct st_section text = st_read_section(image->elf, ".text");
	u64 header[FUNCTIONS + 1], magic, word, size, count;

	if (!table.size)
		table = st_read_section(image->elf, ".data.rel.ro.gopclntab");
	magic = load(&table, 0, 4);
	word = load(&table, FIRST_WORD - 1, 1);
	if ((magic != MAGIC_1_16 && magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    (word != 4 && word != 8))
		return;
	for (unsigned int i = 0, at = FIRST_WORD; i <= FUNCTIONS; i++) {
		bool absent = i == TEXT && magic == MAGIC_1_16;

		header[i] = absent ? 0 : load(&table, at, word);
		at += absent ? 0 : word;
	}

	/* An entry has a function's start, and where its description is.  One more ends them. */
	size = magic == MAGIC_1_16 ? word : 4;
	count = header[COUNT] < table.size / size ? header[COUNT] : 0;
	/* Where a relocation would have filled it in, it is known only if all the text is Go's. */
	if (!header[TEXT] && magic != MAGIC_1_16) {
		if (text.size - load(&table, header[FUNCTIONS] + 2 * size * count, size) > 16)
			return;
		header[TEXT] = text.address;
	}
	for (u64 i = 0, at = header[FUNCTIONS]; i < count; i++, at += 2 * size) {
		u64 start = load(&table, at, size), end = load(&table, at + 2 * size, size);
		u64 description = header[FUNCTIONS] + load(&table, at + size, size);
		u64 name = header[NAMES] + load(&table, description + size, 4);
		struct st_symbol symbol = {
			.name = string_at(&table, name),
			.start = header[TEXT] + start,
			.size = end - start,
		};

		if (symbol.name && *symbol.name && start < end)
			take(data, symbol);
	}
}
