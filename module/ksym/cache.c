// SPDX-License-Identifier: GPL-2.0
/* kallsyms is slow, so a reader looks each function up once, and keeps it in about 80 bytes. */
#include <linux/ctype.h>
#include <linux/module.h>
#include <linux/parser.h>
#include <linux/slab.h>
#include <uapi/linux/bpf.h>
#include "ksym.h"
#include "modules.h"

struct st_symbol st_unknown_symbol = { .name = "[unknown]", .announced = true };

static enum st_role role_of(const struct st_symbol *symbol)
{
	const char *name = symbol->name;

	if (!strcmp(name, "return_to_handler") || !strcmp(name, "arch_rethook_trampoline") ||
	    match_wildcard("*kretprobe_trampoline", name))
		return ST_ROLE_TRAMPOLINE;
	if (strstarts(name, "__traceiter_"))
		return ST_ROLE_HIDDEN;
	if (match_wildcard("*trace_event_raw_event_*", name) || strstarts(name, "ftrace_exports") ||
	    strstarts(name, "trace_event_buffer_commit"))
		return ST_ROLE_RECORDER;
	/* The SCSI tape driver has an st_probe() too. */
	if (strstarts(name, "st_probe") && symbol->module &&
	    !strcmp(symbol->module, KBUILD_MODNAME))
		return ST_ROLE_HIDDEN;
	return ST_ROLE_PLAIN;
}

/*
 * Such code is freed, and its address reused, without a word to us.  So it gets no name.
 * BPF's has no module, and only its name tells it from the kernel's own bpf_prog_alloc().
 */
static bool is_generated(const char *name, const char *module)
{
	if (module)
		return strstarts(module, "__builtin__");
	if (strstarts(name, "bpf_prog_"))
		return strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == 2 * BPF_TAG_SIZE;
	if (strstarts(name, "bpf_trampoline_"))
		return isdigit(name[strlen("bpf_trampoline_")]);
	return strstarts(name, "bpf__");
}

static struct st_symbol *alloc_symbol(struct st_symbols *cache, size_t size)
{
	struct st_range *room = &cache->borrowed;

	if (!room->high)
		return kzalloc(size, GFP_KERNEL);
	size = ALIGN(size, __alignof__(struct st_symbol));
	if (size > room->high - room->low)
		return NULL;
	room->low += size;
	return memset((void *)room->low - size, 0, size);
}

/* kallsyms speaks to modules only in text: "name+0x10/0x40", and then " [module]". */
static struct st_symbol *look_up(struct st_symbols *cache, unsigned long addr)
{
	char *text = cache->scratch, *plus, *module;
	bool sure = cache->borrowed.high ? st_sprint_symbol_now(text, addr, cache->time) :
					   st_sprint_symbol_at(text, addr, cache->time);
	size_t len = strlen(text);
	unsigned long offset, size;
	struct st_symbol *symbol;

	plus = strstr(text, "+0x");
	if (!plus || sscanf(plus, "+%lx/%lx", &offset, &size) != 2 || offset >= size)
		return sure ? NULL : &st_unknown_symbol;
	module = strchr(plus, '[');
	*plus = '\0';
	text[len - 1] = '\0';
	if (module)
		module++;
	if ((module && !sure) || is_generated(text, module))
		return &st_unknown_symbol;

	symbol = alloc_symbol(cache, struct_size(symbol, text, len));
	if (!symbol)
		return ERR_PTR(-ENOMEM);
	memcpy(symbol->text, text, len);
	symbol->code = (struct st_range){ addr - offset, addr - offset + size };
	/* Where a function has a descriptor, its code goes by its name after a dot. */
	symbol->name = symbol->text + (*text == '.');
	symbol->module = module ? symbol->text + (module - text) : NULL;
	symbol->role = role_of(symbol);
	return symbol;
}

struct st_symbol *st_symbols_find(struct st_symbols *cache, unsigned long addr)
{
	struct rb_node **link = &cache->tree.rb_node, *parent = NULL;
	struct st_symbol *symbol;

	while (*link) {
		parent = *link;
		symbol = rb_entry(parent, struct st_symbol, node);
		if (st_range_holds(&symbol->code, addr, 1))
			goto found;
		link = addr < symbol->code.low ? &parent->rb_left : &parent->rb_right;
	}

	symbol = look_up(cache, addr);
	if (IS_ERR_OR_NULL(symbol) || symbol == &st_unknown_symbol)
		return symbol;
	rb_link_node(&symbol->node, parent, link);
	rb_insert_color(&symbol->node, &cache->tree);
found:
	*st_symbols_slot(cache, addr) = symbol;
	return symbol;
}

bool st_symbols_seek(struct st_symbols *cache, u64 time, st_evict_t *evict, void *data)
{
	u64 epoch = st_ksym_epoch(time);
	struct rb_node *node, *next;

	cache->time = time;
	if (epoch == cache->epoch)
		return false;
	cache->epoch = epoch;
	memset(cache->index, 0, sizeof(cache->index));
	for (node = rb_first(&cache->tree); node; node = next) {
		struct st_symbol *symbol = rb_entry(node, struct st_symbol, node);

		next = rb_next(node);
		if (!symbol->module)
			continue;
		if (evict)
			evict(symbol, data);
		rb_erase(node, &cache->tree);
		kfree(symbol);
	}
	return true;
}

void st_symbols_borrow(struct st_symbols *cache, u64 time, void *memory, size_t size)
{
	struct st_range *room = &cache->borrowed;
	u64 epoch = st_ksym_epoch_now(time);

	if (epoch != cache->epoch || room->high - room->low < size / 4) {
		memset(cache, 0, sizeof(*cache));
		cache->epoch = epoch;
		*room = (struct st_range){ (unsigned long)memory, (unsigned long)memory + size };
	}
	cache->time = time;
}

void st_symbols_clear(struct st_symbols *cache)
{
	struct st_symbol *symbol, *next;

	rbtree_postorder_for_each_entry_safe(symbol, next, &cache->tree, node)
		kfree(symbol);
	memset(cache, 0, sizeof(*cache));
}
