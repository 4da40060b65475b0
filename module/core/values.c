// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/string.h>
#include <stacktap/compat.h>
#include "values.h"

#define for_each_key(key, shown) \
	for (key = (shown)->keys; key < (shown)->keys + ST_MAX_KEYS && *key; key++)

/* Copy some bytes of the record to the same place in @kept, and zero the gap before them. */
static void keep_bytes(struct st_kept *kept, const void *record, u32 offset, u32 len)
{
	if (offset + len > kept->size) {
		memset((void *)kept->record + kept->size, 0, offset + len - kept->size);
		kept->size = offset + len;
	}
	memcpy((void *)kept->record + offset, record + offset, len);
}

static void keep_key(struct st_kept *kept, const struct st_field *key,
		     const struct st_values *values)
{
	size_t len;
	const char *bytes = st_field_bytes(key, values, &len);

	if (key->place == ST_TASK_PID)
		kept->pid = values->pid;
	if (key->place == ST_TASK_CPU)
		kept->cpu = values->cpu;
	if (!st_field_is_recorded(key) || kept->shown.fields)
		return;
	if (key->offset + key->size <= values->size)
		keep_bytes(kept, values->record, key->offset, key->size);
	if (bytes && key->place != ST_IN_PLACE)
		keep_bytes(kept, values->record, bytes - (const char *)values->record, len);
}

u32 st_keep_values(struct st_kept *to, const struct st_shown *shown, bool keys_only,
		   const struct st_values *values)
{
	const struct st_field *const *key;
	u32 size;

	*to = (struct st_kept){ .shown = *shown, .unknown = values->unknown };
	if (keys_only)
		to->shown.fields = NULL;
	if (to->shown.fields) {
		to->size = values->size;
		memcpy(to->record, values->record, to->size);
	}
	for_each_key(key, shown)
		keep_key(to, *key, values);
	size = ALIGN(to->size, sizeof(long));
	if (size != to->size)
		memset((void *)to->record + to->size, 0, size - to->size);
	return sizeof(*to) + size;
}

static void add_number(struct st_buf *buf, const struct st_field *field, u64 number)
{
	bool is_address = field->type == ST_POINTER ||
			  (field->type == ST_WORD && number >= TASK_SIZE_MAX);

	st_buf_printf(buf, is_address ? "0x%llx" : field->is_signed ? "%lld" : "%llu", number);
}

static void add_string(struct st_buf *buf, const struct st_field *field, const char *text,
		       size_t size)
{
	size_t len = strnlen(text, size);

	st_buf_add_word(buf, text, len);
	if (field->type == ST_USER_STRING && len == size)
		st_buf_printf(buf, size ? "[cut]" : "[null]");
}

static void add_array(struct st_buf *buf, const void *bytes, size_t size, size_t step)
{
	size_t at;

	st_buf_add(buf, "{", 1);
	for (at = 0; at + step <= size; at += step)
		st_buf_printf(buf, at ? ",0x%llx" : "0x%llx",
			      st_load_number(bytes + at, step, false));
	st_buf_add(buf, "}", 1);
}

static void add_field(struct st_buf *buf, const struct st_sample *sample,
		      const struct st_field *field)
{
	const struct st_kept *kept = st_sample_values(sample);
	const struct st_values values = {
		.record = kept->record,
		.size = kept->size,
		.unknown = kept->unknown,
		.comm = st_sample_comm(sample),
		.pid = kept->pid,
		.cpu = kept->cpu,
	};
	size_t size;
	const void *bytes = st_field_bytes(field, &values, &size);

	st_buf_add_word(buf, field->name, strlen(field->name));
	st_buf_add(buf, "=", 1);
	if (!bytes)
		st_buf_printf(buf, field->type == ST_USER_STRING ? "[unreadable]" : "[unknown]");
	else if (st_field_is_number(field))
		add_number(buf, field, st_load_number(bytes, size, field->is_signed));
	else if (st_field_is_string(field))
		add_string(buf, field, bytes, size);
	else
		add_array(buf, bytes, size, field->width);
}

bool st_buf_add_key(struct st_buf *buf, const struct st_sample *sample, unsigned int nr)
{
	const struct st_kept *kept = st_sample_values(sample);

	if (!sample->values_size || nr == ST_MAX_KEYS || !kept->shown.keys[nr])
		return false;
	add_field(buf, sample, kept->shown.keys[nr]);
	return true;
}

void st_buf_add_values(struct st_buf *buf, const struct st_sample *sample)
{
	const struct st_shown *shown = &((const struct st_kept *)st_sample_values(sample))->shown;
	const struct st_field *field, *const *key;

	if (!sample->values_size)
		return;
	st_for_each_field(field, shown->fields ?: st_no_fields) {
		st_buf_add(buf, " ", 1);
		add_field(buf, sample, field);
	}
	for_each_key(key, shown) {
		if (shown->fields && st_field_is_recorded(*key))
			continue;
		st_buf_add(buf, " ", 1);
		add_field(buf, sample, *key);
	}
	for_each_key(key, shown)
		st_buf_printf(buf, key == shown->keys ? " [key=%s" : "+%s", (*key)->name);
	if (shown->keys[0])
		st_buf_add(buf, "]", 1);
}
