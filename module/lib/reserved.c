// SPDX-License-Identifier: GPL-2.0
#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/mm.h>
#include <linux/of.h>
#include <linux/of_reserved_mem.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <stacktap/compat.h>
#include "reserved.h"

#define MIN_SIZE	SZ_64K
#define MAX_SIZE	SZ_64M

static bool parse_range(struct st_reserved *region, const char *text)
{
	char *end;
	u64 size = memparse(text, &end), start;

	if (end == text || *end != '@')
		return false;
	text = end + 1;
	start = memparse(text, &end);
	region->size = size;
	region->start = start;
	return end != text && !*end && region->size == size && region->start == start;
}

static int take_node(struct st_reserved *region, struct device_node *node, struct st_errmsg *msg)
{
	const struct reserved_mem *memory = of_reserved_mem_lookup(node);

	if (of_property_read_bool(node, "reusable"))
		return st_errorf(msg, -EBUSY,
				 "the kernel uses the reusable node %pOFP; make it no-map instead",
				 node);
	if (of_find_property(node, "compatible", NULL))
		return st_errorf(msg, -EBUSY,
				 "the node %pOFP is a driver's; add one with no compatible", node);
	if (!memory || !memory->size || !of_find_property(node, "reg", NULL) ||
	    !of_property_read_bool(node, "no-map"))
		return st_errorf(msg, -EINVAL, "the node %pOFP needs a good reg, and no-map", node);
	region->start = memory->base;
	region->size = memory->size;
	return 0;
}

static int find_by_name(struct st_reserved *region, const char *name, struct st_errmsg *msg)
{
	struct device_node *parent = of_find_node_by_path("/reserved-memory"), *node = NULL;
	int err;

	while (parent && (node = of_get_next_child(parent, node)))
		if (of_node_name_eq(node, name) ||
		    !strcmp(kbasename(of_node_full_name(node)), name))
			break;
	of_node_put(parent);
	if (node) {
		err = take_node(region, node, msg);
		of_node_put(node);
		return err;
	}
	if (st_find_reserve_mem(name, &region->start, &region->size))
		return 0;
	return st_errorf(msg, -ENOENT,
			 "'%s' is not SIZE@ADDRESS, a reserved-memory node or a reserve_mem region",
			 name);
}

static int ram_in(phys_addr_t start, size_t size)
{
	return region_intersects(start, size, IORESOURCE_SYSTEM_RAM, IORES_DESC_NONE);
}

/* C-SKY lists no RAM among its resources. */
static bool overlaps_ram(const struct st_reserved *region)
{
	unsigned long pfn = PHYS_PFN(region->start), end = pfn + PHYS_PFN(region->size);

	if (ram_in(virt_to_phys(current), 1) != REGION_DISJOINT)
		return ram_in(region->start, region->size) != REGION_DISJOINT;
	while (pfn < end && !pfn_valid(pfn))
		pfn++;
	return pfn < end;
}

/* ioremap() refuses what the kernel has mapped already. */
static void __iomem *map_pages(const struct st_reserved *region)
{
	unsigned int count = PHYS_PFN(region->size), i;
	struct page **pages = kvmalloc_array(count, sizeof(*pages), GFP_KERNEL);
	void *memory;

	if (!pages)
		return NULL;
	for (i = 0; i < count; i++)
		pages[i] = pfn_to_page(PHYS_PFN(region->start) + i);
	memory = vmap(pages, count, VM_MAP | VM_IOREMAP, pgprot_writecombine(PAGE_KERNEL));
	kvfree(pages);
	return (void __force __iomem *)memory;
}

int st_reserved_map(struct st_reserved *region, const char *name, struct st_errmsg *msg)
{
	bool is_named = !parse_range(region, name);
	int err = is_named ? find_by_name(region, name, msg) : 0;

	if (err)
		return err;
	if (region->size < MIN_SIZE || region->size > MAX_SIZE ||
	    !PAGE_ALIGNED(region->start | region->size) ||
	    region->start + region->size - 1 < region->start)
		return st_errorf(msg, -ERANGE,
				 "persist takes 64 KB to 64 MB in whole pages, and not %s", name);
	region->is_system_ram = overlaps_ram(region);
	if (region->is_system_ram && !is_named)
		return st_errorf(msg, -EBUSY,
				 "%s overlaps the kernel's RAM; leave a gap with mem=, or name a reserved region",
				 name);
	if (!region->is_system_ram &&
	    !request_mem_region(region->start, region->size, KBUILD_MODNAME))
		return st_errorf(msg, -EBUSY, "%s overlaps a driver's memory; see /proc/iomem",
				 name);

	region->memory = region->is_system_ram ? map_pages(region) :
						 ioremap_wc(region->start, region->size);
	if (region->memory)
		return 0;
	if (!region->is_system_ram)
		release_mem_region(region->start, region->size);
	return st_errorf(msg, -ENOMEM, "no room to map %s; make it smaller", name);
}

void st_reserved_unmap(struct st_reserved *region)
{
	if (region->is_system_ram) {
		vunmap((void __force *)region->memory);
	} else {
		iounmap(region->memory);
		release_mem_region(region->start, region->size);
	}
}
