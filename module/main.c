// SPDX-License-Identifier: GPL-2.0
/*
 * stacktap samples stacks on boards that have a shell and little else.
 *
 * A sample flows one way, through the folders of this one:
 *
 *	source/ -> sample/ (with arch/, user/ and unwind/) -> store/ -> output/
 *
 * and control/ sets them all up.
 */
#include <linux/module.h>
#include <stacktap/arch.h>
#include <stacktap/filter.h>
#include <stacktap/sample.h>
#include <stacktap/settings.h>
#include <stacktap/store.h>
#include <stacktap/symbol.h>
#include <stacktap/source.h>
#include <stacktap/version.h>

static int __init check_lockdown(void)
{
	int err = st_check_lockdown(&st_last_error);

	if (err)
		pr_err("%s\n", st_last_error.text);
	return err;
}

/* Each step may lean on those before it.  Its exit follows even its own failure, if @always. */
static const struct step {
	int (*init)(void);
	void (*exit)(void);
	bool always;
} steps[] = {
	{ st_arch_init, st_arch_exit },
	{ NULL, st_filter_exit },
	{ st_user_init, st_user_exit },
	{ st_events_init, st_events_free, true },
	{ st_store_init, st_store_exit },
	{ st_departed_init, st_departed_exit },
	{ st_tracepoints_init, st_tracepoints_exit },
	{ st_kprobes_init, st_kprobes_exit },
	{ st_control_init, st_control_exit, true },
	{ st_files_create, st_files_remove },
};

static void undo(unsigned int count)
{
	while (count--)
		steps[count].exit();
}

static int __init stacktap_init(void)
{
	int err = check_lockdown();
	unsigned int i;

	st_settings_init();
	for (i = 0; !err && i < ARRAY_SIZE(steps); i++) {
		err = steps[i].init ? steps[i].init() : 0;
		if (err)
			undo(i + steps[i].always);
	}
	return err;
}
module_init(stacktap_init);

static void __exit stacktap_exit(void)
{
	undo(ARRAY_SIZE(steps));
}
module_exit(stacktap_exit);

MODULE_DESCRIPTION("Samples kernel and user stacks, for reading through debugfs");
MODULE_VERSION(ST_VERSION);
MODULE_LICENSE("GPL");
