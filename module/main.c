// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading.  This file is above all the layers of docs/design.md. */
#include <linux/module.h>
#include <stacktap/arch.h>
#include <stacktap/version.h>
#include "lib/returns.h"
#include "lib/sync.h"
#include "ksym/ksym.h"
#include "core/description.h"
#include "core/persist.h"
#include "core/render.h"
#include "core/ticker.h"
#include "format/formats.h"
#include "source/sources.h"
#include "debugfs/debugfs.h"

/* A name belongs to the first source that claims it. */
static const struct st_source *const sources[] = {
	&st_timer_source,
	&st_offcpu_source,
	&st_rundelay_source,
	&st_waker_source,
	&st_kmem_source,
	&st_kprobe_source,
	&st_kretprobe_source,
	&st_syscall_source,
	&st_counter_source,
	&st_tracepoint_source,
	NULL
};

static int __init stacktap_init(void)
{
	int err;

	err = st_arch_init();
	if (err)
		return err;
	st_returns_init();
	st_user_init();
	st_render_format = &st_text_format;
	err = st_persist_init();
	if (err)
		goto exit_arch;
	err = st_tickers_init();
	if (err)
		goto exit_persist;
	st_ksym_init();
	err = st_instances_init();
	if (err)
		goto exit_ksym;
	err = st_events_init(sources);
	if (err)
		goto exit_instances;
	err = st_debugfs_init();
	if (!err)
		return 0;

	st_events_exit();
	st_descriptions_exit();
exit_instances:
	st_instances_exit();
	st_user_exit();
	st_sync_exit();
exit_ksym:
	st_ksym_exit();
	st_tickers_exit();
exit_persist:
	st_persist_exit();
exit_arch:
	st_arch_exit();
	return err;
}
module_init(stacktap_init);

static void __exit stacktap_exit(void)
{
	st_debugfs_exit();
	st_events_exit();
	st_descriptions_exit();
	st_instances_exit();
	st_user_exit();
	st_sync_exit();
	st_ksym_exit();
	st_tickers_exit();
	st_persist_exit();
	st_arch_exit();
}
module_exit(stacktap_exit);

MODULE_DESCRIPTION("Samples kernel and user stacks, for reading through debugfs");
MODULE_VERSION(ST_VERSION);
MODULE_LICENSE("GPL");
