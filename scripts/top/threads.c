// SPDX-License-Identifier: GPL-2.0
/* Names for the user frames of "stacktap dump". */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include "top.h"

#define UNNAMED		" [unknown] ("

struct thread {
	int pid;
	int tid;
	struct st_process *process;	/* from its first frame that has a file */
};

/* A process's threads follow one another, and share what is known of it. */
static void read_head(struct thread *thread, const char *head)
{
	const char *slash = strrchr(head, '/'), *pid = slash;

	if (!slash)
		return;
	while (pid > head && isdigit((u8)pid[-1]))
		pid--;
	if (atoi(pid) != thread->pid) {
		st_close_process(thread->process);
		*thread = (struct thread){ .pid = atoi(pid) };
	}
	thread->tid = atoi(slash + 1);
}

/* @file is the rest of a frame's line, from its path on. */
static bool print_named(FILE *to, struct thread *thread, u64 offset, const char *file, bool returns)
{
	char *text = st_format("%.*s", (int)(strrchr(file, ')') - file), file);
	char *path = st_unescape(text);
	struct st_function function;
	struct st_program *program;

	thread->process = thread->process ?: st_open_process(thread->tid);
	program = st_process_program(thread->process, path);
	free(text);
	free(path);
	if (!program || !st_find_function(program, offset, returns, &function) || !function.name)
		return false;
	fprintf(to, "\t%llx %s+0x%llx (%s", offset, function.name, offset - function.start, file);
	free(function.name);
	return true;
}

void st_name_threads(FILE *from, FILE *to)
{
	struct thread thread = {};
	char *line = NULL, *rest;
	bool in_user = false;
	size_t room;

	while (getline(&line, &room, from) > 0) {
		u64 offset = strtoull(line, &rest, 16);
		bool returns = in_user;

		if (*line != '\t' && *line != '\n') {
			read_head(&thread, line);
			in_user = false;
		} else if (!strncmp(rest, UNNAMED, strlen(UNNAMED)) && strchr(rest, ')')) {
			rest += strlen(UNNAMED);
			in_user |= strcmp(rest, "[kernel.kallsyms])\n") != 0;
			if (*rest == '/' && print_named(to, &thread, offset, rest, returns))
				continue;
		}
		fputs(line, to);
	}
	st_close_process(thread.process);
	free(line);
}
