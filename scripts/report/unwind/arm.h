/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_ARM_H
#define REPORT_ARM_H

#include "machine.h"

void st_plan_arm(struct st_step *step, struct st_image *image, u64 pc, bool interrupted);

#endif
