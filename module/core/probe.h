/* SPDX-License-Identifier: GPL-2.0 */
/* A probe is one instance's use of one event.  It is what the kernel calls us with. */
#ifndef STACKTAP_CORE_PROBE_H
#define STACKTAP_CORE_PROBE_H

#include <linux/atomic.h>
#include "event.h"
#include "source.h"
#include "terms.h"

struct st_instance;

/* An event may be in events, in stop_on or in both, and has its own terms in each. */
enum st_purpose { ST_TO_SAMPLE, ST_TO_STOP, ST_PURPOSES };

/* What a source must do for a probe's hits.  Each includes the one before. */
enum st_needs {
	ST_NEEDS_NOTHING,	/* st_probe() will do */
	ST_NEEDS_TERMS,		/* pass them to st_probe_hit() */
	ST_NEEDS_RECORD,	/* with their records */
};

/* A probe lasts as long as its instance, so detaching it need not wait for its last hits. */
struct st_probe {
	struct st_instance *instance;
	const struct st_event *event;
	void *data;		/* the source's own; NULL while the probe is detached */
	atomic_t skipped;	/* hits since the instance's period last kept one */
	enum st_needs needs;
	/* NULL if it is not wanted for that purpose.  They last while interrupts stay masked. */
	struct st_terms *terms[ST_PURPOSES];
};

/* The period that an attached probe's terms give, or 0.  This needs the instance's lock. */
static inline unsigned int st_probe_period(const struct st_probe *probe)
{
	return (probe->terms[ST_TO_SAMPLE] ?: probe->terms[ST_TO_STOP])->period;
}

/* These sleep, and need the instance's lock. */

/* Attach, detach, start and stop probes to suit @settings.  A failure leaves part of it done. */
int st_update_probes(struct st_instance *instance, const struct st_settings *settings,
		     struct st_errmsg *msg);

/* Call the operation of that name for each attached probe. */
void st_count_probes(struct st_instance *instance);
void st_clear_probes(struct st_instance *instance);

/* Free the probes, which are all detached.  This waits for every CPU. */
void st_free_probes(struct st_instance *instance);

#endif
