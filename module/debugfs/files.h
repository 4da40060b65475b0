/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of this folder share.  An open file pins the module and its instance, so
 * none needs debugfs's proxy, which would hide flush from us.
 */
#ifndef STACKTAP_DEBUGFS_FILES_H
#define STACKTAP_DEBUGFS_FILES_H

#include <linux/fs.h>
#include "core/instance.h"

/* An instance's directory.  Its inode's private data points here. */
struct st_dir {
	struct st_instance *instance;
	struct dentry *dentry;
	atomic_t open_files;	/* -1 while it is being made or removed */
	atomic_t owned;		/* the file "owner" is open */
	struct list_head node;
	char name[];
};

static inline struct st_dir *st_dir_of(const struct file *file)
{
	return d_inode(file->f_path.dentry->d_parent)->i_private;
}

/* Count @file as open, in its open().  Returns its instance, or NULL if that is not in use. */
static inline struct st_instance *st_file_open(const struct file *file)
{
	struct st_dir *dir = st_dir_of(file);

	return atomic_inc_unless_negative(&dir->open_files) ? dir->instance : NULL;
}

/* Undo that.  The instance may be freed from now on. */
static inline void st_file_close(const struct file *file)
{
	atomic_dec_return_release(&st_dir_of(file)->open_files);
}

/* The rest may sleep, and needs no lock. */

/* Fill @dir with an instance's files and, if it is the @top one, with the module's. */
int st_files_create(struct st_dir *dir, bool top);

/* Lockdown lets parameters and read-only files through, so we must ask. */
int st_check_lockdown(struct st_errmsg *msg);

/* Run the self-test and report on it. */
int st_selftest_show(struct seq_file *seq);

/* The file of one setting, which is its inode's private data. */
extern const struct file_operations st_setting_fops;

#endif
