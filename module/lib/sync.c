// SPDX-License-Identifier: GPL-2.0
/* Each CPU has one asynchronous IPI, which outlives a caller that gives up on it. */
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/smp.h>
#include "sync.h"

#define TIMEOUT_NS	(2ULL * NSEC_PER_SEC)

struct ipi {
	call_single_data_t csd;
	int pending;
	u64 deadline;	/* not in jiffies, which stand still if the stuck CPU keeps them */
};

static DEFINE_PER_CPU_SHARED_ALIGNED(struct ipi, ipis);
static DEFINE_MUTEX(sync_lock);

static void answer(void *info)
{
	struct ipi *ipi = info;

	/* The two barriers of xchg() pair with those in st_sync_cpus(). */
	xchg(&ipi->pending, false);
}

static void send(struct ipi *ipi, unsigned int cpu)
{
	ipi->csd.func = answer;
	ipi->csd.info = ipi;
	ipi->deadline = ktime_get_ns() + TIMEOUT_NS;
	WRITE_ONCE(ipi->pending, true);
	if (smp_call_function_single_async(cpu, &ipi->csd))
		WRITE_ONCE(ipi->pending, false);
}

void st_sync_cpus(struct cpumask *stuck)
{
	unsigned int cpu;

	mutex_lock(&sync_lock);
	smp_mb();	/* an IPI that is pending already serves this caller too; see answer() */
	for_each_online_cpu(cpu)
		if (!READ_ONCE(per_cpu(ipis, cpu).pending))
			send(&per_cpu(ipis, cpu), cpu);

	cpumask_clear(stuck);
	for_each_possible_cpu(cpu) {
		struct ipi *ipi = &per_cpu(ipis, cpu);

		while (READ_ONCE(ipi->pending) && ktime_get_ns() < ipi->deadline)
			usleep_range(20, 200);
		/* Pairs with the xchg() in answer(), so we see what that CPU did before. */
		if (smp_load_acquire(&ipi->pending))
			cpumask_set_cpu(cpu, stuck);
	}
	mutex_unlock(&sync_lock);
}

/* One interrupt runs synchronous calls before asynchronous ones, so it takes two. */
void st_sync_exit(void)
{
	kick_all_cpus_sync();
	kick_all_cpus_sync();
}
