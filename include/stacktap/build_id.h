/* SPDX-License-Identifier: GPL-2.0 */
/* What tells one build of a program from another, on the board and on the host. */
#ifndef STACKTAP_BUILD_ID_H
#define STACKTAP_BUILD_ID_H

#include <linux/types.h>

#define ST_GO_NOTE_TYPE		4
#define ST_GO_NOTE_OWNER	"Go\0"

/* perf has room for no more of one than this.  The bytes past @size are zero. */
struct st_build_id {
	u8 size;
	u8 bytes[20];
};

/* Go's linker writes a long text, and no GNU note unless it is asked to. */
static inline void st_fold_go_id(struct st_build_id *id, const u8 *text, size_t len)
{
	*id = (struct st_build_id){ .size = sizeof(id->bytes) };
	while (len--)
		id->bytes[len % sizeof(id->bytes)] ^= text[len];
}

#endif
