// SPDX-License-Identifier: GPL-2.0
/* The directories: the top one, which is the default instance's, and those under instance/. */
#include <linux/ctype.h>
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include "core/persist.h"
#include "debugfs.h"
#include "files.h"
#include "settings.h"

#define MAX_INSTANCES	32
#define MAX_NAME	63
#define MAX_WRITE	SZ_4K

/* This guards the list, and is taken before any instance's lock. */
static DEFINE_MUTEX(dirs_lock);

static struct {
	struct st_dir *top;
	struct dentry *parent;		/* instance/ */
	struct list_head named;
	unsigned int count;
} dirs = { .named = LIST_HEAD_INIT(dirs.named) };

/* Removing a file waits for an open() of it that is under way. */
static void destroy_dir(struct st_dir *dir)
{
	debugfs_remove_recursive(dir->dentry);
	if (dir->instance)
		st_instance_destroy(dir->instance);
	kfree(dir);
}

static int create_instance(struct st_dir *dir, bool top, struct st_errmsg *msg)
{
	struct st_settings *settings = kvzalloc(sizeof(*settings), GFP_KERNEL);
	int err = -ENOMEM;

	if (settings && !st_parse_defaults(settings, msg))
		dir->instance = st_instance_create(settings);
	if (dir->instance)
		err = top ? st_parse_parameters(settings, msg) : 0;
	if (!err && top) {
		mutex_lock(&dir->instance->lock);
		err = st_instance_apply(dir->instance, settings, msg);
		dir->instance->last_error = *msg;
		mutex_unlock(&dir->instance->lock);
	}
	kvfree(settings);
	return err;
}

/* Without a @parent this is the default instance, to which the module's parameters apply. */
static struct st_dir *create_dir(const char *name, struct dentry *parent, struct st_errmsg *msg)
{
	struct st_dir *dir = kzalloc(struct_size(dir, name, strlen(name) + 1), GFP_KERNEL);
	int err;

	if (!dir)
		return ERR_PTR(-ENOMEM);
	memcpy(dir->name, name, strlen(name));
	atomic_set(&dir->open_files, -1);
	err = create_instance(dir, !parent, msg);
	if (err)
		goto destroy;
	dir->dentry = debugfs_create_dir(name, parent);
	err = PTR_ERR_OR_ZERO(dir->dentry);
	if (err && err != -ENOMEM)
		st_errorf(msg, err, "debugfs is not available (error %d); boot with debugfs=on",
			  err);
	if (!err)
		err = st_files_create(dir, !parent);
	if (!err)
		return dir;
destroy:
	destroy_dir(dir);
	return ERR_PTR(err);
}

/* Nothing can fail any more, so its files may be opened. */
static void open_dir(struct st_dir *dir)
{
	/* Pairs with the barrier in st_file_open(), whose caller then sees the instance. */
	atomic_set_release(&dir->open_files, 0);
}

static struct st_dir *find_dir(const char *name)
{
	struct st_dir *dir;

	lockdep_assert_held(&dirs_lock);
	list_for_each_entry(dir, &dirs.named, node)
		if (!strcmp(dir->name, name))
			return dir;
	return NULL;
}

static int add(const char *name, struct st_errmsg *msg)
{
	struct st_dir *dir;

	if (find_dir(name))
		return st_errorf(msg, -EEXIST, "instance '%s' exists already", name);
	if (dirs.count == MAX_INSTANCES)
		return st_errorf(msg, -ENOSPC, "there are %d instances; remove one by !NAME",
				 MAX_INSTANCES);
	dir = create_dir(name, dirs.parent, msg);
	if (IS_ERR(dir))
		return st_errorf(msg, PTR_ERR(dir), "no memory for instance '%s'", name);
	list_add_tail(&dir->node, &dirs.named);
	dirs.count++;
	open_dir(dir);
	return 0;
}

/* Returns why @dir cannot go, as a clause.  Otherwise none of its files can be opened again. */
static const char *close_dir(struct st_dir *dir)
{
	struct st_instance *instance = dir->instance;
	const char *obstacle = NULL;

	mutex_lock(&instance->lock);
	st_instance_check_trigger(instance);
	if (st_sampling(&instance->settings))
		obstacle = "is sampling; set its enable to 0";
	else if (st_buffers_used(instance))
		obstacle = "holds samples; read them, or write 1 to its clear";
	else if (atomic_cmpxchg(&dir->open_files, 0, -1))
		obstacle = "has a file open; close that first";
	mutex_unlock(&instance->lock);
	return obstacle;
}

static int remove(const char *name, struct st_errmsg *msg)
{
	struct st_dir *dir = find_dir(name);
	const char *obstacle;

	if (!dir)
		return st_errorf(msg, -ENOENT, "no instance '%s'; read instances for the list",
				 name);
	obstacle = close_dir(dir);
	if (obstacle)
		return st_errorf(msg, -EBUSY, "instance '%s' %s", name, obstacle);
	list_del(&dir->node);
	dirs.count--;
	destroy_dir(dir);
	return 0;
}

static int check_name(const char *name, struct st_errmsg *msg)
{
	const char *c = name;

	while (isascii(*c) && (isalnum(*c) || *c == '_' || (c != name && strchr("-.", *c ?: ' '))))
		c++;
	if (*c || c == name)
		return st_errorf(msg, -EINVAL,
				 "'%.32s' is no name for an instance; write one on each line, of letters, digits, _ and inner - or .",
				 name);
	if (c - name > MAX_NAME)
		return st_errorf(msg, -E2BIG, "an instance's name has at most %d bytes", MAX_NAME);
	return 0;
}

/* The lines take effect in turn, up to the first that is refused. */
static int write_lines(char *text, size_t len, struct st_errmsg *msg)
{
	char *line;
	int err = 0;

	text = st_strip(text, len);
	if (!text)
		return st_errorf(msg, -EINVAL, "instances was given UTF-16; save it as plain text");
	mutex_lock(&dirs_lock);
	while (!err && (line = strsep(&text, "\r\n"))) {
		line = strim(line);
		if (!*line)
			continue;
		err = check_name(line + (*line == '!'), msg);
		if (!err)
			err = *line == '!' ? remove(line + 1, msg) : add(line, msg);
	}
	mutex_unlock(&dirs_lock);
	return err;
}

static ssize_t instances_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct st_instance *top = st_dir_of(file)->instance;
	struct st_errmsg msg;
	char *text;
	int err;

	if (len > MAX_WRITE) {
		err = st_errorf(&msg, -E2BIG, "instances takes at most %d bytes in one write",
				MAX_WRITE);
	} else {
		text = memdup_user_nul(from, len);
		if (IS_ERR(text))
			return PTR_ERR(text);
		err = write_lines(text, len, &msg);
		kfree(text);
	}
	if (!err)
		return len;
	mutex_lock(&top->lock);
	top->last_error = msg;
	mutex_unlock(&top->lock);
	return err;
}

static int instances_show(struct seq_file *seq, void *unused)
{
	const struct st_dir *dir;

	mutex_lock(&dirs_lock);
	list_for_each_entry(dir, &dirs.named, node)
		seq_printf(seq, "%s\n", dir->name);
	mutex_unlock(&dirs_lock);
	return 0;
}

static int instances_open(struct inode *inode, struct file *file)
{
	return single_open(file, instances_show, NULL);
}

static const struct file_operations instances_fops = {
	.owner = THIS_MODULE,
	.open = instances_open,
	.read = seq_read,
	.write = instances_write,
	.llseek = seq_lseek,
	.release = single_release,
};

int st_debugfs_init(void)
{
	struct st_errmsg msg = {};
	struct dentry *list;
	int err;

	err = st_check_lockdown(&msg);
	if (!err) {
		dirs.top = create_dir(KBUILD_MODNAME, NULL, &msg);
		err = PTR_ERR_OR_ZERO(dirs.top);
	}
	if (msg.text[0])
		pr_warn("%s\n", msg.text);
	if (err)
		return err;

	dirs.parent = debugfs_create_dir("instance", dirs.top->dentry);
	err = PTR_ERR_OR_ZERO(dirs.parent);
	if (!err) {
		d_inode(dirs.parent)->i_mode = S_IFDIR | 0700;
		list = debugfs_create_file_unsafe("instances", 0600, dirs.top->dentry, NULL,
						  &instances_fops);
		err = PTR_ERR_OR_ZERO(list);
	}
	if (err) {
		destroy_dir(dirs.top);
		return err;
	}
	WRITE_ONCE(dirs.top->instance->sampler.persists, st_persist_start());
	open_dir(dirs.top);
	return 0;
}

void st_debugfs_exit(void)
{
	struct st_dir *dir, *next;

	list_for_each_entry_safe(dir, next, &dirs.named, node)
		destroy_dir(dir);
	destroy_dir(dirs.top);
}
