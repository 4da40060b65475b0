/* SPDX-License-Identifier: GPL-2.0 */
/* The files that the board had mapped, and all that is known of each address in them. */
#ifndef REPORT_FILE_H
#define REPORT_FILE_H

#include "image.h"
#include "table.h"

struct st_file {
	char *path;
	const char *name;
	struct st_build_id id;
	bool searched;
	bool explained;			/* a warning has said why frames stay unnamed */
	bool is_generated;		/* it is memory, and no file */
	bool is_vdso;
	struct st_image *image;		/* NULL unless the search found it */
	Elf *copy;			/* of a vDSO */
	struct st_table sites;		/* by offset */
};

/* An address that has been in a stack. */
struct st_site {
	struct st_frame frame;
	struct st_file *file;
	struct st_image *image;		/* NULL if the address is in no code at hand */
	u64 address;			/* as @image has it */
	struct st_step *steps[2];	/* the unwinder's, by the Thumb bit */
};

struct st_file *st_get_file(const char *path, const struct st_build_id *id);

/* One that is never named, for a path that has had two build ids. */
struct st_file *st_get_disputed_file(const char *path);

/* Say why frames of @file stay unnamed, and how to cure that, unless it has been said. */
__printf(2, 3) void st_explain(struct st_file *file, const char *fmt, ...);

/* perf.data has the image of each vDSO, one for 64-bit programs and one for 32-bit ones. */
#define ST_VDSO		"[board-vdso]"

struct st_file *st_get_vdso(bool wide);
void st_add_vdso(const u8 *bytes, size_t size);

struct st_site *st_site_at(struct st_file *file, u64 offset);
/* False if the code is at hand, and no call stands before @offset. */
bool st_may_return_to(struct st_file *file, u64 offset);

/* NULL if nothing is mapped at @address. */
struct st_site *st_find_site(const struct st_spans *mappings, u64 address);

/* Search the host for @file and its debug data, and say what is amiss. */
struct st_image *st_locate_image(struct st_file *file);

/* The same for the debug data alone, of a file that is at hand as @elf. */
struct st_image *st_complete_image(struct st_file *file, Elf *elf);

#endif
