// SPDX-License-Identifier: GPL-2.0
/*
 * Teaching perf the tasks and their mappings.  The stream has no record that takes
 * a mapping away, so a process whose snapshot has changed is forked anew, with none.
 */
#include <linux/mman.h>
#include <linux/perf_event.h>
#include "stream.h"

#define MISC_MMAP_BUILD_ID	BIT(14)

static noinline void add_fork(struct st_stream *stream, pid_t pid, pid_t tid, pid_t parent)
{
	size_t start = st_perf_begin(stream, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC);

	st_perf_add32(stream, pid);
	st_perf_add32(stream, parent);
	st_perf_add32(stream, tid);
	st_perf_add32(stream, parent);
	st_perf_add64(stream, stream->entry.time);
	st_perf_end_with_id(stream, start);
}

static noinline void add_comm(struct st_stream *stream, const struct st_sample *sample)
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
static noinline void add_mapping(struct st_stream *stream, pid_t pid,
				 const struct st_mapping *mapping)
{
	const struct st_file *file = mapping->file;
	const struct st_build_id *id = &file->build_id;
	u16 misc = PERF_RECORD_MISC_USER | (id->size && !file->has_go_id ? MISC_MMAP_BUILD_ID : 0);
	size_t start = st_perf_begin(stream, PERF_RECORD_MMAP2, misc);
	struct {
		__le32 pid, tid;
		__le64 addr, len, pgoff;
		__le32 id_size;
		u8 id[sizeof(id->bytes)];
		__le32 prot, flags;
	} *to = st_buf_extend(&stream->buf, sizeof(*to));

	if (!to)
		return;
	to->pid = cpu_to_le32(pid);
	to->tid = cpu_to_le32(pid);
	to->addr = cpu_to_le64(mapping->range.low);
	to->len = cpu_to_le64(mapping->range.high - mapping->range.low);
	to->pgoff = cpu_to_le64(mapping->offset);
	to->id_size = cpu_to_le32(id->size);
	memcpy_and_pad(to->id, sizeof(to->id), id->bytes, id->size, 0);
	to->prot = cpu_to_le32(PROT_READ | PROT_EXEC);
	to->flags = cpu_to_le32(MAP_PRIVATE);
	/* Under its own name, perf would give it the symbols of the host's. */
	st_perf_add_string(stream, strcmp(file->path, "[vdso]") ? file->path : "[board-vdso]");
	st_perf_end_with_id(stream, start);
}

/* perf ignores a change to the text of user space, so that record can carry an image. */
static noinline void add_vdso(struct st_stream *stream, const struct st_vdso *vdso)
{
	size_t start = st_perf_begin(stream, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_USER);

	st_perf_add64(stream, 0);		/* addr */
	st_perf_add16(stream, 0);		/* old_len */
	st_perf_add16(stream, vdso->size);
	st_perf_add_padded(stream, vdso->bytes, vdso->size, vdso->size + sizeof(u32));
	st_perf_end_with_id(stream, start);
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

static bool has_same_comm(const struct st_perf_thread *thread, const struct st_sample *sample)
{
	unsigned long difference = 0;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(thread->comm); i++)
		difference |= thread->comm[i] ^ sample->comm[i];
	return !difference;
}

void st_perf_introduce_task(struct st_stream *stream)
{
	const struct st_sample *sample = stream->entry.sample;
	struct st_perf *perf = stream->state;
	struct st_perf_thread *thread = &perf->threads[(u32)sample->tid % ST_PERF_TASKS];
	u64 generation = introduce_process(stream, sample);
	bool known = thread->tid == sample->tid && thread->generation == generation;
	const struct st_vdso *vdso;

	for (; sample->user_frames && (vdso = st_vdso_get(perf->vdsos)); perf->vdsos++)
		add_vdso(stream, vdso);
	if (known && has_same_comm(thread, sample))
		return;
	if (!known && sample->tid != sample->pid)
		add_fork(stream, sample->pid, sample->tid, sample->pid);
	add_comm(stream, sample);
	thread->tid = sample->tid;
	thread->generation = generation;
	memcpy(thread->comm, sample->comm, TASK_COMM_LEN);
}
