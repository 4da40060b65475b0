/* SPDX-License-Identifier: GPL-2.0 */
/* A probe is one instance's use of one event.  It is what the kernel calls us with. */
#ifndef STACKTAP_CORE_PROBE_H
#define STACKTAP_CORE_PROBE_H

#include <linux/atomic.h>
#include "event.h"
#include "source.h"

struct st_instance;

/* A probe lasts as long as its instance, so detaching it need not wait for its last hits. */
struct st_probe {
	struct st_instance *instance;
	const struct st_event *event;
	void *data;		/* the source's own; NULL while the probe is detached */
	atomic_t skipped;	/* hits since the period last kept one */
	bool stops;		/* its event is in stop_on */
};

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
