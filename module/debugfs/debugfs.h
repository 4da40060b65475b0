/* SPDX-License-Identifier: GPL-2.0 */
/* The module's face: its parameters, and its directory in debugfs. */
#ifndef STACKTAP_DEBUGFS_DEBUGFS_H
#define STACKTAP_DEBUGFS_DEBUGFS_H

/* Make the default instance from the parameters, and its files.  A refusal is logged. */
int st_debugfs_init(void);

/* Remove all files, and destroy every instance. */
void st_debugfs_exit(void);

#endif
