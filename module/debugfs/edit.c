// SPDX-License-Identifier: GPL-2.0
/*
 * The file of one setting.
 *
 * Shells report only what write() returns, so each write takes effect at once,
 * and a refusal undoes all that the open file has done.
 *
 * A list's last word may be unfinished, or may just lack a newline, and only the
 * next write can tell.  It is put in force on trial if it is good as it stands,
 * held back if it is the start of something good, and refused otherwise.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include "files.h"
#include "settings.h"

#define MAX_WRITE	SZ_256K

struct edit {
	struct st_instance *instance;
	const struct st_setting *setting;
	bool replaces;			/* the list is yet to be emptied */
	bool written;
	bool changed;
	int refusal;			/* a list that was refused stays refused */
	struct st_word word;
	struct st_errmsg msg;
	struct st_settings opened;
	struct st_settings settled;	/* without @word */
	struct st_settings draft;
};

static void copy_value(const struct edit *edit, struct st_settings *to, struct st_settings *from)
{
	memcpy(st_value(edit->setting, to), st_value(edit->setting, from), edit->setting->size);
}

static int apply_draft(struct edit *edit)
{
	int err = st_instance_apply(edit->instance, &edit->draft, &edit->msg);

	edit->changed |= !err;
	return err;
}

static int write_scalar(struct edit *edit, char *text, size_t len)
{
	void *value = st_value(edit->setting, &edit->draft);
	int err;

	/* Some programs send the newline on its own. */
	if (edit->written && !*skip_spaces(text))
		return 0;
	err = st_parse_scalar(edit->setting, text, len, value, &edit->msg);
	if (err)
		return err;
	return apply_draft(edit);
}

static int try_last_word(struct edit *edit)
{
	int err;

	copy_value(edit, &edit->settled, &edit->draft);
	err = st_add_word(edit->setting, &edit->word, st_value(edit->setting, &edit->draft),
			  &edit->msg);
	if (!err)
		return apply_draft(edit);
	if (!edit->setting->list->may_grow || !edit->setting->list->may_grow(edit->word.text))
		return err;
	edit->msg.text[0] = '\0';
	return 0;
}

static int write_list(struct edit *edit, const char *text, size_t len)
{
	void *value = st_value(edit->setting, &edit->draft);
	int err;

	if (edit->replaces)
		memset(value, 0, edit->setting->size);
	else if (edit->word.len)
		copy_value(edit, &edit->draft, &edit->settled);
	edit->replaces = false;

	err = st_parse_words(edit->setting, text, len, &edit->word, value, &edit->msg);
	if (err)
		return err;
	return edit->word.len ? try_last_word(edit) : apply_draft(edit);
}

static void undo(struct edit *edit)
{
	if (!edit->changed)
		return;
	edit->draft = edit->instance->settings;
	copy_value(edit, &edit->draft, &edit->opened);
	edit->changed = st_instance_apply(edit->instance, &edit->draft, &edit->msg) != 0;
}

/* @text ends in a NUL, which @len leaves out. */
static int write_text(struct edit *edit, char *text, size_t len)
{
	int err;

	if (edit->refusal)
		return edit->refusal;

	st_instance_check_trigger(edit->instance);
	edit->draft = edit->instance->settings;
	edit->msg.text[0] = '\0';
	if (len > MAX_WRITE)
		err = st_errorf(&edit->msg, -E2BIG, "%s takes at most %d bytes in one write",
				edit->setting->name, MAX_WRITE);
	else if (edit->setting->list)
		err = write_list(edit, text, len);
	else
		err = write_scalar(edit, text, len);
	edit->written = true;

	if (edit->msg.text[0])
		edit->instance->last_error = edit->msg;
	if (err)
		undo(edit);
	if (edit->setting->list)
		edit->refusal = err;
	return err;
}

static struct edit *edit_of(const struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

static ssize_t setting_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	size_t taken = min_t(size_t, len, MAX_WRITE);
	char *text = kvzalloc(taken + 1, GFP_KERNEL);
	struct edit *edit = edit_of(file);
	int err = -EFAULT;

	if (!text)
		return -ENOMEM;
	if (!copy_from_user(text, from, taken)) {
		mutex_lock(&edit->instance->lock);
		err = write_text(edit, text, len);
		mutex_unlock(&edit->instance->lock);
	}
	kvfree(text);
	return err ?: len;
}

/* End the last word; or empty the list, if it was truncated and never written. */
static int finish(struct edit *edit)
{
	char newline[] = "\n";
	int err = 0;

	mutex_lock(&edit->instance->lock);
	if (!edit->refusal && (edit->replaces || edit->word.len))
		err = write_text(edit, newline, 1);
	mutex_unlock(&edit->instance->lock);
	return err;
}

/* Unlike release, this can fail close().  But it runs for every copy of the descriptor. */
static int setting_flush(struct file *file, fl_owner_t owner)
{
	return file_count(file) == 1 ? finish(edit_of(file)) : 0;
}

static int setting_release(struct inode *inode, struct file *file)
{
	finish(edit_of(file));
	kvfree(edit_of(file));
	st_file_close(file);
	return single_release(inode, file);
}

static int setting_show(struct seq_file *seq, void *unused)
{
	const struct edit *edit = seq->private;
	const void *value = st_value(edit->setting, &edit->instance->settings);

	mutex_lock(&edit->instance->lock);
	if (edit->setting->list)
		edit->setting->list->show(value, seq);
	else if (edit->setting->modes)
		seq_printf(seq, "%s\n", (*(const struct st_mode *const *)value)->name);
	else
		seq_printf(seq, "%u\n", *(const unsigned int *)value);
	mutex_unlock(&edit->instance->lock);
	return 0;
}

static int setting_open(struct inode *inode, struct file *file)
{
	struct edit *edit = kvzalloc(sizeof(*edit), GFP_KERNEL);
	int err;

	if (!edit)
		return -ENOMEM;
	edit->instance = st_file_open(file);
	if (!edit->instance) {
		kvfree(edit);
		return -ENOENT;
	}
	edit->setting = inode->i_private;
	edit->replaces = edit->setting->list && (file->f_mode & FMODE_WRITE) &&
			 (file->f_flags & O_TRUNC);
	mutex_lock(&edit->instance->lock);
	st_instance_check_trigger(edit->instance);
	edit->opened = edit->instance->settings;
	mutex_unlock(&edit->instance->lock);

	err = single_open(file, setting_show, edit);
	if (err) {
		st_file_close(file);
		kvfree(edit);
	}
	return err;
}

const struct file_operations st_setting_fops = {
	.owner = THIS_MODULE,
	.open = setting_open,
	.read = seq_read,
	.write = setting_write,
	.llseek = seq_lseek,
	.flush = setting_flush,
	.release = setting_release,
};
