/* SPDX-License-Identifier: GPL-2.0 */
/* waker and run-delay sample one task for the sake of another, their subject. */
#ifndef STACKTAP_SOURCE_SCHED_SUBJECT_H
#define STACKTAP_SOURCE_SCHED_SUBJECT_H

#include "source/sources.h"

struct st_subject {
	char comm[TASK_COMM_LEN];
	s64 pid;
	s64 prio;
	u64 us;
};

#define ST_SUBJECT_FIELDS(time) { \
	{ .name = "comm", .c_type = "char[16]", .size = TASK_COMM_LEN, .type = ST_STRING }, \
	ST_FIELD(struct st_subject, pid, "pid", ST_NUMBER, .c_type = "pid_t", .is_signed = true), \
	ST_FIELD(struct st_subject, prio, "prio", ST_NUMBER, .c_type = "int", .is_signed = true), \
	ST_FIELD(struct st_subject, us, time, ST_NUMBER, .c_type = "u64"), \
	{} \
}

/* Pass on @hit, whose subject has waited for @us so far.  Interrupts are masked. */
static __always_inline void st_hit_for_subject(struct st_probe *probe, struct st_hit *hit, u64 us)
{
	struct st_subject record = {
		.pid = hit->subject->pid,
		.prio = hit->subject->prio,
		.us = us,
	};

	memcpy(record.comm, hit->subject->comm, sizeof(record.comm));
	hit->values = (struct st_values){ .record = &record, .size = sizeof(record) };
	st_probe_hit(probe, hit);
}

#endif
