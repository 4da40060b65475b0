/* SPDX-License-Identifier: GPL-2.0 */
/* stacktap-top does for the board's command what busybox cannot: it reads programs' symbols. */
#ifndef TOP_TOP_H
#define TOP_TOP_H

#include <stdio.h>
#include <stacktap/build_id.h>
#include "scripts/lib/alloc.h"

/* util.c.  Whatever returns memory ends the program if there is none, and the caller frees it. */

__printf(1, 2) _Noreturn void st_die(const char *fmt, ...);

/* To and from the text in which the module writes names. */
char *st_escape(const char *bytes, size_t len);
char *st_unescape(const char *text);

/* program.c */

struct st_program;

struct st_function {
	char *name;		/* escaped, and the caller's to free; or NULL */
	u64 start;		/* in the file */
};

/* NULL unless @bytes are ELF with the build id @hex, "-" for none.  NULL takes any. */
struct st_program *st_read_program(const u8 *bytes, size_t size, const char *hex);
void st_free_program(struct st_program *program);

/* Returns false if no function can be made out at @offset, which may be a return address. */
bool st_find_function(struct st_program *program, u64 offset, bool returns,
		      struct st_function *function);

/* files.c */

/* As st_read_program(), for the file at @path.  The program is never freed. */
struct st_program *st_get_program(const char *path, const char *hex);

/* process.c */

struct st_process;

/* The current directory is /proc.  A process that is gone or stuck has no files. */
struct st_process *st_open_process(int tid);
void st_close_process(struct st_process *process);

/* The program that @process maps under the name @path; NULL if there is none, or more than one. */
struct st_program *st_process_program(struct st_process *process, const char *path);

/* tally.c */

enum st_kind { ST_EVENT, ST_THREAD, ST_FUNCTION, ST_STACK };

struct st_row {
	const struct st_row *event;	/* NULL in an event's own row */
	enum st_kind kind;
	char *text;
	u64 self;
	u64 total;
	size_t line;			/* the last that has added to @total */
};

/* Once it is filled, each event's row is followed by its other rows, by kind and weight. */
struct st_tally {
	struct st_row **rows;
	size_t count;
	size_t events;
	u64 lost;
	void *tree;
	void *files;
};

/* The lines of @folded that have grown since @before, each with what it has gained. */
char *st_subtract_sums(const char *folded, const char *before);

/* Both texts are taken apart. */
void st_fill_tally(struct st_tally *tally, char *folded, char *build_ids, bool stacks);
void st_free_tally(struct st_tally *tally);

/* screen.c */

/* @events is the setting of that name. */
void st_show_screen(const struct st_tally *tally, const char *events, double seconds);

/* threads.c */

/* Copy the text of the file "threads", with names for its user frames. */
void st_name_threads(FILE *from, FILE *to);

#endif
