// SPDX-License-Identifier: GPL-2.0
/* Teaching perf the kernel's functions, so that it needs no kallsyms file. */
#include <linux/module.h>
#include <linux/perf_event.h>
#include "stream.h"

#define KERNEL_NAME	"[kernel.kallsyms]"
#define KSYMBOL_OUT_OF_LINE	2

/* No kernel has code in the first page. */
#define KERNEL_MAP	0x10
#define FIRST_MARKER	0x100
#define MARKER_SIZE	0x10

static void add_ksymbol(struct st_stream *stream, const struct st_range *code, const char *name,
			u16 flags)
{
	size_t start = st_perf_begin(stream, PERF_RECORD_KSYMBOL, 0);

	st_perf_add64(stream, code->low);
	st_perf_add32(stream, code->high - code->low);
	st_perf_add16(stream, KSYMBOL_OUT_OF_LINE);
	st_perf_add16(stream, flags);
	st_perf_add_string(stream, name);
	st_perf_end_with_id(stream, start);
}

/*
 * perf names a range's file after its first symbol.  Of three symbols at one
 * address it finds the second, which its tree has rotated to the root.
 */
static void add_function(struct st_stream *stream, const struct st_range *code, const char *name,
			 const char *module)
{
	char file[MODULE_NAME_LEN + 2] = KERNEL_NAME;

	if (module)
		snprintf(file, sizeof(file), "[%s]", module);
	add_ksymbol(stream, code, file, 0);
	add_ksymbol(stream, code, name, 0);
	add_ksymbol(stream, code, name, 0);
}

u64 st_perf_marker(enum st_end end)
{
	return FIRST_MARKER + end * MARKER_SIZE;
}

/* With no map of the kernel perf warns, and with a whole one it takes the host's symbols. */
void st_perf_introduce_kernel(struct st_stream *stream)
{
	size_t start = st_perf_begin(stream, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
	enum st_end end;

	st_perf_add32(stream, -1);
	st_perf_add32(stream, 0);
	st_perf_add64(stream, KERNEL_MAP);
	st_perf_add64(stream, 1);
	st_perf_add64(stream, KERNEL_MAP);
	st_perf_add_string(stream, KERNEL_NAME "_text");
	st_perf_end_with_id(stream, start);

	for (end = 0; end < ST_END_COUNT; end++) {
		struct st_range code = { st_perf_marker(end), st_perf_marker(end) + MARKER_SIZE };

		if (st_marker(end))
			add_function(stream, &code, st_marker(end), KBUILD_MODNAME);
	}
}

void st_perf_forget_symbol(const struct st_symbol *symbol, void *stream)
{
	if (symbol->announced)
		add_ksymbol(stream, &symbol->code, "", PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

/* perf looks an address up as it is, so one at the very end of its function moves back. */
__le64 *st_perf_add_kernel_frames(struct st_stream *stream, __le64 *next)
{
	const struct st_frame *frame = stream->kernel.frames, *end = frame + stream->kernel.count;

	for (; frame != end; frame++) {
		unsigned long addr = st_frame_address(frame->word);
		struct st_symbol *symbol = frame->symbol;

		if (unlikely(!symbol->announced)) {
			add_function(stream, &symbol->code, symbol->name, symbol->module);
			symbol->announced = true;
		}
		*next++ = cpu_to_le64(addr - (addr == symbol->code.high));
	}
	return next;
}
