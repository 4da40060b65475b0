/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's hashes, lists and bitmaps, by their meaning and not by their values or speed. */
#ifndef SHIM_CONTAINERS_H
#define SHIM_CONTAINERS_H

#include <string.h>
#include <linux/kernel.h>

#define hash_long(value, bits)	((u64)(value) * 0x9e3779b97f4a7c15 >> (64 - (bits)))

static inline u32 jhash(const void *key, size_t len, u32 hash)
{
	while (len--)
		hash = hash_long(hash + ((const u8 *)key)[len] + 1, 32);
	return hash;
}

#define jhash_3words(a, b, c, hash)	jhash((u32[]){ a, b, c }, 3 * sizeof(u32), hash)

struct list_head {
	struct list_head *next;
};

#define LIST_HEAD(name)	struct list_head name

static inline void list_add_tail_rcu(struct list_head *node, struct list_head *head)
{
	while (head->next)
		head = head->next;
	head->next = node;
}

#define entry_after(node, pos, member) \
	((node)->next ? container_of((node)->next, typeof(*(pos)), member) : NULL)
#define list_for_each_entry_lockless(pos, head, member) \
	for (pos = entry_after(head, pos, member); pos; \
	     pos = entry_after(&pos->member, pos, member))
#define list_for_each_entry_safe(pos, later, head, member) \
	for (pos = entry_after(head, pos, member); \
	     pos && (later = entry_after(&pos->member, pos, member), true); pos = later)

#define DECLARE_BITMAP(name, bits)	u8 name[(bits) / 8]

static inline bool test_bit(unsigned int nr, const u8 *map)
{
	return map[nr / 8] >> nr % 8 & 1;
}

static inline void __assign_bit(unsigned int nr, u8 *map, bool value)
{
	map[nr / 8] ^= (test_bit(nr, map) != value) << nr % 8;
}

#define __clear_bit(nr, map)	__assign_bit(nr, map, false)

static inline bool bitmap_empty(const u8 *map, unsigned int bits)
{
	return !map[0] && !memcmp(map, map + 1, bits / 8 - 1);
}

struct cpumask {
	u32 bits;
};

#define cpu_possible_mask	(&(const struct cpumask){ 0xf })

#define cpus_of(mask)			(((struct cpumask *)(mask))->bits)
#define cpumask_empty(mask)		(!cpus_of(mask))
#define cpumask_test_cpu(cpu, mask)	(cpus_of(mask) >> (cpu) & 1)
#define cpumask_subset(part, whole)	(!(cpus_of(part) & ~cpus_of(whole)))
#define cpumask_copy(to, from)		(cpus_of(to) = cpus_of(from))
#define cpumask_or(to, a, b)		(cpus_of(to) = cpus_of(a) | cpus_of(b))
#define cpumask_var_t			typeof(struct cpumask[1])
#define alloc_cpumask_var(mask, flags)	true
#define free_cpumask_var(mask)		((void)(mask))
#define cpumask_pr_args(mask)		ARGUMENTS(1, mask)
#define ARGUMENTS(...)			__VA_ARGS__

#endif
