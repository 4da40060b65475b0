// SPDX-License-Identifier: GPL-2.0
/* The words of each kind of list.  A filter that is all zeroes lets everything through. */
#include <linux/ctype.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>
#include "settings.h"

static int add_event(void *value, const char *word, struct st_errmsg *msg)
{
	return st_selection_add(value, word, msg);
}

static void show_events(const void *value, struct seq_file *seq)
{
	st_selection_show(value, seq);
}

static bool event_may_grow(const char *word)
{
	const char *slash = strchr(word, '/');

	if (slash)
		return word[strlen(word) - 1] != '/' || !slash[1] || strpbrk(slash, "\"'");
	return st_event_name_may_grow(word + (*word == '!'));
}

const struct st_list_type st_event_list = {
	.add = add_event,
	.may_grow = event_may_grow,
	.show = show_events,
	.has_terms = true,
};

/* An id is read in the writer's namespace, and kept as the board's.  0 stands for idle tasks. */
static int add_id(struct st_ids *ids, const char *word, bool process, struct st_errmsg *msg)
{
	const struct task_struct *task;
	pid_t id;

	if (kstrtoint(word, 10, &id) || id < 0)
		return st_errorf(msg, -EINVAL,
				 "'%s' is no id; write numbers or *, and give names to comm",
				 word);
	if (id) {
		rcu_read_lock();
		task = pid_task(find_vpid(id), PIDTYPE_PID);
		id = !task ? -1 : process ? task->tgid : task->pid;
		rcu_read_unlock();
	}
	if (id < 0)
		return st_errorf(msg, -ESRCH, "no task %s; see ps", word);
	if (st_ids_hold(ids, id))
		return 0;
	if (ids->count == ARRAY_SIZE(ids->ids))
		return st_errorf(msg, -E2BIG, "a list holds at most %zu ids; try comm",
				 ARRAY_SIZE(ids->ids));
	ids->ids[ids->count++] = id;
	return 0;
}

static int add_pid(void *value, const char *word, struct st_errmsg *msg)
{
	return add_id(value, word, true, msg);
}

static int add_tid(void *value, const char *word, struct st_errmsg *msg)
{
	return add_id(value, word, false, msg);
}

static bool id_may_grow(const char *word)
{
	return strlen(word) < strlen("4194304") && !word[strspn(word, "0123456789")];
}

static void show_ids(const void *value, struct seq_file *seq)
{
	const struct st_ids *ids = value;
	unsigned int i;

	for (i = 0; i < ids->count; i++)
		seq_printf(seq, "%d\n", ids->ids[i]);
	if (!ids->count)
		seq_puts(seq, "*\n");
}

const struct st_list_type st_pid_list = {
	.add = add_pid,
	.may_grow = id_may_grow,
	.show = show_ids,
	.is_filter = true,
};

const struct st_list_type st_tid_list = {
	.add = add_tid,
	.may_grow = id_may_grow,
	.show = show_ids,
	.is_filter = true,
};

/* At a name's start these come from a path, from ps, from quoting, or from another syntax. */
#define ODD_STARTS	"!\"#'/["
#define NO_BREAK_SPACE	"\xc2\xa0"

/* The kernel cuts a name short, so a program's full name stands for its start. */
static int add_comm(void *value, const char *word, struct st_errmsg *msg)
{
	struct st_names *names = value;
	char glob[ST_MAX_NAME + 1], *end;

	if (strchr(ODD_STARTS, *word) || strchr(word, ';') || strstr(word, NO_BREAK_SPACE))
		return st_errorf(msg, -EINVAL,
				 "'%s' is no bare name or glob; see /proc/PID/comm, and write an odd byte as \\xNN",
				 word);
	string_unescape((char *)word, glob, sizeof(glob), UNESCAPE_HEX | UNESCAPE_OCTAL);
	if (strcspn(glob, "*") >= TASK_COMM_LEN - 1)
		glob[TASK_COMM_LEN - 1] = '\0';
	if (!*glob)
		return st_errorf(msg, -EINVAL, "'%s' is an empty name; write ?* for any", word);

	for (end = names->globs; *end; end += strlen(end) + 1)
		if (!strcmp(end, glob))
			return 0;
	if (strscpy(end, glob, names->globs + sizeof(names->globs) - 1 - end) < 0)
		return st_errorf(msg, -E2BIG, "the names take more than %zu bytes; use globs",
				 sizeof(names->globs) - 1);
	return 0;
}

static void show_comms(const void *value, struct seq_file *seq)
{
	const struct st_names *names = value;
	const char *c;

	for (c = names->globs; *c; c++) {
		const char *odd = ",;\\" ODD_STARTS;

		for (; *c; c++, odd = ",;\\")
			seq_printf(seq, isascii(*c) && isgraph(*c) && !strchr(odd, *c) ?
				   "%c" : "\\x%02x", (u8)*c);
		seq_putc(seq, '\n');
	}
	if (!*names->globs)
		seq_puts(seq, "*\n");
}

const struct st_list_type st_comm_list = {
	.add = add_comm,
	.show = show_comms,
	.is_filter = true,
};

static int add_cpus(void *value, const char *word, struct st_errmsg *msg)
{
	cpumask_var_t more;
	int err = 0;

	if (!alloc_cpumask_var(&more, GFP_KERNEL))
		return -ENOMEM;
	if (!strcasecmp(word, "all"))
		cpumask_copy(more, cpu_possible_mask);
	else if (cpulist_parse(word, more) || cpumask_empty(more) ||
		 !cpumask_subset(more, cpu_possible_mask))
		err = st_errorf(msg, -EINVAL,
				"'%s' is not among this board's CPUs, which are %*pbl", word,
				cpumask_pr_args(cpu_possible_mask));
	if (!err)
		cpumask_or(value, value, more);
	free_cpumask_var(more);
	return err;
}

static bool cpus_may_grow(const char *word)
{
	return word[strlen(word) - 1] == '-' || strstarts("all", word);
}

static void show_cpus(const void *value, struct seq_file *seq)
{
	const struct cpumask *cpus = cpumask_empty(value) ? cpu_possible_mask : value;

	seq_printf(seq, "%*pbl\n", cpumask_pr_args(cpus));
}

const struct st_list_type st_cpu_list = {
	.add = add_cpus,
	.may_grow = cpus_may_grow,
	.show = show_cpus,
	.is_filter = true,
};
