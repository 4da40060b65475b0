/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKTAP_ARM_INDEX_H
#define STACKTAP_ARM_INDEX_H

#include <stacktap/walk.h>

/* Any one address in each part of the kernel's image, in the order of the link. */
struct st_arm_landmarks {
	u32 start;	/* at or below all text */
	u32 text;
	u32 rodata;
	u32 data;
};

/* Look for the kernel's .ARM.exidx, which has no exported name.  What is found needs proof. */
bool st_arm_find_index(const struct st_arm_landmarks *marks, struct st_range *found);

#endif
