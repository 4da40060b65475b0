// SPDX-License-Identifier: GPL-2.0
/*
 * The files that a live process maps.  Its links in map_files lead to those very files, even
 * in a container, or if they have since been replaced or mounted over.
 */
#include <glob.h>
#include <limits.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include "top.h"

#define DELETED		" (deleted)"
#define LOCK_SECONDS	5

struct mapped_file {
	char *path;
	const char **links;	/* of all the mappings with that path, until it is asked for */
	size_t count;
	struct st_program *program;
};

struct st_process {
	glob_t links;
	void *files;
};

/* A file may be deleted between its snapshot and now, so that tells no two paths apart. */
static char *copy_path(const char *path)
{
	size_t len = strlen(path);

	if (len > strlen(DELETED) && !strcmp(path + len - strlen(DELETED), DELETED))
		len -= strlen(DELETED);
	return st_format("%.*s", (int)len, path);
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct mapped_file *)a)->path, ((const struct mapped_file *)b)->path);
}

static void free_file(void *node)
{
	struct mapped_file *file = node;

	free(file->path);
	free(file->links);
	free(file);
}

static void add_link(struct st_process *process, const char *link)
{
	struct mapped_file *file, *known;
	char path[PATH_MAX] = "";

	if (readlink(link, path, sizeof(path) - 1) < 0)
		return;
	file = st_alloc(sizeof(*file));
	file->path = copy_path(path);
	known = *(struct mapped_file **)st_must_have(tsearch(file, &process->files, by_path), 0);
	if (known != file)
		free_file(file);
	known->links = st_grow(known->links, known->count, sizeof(*known->links));
	known->links[known->count++] = link;
}

/* A stuck driver may hold the mmap lock, and only a fatal signal ends procfs's wait for that. */
static bool can_list(const char *pattern)
{
	pid_t child = fork();
	glob_t links;
	int status;

	if (!child) {
		signal(SIGALRM, SIG_DFL);
		alarm(LOCK_SECONDS);
		_exit(glob(pattern, GLOB_NOSORT, NULL, &links));
	}
	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

struct st_process *st_open_process(int tid)
{
	struct st_process *process = st_alloc(sizeof(*process));
	char *pattern = st_format("%d/map_files/*", tid);

	if (can_list(pattern) && !glob(pattern, GLOB_NOSORT, NULL, &process->links))
		for (size_t i = 0; i < process->links.gl_pathc; i++)
			add_link(process, process->links.gl_pathv[i]);
	free(pattern);
	return process;
}

void st_close_process(struct st_process *process)
{
	if (!process)
		return;
	tdestroy(process->files, free_file);
	globfree(&process->links);
	free(process);
}

/* Two versions of a library may be mapped at once, and a frame does not say which is its own. */
static bool is_one_file(const struct mapped_file *file)
{
	struct stat first, other;

	if (stat(file->links[0], &first))
		return false;
	for (size_t i = 1; i < file->count; i++)
		if (stat(file->links[i], &other) || other.st_dev != first.st_dev ||
		    other.st_ino != first.st_ino)
			return false;
	return true;
}

struct st_program *st_process_program(struct st_process *process, const char *path)
{
	struct mapped_file key = { .path = copy_path(path) }, *file;
	struct mapped_file **found = tfind(&key, &process->files, by_path);

	free(key.path);
	if (!found)
		return NULL;
	file = *found;
	if (file->count && is_one_file(file))
		file->program = st_get_program(file->links[0], NULL);
	file->count = 0;
	return file->program;
}
