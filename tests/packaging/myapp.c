// SPDX-License-Identifier: GPL-2.0
/* The manual's program: it computes, writes to the current directory and sleeps, until killed. */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>
#include <sys/times.h>

#define FRAME	__attribute__((__noipa__))

/* In clock ticks, so that a slow machine spends the same time here as a fast one. */
static FRAME void compute(void)
{
	clock_t start = times(NULL);

	while (times(NULL) - start < 4)
		for (int i = 0; i < 100000; i++)
			asm volatile("");
}

/* The file's size is the number of rounds so far. */
static FRAME void save(int fd)
{
	if (write(fd, ".", 1) < 0 || fsync(fd))
		err(1, "cannot write");
}

/* There is no such file. */
static FRAME void reload(void)
{
	close(open("myapp.conf", O_RDONLY));
}

static FRAME void rest(void)
{
	usleep(20000);
}

int main(void)
{
	int fd = open("state", O_WRONLY | O_CREAT, 0600);

	for (;;) {
		compute();
		save(fd);
		reload();
		rest();
	}
}
