/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKTAP_SOURCE_TRACEPOINT_SYSTEMS_H
#define STACKTAP_SOURCE_TRACEPOINT_SYSTEMS_H

#include <linux/tracepoint.h>

/* Call @found for each of the kernel's own tracepoints, until it fails.  Sleeps. */
int st_find_kernel_tracepoints(int (*found)(struct tracepoint *tp, const char *system));

#endif
