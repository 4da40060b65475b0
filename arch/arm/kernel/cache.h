/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's steps, direct-mapped by frame.  Only that CPU fills it, with interrupts masked. */
#ifndef STACKTAP_ARM_CACHE_H
#define STACKTAP_ARM_CACHE_H

#include "step.h"

#define ST_ARM_CACHE_SLOTS	4096

struct st_arm_slot {
	u32 frame;
	struct st_arm_step step;
} __aligned(8);

struct st_arm_cache {
	struct st_arm_slot slots[ST_ARM_CACHE_SLOTS];
};

static __always_inline struct st_arm_slot *st_arm_cache_slot(struct st_arm_cache *cache, u32 frame)
{
	return &cache->slots[frame / 4 % ST_ARM_CACHE_SLOTS];
}

/* A slot is emptied by giving it a frame that belongs in another, so that nothing matches. */
static inline void st_arm_cache_empty(struct st_arm_cache *cache, unsigned int nr)
{
	WRITE_ONCE(cache->slots[nr].frame, (nr + 1) * 4);
}

static inline void st_arm_cache_init(struct st_arm_cache *cache)
{
	unsigned int nr;

	for (nr = 0; nr < ST_ARM_CACHE_SLOTS; nr++)
		st_arm_cache_empty(cache, nr);
}

/* From any CPU: at worst, a race with the owner loses it a step that was still good. */
static inline void st_arm_cache_forget(struct st_arm_cache *cache, const struct st_range *code)
{
	unsigned int nr;

	for (nr = 0; nr < ST_ARM_CACHE_SLOTS; nr++)
		if (st_range_holds(code, READ_ONCE(cache->slots[nr].frame), 0))
			st_arm_cache_empty(cache, nr);
}

#endif
