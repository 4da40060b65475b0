/* SPDX-License-Identifier: GPL-2.0 */
/* A source describes a hit in a record, and an event's fields say where its values lie in that. */
#ifndef STACKTAP_CORE_FIELD_H
#define STACKTAP_CORE_FIELD_H

#include <linux/types.h>

/* This is room for a path of PATH_MAX, and for any trace event that a page of 4 KB holds. */
#define ST_MAX_RECORD	4352

enum st_field_type {
	ST_NUMBER,
	ST_WORD,		/* a number, or perhaps an address in the kernel */
	ST_POINTER,
	ST_STRING,
	ST_USER_STRING,		/* it has no bytes if it was NULL, and no NUL if it was cut */
	ST_ARRAY,		/* of numbers */
};

enum st_field_place {
	ST_IN_PLACE,
	ST_DATA_LOC,		/* 32 bits say where: the length, and below it the offset */
	ST_REL_LOC,		/* the same, with an offset from the end of those bits */
	/* The rest are the running task's, and in no record. */
	ST_TASK_COMM,
	ST_TASK_PID,
	ST_TASK_CPU,
};

struct st_field {
	const char *name;
	const char *c_type;
	u16 offset;
	u16 size;
	u8 type;
	u8 place;
	u8 width;		/* of an array's elements; of a number's type, if not @size */
	bool is_signed;
};

/* The fields of a struct of 64-bit numbers. */
#define ST_FIELD(record, member, text, how, ...) \
	{ .name = text, .offset = offsetof(record, member), .size = sizeof(u64), .type = how, \
	  __VA_ARGS__ }

/* Fields are in arrays that end in one with no name.  This is such an array. */
extern const struct st_field st_no_fields[];

#define st_for_each_field(field, fields)	for (field = (fields); field->name; field++)

/* What is known of one hit. */
struct st_values {
	const void *record;
	u32 size;
	u32 unknown;		/* a bit for each 64 bits of @record that could not be had */
	const char *comm;
	s32 pid;
	u32 cpu;
};

static inline bool st_field_is_number(const struct st_field *field)
{
	return field->type <= ST_POINTER;
}

static inline bool st_field_is_string(const struct st_field *field)
{
	return field->type == ST_STRING || field->type == ST_USER_STRING;
}

static inline bool st_field_is_recorded(const struct st_field *field)
{
	return field->place < ST_TASK_COMM;
}

/* All of these are for any context. */

/* One of @fields, or else one that every event has; or NULL. */
const struct st_field *st_field_find(const struct st_field *fields, const char *name, size_t len);

/* A field's bytes and their number; or NULL if its value is unknown. */
const void *st_field_bytes(const struct st_field *field, const struct st_values *values,
			   size_t *len);

/* The number of @size bytes at @from, which need not be aligned. */
u64 st_load_number(const void *from, size_t size, bool is_signed);

/* Get the value of a field that is a number.  Returns false if it is unknown. */
bool st_field_number(const struct st_field *field, const struct st_values *values, u64 *number);

#endif
