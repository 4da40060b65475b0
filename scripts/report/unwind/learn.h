/* SPDX-License-Identifier: GPL-2.0 */
/* The module's own unwinder, on a file of the host's.  Each @pc has its Thumb bit. */
#ifndef REPORT_LEARN_H
#define REPORT_LEARN_H

#include "unwind.h"

/* Leaves @step as it is if the instructions give no rule, but for its @called. */
void st_plan_by_learning(struct st_step *step, struct st_image *image, u64 pc, bool interrupted);

bool st_follows_call(const struct st_machine *machine, struct st_image *image, u64 pc);

#endif
