/* SPDX-License-Identifier: GPL-2.0 */
/* The sources.  main.c has the table of them. */
#ifndef STACKTAP_SOURCE_SOURCES_H
#define STACKTAP_SOURCE_SOURCES_H

#include "core/instance.h"
#include "core/probe.h"

extern const struct st_source st_timer_source;
extern const struct st_source st_offcpu_source;
extern const struct st_source st_rundelay_source;
extern const struct st_source st_waker_source;
extern const struct st_source st_kmem_source;
extern const struct st_source st_kprobe_source;
extern const struct st_source st_kretprobe_source;
extern const struct st_source st_syscall_source;
extern const struct st_source st_counter_source;
extern const struct st_source st_tracepoint_source;

#endif
