/* SPDX-License-Identifier: GPL-2.0 */
/* The two limits on how much one CPU samples.  All of this is for its sample in flight. */
#ifndef STACKTAP_CORE_THROTTLE_H
#define STACKTAP_CORE_THROTTLE_H

#include "buffers.h"

/* Count a sample against max_rate.  Returns true if this second has had its fill. */
bool st_is_over_rate(struct st_cpu *cpu, unsigned int max_rate);

/* Begin a sample in an interrupt.  Returns false if those have had their share of the CPU. */
bool st_pace_begin(void);
/* End a sample that st_pace_begin() has allowed. */
void st_pace_end(void);

#endif
