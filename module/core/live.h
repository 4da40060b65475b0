/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where samples are summed, a hit may stand for an object.  Its weight then stays in a table,
 * and counts for its stack only as long as the object lives.
 */
#ifndef STACKTAP_CORE_LIVE_H
#define STACKTAP_CORE_LIVE_H

#include "lib/errmsg.h"
#include "pending.h"

struct st_instance;
struct st_sample;

/* Its sample is a record in a ring, and then twice the number of its sum and one. */
struct st_object {
	struct st_pending pending;
	unsigned long weight;
};

struct st_objects {
	bool ready;		/* there is no table until a source asks for one */
	struct st_table table;
};

/* Forget the object of this key, if it is known.  False if none is followed.  Any context. */
bool st_object_release(struct st_instance *instance, const void *key);

/* The rest sleeps, and needs the instance's lock. */

/* Give the instance's buffers a table, of at most the rings' size, unless they have one. */
int st_objects_prepare(struct st_instance *instance, struct st_errmsg *msg);

/* Forget the objects whose keys pass @test, or all if that is NULL.  Returns how many. */
unsigned long st_objects_drop(struct st_objects *objects, bool (*test)(const void *key));

/* A record has become part of the sum of this number, or of none if it is 0. */
void st_set_sum(struct st_sample *sample, u32 number);

/* Have the objects of such records refer to their sums, before the records are dropped. */
void st_objects_follow(struct st_objects *objects);

/* Add each object's weight to that of its sum, which is one of @weights[1] to @weights[@last]. */
void st_objects_weigh(const struct st_objects *objects, u64 *weights, u32 last);

#endif
