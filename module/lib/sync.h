/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for other CPUs, in bounded time. */
#ifndef STACKTAP_LIB_SYNC_H
#define STACKTAP_LIB_SYNC_H

#include <linux/cpumask.h>

/*
 * As kick_all_cpus_sync(): each CPU finishes what it does with interrupts masked, and then
 * sees all that the caller has stored.  But a CPU that leaves its IPI unanswered for two
 * seconds is set in @stuck, and later calls do not wait for it again.  Sleeps.
 */
void st_sync_cpus(struct cpumask *stuck);

/* Have @cpu call @func in an interrupt, unless it is stuck in the same way.  Sleeps. */
void st_call_on_cpu(unsigned int cpu, void (*func)(void *data), void *data);

/* Whether a grace period ends within two seconds, as none does while a CPU is stuck.  Sleeps. */
bool st_cpus_schedule(void);

/* Wait for the IPIs that are still pending, at unload.  Sleeps, and waits for every CPU. */
void st_sync_exit(void);

#endif
