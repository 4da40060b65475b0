// SPDX-License-Identifier: GPL-2.0
/* Source lines and inlined calls, from DWARF.  Not every compiler writes .debug_aranges. */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include "image.h"

#define MAX_NESTING	256

/* A compilation unit, or a function in one. */
struct scope {
	Dwarf_Die die;
	Dwarf_Die split;	/* of a unit: the one that has its functions, which may be itself */
	bool indexed;
	struct st_spans functions;
};

static void add_scope(const struct st_image *image, struct st_spans *spans, Dwarf_Die *die)
{
	Dwarf_Addr base, low, high;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &low, &high)) > 0) {
		struct scope *scope;

		if (low < image->code_start || low >= high)
			continue;
		scope = st_alloc(sizeof(*scope));
		scope->die = *die;
		st_spans_append(spans, (struct st_span){ low, high, low, scope });
	}
}

void st_load_units(struct st_image *image)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(image->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		add_scope(image, &image->units, &die);
	st_spans_sort(&image->units);
}

/* C++ defines functions in namespaces, in classes and in other functions. */
static void add_functions(const struct st_image *image, struct st_spans *functions,
			  Dwarf_Die *parent, unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_scope(image, functions, &die);
		add_functions(image, functions, &die, nesting + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Without its .dwo file, the lines of what was inlined would be given to the outer function. */
static void index_unit(struct st_image *image, struct scope *unit)
{
	u8 type;

	unit->indexed = true;
	if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &unit->split, NULL, NULL, NULL) ||
	    type != DW_UT_skeleton)
		unit->split = unit->die;
	if (unit->split.addr) {
		add_functions(image, &unit->functions, &unit->split, 0);
		st_spans_sort(&unit->functions);
	} else if (!image->lacks_split_unit) {
		st_warn("%s: no source lines without split DWARF such as %s; put it back under %s",
			image->name,
			st_make_name(string_of(&unit->die, DW_AT_dwo_name) ?:
				     string_of(&unit->die, DW_AT_GNU_dwo_name) ?: "its .dwo"),
			st_make_name(string_of(&unit->die, DW_AT_comp_dir) ?: "."));
		image->lacks_split_unit = true;
	}
}

static const char *name_of(Dwarf_Die *die)
{
	const char *name = string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_name);

	return name && *name ? st_demangle(name) : NULL;
}

static const char *name_line(const char *path, u64 number)
{
	const char *name;
	char *text;

	if (!path || !number)
		return NULL;
	text = st_format("%s:%llu", basename(path), number);
	name = st_make_name(text);
	free(text);
	return name;
}

static const char *line_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, number;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	return name_line(dwarf_filesrc(files, file, NULL, NULL), number);
}

static const char *line_at(Dwarf_Die *unit, u64 address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (!line || dwarf_lineno(line, &number) || number < 0)
		return NULL;
	return name_line(dwarf_linesrc(line, NULL, NULL), number);
}

static bool enter_child_at(Dwarf_Die *die, u64 address)
{
	if (dwarf_child(die, die))
		return false;
	while (dwarf_haspc(die, address) <= 0)
		if (dwarf_siblingof(die, die))
			return false;
	return true;
}

static struct st_place *add_inlined(Dwarf_Die *unit, Dwarf_Die die, u64 address,
				    struct st_place *place)
{
	for (unsigned int i = 0; i < MAX_NESTING && enter_child_at(&die, address); i++) {
		struct st_place *caller = place;

		if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
			continue;
		caller->line = line_of_call(unit, &die);
		place = st_alloc(sizeof(*place));
		place->function = name_of(&die);
		place->inlined_in = caller;
	}
	return place;
}

/* Assembly may lie outside every symbol, as the child's side of clone() does on ARM. */
static void name_after_source(struct st_place *place)
{
	int len = strrchr(place->line, ':') - place->line;
	char *name = st_format("[%.*s]", len, place->line);

	place->function = st_intern(name);
	free(name);
}

struct st_place *st_add_source(struct st_image *image, u64 address, struct st_place *place,
			       u64 *offset)
{
	const struct st_span *span = st_spans_find(&image->units, address);
	struct scope *unit, *function;

	if (!span)
		return place;
	unit = span->what;
	if (!unit->indexed)
		index_unit(image, unit);
	if (!unit->split.addr)
		return place;
	span = st_spans_find(&unit->functions, address);
	if (span) {
		function = span->what;
		if (!place->function) {
			place->function = name_of(&function->die);
			*offset = address - span->base;
		}
		place = add_inlined(&unit->die, function->die, address, place);
	}
	place->line = line_at(&unit->die, address);
	if (!place->function && place->line && dwarf_srclang(&unit->die) == DW_LANG_Mips_Assembler)
		name_after_source(place);
	return place;
}
