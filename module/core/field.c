// SPDX-License-Identifier: GPL-2.0
/* Finding a field, and its value.  No place in a record is believed until it has been checked. */
#include <linux/bitops.h>
#include <linux/sched.h>
#include <linux/string.h>
#include "field.h"

const struct st_field st_no_fields[1];

#define TASK_FIELD(text, how, where) \
	{ .name = text, .size = sizeof(u32), .type = how, .place = where, .is_signed = true }

static const struct st_field task_fields[] = {
	TASK_FIELD("COMM", ST_STRING, ST_TASK_COMM),
	TASK_FIELD("comm", ST_STRING, ST_TASK_COMM),
	TASK_FIELD("common_pid", ST_NUMBER, ST_TASK_PID),
	TASK_FIELD("pid", ST_NUMBER, ST_TASK_PID),
	TASK_FIELD("CPU", ST_NUMBER, ST_TASK_CPU),
	TASK_FIELD("common_cpu", ST_NUMBER, ST_TASK_CPU),
	TASK_FIELD("cpu", ST_NUMBER, ST_TASK_CPU),
	{}
};

static const struct st_field *find(const struct st_field *fields, const char *name, size_t len)
{
	const struct st_field *field;

	st_for_each_field(field, fields)
		if (!strncmp(field->name, name, len) && !field->name[len])
			return field;
	return NULL;
}

const struct st_field *st_field_find(const struct st_field *fields, const char *name, size_t len)
{
	return find(fields, name, len) ?: find(task_fields, name, len);
}

u64 st_load_number(const void *from, size_t size, bool is_signed)
{
	const union __packed {
		u8 u8;
		u16 u16;
		u32 u32;
		u64 u64;
	} *number = from;

	switch (size) {
	case sizeof(u8):
		return is_signed ? (u64)(s8)number->u8 : number->u8;
	case sizeof(u16):
		return is_signed ? (u64)(s16)number->u16 : number->u16;
	case sizeof(u32):
		return is_signed ? (u64)(s32)number->u32 : number->u32;
	default:
		return number->u64;
	}
}

static const void *task_bytes(const struct st_field *field, const struct st_values *values,
			      size_t *len)
{
	if (field->place == ST_TASK_COMM) {
		*len = TASK_COMM_LEN;
		return values->comm;
	}
	return field->place == ST_TASK_PID ? (const void *)&values->pid : &values->cpu;
}

const void *st_field_bytes(const struct st_field *field, const struct st_values *values,
			   size_t *len)
{
	u32 offset = field->offset, end = offset + field->size, loc;

	*len = field->size;
	if (!st_field_is_recorded(field))
		return task_bytes(field, values, len);
	if (end > values->size || (values->unknown && values->unknown & BIT(offset / sizeof(u64))))
		return NULL;
	if (field->place == ST_IN_PLACE)
		return values->record + offset;

	loc = st_load_number(values->record + offset, sizeof(loc), false);
	offset = (u16)loc + (field->place == ST_REL_LOC ? end : 0);
	*len = loc >> 16;
	return offset + *len <= values->size ? values->record + offset : NULL;
}

bool st_field_number(const struct st_field *field, const struct st_values *values, u64 *number)
{
	size_t len;
	const void *bytes = st_field_bytes(field, values, &len);

	if (bytes)
		*number = st_load_number(bytes, len, field->is_signed);
	return bytes;
}
