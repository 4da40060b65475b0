// SPDX-License-Identifier: GPL-2.0
/* cpu-clock samples whatever a ticker interrupts. */
#include "core/ticker.h"
#include "sources.h"

#define NAME	"cpu-clock"

struct record {
	u64 late_us;
};

static const struct st_field fields[] = {
	ST_FIELD(struct record, late_us, "late_us", ST_NUMBER, .c_type = "u64"),
	{}
};

static void on_tick(struct st_probe *probe, const struct st_tick *tick, const struct pt_regs *regs)
{
	struct st_hit hit = { .start = ST_FROM_INTERRUPT, .regs = regs };
	struct record record;

	if (probe->needs == ST_NEEDS_RECORD) {
		record.late_us = div_u64(max(st_tick_delay(tick), 0LL), NSEC_PER_USEC);
		hit.values = (struct st_values){ .record = &record, .size = sizeof(record) };
	}
	st_probe_hit(probe, &hit);
}

static int start(struct st_probe *probe, const struct st_settings *settings, struct st_errmsg *msg)
{
	st_ticker_start(probe->data, settings, msg);
	return 0;
}

static void stop(struct st_probe *probe)
{
	st_ticker_stop(probe->data);
}

static int attach(struct st_probe *probe, struct st_errmsg *msg)
{
	probe->data = st_ticker_create(probe, on_tick);
	return probe->data ? 0 : st_errorf(msg, -ENOMEM, "no memory for the timers of " NAME);
}

static void detach(struct st_probe *probe)
{
	st_ticker_destroy(probe->data);
}

static int timer_init(void)
{
	return st_event_add(&st_timer_source, NULL, NAME, ST_NO_DATA, NULL);
}

const struct st_source st_timer_source = {
	.prefix = NAME,
	.least_period = ST_LEAST_TICK_NS,
	.fields = fields,
	.init = timer_init,
	.attach = attach,
	.detach = detach,
	.start = start,
	.stop = stop,
};
