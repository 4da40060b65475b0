/* SPDX-License-Identifier: GPL-2.0 */
/* A mode says what becomes of samples.  Each is a file or a folder in mode/. */
#ifndef STACKTAP_CORE_MODE_H
#define STACKTAP_CORE_MODE_H

#include <linux/types.h>

struct st_cpu;
struct st_instance;

struct st_mode {
	const char *name;
	bool overwrites;	/* the writer moves the tail, so nothing is read while it runs */
	bool sums;		/* equal samples share a record, and @flush is their only reader */

	/* The ring has no room at hand for @size bytes.  In the sampling path. */
	bool (*make_room)(struct st_instance *instance, struct st_cpu *cpu, u32 size);

	/* The rest are for a mode that @sums.  They sleep, under the instance's lock. */

	/* Allocate the mode's state, with @size bytes for sums; or return NULL. */
	void *(*create)(size_t size);
	void (*destroy)(void *state);
	/* Empty the rings into the sums.  This must not wait for another CPU without a limit. */
	void (*flush)(struct st_instance *instance, void *state);
	/* Drop the sums. */
	void (*clear)(void *state);
	/* How many bytes the sums take. */
	size_t (*used)(const void *state);
};

#endif
