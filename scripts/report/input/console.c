// SPDX-License-Identifier: GPL-2.0
/*
 * A log may have any line ends, a terminal's escapes, a time before each line,
 * and the kernel's messages at any point.
 */
#include <fnmatch.h>
#include <string.h>
#include "console.h"

/* Two stacks of the greatest depth, with long paths, take far less. */
#define MAX_LINE	(4 << 20)
#define MAX_GAP		(64 << 20)

#define ESC		0x1b
#define DIGITS		"0123456789"
#define BOM		"\xef\xbb\xbf"
#define BOM_SIZE	3
#define MIN_STAMP	9
#define MIN_SURE_STAMP	13
#define MAX_STAMP	40
#define COMM_SIZE	16
#define CRASH_TAG	"stacktap: crash_dump:"

static int next_byte(struct st_console *console)
{
	if (console->offset - console->sample_offset >= MAX_GAP)
		console->fault = "no sample has come in 64 MB of text";
	if (console->fault)
		return EOF;
	console->offset++;
	if (!console->ahead_size)
		return getc_unlocked(console->input);
	console->ahead_size--;
	return *console->ahead++;
}

/* Our formats are ASCII, so UTF-16 differs only by its mark and its NULs. */
static int next_char(struct st_console *console)
{
	int c = console->pushed_back;

	console->pushed_back = 0;
	while (!c || (c >= 0x80 && console->offset <= BOM_SIZE))
		c = next_byte(console);
	return c;
}

/*
 * The board escapes ESC in names, so each is the terminal's own, in one of ECMA-48's
 * shapes.  Return what follows.
 */
static int skip_escape(struct st_console *console)
{
	int c = next_char(console);
	int first_final = c == '[' ? '@' : '0';

	if (c == ']') {
		do
			c = next_char(console);
		while (c >= ' ');
		return c == '\a' ? next_char(console) : c;
	}
	if (c == '[')
		c = next_char(console);
	while (c >= ' ' && c < first_final)
		c = next_char(console);
	return c >= first_final ? next_char(console) : c;
}

/* LF, CR LF, CR CR LF, LF CR and CR are each one line end.  Return whether this CR makes one. */
static bool take_cr(struct st_console *console)
{
	bool after_lf = console->after_lf;
	int c = next_char(console);

	console->blank_due = c == '\r' && !after_lf;
	while (c == '\r')
		c = next_char(console);
	console->blank_due &= c != '\n';
	console->after_lf = c == '\n';
	console->pushed_back = c == '\n' ? 0 : c;
	return c == '\n' || !after_lf;
}

/* Return false at the end of the input. */
static bool append_chars(struct st_console *console)
{
	if (console->blank_due) {
		console->blank_due = false;
		return true;
	}
	for (;;) {
		int c = next_char(console);

		while (c == ESC)
			c = skip_escape(console);
		if (c == '\r' && !take_cr(console))
			continue;
		if (c == '\r')
			return true;
		console->after_lf = c == '\n';
		if (c == '\n' || c == EOF)
			return c != EOF;
		if (console->len == MAX_LINE)
			console->fault = "a line is longer than 4 MB";
		else
			console->line[console->len++] = c;
	}
}

/* "[%5lu.%06lu]", and then a space or the caller's id. */
static bool is_printk_time(const char *text)
{
	const char *seconds = text + 1 + strspn(text + 1, " ");
	const char *dot = seconds + strspn(seconds, DIGITS);

	return dot > seconds && dot - text > 5 && *dot == '.' && strspn(dot + 1, DIGITS) == 6 &&
	       dot[7] == ']' && strchr(" [", dot[8]);
}

/* After a sample's head comes a frame or a blank line, unless those have times too. */
static bool may_be_head(struct st_console *console)
{
	int c = next_char(console);

	console->pushed_back = c;
	return !console->had_time && c != '[' && c != EOF && c != ESC;
}

/* As in "[12:00:00] ", or with a fraction or a date.  A thread may have a short one in its name. */
static size_t length_of_log_time(struct st_console *console, const char *text)
{
	size_t len = *text == '[' ? strcspn(text, "];") : 0;
	char stamp[MAX_STAMP];

	if (len < MIN_STAMP || len >= MAX_STAMP || text[len] != ']' || is_printk_time(text))
		return 0;
	snprintf(stamp, len, "%s", text + 1);
	if (fnmatch("*[0-9]:[0-5][0-9]:[0-5][0-9]*", stamp, 0) &&
	    (len + 1 < COMM_SIZE || stamp[strspn(stamp, DIGITS " .")]))
		return 0;
	if (len < MIN_SURE_STAMP && may_be_head(console))
		return 0;
	return len + 1 + (text[len + 1] == ' ');
}

/* Whatever a log puts before the tag goes too.  In any other line it would be part of a path. */
static size_t length_of_crash_tag(const char *text)
{
	const char *tag = strstr(text, CRASH_TAG);

	if (!tag || strcspn(text, "(;") < (size_t)(tag - text))
		return 0;
	tag += strlen(CRASH_TAG);
	return tag + strspn(tag, " ") - text;
}

/* The board starts no line with a mark of byte order, a space or a '#'. */
static size_t length_of_prefix(struct st_console *console, const char *text, bool starts_line)
{
	size_t len = length_of_log_time(console, text);

	console->had_time = len;
	if (!starts_line)
		return len;
	if (!strncmp(text + len, BOM, BOM_SIZE))
		len += BOM_SIZE;
	len += strspn(text + len, " ");
	return strncmp(text + len, "# ", 2) ? len : len + 2;
}

static bool append_line(struct st_console *console)
{
	size_t start = console->len, stamp;
	char *part = console->line + start;
	bool more;

	console->is_unended = !append_chars(console);
	more = !console->is_unended || console->len > start;
	console->line[console->len] = '\0';
	stamp = length_of_crash_tag(part) ?: length_of_prefix(console, part, !start);
	if (stamp) {
		console->len -= stamp;
		memmove(part, part + stamp, console->len - start + 1);
	}
	return more && !console->fault;
}

static void trim(struct st_console *console)
{
	while (console->len && strchr(" \t", console->line[console->len - 1]))
		console->line[--console->len] = '\0';
}

bool st_read_line(struct st_console *console)
{
	console->line = console->line ?: st_alloc(MAX_LINE + 1);
	console->line_offset = console->offset - !!console->pushed_back;
	console->len = 0;
	if (!append_line(console))
		return false;
	trim(console);
	return true;
}

bool st_mend_line(struct st_console *console)
{
	bool mended = false;

	for (char *at = console->line; (at = strchr(at, '['));) {
		if (!is_printk_time(at)) {
			at++;
			continue;
		}
		console->len = at - console->line;
		mended = append_line(console);
		if (!mended)
			break;
	}
	trim(console);
	return mended;
}
