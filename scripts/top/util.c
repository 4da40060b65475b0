// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include "top.h"

void st_die(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	fputs("stacktap: ", stderr);
	vfprintf(stderr, fmt, args);
	fputc('\n', stderr);
	va_end(args);
	exit(EXIT_FAILURE);
}

void *st_must_have(void *memory)
{
	if (!memory)
		st_die("out of memory");
	return memory;
}

char *st_format(const char *fmt, ...)
{
	va_list args;
	char *text;
	int len;

	va_start(args, fmt);
	len = vasprintf(&text, fmt, args);
	va_end(args);
	return st_must_have(len < 0 ? NULL : text);
}

char *st_escape(const char *bytes)
{
	char *text = st_must_have(calloc(4, strlen(bytes) + 1)), *end = text;

	for (; *bytes; bytes++) {
		if (*bytes > ' ' && *bytes <= '~' && *bytes != '\\' && *bytes != ';')
			*end++ = *bytes;
		else
			end += sprintf(end, "\\x%02x", (u8)*bytes);
	}
	return text;
}

char *st_unescape(const char *text)
{
	char *bytes = st_must_have(calloc(1, strlen(text) + 1)), *end = bytes;

	for (; *text; text++, end++) {
		if (*text == '\\' && text[1] == 'x' && strspn(text + 2, "0123456789abcdef") >= 2) {
			*end = strtol((char []){ text[2], text[3], 0 }, NULL, 16);
			text += 3;
		} else {
			*end = *text;
		}
	}
	return bytes;
}
