// SPDX-License-Identifier: GPL-2.0
/*
 * An entry leaves its ring only once the last of its bytes has reached the user.  So a reader
 * that faults, or closes in the middle of an entry, leaves it whole to the next.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include "format.h"
#include "instance.h"
#include "reader.h"

/* This much is formatted in one hold of the instance's lock, and one last entry. */
#define MAX_READ	SZ_32K

#define WAKE_INTERVAL	(HZ / 10)

struct st_reader {
	struct st_merge merge;
	const struct st_format *format;
	bool consumes;
	bool holds;			/* the cursors are ahead of the rings' tails */
	bool stale;			/* it does not consume, and has lost its place */
	struct pid *pid;		/* of the last task that read */

	struct mutex read_lock;		/* guards the next three; taken before the instance's */
	struct st_stream stream;
	size_t sent;
	size_t last_start;		/* where the buffer's last entry begins */

	struct st_symbols symbols;
	struct walk {			/* the one that the stream's kernel stack was named from */
		bool valid;
		u16 count;
		u16 end;
		u16 depth;
		unsigned long frames[ST_MAX_DEPTH + ST_SPARE_FRAMES];
	} named;
	struct st_cursor cursors[];
};

void st_reader_release_rings(struct st_instance *instance)
{
	struct st_reader *reader = instance->reader;

	lockdep_assert_held(&instance->lock);
	if (!reader || !reader->holds)
		return;
	if (reader->consumes)
		st_merge_commit(&reader->merge, true);
	reader->stale = !reader->consumes;
	reader->holds = false;
}

/* Whoever reads is the reader.  A shell that only opened the file is not. */
static void set_pid(struct st_reader *reader, struct pid *pid)
{
	if (pid == reader->pid)
		return;
	st_filter_set_reader(&reader->merge.instance->filter, pid);
	put_pid(reader->pid);
	reader->pid = get_pid(pid);
}

static bool waits_for_stop(const struct st_reader *reader)
{
	const struct st_settings *settings = &reader->merge.instance->settings;

	return reader->consumes ? st_overwriting(settings) : settings->enable;
}

static void arm_wake_up(const struct st_reader *reader)
{
	struct st_instance *instance = reader->merge.instance;

	if (reader->merge.stalled)
		st_wake_arm(instance, 1);
	else if (!waits_for_stop(reader))
		st_wake_arm(instance, st_sampling(&instance->settings) ? WAKE_INTERVAL : 0);
}

/* Take @sample's walk of the kernel.  Returns whether @walk had it already. */
static bool remember_walk(struct walk *walk, const struct st_sample *sample)
{
	bool same = walk->valid && walk->count == sample->kernel_frames &&
		    walk->end == sample->kernel_end && walk->depth == sample->spec.depth;
	unsigned int i;

	for (i = 0; same && i < walk->count; i++)
		same = walk->frames[i] == sample->frames[i];
	if (same)
		return true;
	walk->valid = true;
	walk->count = sample->kernel_frames;
	walk->end = sample->kernel_end;
	walk->depth = sample->spec.depth;
	memcpy(walk->frames, sample->frames, walk->count * sizeof(*walk->frames));
	return false;
}

/* Hits come in bursts from one place in the kernel, which is named once. */
static int name_stacks(struct st_reader *reader, const struct st_sample *sample)
{
	struct st_stream *stream = &reader->stream;

	if (st_symbols_seek(&reader->symbols, sample->time, reader->format->forget_symbol, stream))
		reader->named.valid = false;
	st_user_stack_resolve(&stream->user, sample);
	stream->repeat = remember_walk(&reader->named, sample);
	return stream->repeat ? 0 : st_stack_resolve(&stream->kernel, &reader->symbols, sample);
}

/*
 * Whatever takes our output causes hits of its own.  So a reader that can wait
 * gets a new batch only after a wake-up, or it would never sleep.
 */
static bool peek(struct st_reader *reader, struct st_entry *entry, bool eager)
{
	struct st_merge *merge = &reader->merge;

	merge->stalled = false;
	if (waits_for_stop(reader)) {
		st_wake_take(merge->instance);
		return false;
	}
	if (!reader->holds)
		st_merge_rewind(merge);
	if (st_merge_peek(merge, entry))
		return true;
	if (!st_wake_take(merge->instance) && !eager)
		return false;
	st_merge_begin_batch(merge);
	return st_merge_peek(merge, entry);
}

static int format_entry(struct st_reader *reader)
{
	struct st_stream *stream = &reader->stream;
	struct st_sample *sample = stream->entry.sample;
	size_t start = stream->buf.len;

	if (!sample)
		reader->format->loss(stream);
	else if (name_stacks(reader, sample))
		stream->buf.failed = true;
	else
		reader->format->sample(stream);
	if (stream->buf.failed) {
		stream->buf.len = start;
		return -ENOMEM;
	}

	if (sample)
		st_stats_revise(reader->merge.instance, sample, 1, stream->kernel.end,
				stream->user.end, stream->user.unnamed);
	st_merge_advance(&reader->merge, &stream->entry);
	reader->last_start = start;
	reader->holds = true;
	return 0;
}

/* Format @wanted bytes or a little more.  Returns 0 with none at the stream's end. */
static int fill(struct st_reader *reader, size_t wanted, bool eager)
{
	struct st_instance *instance = reader->merge.instance;
	struct st_buf *buf = &reader->stream.buf;
	int err = 0;

	if (reader->stale)
		return st_errorf(&instance->last_error, -ESTALE,
				 "the samples have changed meanwhile; read them again");
	buf->len = 0;
	reader->sent = 0;
	/* The last call may have failed after it took the walk. */
	reader->named.valid = false;
	while (!err && buf->len < wanted &&
	       peek(reader, &reader->stream.entry, eager && !buf->len)) {
		err = format_entry(reader);
		cond_resched();
	}
	if (buf->len)
		return 0;
	if (err || !instance->settings.enable)
		return err;
	arm_wake_up(reader);
	return -EAGAIN;
}

/* A read that is not interrupted by a fault takes every entry, or all but the last. */
static void commit_sent(struct st_reader *reader)
{
	bool all = reader->sent == reader->stream.buf.len;

	if (!reader->consumes || !reader->holds || reader->sent < reader->last_start)
		return;
	st_merge_commit(&reader->merge, all);
	reader->holds = !all;
}

static ssize_t read_once(struct st_reader *reader, char __user *to, size_t len, bool eager)
{
	struct st_instance *instance = reader->merge.instance;
	const struct st_buf *buf = &reader->stream.buf;
	int err = 0;

	mutex_lock(&instance->lock);
	set_pid(reader, task_pid(current));
	if (reader->sent == buf->len)
		err = fill(reader, min_t(size_t, len, MAX_READ), eager);
	mutex_unlock(&instance->lock);

	len = min(len, buf->len - reader->sent);
	if (err || !len)
		return err;
	if (copy_to_user(to, buf->data + reader->sent, len))
		return -EFAULT;
	reader->sent += len;

	mutex_lock(&instance->lock);
	commit_sent(reader);
	mutex_unlock(&instance->lock);
	return len;
}

ssize_t st_reader_read(struct st_reader *reader, char __user *to, size_t len, bool blocks)
{
	struct st_instance *instance = reader->merge.instance;
	ssize_t result;

	if (!len)
		return 0;
	do {
		if (mutex_lock_interruptible(&reader->read_lock))
			return -ERESTARTSYS;
		result = read_once(reader, to, len, !blocks);
		mutex_unlock(&reader->read_lock);
		if (result != -EAGAIN || !blocks)
			return result;
	} while (!wait_event_interruptible(instance->wake.queue, READ_ONCE(instance->wake.due) ||
					   !READ_ONCE(instance->settings.enable)));
	return -ERESTARTSYS;
}

__poll_t st_reader_poll(struct st_reader *reader, struct file *file, poll_table *table)
{
	struct st_instance *instance = reader->merge.instance;
	struct st_entry entry;
	bool ready;

	poll_wait(file, &instance->wake.queue, table);
	mutex_lock(&reader->read_lock);
	mutex_lock(&instance->lock);
	set_pid(reader, task_pid(current));
	ready = reader->sent < reader->stream.buf.len || !instance->settings.enable ||
		peek(reader, &entry, !table || !table->_qproc);
	if (!ready)
		arm_wake_up(reader);
	mutex_unlock(&instance->lock);
	mutex_unlock(&reader->read_lock);
	return ready ? EPOLLIN | EPOLLRDNORM : 0;
}

static void free_reader(struct st_reader *reader)
{
	st_symbols_clear(&reader->symbols);
	kvfree(reader->stream.state);
	kvfree(reader->stream.buf.data);
	kvfree(reader);
}

struct st_reader *st_reader_create(struct st_instance *instance, const struct st_format *format,
				   bool consumes)
{
	struct st_reader *reader;

	st_instance_check_trigger(instance);
	if (instance->settings.mode->sums)
		return ERR_PTR(st_errorf(&instance->last_error, -EINVAL,
					 "%s mode keeps no samples; read folded, or set mode to stream",
					 instance->settings.mode->name));
	if (instance->reader)
		return ERR_PTR(st_errorf(&instance->last_error, -EBUSY,
					 "the samples have a reader already; stop it first"));

	reader = kvzalloc(struct_size(reader, cursors, nr_cpu_ids), GFP_KERNEL);
	if (!reader)
		return ERR_PTR(-ENOMEM);
	reader->merge.instance = instance;
	reader->merge.cursors = reader->cursors;
	reader->format = format;
	reader->consumes = consumes;
	mutex_init(&reader->read_lock);
	reader->stream.state = kvzalloc(format->state_size, GFP_KERNEL);
	if (reader->stream.state && format->begin)
		format->begin(&reader->stream);
	if (!reader->stream.state || reader->stream.buf.failed) {
		free_reader(reader);
		return ERR_PTR(-ENOMEM);
	}
	st_merge_begin_batch(&reader->merge);
	instance->reader = reader;
	return reader;
}

void st_reader_destroy(struct st_reader *reader)
{
	struct st_instance *instance = reader->merge.instance;

	mutex_lock(&instance->lock);
	set_pid(reader, NULL);
	instance->reader = NULL;
	st_instance_update_share(instance);
	mutex_unlock(&instance->lock);
	free_reader(reader);
}
