// SPDX-License-Identifier: GPL-2.0
/* What each record means.  The layouts are those of linux/perf_event.h, little-endian. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include "board.h"
#include "event.h"
#include "grammar.h"
#include "records.h"
#include "stack.h"
#include "table.h"

#define OPTIONAL_FIELDS	(PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

#define WEIGHT_PREFIX	" [weight="

/* Each new one may move all the others in memory. */
#define MAX_SPANS	131072

struct event {
	const char *name;
	const char *unit;
	u64 fields;
	u64 regs_mask;
};

/* By id. */
static struct st_table events;

static bool require(struct st_record *record, bool condition, const char *otherwise)
{
	if (!condition && !record->damage)
		record->damage = otherwise;
	return !record->damage;
}

/* Once a record is damaged, these give NULL, zero or an empty string. */
static const u8 *take_array(struct st_record *record, u64 count, size_t size)
{
	const u8 *bytes = record->next;

	if (!require(record, count <= record->left / size, "a record is too short for its fields"))
		return NULL;
	record->next += count * size;
	record->left -= count * size;
	return bytes;
}

static u64 take(struct st_record *record, size_t size)
{
	const u8 *bytes = take_array(record, size, 1);
	u64 value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

static const char *take_last_string(struct st_record *record)
{
	if (!require(record, memchr(record->next, 0, record->left), "a name has no end"))
		return "";
	return (const char *)record->next;
}

static struct event *take_event(struct st_record *record)
{
	u64 id = take(record, 8);
	struct st_entry *entry = st_table_find(&events, &id, sizeof(id));

	if (!require(record, entry, "a record is for an event that was not announced"))
		return NULL;
	return entry->value;
}

static void apply_attr(struct st_record *record)
{
	struct event event = { .name = st_intern("[unknown]"), .unit = st_intern(ST_HITS) };
	const u8 *attr = take_array(record, PERF_ATTR_SIZE_VER3, 1);
	size_t size;

	if (!attr)
		return;
	size = st_load(attr + offsetof(struct perf_event_attr, size), 4, false);
	event.fields = st_load(attr + offsetof(struct perf_event_attr, sample_type), 8, false);
	event.regs_mask = st_load(attr + offsetof(struct perf_event_attr, sample_regs_user), 8,
				  false);
	take_array(record, size - PERF_ATTR_SIZE_VER3, 1);
	if (!require(record, (event.fields & ~OPTIONAL_FIELDS) == ST_FIXED_FIELDS,
		     "an event's samples do not have stacktap's fields"))
		return;

	while (record->left >= sizeof(u64)) {
		u64 id = take(record, 8);
		struct st_entry *entry = st_table_get(&events, &id, sizeof(id));

		entry->value = entry->value ?: st_alloc(sizeof(event));
		*(struct event *)entry->value = event;
	}
}

static void apply_event_update(struct st_record *record)
{
	struct event *event;
	const char *name;

	if (take(record, 8) != ST_EVENT_UPDATE_NAME)
		return;
	event = take_event(record);
	name = take_last_string(record);
	if (!require(record, *name, "an event has no name"))
		return;
	event->name = st_make_name(name);
	event->unit = st_unit_of(event->name, false);
}

static void apply_feature(struct st_record *record)
{
	const char *name;

	if (take(record, 8) != ST_FEATURE_CPUDESC)
		return;
	take(record, 4);
	name = take_last_string(record);
	if (!record->damage)
		st_set_machine(name);
}

static void apply_comm(struct st_record *record)
{
	const char *comm;
	s32 tid;

	take(record, 4);
	tid = take(record, 4);
	comm = take_last_string(record);
	if (!record->damage)
		st_name_thread(tid, comm);
}

static void apply_fork(struct st_record *record)
{
	s32 pid = take(record, 4), tid, parent_tid;

	take(record, 4);
	tid = take(record, 4);
	parent_tid = take(record, 4);
	if (!record->damage)
		st_start_thread(pid, tid, parent_tid);
}

/* One that is made from Go's comes without the flag, so that perf does not look for it. */
static void take_build_id(struct st_record *record, struct st_build_id *id)
{
	const u8 *field = take_array(record, 4 + sizeof(id->bytes), 1);

	if (!field || !require(record, field[0] <= sizeof(id->bytes), "a build id is too long"))
		return;
	id->size = field[0];
	memcpy(id->bytes, field + 4, id->size);
}

static void apply_mmap2(struct st_record *record)
{
	s32 pid = take(record, 4);
	struct st_build_id id = {};
	struct st_spans *mappings;
	struct st_span span;
	const char *path;

	take(record, 4);
	span.low = take(record, 8);
	span.high = span.low + take(record, 8);
	span.base = span.low - take(record, 8);
	take_build_id(record, &id);
	take(record, 8);
	path = take_last_string(record);
	if (!require(record, span.low <= span.high, "a mapping ends before it starts"))
		return;
	span.what = strcmp(path, ST_VDSO) ? st_get_file(path, &id) : st_get_vdso(span.low >> 32);
	mappings = st_get_mappings(pid);
	st_spans_overlay(mappings, span);
	if (mappings->count > MAX_SPANS)
		record->excess = "a process has more than 131072 mappings";
}

/* It carries the image of a vDSO. */
static void apply_text_poke(struct st_record *record)
{
	const u8 *bytes;
	size_t size;

	take(record, 8);
	take(record, 2);
	size = take(record, 2);
	bytes = take_array(record, size, 1);
	if (bytes)
		st_add_vdso(bytes, size);
}

static void apply_ksymbol(struct st_record *record)
{
	u64 low = take(record, 8), high = low + take(record, 4), flags;
	const char *name;

	take(record, 2);
	flags = take(record, 2);
	name = take_last_string(record);
	if (record->damage)
		return;
	if (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		st_remove_kernel_symbol(low, high);
	else
		st_add_kernel_symbol(low, high, name);
	if (st_count_kernel_symbols() > MAX_SPANS)
		record->excess = "the kernel has more than 131072 symbols";
}

static void take_task_and_time(struct st_record *record, struct st_sample *sample)
{
	sample->pid = take(record, 4);
	sample->tid = take(record, 4);
	sample->time = take(record, 8);
	sample->cpu = take(record, 4);
	take(record, 4);
}

static void apply_lost_samples(struct st_record *record)
{
	struct st_sample loss = { .weight = take(record, 8) };

	if (record->left)
		take_task_and_time(record, &loss);
	if (!record->damage)
		st_deliver_loss(&loss);
}

static void take_values(struct st_record *record, struct st_sample *sample)
{
	u32 size = take(record, 4);
	char *text = (char *)take_array(record, size, 1);
	char *end = text ? memchr(text, 0, size) : NULL;
	char *weight = end && end > text && end[-1] == ']' ? strstr(text, WEIGHT_PREFIX) : NULL;

	if (weight) {
		end[-1] = '\0';
		sample->unit = st_intern(st_unit_of_field(weight + strlen(WEIGHT_PREFIX)));
		end = weight;
		*end = '\0';
	}
	if (require(record, end && st_is_values((struct st_text){ text, end }),
		    "a sample's raw data is not its fields as text"))
		sample->values = text;
}

static void take_regs(struct st_record *record, u64 mask, struct st_user_regs *regs)
{
	regs->abi = take(record, 8);
	if (!require(record, regs->abi <= PERF_SAMPLE_REGS_ABI_64, "registers are of no known ABI"))
		return;
	regs->machine = st_task_machine(regs->abi == PERF_SAMPLE_REGS_ABI_32);
	regs->mask = regs->abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : mask;
	for (mask = regs->mask; mask; mask &= mask - 1)
		regs->value[__builtin_ctzll(mask)] = take(record, 8);
}

static void take_dump(struct st_record *record, struct st_raw_stack *raw)
{
	u64 room = take(record, 8);

	raw->dump = take_array(record, room, 1);
	raw->dump_size = room ? take(record, 8) : 0;
	require(record, raw->dump_size <= room, "a stack dump is larger than its room");
}

static void apply_sample(struct st_record *record)
{
	const struct event *event = take_event(record);
	static struct st_sample sample;
	struct st_raw_stack raw = {};

	if (!event)
		return;
	take(record, 8);
	take_task_and_time(record, &sample);
	sample.weight = take(record, 8);
	raw.chain_count = take(record, 8);
	raw.chain = take_array(record, raw.chain_count, 8);
	sample.values = "";
	sample.unit = event->unit;
	if (event->fields & PERF_SAMPLE_RAW)
		take_values(record, &sample);
	sample.regs.mask = 0;
	if (event->fields & PERF_SAMPLE_REGS_USER)
		take_regs(record, event->regs_mask, &sample.regs);
	if (event->fields & PERF_SAMPLE_STACK_USER)
		take_dump(record, &raw);
	if (!require(record, !record->left, "a sample is longer than its fields"))
		return;

	sample.event = event->name;
	sample.comm = st_thread_name(sample.tid);
	if (!st_select_sample(&sample))
		return;
	if (st_wants_stacks())
		st_build_stack(&sample, &raw);
	st_deliver_sample(&sample);
}

static void (*const appliers[ST_RECORD_LAST + 1])(struct st_record *record) = {
	[PERF_RECORD_COMM] = apply_comm,
	[PERF_RECORD_FORK] = apply_fork,
	[PERF_RECORD_SAMPLE] = apply_sample,
	[PERF_RECORD_MMAP2] = apply_mmap2,
	[PERF_RECORD_LOST_SAMPLES] = apply_lost_samples,
	[PERF_RECORD_KSYMBOL] = apply_ksymbol,
	[PERF_RECORD_TEXT_POKE] = apply_text_poke,
	[ST_RECORD_HEADER_ATTR] = apply_attr,
	[ST_RECORD_EVENT_UPDATE] = apply_event_update,
	[ST_RECORD_HEADER_FEATURE] = apply_feature,
};

bool st_is_record_type(u32 type)
{
	return (type && type < PERF_RECORD_MAX) ||
	       (type >= ST_RECORD_HEADER_ATTR && type <= ST_RECORD_LAST);
}

void st_apply_record(struct st_record *record)
{
	const struct st_record whole = *record;

	if (appliers[record->type])
		appliers[record->type](record);
	if (!record->damage && record->type != PERF_RECORD_SAMPLE)
		st_deliver_record(whole.type, whole.misc, whole.next, whole.left);
}

void st_forget_events(void)
{
	st_table_clear(&events, free);
}
