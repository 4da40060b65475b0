/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's helpers for text, on top of the C library's. */
#ifndef SHIM_TEXT_H
#define SHIM_TEXT_H

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include "containers.h"

struct seq_file {
	FILE *file;
};

#define seq_printf(seq, ...)	fprintf((seq)->file, __VA_ARGS__)
#define scnprintf		snprintf
#define seq_puts(seq, text)	fputs(text, (seq)->file)
#define seq_putc(seq, c)	fputc(c, (seq)->file)

/* The two differ only in brackets, which no event's name may hold. */
#define match_wildcard(pattern, text)	(!fnmatch(pattern, text, FNM_NOESCAPE))

#define glob_match			match_wildcard

#define skip_spaces(text)		((text) + strspn(text, " \t\n\v\f\r"))
#define strstarts(text, prefix)		(!strncmp(text, prefix, strlen(prefix)))
#define str_has_prefix(text, prefix)	(strstarts(text, prefix) ? strlen(prefix) : 0)

static inline long strscpy(char *to, const char *from, size_t size)
{
	size_t len = strnlen(from, size);

	memcpy(to, from, len);
	if (size)
		to[len - (len == size)] = '\0';
	return len < size ? (long)len : -E2BIG;
}

static inline void strlcat(char *to, const char *from, size_t size)
{
	strscpy(to + strlen(to), from, size - strlen(to));
}

/* Only of digits that fit. */
static inline int kstrtou8(const char *text, unsigned int base, u8 *to)
{
	*to = strtol(text, NULL, base);
	return 0;
}

static inline char *strim(char *text)
{
	size_t len = strlen(text);

	while (len && isspace((u8)text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, " \t\n\v\f\r");
}

static inline int kstrtoll(const char *text, unsigned int base, long long *to)
{
	char *end;

	errno = 0;
	*to = strtoll(text, &end, base);
	return end == text || *end ? -EINVAL : -errno;
}

#define kstrtos64	kstrtoll

static inline int kstrtou64(const char *text, unsigned int base, u64 *to)
{
	char *end;

	errno = 0;
	*to = strtoull(text, &end, base);
	return !isdigit((u8)*text) || *end ? -EINVAL : -errno;
}

static inline int kstrtouint(const char *text, unsigned int base, unsigned int *to)
{
	u64 wide;
	int err = kstrtou64(text, base, &wide);

	*to = wide;
	return !err && *to != wide ? -ERANGE : err;
}

static inline int kstrtoint(const char *text, unsigned int base, int *to)
{
	long long wide;
	int err = kstrtoll(text, base, &wide);

	*to = wide;
	return !err && *to != wide ? -ERANGE : err;
}

static inline int kstrtobool(const char *text, bool *to)
{
	*to = *text == '1';
	return *to || *text == '0' ? 0 : -EINVAL;
}

/* One CPU, and no range. */
static inline int cpulist_parse(const char *text, struct cpumask *mask)
{
	int cpu;

	if (kstrtoint(text, 10, &cpu) || cpu < 0 || cpu > 31)
		return -EINVAL;
	mask->bits = 1U << cpu;
	return 0;
}

/* Only escapes of two hexadecimal digits. */
static inline void unescape_hex(const char *from, char *to, size_t size)
{
	for (; *from && --size; from++) {
		if (strstarts(from, "\\x") && isxdigit((u8)from[2]) && isxdigit((u8)from[3])) {
			*to++ = strtol((char[]){ from[2], from[3], 0 }, NULL, 16);
			from += 3;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
}

#define string_unescape(from, to, size, flags)	unescape_hex(from, to, size)

#endif
