/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include "console.h"

/* Deliver the samples in a log, and return whether it had any.  Standard input has no @path. */
bool st_read_text(struct st_console *console, const char *path);

#endif
