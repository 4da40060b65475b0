/* SPDX-License-Identifier: GPL-2.0 */
/* What must be known of a whole capture before its first sample is used. */
#ifndef REPORT_SURVEY_H
#define REPORT_SURVEY_H

#include "report.h"

void st_begin_survey(void);
void st_survey_sample(const struct st_sample *sample);

/* The time of the last sample. */
u64 st_capture_end(void);

/* The nanoseconds between the ticks of cpu-clock. */
u64 st_tick_interval(void);

#endif
