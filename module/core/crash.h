/* SPDX-License-Identifier: GPL-2.0 */
/* crash_dump: an instance's last samples in the kernel log, at an oops or a panic. */
#ifndef STACKTAP_CORE_CRASH_H
#define STACKTAP_CORE_CRASH_H

#include "lib/errmsg.h"

struct st_instance;

/* Be ready to print @count samples of each CPU, or none.  Sleeps, under the instance's lock. */
int st_crash_update(struct st_instance *instance, unsigned int count, struct st_errmsg *msg);

#endif
