// SPDX-License-Identifier: GPL-2.0
/*
 * Teaching perf the tasks and their mappings.  The stream has no record that takes
 * a mapping away, so a process whose snapshot has changed is forked anew, with none.
 */
#include <linux/mman.h>
#include <linux/perf_event.h>
#include "stream.h"

#define MISC_MMAP_BUILD_ID	BIT(14)

static void add_fork(struct st_stream *stream, pid_t pid, pid_t tid, pid_t parent)
{
	size_t start = st_perf_begin(stream, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC);

	st_perf_add32(stream, pid);
	st_perf_add32(stream, parent);
	st_perf_add32(stream, tid);
	st_perf_add32(stream, parent);
	st_perf_add64(stream, stream->entry.time);
	st_perf_end_with_id(stream, start);
}

static void add_comm(struct st_stream *stream, const struct st_sample *sample)
{
	size_t start = st_perf_begin(stream, PERF_RECORD_COMM, 0);

	st_perf_add32(stream, sample->pid);
	st_perf_add32(stream, sample->tid);
	st_perf_add_padded(stream, sample->comm,
			   strnlen(st_sample_comm(sample), TASK_COMM_LEN - 1),
			   ALIGN(TASK_COMM_LEN, sizeof(u64)));
	st_perf_end_with_id(stream, start);
}

/* Unless the record says that it has a build id, perf takes those bytes for an inode's number. */
static void add_mapping(struct st_stream *stream, pid_t pid, const struct st_mapping *mapping)
{
	const struct st_file *file = mapping->file;
	const struct st_build_id *id = &file->build_id;
	u16 misc = PERF_RECORD_MISC_USER | (id->size && !file->has_go_id ? MISC_MMAP_BUILD_ID : 0);
	size_t start = st_perf_begin(stream, PERF_RECORD_MMAP2, misc);

	st_perf_add32(stream, pid);
	st_perf_add32(stream, pid);
	st_perf_add64(stream, mapping->range.low);
	st_perf_add64(stream, mapping->range.high - mapping->range.low);
	st_perf_add64(stream, mapping->offset);
	st_perf_add32(stream, id->size);
	st_perf_add_padded(stream, id->bytes, id->size, sizeof(id->bytes));
	st_perf_add32(stream, PROT_READ | PROT_EXEC);
	st_perf_add32(stream, MAP_PRIVATE);
	/* Under its own name, perf would give it the symbols of the host's. */
	st_perf_add_string(stream, strcmp(file->path, "[vdso]") ? file->path : "[board-vdso]");
	st_perf_end_with_id(stream, start);
}

/* perf ignores a change to the text of user space, so that record can carry an image. */
static void introduce_vdsos(struct st_stream *stream)
{
	struct st_perf *perf = stream->state;
	const struct st_vdso *vdso;

	for (; (vdso = st_vdso_get(perf->vdsos)); perf->vdsos++) {
		size_t start = st_perf_begin(stream, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_USER);

		st_perf_add64(stream, 0);		/* addr */
		st_perf_add16(stream, 0);		/* old_len */
		st_perf_add16(stream, vdso->size);
		st_perf_add_padded(stream, vdso->bytes, vdso->size, vdso->size + sizeof(u32));
		st_perf_end_with_id(stream, start);
	}
}

/* A sample with nothing of user space can do with whatever mappings perf has. */
static u64 introduce_process(struct st_stream *stream, const struct st_sample *sample)
{
	struct st_perf *perf = stream->state;
	struct st_perf_process *process = &perf->processes[(u32)sample->pid % ST_PERF_TASKS];
	const struct st_snapshot *snapshot = stream->user.snapshot;
	u64 id = snapshot ? st_snapshot_id(snapshot) : 0;
	bool needs_mappings = sample->user_frames || sample->user_bits;
	unsigned int i;

	if (process->generation && process->pid == sample->pid &&
	    (process->snapshot_id == id || !needs_mappings))
		return process->generation;

	*process = (struct st_perf_process){ sample->pid, id, ++perf->generations };
	if (sample->pid)
		add_fork(stream, sample->pid, sample->pid, 0);
	for (i = 0; snapshot && i < snapshot->count; i++)
		add_mapping(stream, sample->pid, &snapshot->mappings[i]);
	return process->generation;
}

void st_perf_introduce_task(struct st_stream *stream)
{
	const struct st_sample *sample = stream->entry.sample;
	struct st_perf *perf = stream->state;
	struct st_perf_thread *thread = &perf->threads[(u32)sample->tid % ST_PERF_TASKS];
	u64 generation = introduce_process(stream, sample);
	bool known = thread->tid == sample->tid && thread->generation == generation;

	if (sample->user_frames)
		introduce_vdsos(stream);
	if (known && !memcmp(thread->comm, sample->comm, TASK_COMM_LEN))
		return;
	if (!known && sample->tid != sample->pid)
		add_fork(stream, sample->pid, sample->tid, sample->pid);
	add_comm(stream, sample);
	thread->tid = sample->tid;
	thread->generation = generation;
	memcpy(thread->comm, sample->comm, TASK_COMM_LEN);
}
