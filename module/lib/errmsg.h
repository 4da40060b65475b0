/* SPDX-License-Identifier: GPL-2.0 */
/* An error message is one sentence for the user, which names a cause and the way out. */
#ifndef STACKTAP_LIB_ERRMSG_H
#define STACKTAP_LIB_ERRMSG_H

#include <linux/compiler.h>

struct st_errmsg {
	char text[640];
};

/* Set @msg and return @err, which is 0 for a remark that refuses nothing.  Any context. */
__printf(3, 4) int st_errorf(struct st_errmsg *msg, int err, const char *fmt, ...);

#endif
