// SPDX-License-Identifier: GPL-2.0
/* perf.data: the stream's head, its events, their samples and their losses. */
#include <linux/perf_event.h>
#include <linux/utsname.h>
#include "core/values.h"
#include "stream.h"

/* These belong to the perf tool, and so are in no header of the kernel's. */
#define MAGIC			"PERFILE2"
#define RECORD_ATTR		64
#define RECORD_FINISHED_ROUND	68
#define RECORD_EVENT_UPDATE	78
#define RECORD_FEATURE		80
#define FEATURE_ARCH		6
#define FEATURE_CPUDESC		8
#define UPDATE_NAME		2

/* Bits of an attribute's flags, which C lays out by byte order. */
#define ATTR_SAMPLE_ID_ALL	BIT_ULL(18)
#define ATTR_USE_CLOCKID	BIT_ULL(25)

/* perf sorts by time, and holds all that it has read until a round ends. */
#define SAMPLES_IN_ROUND	256

/* A stream that starts with a loss needs an event to give it to. */
#define LOSS_ID			(ST_PERF_IDS + 1)

static void add_machine(struct st_stream *stream, u64 feature)
{
	const char *machine = init_utsname()->machine;
	size_t size = ALIGN(sizeof(u32) + strlen(machine) + 1, sizeof(u64)) - sizeof(u32);
	size_t start = st_perf_begin(stream, RECORD_FEATURE, 0);

	st_perf_add64(stream, feature);
	st_perf_add32(stream, size);
	st_perf_add_padded(stream, machine, strlen(machine), size);
	st_perf_end(stream, start);
}

/*
 * perf is told the architecture only once there are registers.  For AArch64 it would
 * want a foreign unwinder even without them, and warn that it has none.
 */
static void begin(struct st_stream *stream)
{
	st_perf_add_padded(stream, MAGIC, sizeof(u64), sizeof(u64));
	st_perf_add64(stream, 2 * sizeof(u64));
	add_machine(stream, FEATURE_CPUDESC);
}

static u64 sample_type(enum st_perf_shape shape, bool values)
{
	return PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
	       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
	       (values ? PERF_SAMPLE_RAW : 0) |
	       (shape >= ST_PERF_REGS ? PERF_SAMPLE_REGS_USER : 0) |
	       (shape >= ST_PERF_DUMP ? PERF_SAMPLE_STACK_USER : 0);
}

/*
 * As a tracepoint, "perf script" would drop the column that flame graph tools need.  So any plain
 * count will do, except that "perf annotate" names an event after it.
 */
static void add_attribute(struct st_stream *stream, const char *name, enum st_perf_shape shape,
			  bool values, u64 id)
{
	size_t start = st_perf_begin(stream, RECORD_ATTR, 0);

	st_perf_add32(stream, PERF_TYPE_SOFTWARE);
	st_perf_add32(stream, PERF_ATTR_SIZE_VER3);
	st_perf_add64(stream, strcmp(name, "cpu-clock") ? PERF_COUNT_SW_CONTEXT_SWITCHES :
							  PERF_COUNT_SW_CPU_CLOCK);
	st_perf_add64(stream, 1);					/* sample_period */
	st_perf_add64(stream, sample_type(shape, values));
	st_perf_add64(stream, 0);					/* read_format */
	st_perf_add64(stream, ATTR_SAMPLE_ID_ALL | ATTR_USE_CLOCKID);
	st_perf_add_padded(stream, "", 0, offsetof(struct perf_event_attr, sample_regs_user) -
					  offsetof(struct perf_event_attr, wakeup_events));
	st_perf_add64(stream, shape >= ST_PERF_REGS ? GENMASK_ULL(ST_USER_REGS - 1, 0) : 0);
	st_perf_add32(stream, shape >= ST_PERF_DUMP ? ST_MAX_DUMP : 0);
	st_perf_add32(stream, CLOCK_MONOTONIC);
	st_perf_add64(stream, id);
	st_perf_end(stream, start);
}

static noinline void describe(struct st_stream *stream, const char *name, enum st_perf_shape shape,
			      u64 id)
{
	const struct st_sample *sample = stream->entry.sample;
	struct st_perf *perf = stream->state;
	bool first = !perf->id;
	size_t start;

	if (shape >= ST_PERF_REGS)
		add_machine(stream, FEATURE_ARCH);
	add_attribute(stream, name, shape, sample && sample->values_size, id);
	start = st_perf_begin(stream, RECORD_EVENT_UPDATE, 0);
	st_perf_add64(stream, UPDATE_NAME);
	st_perf_add64(stream, id);
	st_perf_add_string(stream, name);
	st_perf_end(stream, start);

	perf->id = id;
	if (first)
		st_perf_introduce_kernel(stream);
}

static enum st_perf_shape introduce_event(struct st_stream *stream, const struct st_sample *sample)
{
	enum st_perf_shape shape = sample->spec.stack_dump ? ST_PERF_DUMP :
				   sample->spec.user_regs ? ST_PERF_REGS : ST_PERF_CHAIN;
	unsigned int index = sample->event->id * ST_PERF_SHAPES + shape;
	struct st_perf *perf = stream->state;

	if (sample->values_size)
		index += ST_PERF_IDS / 2;
	if (perf->id != index + 1 && !__test_and_set_bit(index, perf->described))
		describe(stream, sample->event->name, shape, index + 1);
	perf->id = index + 1;
	return shape;
}

/*
 * perf would look a return address up as it is, and name the function after a call
 * that never returns.  So a user frame is sent as the address to look up.
 */
static __le64 *add_sites(__le64 *next, const unsigned long *words, unsigned int count)
{
	while (count--)
		*next++ = cpu_to_le64(st_frame_site(*words++));
	return next;
}

static unsigned int user_length(const struct st_user_stack *stack)
{
	return !!stack->count + stack->count + (stack->end != ST_END_ROOT ? 2 : 0);
}

static void add_user_chain(__le64 *next, const struct st_user_stack *stack)
{
	if (stack->count)
		*next++ = cpu_to_le64(PERF_CONTEXT_USER);
	next = add_sites(next, stack->inner, stack->nr_inner);
	next = add_sites(next, stack->outer, stack->count - stack->nr_inner);
	if (stack->end != ST_END_ROOT) {
		*next++ = cpu_to_le64(PERF_CONTEXT_KERNEL);
		*next++ = cpu_to_le64(st_perf_marker(stack->end));
	}
}

/* Its functions are named on the way. */
static void build_kernel_chain(struct st_stream *stream)
{
	const struct st_stack *stack = &stream->kernel;
	struct st_perf *perf = stream->state;
	__le64 *next = perf->kernel_chain;

	if (stack->count || stack->end != ST_END_ROOT)
		*next++ = cpu_to_le64(PERF_CONTEXT_KERNEL);
	next = st_perf_add_kernel_frames(stream, next);
	if (stack->end != ST_END_ROOT)
		*next++ = cpu_to_le64(st_perf_marker(stack->end));
	perf->kernel_length = next - perf->kernel_chain;
}

/*
 * The raw data is the text that trace_pipe has after the event's name, so it has no byte order.
 * The field that gave the weight comes last, since a reader needs that for its unit.
 */
static void add_values(struct st_stream *stream, const struct st_sample *sample)
{
	const struct st_kept *kept = st_sample_values(sample);
	struct st_buf *buf = &stream->buf;
	size_t start = buf->len;

	st_perf_add32(stream, 0);
	st_buf_add_values(buf, sample);
	if (kept->shown.weight)
		st_buf_printf(buf, " [weight=%s]", kept->shown.weight->name);
	st_perf_add_padded(stream, "", 0, sizeof(u64) - (buf->len - start) % sizeof(u64));
	if (!buf->failed)
		*(__le32 *)(buf->data + start) = cpu_to_le32(buf->len - start - sizeof(u32));
}

static void add_regs(struct st_stream *stream, const struct st_sample *sample)
{
	unsigned int i;

	if (!sample->user_bits) {
		st_perf_add64(stream, PERF_SAMPLE_REGS_ABI_NONE);
		return;
	}
	st_perf_add64(stream, sample->user_bits == 32 ? PERF_SAMPLE_REGS_ABI_32 :
							PERF_SAMPLE_REGS_ABI_64);
	for (i = 0; i < ST_USER_REGS; i++)
		st_perf_add64(stream, st_sample_regs(sample)[i]);
}

/* A record's size has 16 bits.  Only the longest values leave too little of that for a dump. */
static void add_dump(struct st_stream *stream, const struct st_sample *sample, size_t start)
{
	size_t room = U16_MAX - 2 * sizeof(u64) - (stream->buf.len - start);
	size_t size = min_t(size_t, sample->dump_size, ALIGN_DOWN(room, sizeof(u64)));

	st_perf_add64(stream, size);
	if (!size)
		return;
	st_perf_add_padded(stream, st_sample_dump(sample), size, size);
	st_perf_add64(stream, size);
}

/* All that every sample has. */
static void add_head_and_chain(struct st_stream *stream)
{
	const struct st_sample *sample = stream->entry.sample;
	const struct st_perf *perf = stream->state;
	unsigned int length = perf->kernel_length + user_length(&stream->user);
	u16 misc = perf->kernel_length ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	struct {
		__le64 header, id, ip;
		__le32 pid, tid;
		__le64 time, cpu, weight, length, chain[];
	} *to;
	size_t size = sizeof(*to) + length * sizeof(u64);

	to = st_buf_extend(&stream->buf, size);
	if (!to)
		return;
	to->header = st_perf_header(PERF_RECORD_SAMPLE, misc, size);
	to->id = cpu_to_le64(perf->id);
	to->pid = cpu_to_le32(sample->pid);
	to->tid = cpu_to_le32(sample->tid);
	to->time = cpu_to_le64(stream->entry.time);
	to->cpu = cpu_to_le64(stream->entry.cpu);
	to->weight = cpu_to_le64(sample->weight);
	to->length = cpu_to_le64(length);
	memcpy(to->chain, perf->kernel_chain, perf->kernel_length * sizeof(u64));
	add_user_chain(to->chain + perf->kernel_length, &stream->user);
	to->ip = length > 1 ? to->chain[1] : 0;
}

static noinline void add_rest(struct st_stream *stream, enum st_perf_shape shape, size_t start)
{
	const struct st_sample *sample = stream->entry.sample;

	if (sample->values_size)
		add_values(stream, sample);
	if (shape >= ST_PERF_REGS)
		add_regs(stream, sample);
	if (shape >= ST_PERF_DUMP)
		add_dump(stream, sample, start);
	st_perf_end(stream, start);
}

static void add_sample(struct st_stream *stream)
{
	const struct st_sample *sample = stream->entry.sample;
	enum st_perf_shape shape = introduce_event(stream, sample);
	struct st_perf *perf = stream->state;
	size_t start;

	if (!stream->repeat)
		build_kernel_chain(stream);
	st_perf_introduce_task(stream);

	start = stream->buf.len;
	add_head_and_chain(stream);
	if (sample->values_size || shape != ST_PERF_CHAIN)
		add_rest(stream, shape, start);
	if (++perf->samples % SAMPLES_IN_ROUND == 0)
		st_perf_end(stream, st_perf_begin(stream, RECORD_FINISHED_ROUND, 0));
}

/* "perf script" shows the first record, and "perf report" sums the second. */
static void add_loss(struct st_stream *stream)
{
	struct st_perf *perf = stream->state;
	size_t start;

	if (!perf->id)
		describe(stream, KBUILD_MODNAME ":lost", ST_PERF_CHAIN, LOSS_ID);

	start = st_perf_begin(stream, PERF_RECORD_LOST, 0);
	st_perf_add64(stream, perf->id);
	st_perf_add64(stream, stream->entry.missed);
	st_perf_end_with_id(stream, start);

	start = st_perf_begin(stream, PERF_RECORD_LOST_SAMPLES, 0);
	st_perf_add64(stream, stream->entry.missed);
	st_perf_end_with_id(stream, start);
}

const struct st_format st_perf_format = {
	.state_size = sizeof(struct st_perf),
	.begin = begin,
	.sample = add_sample,
	.loss = add_loss,
	.forget_symbol = st_perf_forget_symbol,
};
