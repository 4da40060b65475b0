// SPDX-License-Identifier: GPL-2.0
/* The ring's slow paths.  The protocol is in the header. */
#include "ring.h"

/* The writer comes back for room this often in a lap, and so sees the ring fill. */
#define SHARES	8

bool st_ring_find_room(struct st_ring *ring, u32 size)
{
	/* A, pairs with D */
	u32 tail = smp_load_acquire(&ring->tail);
	u32 limit = ring->head + size + ring->size / SHARES;
	/* Where @head would catch up.  With @tail behind it but not at 0, it cannot. */
	u32 stop = tail ? tail : ring->size;

	if (ring->head < stop && limit >= stop)
		limit = stop - 1;
	ring->limit = limit;
	return st_ring_has_room(ring, size);
}

u32 st_ring_used(const struct st_ring *ring)
{
	u32 head = READ_ONCE(ring->head), tail = READ_ONCE(ring->tail);

	return head - tail + (head < tail ? ring->size : 0);
}

struct st_record *st_ring_peek(const struct st_ring *ring, u32 pos)
{
	/* C, pairs with B */
	return smp_load_acquire(&ring->head) == pos ? NULL : (void *)ring->data + pos;
}

u32 st_ring_after(const struct st_ring *ring, const struct st_record *record)
{
	u32 pos = (const char *)record - ring->data + record->size;

	return pos >= ring->size ? 0 : pos;
}

void st_ring_consume(struct st_ring *ring, const struct st_record *record)
{
	/* D, pairs with A */
	smp_store_release(&ring->tail, st_ring_after(ring, record));
}
