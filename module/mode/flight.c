// SPDX-License-Identifier: GPL-2.0
/* In flight mode nothing reads the rings, so the writer drops the oldest samples itself. */
#include "core/buffers.h"
#include "modes.h"

static bool overwrite(struct st_instance *instance, struct st_cpu *cpu, u32 size)
{
	/* Pairs with the barrier in st_sync_cpus(), so we see the tail that a reader has left. */
	smp_rmb();
	while (!st_ring_find_room(&cpu->ring, size)) {
		if (!st_drop_oldest(&cpu->ring))
			return false;
		cpu->counts[ST_NR_OVERWRITTEN]++;
	}
	return true;
}

const struct st_mode st_flight_mode = {
	.name = "flight",
	.overwrites = true,
	.make_room = overwrite,
};
