/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_RECORDS_H
#define REPORT_RECORDS_H

#include <stdint.h>
#include <linux/perf_event.h>
#include "report.h"

struct st_record {
	u32 type;
	u16 misc;
	const u8 *next;
	size_t left;
	const char *damage;	/* the first thing that was wrong with it */
	const char *excess;	/* the limit that it has passed */
};

/* The perf tool's own records and constants, which no header exports. */
#define ST_RECORD_HEADER_ATTR		64
#define ST_RECORD_FINISHED_ROUND	68
#define ST_RECORD_EVENT_UPDATE		78
#define ST_RECORD_HEADER_FEATURE	80
#define ST_RECORD_LAST			82
#define ST_EVENT_UPDATE_NAME		2
#define ST_FEATURE_ARCH			6
#define ST_FEATURE_CPUDESC		8
#define ST_FEATURE_EVENT_DESC		12

/* Every sample has these. */
#define ST_FIXED_FIELDS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			 PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | \
			 PERF_SAMPLE_CALLCHAIN)

bool st_is_record_type(u32 type);

/* A record that turns out to be damaged has no effect. */
void st_apply_record(struct st_record *record);

void st_forget_events(void);

/*
 * Return false, after a message, unless all of @input was a capture or the start of one,
 * or was text with samples in it.  Standard input has no @path.
 */
bool st_read_capture(FILE *input, const char *path);

#endif
