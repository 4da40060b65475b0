// SPDX-License-Identifier: GPL-2.0
/*
 * The files that consume the rings.
 *
 * An entry leaves its ring only when a read takes the last of its bytes.  So a
 * reader that closes in the middle of one leaves it, whole, to the next.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <stacktap/filter.h>
#include <stacktap/output.h>
#include <stacktap/repeats.h>

/* The most that is formatted in one hold of st_lock, but for one last entry. */
#define MAX_READ	SZ_32K

#define WAKE_INTERVAL	(HZ / 10)

struct pipe {
	const struct st_format *format;
	struct mutex read_lock;		/* guards the buffer and @sent; taken before st_lock */
	struct st_stream stream;
	size_t sent;
	struct pid *reader;
	struct st_merge merge;
	bool unconsumed;		/* the stream's last entry is still in its ring */
	struct st_sample *named;	/* the stream's stacks are this one's, if it has an event */
};

static struct pipe *open_pipe;

void st_pipe_forget(void)
{
	if (open_pipe)
		open_pipe->unconsumed = false;
}

/* Whoever reads is the reader.  A shell that only opened the file is not. */
static void set_reader(struct pipe *pipe, struct pid *reader)
{
	if (reader == pipe->reader)
		return;
	st_filter_set_reader(reader);
	put_pid(pipe->reader);
	pipe->reader = get_pid(reader);
}

static void consume(struct pipe *pipe)
{
	const struct st_stream *stream = &pipe->stream;
	const struct st_entry *entry = &stream->entry;

	if (!pipe->unconsumed)
		return;
	if (entry->sample)
		st_stats_revise(entry->sample, 1, stream->kernel.end, stream->user.end,
				stream->user.unnamed);
	st_merge_consume(&pipe->merge, entry);
	pipe->unconsumed = false;
}

void st_pipe_let_go(void)
{
	if (open_pipe)
		consume(open_pipe);
}

bool st_pipe_is_open(void)
{
	return open_pipe;
}

static bool is_recording_flight(void)
{
	return st_settings.mode == ST_MODE_FLIGHT && st_settings.enable;
}

static void arm_wake_up(const struct pipe *pipe)
{
	if (pipe->merge.stalled)
		st_wake_arm(1);
	else
		st_wake_arm(st_sampling(&st_settings) && !is_recording_flight() ?
			    WAKE_INTERVAL : 0);
}

/* They last only until st_lock is dropped, or the rings run empty. */
static void forget_names(struct pipe *pipe)
{
	pipe->named->event = NULL;
}

/* Hits come in bursts from one place, and a burst's stacks are named once. */
static int name_stacks(struct pipe *pipe, const struct st_sample *sample)
{
	const unsigned long *end = st_sample_regs(sample);
	struct st_stream *stream = &pipe->stream;
	struct st_sample *named = pipe->named;
	int err;

	stream->repeat = named->event && named->tid == sample->tid && named->pid == sample->pid &&
			 named->time > st_last_departure && st_is_repeat(sample, end, named);
	if (stream->repeat)
		return 0;
	memcpy(named, sample, (const void *)end - (const void *)sample);
	err = st_stack_resolve(&stream->kernel, sample);
	st_user_stack_resolve(&stream->user, sample);
	return err;
}

/*
 * Whatever takes our output causes hits of its own.  So a reader that can wait
 * gets a new batch only after a wake-up, or it would never sleep.
 */
static bool peek(struct pipe *pipe, struct st_entry *entry, bool eager)
{
	pipe->merge.stalled = false;
	if (!is_recording_flight() && st_merge_peek(&pipe->merge, entry))
		return true;
	forget_names(pipe);
	if ((!st_wake_take() && !eager) || is_recording_flight())
		return false;
	st_merge_begin_batch(&pipe->merge);
	return st_merge_peek(&pipe->merge, entry);
}

static int format_entry(struct pipe *pipe)
{
	struct st_stream *stream = &pipe->stream;
	const struct st_sample *sample = stream->entry.sample;
	size_t start = stream->buf.len;

	if (!sample) {
		forget_names(pipe);
		pipe->format->loss(stream);
	} else if (name_stacks(pipe, sample)) {
		stream->buf.failed = true;
	} else {
		pipe->format->sample(stream);
	}

	pipe->unconsumed = !stream->buf.failed;
	if (pipe->unconsumed)
		return 0;
	stream->buf.len = start;
	return -ENOMEM;
}

/* Format @wanted bytes or a little more.  Returns 0 with none at the stream's end. */
static int fill(struct pipe *pipe, size_t wanted, bool eager)
{
	int err = 0;

	pipe->stream.buf.len = 0;
	pipe->sent = 0;
	forget_names(pipe);
	while (!err && pipe->stream.buf.len < wanted) {
		consume(pipe);
		if (!peek(pipe, &pipe->stream.entry, eager && !pipe->stream.buf.len))
			break;
		err = format_entry(pipe);
	}
	if (pipe->stream.buf.len)
		return 0;
	if (err || !st_settings.enable)
		return err;
	arm_wake_up(pipe);
	return -EAGAIN;
}

static ssize_t read_once(struct pipe *pipe, char __user *to, size_t len, bool eager)
{
	int err = 0;

	mutex_lock(&st_lock);
	set_reader(pipe, task_pid(current));
	if (pipe->sent == pipe->stream.buf.len)
		err = fill(pipe, min_t(size_t, len, MAX_READ), eager);
	len = min(len, pipe->stream.buf.len - pipe->sent);
	if (pipe->sent + len == pipe->stream.buf.len)
		consume(pipe);
	mutex_unlock(&st_lock);

	if (err || !len)
		return err;
	if (copy_to_user(to, pipe->stream.buf.data + pipe->sent, len))
		return -EFAULT;
	pipe->sent += len;
	return len;
}

static ssize_t pipe_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	bool blocks = !(file->f_flags & O_NONBLOCK);
	struct pipe *pipe = file->private_data;
	ssize_t result;

	if (!len)
		return 0;
	do {
		if (mutex_lock_interruptible(&pipe->read_lock))
			return -ERESTARTSYS;
		result = read_once(pipe, to, len, !blocks);
		mutex_unlock(&pipe->read_lock);
		if (result != -EAGAIN || !blocks)
			return result;
	} while (!wait_event_interruptible(st_reader_queue,
					   st_wake_due() || !READ_ONCE(st_settings.enable)));
	return -ERESTARTSYS;
}

static __poll_t pipe_poll(struct file *file, poll_table *table)
{
	struct pipe *pipe = file->private_data;
	struct st_entry entry;
	bool ready;

	poll_wait(file, &st_reader_queue, table);
	mutex_lock(&pipe->read_lock);
	mutex_lock(&st_lock);
	set_reader(pipe, task_pid(current));
	ready = pipe->sent < pipe->stream.buf.len || !st_settings.enable ||
		peek(pipe, &entry, !table || !table->_qproc);
	if (!ready)
		arm_wake_up(pipe);
	mutex_unlock(&st_lock);
	mutex_unlock(&pipe->read_lock);
	return ready ? EPOLLIN | EPOLLRDNORM : 0;
}

static void free_pipe(struct pipe *pipe)
{
	if (pipe->stream.state && pipe->format->end)
		pipe->format->end(&pipe->stream);
	kvfree(pipe->named);
	kvfree(pipe->stream.state);
	kvfree(pipe->stream.buf.data);
	kvfree(pipe);
}

static int begin_stream(struct pipe *pipe)
{
	st_notice_trip();
	if (st_settings.mode == ST_MODE_COUNT)
		return st_explain(&st_last_error, -EINVAL,
				  "count mode keeps no samples; read folded, or set mode to stream");
	if (open_pipe)
		return st_explain(&st_last_error, -EBUSY,
				  "the samples have a reader already; stop it first");
	pipe->named = kvzalloc(st_sample_size(2 * ST_MAX_DEPTH + ST_SPARE_FRAMES, 0), GFP_KERNEL);
	pipe->stream.state = kvzalloc(pipe->format->state_size, GFP_KERNEL);
	if (pipe->stream.state && pipe->format->begin)
		pipe->format->begin(&pipe->stream);
	if (!pipe->named || !pipe->stream.state || pipe->stream.buf.failed)
		return -ENOMEM;
	st_merge_begin_batch(&pipe->merge);
	open_pipe = pipe;
	return 0;
}

static int pipe_open(struct inode *inode, struct file *file)
{
	struct pipe *pipe;
	int err;

	if (file->f_mode & FMODE_WRITE)
		return -EACCES;
	pipe = kvzalloc(sizeof(*pipe), GFP_KERNEL);
	if (!pipe)
		return -ENOMEM;
	pipe->format = inode->i_private;
	mutex_init(&pipe->read_lock);

	mutex_lock(&st_lock);
	err = st_check_lockdown(&st_last_error) ?: begin_stream(pipe);
	mutex_unlock(&st_lock);
	if (err) {
		free_pipe(pipe);
		return err;
	}
	file->private_data = pipe;
	return stream_open(inode, file);
}

static int pipe_release(struct inode *inode, struct file *file)
{
	struct pipe *pipe = file->private_data;

	mutex_lock(&st_lock);
	set_reader(pipe, NULL);
	st_symbols_forget((struct st_range){ 0, ULONG_MAX });
	open_pipe = NULL;
	mutex_unlock(&st_lock);
	free_pipe(pipe);
	return 0;
}

const struct file_operations st_pipe_fops = {
	.owner = THIS_MODULE,
	.open = pipe_open,
	.read = pipe_read,
	.poll = pipe_poll,
	.release = pipe_release,
};
