// SPDX-License-Identifier: GPL-2.0
/*
 * Kbuild takes the calls' names and numbers from the kernel's own headers, so no table of the
 * kernel's is needed, and a call that is newer than signatures.c only lacks its arguments' names.
 */
#include <linux/compat.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include "source/sources.h"
#include "calls.h"

/* No ABI has a higher one, but for ARM's private calls, which are not listed. */
#define MAX_NUMBERS	1024

/* ARM's old ABI adds a base to each number, which its kernel takes off again. */
#define NUMBER_MASK	0xffff

#define UNNAMED_ARGS	" n:arg1 n:arg2 n:arg3 n:arg4 n:arg5 n:arg6\n"

/* The names are arrays, since a pointer to each would take more room in its relocation. */
struct number {
	char name[30];
	u16 nr;
};

#define SYSCALL(text, value)	{ .name = text, .nr = (value) & NUMBER_MASK }

static const struct number native_numbers[] = {
#include "native.inc"
	{}
};

static const struct number compat_numbers[] = {
#include "compat.inc"
	{}
};

/* This guards the first discovery.  Nothing changes after that. */
static DEFINE_MUTEX(calls_lock);
static LIST_HEAD(calls);
static struct st_variant *variants;	/* by number; then those of 32-bit programs, if any */
static unsigned int nr_numbers;

static size_t word_len(const char *word)
{
	return strcspn(word, "\n =");
}

static bool same_word(const char *a, const char *b)
{
	return *a == *b && word_len(a) == word_len(b) && !strncmp(a, b, word_len(a));
}

/* Returns what follows @name in its line of signatures.c; or NULL. */
static const char *find_line(const char *name)
{
	const char * const *text, *line;

	for (text = st_signatures; *text; text++)
		for (line = *text; *line; line = strchr(line, '\n') + 1)
			if (same_word(line, name))
				return line + word_len(line);
	return NULL;
}

/* @arg points at each letter, which a colon and the name follow. */
#define for_each_arg(arg, signature) \
	for (arg = (signature) + 1; arg[-1] == ' '; arg += word_len(arg) + 1)

static struct st_syscall *get_call(const char *name)
{
	struct st_syscall *call;

	list_for_each_entry(call, &calls, node)
		if (same_word(call->name, name))
			return call;
	call = kzalloc(sizeof(*call), GFP_KERNEL | __GFP_NOFAIL);
	call->name = name;
	call->signature = find_line(name) ?: UNNAMED_ARGS;
	call->execs = strstarts(name, "execve");
	call->replaces_regs = call->execs || same_word(name, "sigreturn") ||
			      same_word(name, "rt_sigreturn") || same_word(name, "swapcontext");
	call->never_returns = same_word(name, "exit") || same_word(name, "exit_group");
	list_add_tail(&call->node, &calls);
	return call;
}

static int find_slot(const struct st_syscall *call, const char *name)
{
	const char *arg;
	int slot = 0;

	for_each_arg(arg, call->signature) {
		if (same_word(arg + 2, name))
			return slot;
		slot++;
	}
	return -1;
}

static void add_variant(struct st_variant *variant, const char *name, bool is_32bit)
{
	const char *signature = find_line(name), *arg;
	unsigned int i = 0;

	if (signature && *signature == '=') {
		name = signature + 1;
		signature = name + word_len(name);
	}
	variant->call = get_call(name);
	variant->is_32bit = is_32bit;
	for_each_arg(arg, signature && *signature == ' ' ? signature : variant->call->signature) {
		variant->kinds[i] = *arg;
		variant->slots[i++] = find_slot(variant->call, arg + 2);
	}
}

static void add_variants(struct st_variant *abi, const struct number *number, bool is_32bit)
{
	for (; *number->name; number++)
		if (number->nr < nr_numbers)
			add_variant(&abi[number->nr], number->name, is_32bit);
}

static int find_calls(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(native_numbers); i++)
		if (native_numbers[i].nr < MAX_NUMBERS)
			nr_numbers = max(nr_numbers, native_numbers[i].nr + 1U);
	variants = kvcalloc(nr_numbers << IS_ENABLED(CONFIG_COMPAT), sizeof(*variants), GFP_KERNEL);
	if (!variants)
		return -ENOMEM;
	add_variants(variants, native_numbers, BITS_PER_LONG == 32);
	add_variants(variants + nr_numbers, compat_numbers, true);
	return 0;
}

static int add_event(struct st_syscall *call, const char *side)
{
	char name[64];

	snprintf(name, sizeof(name), "sys_%s_%.*s", side, (int)word_len(call->name), call->name);
	return st_event_add(&st_syscall_source, "syscalls", name, call, NULL);
}

/* It does no harm to add an event again, after a failure. */
int st_syscalls_discover(void)
{
	static bool done;
	struct st_syscall *call;
	int err;

	mutex_lock(&calls_lock);
	err = variants ? 0 : find_calls();
	list_for_each_entry(call, &calls, node) {
		if (done || err)
			break;
		err = add_event(call, "enter");
		if (!err)
			err = add_event(call, "exit");
	}
	done = !err;
	mutex_unlock(&calls_lock);
	return err;
}

void st_syscalls_exit(void)
{
	struct st_syscall *call, *next;

	list_for_each_entry_safe(call, next, &calls, node)
		kfree(call);
	kvfree(variants);
}

void st_syscall_rename(char *name, size_t size)
{
	const char *rest = find_line(name);

	if (rest && *rest == '=')
		snprintf(name, size, "%.*s", (int)word_len(rest + 1), rest + 1);
}

const struct st_variant *st_find_variant(long nr)
{
	if ((unsigned long)nr >= nr_numbers)
		return NULL;
	return &variants[is_compat_task() ? nr_numbers + nr : nr];
}

static struct st_field field_of(const char *arg, unsigned int slot)
{
	struct st_field field = {
		.name = arg + 2,
		.offset = slot * sizeof(u64),
		.size = sizeof(u64),
	};

	switch (*arg) {
	case 's':
		field.c_type = "const char *";
		field.type = ST_USER_STRING;
		field.place = ST_DATA_LOC;
		field.size = sizeof(u32);
		break;
	case 'p':
		field.c_type = "void *";
		field.type = ST_POINTER;
		field.width = sizeof(long);
		break;
	case 'u':
	case 'n':
		field.c_type = *arg == 'u' ? "unsigned int" : "unsigned long";
		field.width = *arg == 'u' ? sizeof(int) : sizeof(long);
		break;
	default:
		field.c_type = *arg == 'i' ? "int" : *arg == 'l' ? "long" : "long long";
		/* In a variant, a long may have 64 bits on any board. */
		field.width = *arg == 'i' ? sizeof(int) : sizeof(u64);
		field.is_signed = true;
	}
	return field;
}

struct st_description *st_describe_syscall(const struct st_syscall *call, enum st_side side)
{
	static const struct st_field results[] = {
		ST_FIELD(struct st_syscall_record, ret, "ret", ST_NUMBER, .c_type = "long",
			 .width = sizeof(long), .is_signed = true),
		ST_FIELD(struct st_syscall_record, duration_us, "duration_us", ST_NUMBER,
			 .c_type = "u64"),
		{}
	};
	unsigned int most = ST_SYSCALL_ARGS + ARRAY_SIZE(results) - 1;
	size_t texts = strcspn(call->signature, "\n") + most * sizeof("unsigned long");
	struct st_description *description = st_description_alloc(most, texts);
	const struct st_field *field;
	const char *arg;

	if (!description)
		return ERR_PTR(-ENOMEM);
	for_each_arg(arg, call->signature)
		st_description_add(description, field_of(arg, description->count),
				   word_len(arg + 2));
	st_for_each_field(field, side == ST_EXIT ? results : st_no_fields)
		st_description_add(description, *field, strlen(field->name));
	return description;
}
