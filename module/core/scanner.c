// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "scanner.h"

/* Any of these ends a value that has no quotes, and it starts with none of the others. */
#define PUNCTUATION	"/,()&|\"'"
#define OPERATORS	"=<>!~"

static void spell(struct st_scanner *scanner, const char *text, size_t len)
{
	if (scanner->spelling && scanner->spelt + len <= ST_MAX_WORD) {
		memcpy(scanner->spelling + scanner->spelt, text, len);
		scanner->spelling[scanner->spelt + len] = '\0';
	}
	scanner->spelt += len;
}

static const char *skip_blanks(struct st_scanner *scanner)
{
	scanner->next += strspn(scanner->next, " \t");
	return scanner->next;
}

static size_t take(struct st_scanner *scanner, size_t len)
{
	spell(scanner, scanner->next, len);
	scanner->next += len;
	return len;
}

bool st_scan(struct st_scanner *scanner, const char *token)
{
	return take(scanner, str_has_prefix(skip_blanks(scanner), token));
}

size_t st_scan_name(struct st_scanner *scanner, const char **name)
{
	const char *end;

	*name = skip_blanks(scanner);
	for (end = *name; isascii(*end) && (isalnum(*end) || *end == '_'); end++)
		;
	return take(scanner, end - *name);
}

int st_scan_expected(struct st_scanner *scanner, const char *expected)
{
	const char *next = skip_blanks(scanner);

	if (!isascii(*next))
		return st_errorf(scanner->msg, -EINVAL,
				 "position %td of '%.200s' is not ASCII; look for a pasted dash, quote or no-break space",
				 next - scanner->start + 1, scanner->start);
	return st_errorf(scanner->msg, -EINVAL,
			 "expected %s at position %td of '%.200s', %s%.24s%s",
			 expected, next - scanner->start + 1, scanner->start,
			 *next ? "before '" : "where it ends", next, *next ? "'" : "");
}

static int refuse_field(struct st_scanner *scanner, const char *name, int len)
{
	struct st_errmsg *msg = scanner->msg;
	const struct st_field *field;
	size_t used, room;

	st_errorf(msg, 0, "%.100s has no field '%.*s'; it has", scanner->event, min(len, 64), name);
	used = strlen(msg->text);
	st_for_each_field(field, scanner->fields) {
		room = sizeof(msg->text) - used - sizeof(" more (see stacktap list -v), COMM...");
		if (strlen(field->name) + 32 > room) {
			strlcat(msg->text, " more (see stacktap list -v),", sizeof(msg->text));
			break;
		}
		used += snprintf(msg->text + used, room, " %s,", field->name);
	}
	strlcat(msg->text, " COMM, CPU and common_pid", sizeof(msg->text));
	return -EINVAL;
}

int st_scan_field(struct st_scanner *scanner, const struct st_field **field)
{
	const char *name;
	size_t len = st_scan_name(scanner, &name);

	*field = NULL;
	if (!len)
		return st_scan_expected(scanner, "a field's name");
	if (!scanner->fields)
		return 0;
	*field = st_field_find(scanner->fields, name, len);
	return *field ? 0 : refuse_field(scanner, name, len);
}

static bool is_bare(char c)
{
	return isascii(c) && isgraph(c) && !strchr(PUNCTUATION, c);
}

/* Returns the next byte of a value, which is a NUL only if it was written as \x00. */
static char take_byte(struct st_scanner *scanner, bool first)
{
	const char *next = scanner->next;
	char escape[sizeof("\\xNN")];
	u8 byte;

	if (strstarts(next, "\\x") && isxdigit(next[2]) && isxdigit(next[3]) &&
	    !kstrtou8((char []){ next[2], next[3], '\0' }, 16, &byte))
		scanner->next += strlen("\\xNN");
	else
		byte = *scanner->next++;
	if (is_bare(byte) && byte != '\\' && !(first && strchr(OPERATORS, byte)))
		spell(scanner, (const char *)&byte, 1);
	else
		spell(scanner, escape, snprintf(escape, sizeof(escape), "\\x%02x", byte));
	return byte;
}

int st_scan_value(struct st_scanner *scanner, char *value)
{
	char first = *skip_blanks(scanner), quote = first == '"' || first == '\'' ? first : '\0';
	size_t len;

	if (first == '/')
		return st_scan_expected(scanner, "a value, in quotes if it has a slash,");
	if (!quote && (!is_bare(first) || strchr(OPERATORS, first)))
		return st_scan_expected(scanner, "a value");
	scanner->next += !!quote;
	for (len = 0; quote ? *scanner->next != quote : is_bare(*scanner->next); len++) {
		if (!*scanner->next)
			return st_scan_expected(scanner, "a closing quote");
		if (len == ST_MAX_STRING)
			return st_errorf(scanner->msg, -E2BIG, "a string has at most %d bytes",
					 ST_MAX_STRING);
		value[len] = take_byte(scanner, !len);
		if (!value[len])
			return st_errorf(scanner->msg, -EINVAL, "a string cannot hold \\x00");
	}
	value[len] = '\0';
	scanner->next += !!quote;
	if (!len)
		spell(scanner, "\"\"", 2);
	return 0;
}
