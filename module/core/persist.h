/* SPDX-License-Identifier: GPL-2.0 */
/* persist: the newest samples, in RAM that outlasts a reset. */
#ifndef STACKTAP_CORE_PERSIST_H
#define STACKTAP_CORE_PERSIST_H

#include "lib/buf.h"

struct st_sample;

/* Keep a sample that is in flight on this CPU. */
void st_persist(struct st_sample *sample);

/* This CPU's room for a sample that its ring has none for.  It may have no dump. */
struct st_sample *st_persist_spare(void);

/* What the memory held at load, as text.  Any context. */
const struct st_buf *st_previous(void);

/* Empty the memory, once the load cannot fail.  Returns whether there is any.  Sleeps. */
bool st_persist_start(void);

/* At load, and after the last instance has gone. */
int st_persist_init(void);
void st_persist_exit(void);

#endif
