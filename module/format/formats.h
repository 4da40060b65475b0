/* SPDX-License-Identifier: GPL-2.0 */
/* The formats.  debugfs/files.c gives each its files. */
#ifndef STACKTAP_FORMAT_FORMATS_H
#define STACKTAP_FORMAT_FORMATS_H

#include "core/format.h"

extern const struct st_format st_text_format;
extern const struct st_format st_perf_format;

#endif
