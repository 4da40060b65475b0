// SPDX-License-Identifier: GPL-2.0
/*
 * The debugfs directory.  An open file pins the module, and files go only when
 * the module does, so none needs debugfs's proxy, which would hide flush from us.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/security.h>
#include <linux/uaccess.h>
#include <stacktap/output.h>
#include <stacktap/selftest.h>
#include <stacktap/source.h>
#include <stacktap/store.h>
#include <stacktap/user.h>
#include <stacktap/version.h>

static struct dentry *directory;

int st_check_lockdown(struct st_why *why)
{
	if (!security_locked_down(LOCKDOWN_TRACEFS))
		return 0;
	return st_explain(why, -EPERM,
			  "the kernel is locked down against tracing; boot without lockdown=confidentiality");
}

static int show_last_error(struct seq_file *seq)
{
	if (st_last_error.text[0])
		seq_printf(seq, "%s\n", st_last_error.text);
	return 0;
}

static int show_version(struct seq_file *seq)
{
	seq_puts(seq, ST_VERSION "\n");
	return 0;
}

static int show_memory(struct seq_file *seq)
{
	seq_printf(seq, "unwind_rule_bytes %zu\n", st_rules_bytes());
	seq_printf(seq, "stack_copy_bytes %zu\n", st_pool_bytes());
	return 0;
}

/* A sample may yet be lost on its way into the sums. */
static int show_stats(struct seq_file *seq)
{
	st_kprobes_count_missed();
	st_fold();
	return st_stats_show(seq);
}

static const struct report {
	const char *name;
	int (*show)(struct seq_file *seq);
} reports[] = {
	{ "available_events", st_events_show },
	{ "build_ids", st_build_ids_show },
	{ "last_error", show_last_error },
	{ "memory", show_memory },
	{ "selftest", st_selftest_show },
	{ "stats", show_stats },
	{ "version", show_version },
	{}
};

static int report_show(struct seq_file *seq, void *unused)
{
	const struct report *report = seq->private;
	int err;

	mutex_lock(&st_lock);
	err = report->show(seq);
	mutex_unlock(&st_lock);
	return err;
}
DEFINE_SHOW_ATTRIBUTE(report);

static ssize_t clear_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	static const struct st_setting clear = { .name = "clear", .max = 1 };
	unsigned int wanted = 0;
	char text[64] = {};
	size_t taken = min(len, sizeof(text) - 1);
	int err = 0;

	if (copy_from_user(text, from, taken))
		return -EFAULT;

	mutex_lock(&st_lock);
	if (!*pos || *skip_spaces(text))
		err = st_parse_number(&clear, text, taken, &wanted, &st_last_error);
	if (wanted)
		st_clear();
	mutex_unlock(&st_lock);
	*pos += len;
	return err ?: len;
}

static const struct file_operations clear_fops = {
	.owner = THIS_MODULE,
	.write = clear_write,
	.llseek = noop_llseek,
};

static int create(const char *name, umode_t mode, const void *data,
		  const struct file_operations *fops)
{
	return PTR_ERR_OR_ZERO(debugfs_create_file_unsafe(name, mode, directory, (void *)data,
							  fops));
}

int st_files_create(void)
{
	const struct st_setting *setting;
	const struct report *report;
	int err;

	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	if (IS_ERR(directory)) {
		pr_err("debugfs is not available (error %ld); boot with debugfs=on\n",
		       PTR_ERR(directory));
		return PTR_ERR(directory);
	}

	err = create("trace_pipe", 0400, &st_text_format, &st_pipe_fops) ?:
	      create("perf.data", 0400, &st_perf_format, &st_pipe_fops) ?:
	      create("folded", 0400, NULL, &st_folded_fops) ?:
	      create("clear", 0200, NULL, &clear_fops);
	for (setting = st_setting_table; setting->name && !err; setting++)
		err = create(setting->name, 0600, setting, &st_setting_fops);
	for (report = reports; report->name && !err; report++)
		err = create(report->name, 0400, report, &report_fops);
	if (err)
		st_files_remove();
	return err;
}

void st_files_remove(void)
{
	debugfs_remove_recursive(directory);
}
