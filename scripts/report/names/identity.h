/* SPDX-License-Identifier: GPL-2.0 */
/* What tells whether two ELF files are of one build. */
#ifndef REPORT_IDENTITY_H
#define REPORT_IDENTITY_H

#include "image.h"

struct st_identity {
	struct st_build_id gnu;
	struct st_build_id go;
	u64 text_address;
	u64 text_size;
	bool has_code;		/* and not only debug data */
	enum st_detail { ST_STRIPPED, ST_HAS_SYMBOLS, ST_HAS_DWARF } detail;
};

struct st_build_id st_make_id(const void *bytes, ssize_t size);
const char *st_id_in_hex(const struct st_build_id *id);

struct st_identity st_identify(Elf *elf);
bool st_has_id(const struct st_identity *identity, const struct st_build_id *id);
bool st_have_same_text(Elf *one, Elf *other);

/* Every program and library under the sysroots.  The first call reads them. */
const struct st_indexed {
	char *path;
	struct st_identity identity;
} *st_index_sysroots(size_t *count);

/* Whether DEBUGINFOD_URLS names a server. */
bool st_has_server(void);

/* Ask it for the program or the debug data of @id.  Returns a path to be freed, or NULL. */
char *st_download(const struct st_build_id *id, bool code);

#endif
