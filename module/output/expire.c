// SPDX-License-Identifier: GPL-2.0
/* Letting go of the names that only samples which are gone had needed. */
#include <stacktap/output.h>

void st_expire(u64 time)
{
	st_departed_expire(time);
	st_symbols_forget_generated();
}
