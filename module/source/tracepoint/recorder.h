/* SPDX-License-Identifier: GPL-2.0 */
/* A recorder gives a probe the hits of a tracepoint with their records.  All of this sleeps. */
#ifndef STACKTAP_SOURCE_TRACEPOINT_RECORDER_H
#define STACKTAP_SOURCE_TRACEPOINT_RECORDER_H

#include "core/probe.h"

struct st_recorder;

/* Returns a recorder or an ERR_PTR(), which is -ENODEV if the event's module is going. */
struct st_recorder *st_recorder_attach(struct st_probe *probe);
void st_recorder_detach(struct st_recorder *recorder);

/* The tracepoint that it is attached to. */
struct tracepoint *st_recorder_tracepoint(const struct st_recorder *recorder);

/* Free what is left of them all, at unload. */
void st_recorders_exit(void);

#endif
