/* SPDX-License-Identifier: GPL-2.0 */
/* Every thread's stacks as they are now. */
#ifndef STACKTAP_CORE_THREADS_H
#define STACKTAP_CORE_THREADS_H

#include "format.h"
#include "instance.h"

/*
 * Add a sample of each thread that passes @instance's filters to @buf, which the caller frees
 * also after a failure.  Sleeps, and takes the instance's lock.
 */
int st_dump_threads(struct st_instance *instance, const struct st_format *format,
		    struct st_buf *buf);

#endif
