/* SPDX-License-Identifier: GPL-2.0 */
/* The reader of an instance's rings.  There is at most one at a time. */
#ifndef STACKTAP_CORE_READER_H
#define STACKTAP_CORE_READER_H

#include <linux/poll.h>

struct st_format;
struct st_instance;
struct st_reader;

/*
 * Make @instance's reader, or return an ERR_PTR().  Unless it @consumes, the samples stay in
 * the rings, and it reads only while enable is 0.  Sleeps, and needs the instance's lock.
 */
struct st_reader *st_reader_create(struct st_instance *instance, const struct st_format *format,
				   bool consumes);

/* These three sleep, and take the instance's lock themselves. */
void st_reader_destroy(struct st_reader *reader);
ssize_t st_reader_read(struct st_reader *reader, char __user *to, size_t len, bool blocks);
__poll_t st_reader_poll(struct st_reader *reader, struct file *file, poll_table *table);

/* The rings are about to change under the reader, if there is one.  Needs the instance's lock. */
void st_reader_release_rings(struct st_instance *instance);

#endif
