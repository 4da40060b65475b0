/* SPDX-License-Identifier: GPL-2.0 */
/* A tracepoint's trace event, and the fields of its format file.  All of this sleeps. */
#ifndef STACKTAP_SOURCE_TRACEPOINT_FIELDS_H
#define STACKTAP_SOURCE_TRACEPOINT_FIELDS_H

#include <linux/trace_events.h>
#include "core/description.h"

/*
 * Find the trace event and pin its module, until trace_put_event_file().  Returns NULL for a
 * bare tracepoint, or an ERR_PTR(), which is -ENODEV if the module is going.
 */
struct trace_event_file *st_get_trace_event(const struct st_event *event);

struct st_description *st_describe_tracepoint(const struct st_event *event);

#endif
