// SPDX-License-Identifier: GPL-2.0
/* Sentences for last_error and the kernel log. */
#include <linux/ctype.h>
#include <linux/kernel.h>
#include "errmsg.h"

int st_errorf(struct st_errmsg *msg, int err, const char *fmt, ...)
{
	va_list args;
	char *c;

	va_start(args, fmt);
	vsnprintf(msg->text, sizeof(msg->text), fmt, args);
	va_end(args);

	/* The message quotes what was typed, and must still be one line of plain text. */
	for (c = msg->text; *c; c++)
		if (!isascii(*c) || !isprint(*c))
			*c = '?';
	return err;
}
