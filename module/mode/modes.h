/* SPDX-License-Identifier: GPL-2.0 */
/* The modes.  debugfs/settings.c has the table from which a user picks one. */
#ifndef STACKTAP_MODE_MODES_H
#define STACKTAP_MODE_MODES_H

#include <linux/seq_file.h>
#include "core/mode.h"

extern const struct st_mode st_stream_mode;
extern const struct st_mode st_flight_mode;
extern const struct st_mode st_count_mode;

/* Count mode has two files of its own.  These sleep, and need the instance's lock. */

/* Make @file a seq_file of the sums as they are now.  The caller kvfree()s its private data. */
int st_folded_open(struct st_instance *instance, struct file *file);
/* List the files that the sums name. */
int st_build_ids_show(struct st_instance *instance, struct seq_file *seq);

#endif
