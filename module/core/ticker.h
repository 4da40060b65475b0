/* SPDX-License-Identifier: GPL-2.0 */
/* A ticker is a probe's timer on each CPU that is online and wanted. */
#ifndef STACKTAP_CORE_TICKER_H
#define STACKTAP_CORE_TICKER_H

#include "probe.h"

struct pt_regs;
struct st_tick;
struct st_ticker;

/* A ticker takes a period in nanoseconds, of at least this. */
#define ST_LEAST_TICK_NS	100000

/* It runs in the timer's interrupt. */
typedef void st_tick_t(struct st_probe *probe, const struct st_tick *tick,
		       const struct pt_regs *regs);

/* How many nanoseconds late @tick is now, beyond the timers' resolution; or less than none. */
s64 st_tick_delay(const struct st_tick *tick);

/* The rest sleeps, and does for a ticker what a source's operations do for a probe. */

struct st_ticker *st_ticker_create(struct st_probe *probe, st_tick_t *func);
void st_ticker_destroy(struct st_ticker *ticker);
void st_ticker_start(struct st_ticker *ticker, const struct st_settings *settings,
		     struct st_errmsg *msg);
void st_ticker_stop(struct st_ticker *ticker);

/* At load, and after the last ticker has gone. */
int st_tickers_init(void);
void st_tickers_exit(void);

#endif
