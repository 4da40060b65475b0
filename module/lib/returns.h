/* SPDX-License-Identifier: GPL-2.0 */
/* Whole stacks through the trampoline of kretprobes, ours and other people's. */
#ifndef STACKTAP_LIB_RETURNS_H
#define STACKTAP_LIB_RETURNS_H

#include <linux/llist.h>
#include <stacktap/walk.h>

/*
 * Put the true return addresses into a walk of the kernel's stack, which began at @frame and
 * ended with @end.  Returns how it ends now.  Interrupts are masked.
 */
enum st_end st_unhook_returns(struct st_trace *trace, unsigned long *frame, enum st_end end);

/*
 * In a return handler, how many of the task's return addresses are for the frame that has gone.
 * @own is the handler's entry, which was made in place of the address @replaced.
 */
unsigned int st_count_spent_returns(const struct llist_node *own, unsigned long replaced);

/* Find the trampoline, at load.  If that fails, walks end at it. */
void st_returns_init(void);

#endif
