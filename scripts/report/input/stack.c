// SPDX-License-Identifier: GPL-2.0
/* A sample's stack: the kernel's frames, then those of the dump or else of the user chain. */
#include <endian.h>
#include <string.h>
#include <linux/perf_event.h>
#include "names/jit.h"
#include "unwind/unwind.h"
#include "board.h"
#include "stack.h"

static const char *const marker_names[ST_END_COUNT] = {
	[ST_END_DEPTH] = "[stopped:depth]",
	[ST_END_BOUNDS] = "[stopped:bounds]",
	[ST_END_NO_INFO] = "[stopped:no-unwind-info]",
};

static u64 chain_word(const struct st_raw_stack *raw, size_t i)
{
	u64 word;

	memcpy(&word, raw->chain + i * sizeof(word), sizeof(word));
	return le64toh(word);
}

static void add_user_frame(struct st_sample *sample, const struct st_site *site, u64 ip)
{
	struct st_frame frame = { .address = ip };

	if (site)
		frame = site->frame;
	else
		frame.place = st_get_unmapped_place();
	frame.ip = ip;
	if (site && site->file->is_generated)
		st_name_generated_code(sample->pid, site->file, &frame);
	st_add_frame(&sample->stack, frame);
}

/* Add the chain's frames from @i on, up to the word @until.  Return where that was. */
static size_t add_chain(struct st_sample *sample, const struct st_raw_stack *raw, size_t i,
			u64 until)
{
	const struct st_spans *mappings = NULL;

	for (; i < raw->chain_count; i++) {
		u64 word = chain_word(raw, i);

		if (word >= (u64)PERF_CONTEXT_MAX && word == until)
			break;
		if (word >= (u64)PERF_CONTEXT_MAX)
			mappings = word == (u64)PERF_CONTEXT_USER ?
				   st_get_mappings(sample->pid) : NULL;
		else if (mappings)
			add_user_frame(sample, st_find_site(mappings, word), word);
		else
			st_add_frame(&sample->stack, st_name_kernel_frame(word));
	}
	return i;
}

static void add_marker(struct st_stack *stack, enum st_end end)
{
	static const struct st_place *markers[ST_END_COUNT];

	if (end == ST_END_ROOT)
		return;
	if (!markers[end])
		markers[end] = st_get_marker(marker_names[end]);
	st_add_frame(stack, (struct st_frame){
		.place = markers[end],
		.ip = st_marker_address(markers[end]),
	});
}

/* The user's frames in the chain from @i on.  A marker comes after them as a kernel frame. */
static size_t count_user_frames(const struct st_raw_stack *raw, size_t i)
{
	size_t count = 0;

	while (++i < raw->chain_count && chain_word(raw, i) < (u64)PERF_CONTEXT_MAX)
		count++;
	return count;
}

/* The board may have had more of the stack than the dump, or code that the host lacks. */
static bool add_dump(struct st_sample *sample, const struct st_raw_stack *raw, size_t in_chain)
{
	const struct st_spans *mappings = st_get_mappings(sample->pid);
	size_t before = sample->stack.count, found = 1;
	struct st_walk walk;
	enum st_end end;

	if (!st_start_walk(&walk, &sample->regs, mappings, raw->dump, raw->dump_size))
		return false;

	add_user_frame(sample, walk.site, walk.pc);
	while ((end = st_walk_to_caller(&walk)) == ST_GO_ON) {
		bool returns = !walk.interrupted && !walk.step->signal;

		add_user_frame(sample, walk.site, walk.pc - returns);
		found += walk.interrupted || returns;
	}
	if (end != ST_END_ROOT && found <= in_chain) {
		sample->stack.count = before;
		return false;
	}
	add_marker(&sample->stack, end);
	return true;
}

void st_build_stack(struct st_sample *sample, const struct st_raw_stack *raw)
{
	size_t user;

	sample->stack.count = 0;
	user = add_chain(sample, raw, 0, PERF_CONTEXT_USER);
	if (!raw->dump_size || !add_dump(sample, raw, count_user_frames(raw, user)))
		add_chain(sample, raw, user, 0);
}
