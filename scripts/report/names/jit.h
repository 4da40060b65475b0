/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_JIT_H
#define REPORT_JIT_H

#include "file.h"

/* Name @frame, which lies in @file of the process @pid, if its perf-PID.map has the address. */
void st_name_generated_code(s32 pid, struct st_file *file, struct st_frame *frame);

#endif
