/* SPDX-License-Identifier: GPL-2.0 */
/* What an event's name says of its samples. */
#ifndef REPORT_EVENT_H
#define REPORT_EVENT_H

#include "scripts/lib/units.h"
#include "report.h"

/* Text does not say whether a weight is a number of hits, or a field's value. */
#define ST_COUNTS	"counts"

/* The unit of @event's own weights, as a name. */
const char *st_unit_of(const char *event, bool in_text);

/* Whether @unit is of samples, hits or counts. */
bool st_is_plain_count(const char *unit);

/* Whether @sample stands for a wait that ended at its time. */
bool st_is_wait(const struct st_sample *sample);

/* Whether it is of an idle task, or of a kernel thread that waits for work. */
bool st_is_idle(const struct st_sample *sample);

#endif
