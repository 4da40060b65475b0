/* SPDX-License-Identifier: GPL-2.0 */
/* RAM that the kernel leaves alone, mapped so that no write to it stays in a cache.  All sleep. */
#ifndef STACKTAP_LIB_RESERVED_H
#define STACKTAP_LIB_RESERVED_H

#include <linux/types.h>
#include "errmsg.h"

struct st_reserved {
	void __iomem *memory;
	phys_addr_t start;
	phys_addr_t size;
	bool is_system_ram;
};

/* @name is SIZE@ADDRESS, or that of a reserved-memory node or a reserve_mem region. */
int st_reserved_map(struct st_reserved *region, const char *name, struct st_errmsg *msg);
void st_reserved_unmap(struct st_reserved *region);

#endif
