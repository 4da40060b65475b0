// SPDX-License-Identifier: GPL-2.0
/* The module's reader of ELF headers.  The input is the file. */
#include <string.h>
#include "module/user/elf.h"
#include "input.h"

struct file {
	struct st_elf elf;
	const u8 *bytes;
	size_t size;
	unsigned int reads;
	bool changes;
};

/* A file that changes has another byte wrong at each read, and no end. */
static bool read_file(struct st_elf *elf, u64 offset, void *to, size_t size)
{
	struct file *file = container_of(elf, struct file, elf);

	assert(++file->reads <= ST_ELF_MAX_READS);
	/* A read that fails may have written to all of its room. */
	memset(to, 0xff, size);
	if (file->changes)
		offset %= file->size;
	if (offset > file->size || size > file->size - offset)
		return false;
	memcpy(to, file->bytes + offset, size);
	if (file->changes && size && file->reads > 1)
		((u8 *)to)[file->reads % size] ^= file->bytes[file->reads % file->size];
	return true;
}

static void examine(const u8 *data, size_t size, bool changes)
{
	struct file file = { { read_file }, data, size, .changes = changes };
	struct st_build_id id;
	bool is_go = st_elf_build_id(&file.elf, &id);

	assert(id.size <= sizeof(id.bytes));
	assert(changes || is_go || memmem(data, size, id.bytes, id.size));
	file.reads = 0;
	st_elf_entry(&file.elf);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size) {
		examine(data, size, false);
		examine(data, size, true);
	}
	return 0;
}
