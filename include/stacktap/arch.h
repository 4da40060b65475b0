/* SPDX-License-Identifier: GPL-2.0 */
/* The contract that each folder of arch/ fulfils. */
#ifndef STACKTAP_ARCH_H
#define STACKTAP_ARCH_H

#include <linux/ptrace.h>
#include <stacktap/walk.h>

/*
 * The folder's capture.h defines struct st_regs and
 *
 *	static __always_inline void st_capture_regs(struct st_regs *regs);
 *
 * which reads the PC in inline assembly, so that all of @regs describes one
 * frame: that of the function into which it is inlined.
 */
#include <capture.h>

/*
 * Walk the kernel stack from @regs, whose frame is still live.  That frame is
 * the sampler's own, so the first one added to @trace is its caller.
 *
 * Any context.  Interrupts are masked, and no CPU is ever in two walks at once.
 */
enum st_end st_walk_kernel(const struct st_regs *regs, struct st_trace *trace);

/*
 * Likewise from kernel code that an interrupt has stopped, on this CPU and with
 * these registers.  Its PC is the first frame.
 */
enum st_end st_walk_interrupted(const struct pt_regs *regs, struct st_trace *trace);

/* Likewise from a function's entry.  The function may have run since, but not its caller. */
enum st_end st_walk_entry(const struct st_stopped *entry, struct st_trace *trace);

/*
 * Likewise for another task, from the switch that took it off its CPU.  Its stack stays
 * allocated, but if the task runs meanwhile, it may hold anything.
 */
enum st_end st_walk_switched(const struct task_struct *task, struct st_trace *trace);

#define ST_KERNEL_ARGS	6

/* Get those registers, and the function's first words of arguments, under a kprobe. */
void st_read_entry(const struct pt_regs *regs, struct st_stopped *entry,
		   unsigned long args[ST_KERNEL_ARGS]);

/* What a system call returns, given what the tracepoint of its exit says. */
#ifndef st_syscall_result
#define st_syscall_result(regs, ret)	(ret)
#endif

/* Whether 32-bit code passes a 64-bit number in a pair of registers that starts at an even one. */
#ifndef ST_ALIGNS_PAIRS
#define ST_ALIGNS_PAIRS	true
#endif

/* Why the tracepoint of this bare name is unsafe here, as a clause; or NULL.  Any context. */
const char *st_arch_hazard(const char *name);
/* The same for a kprobe, which is registered but disabled.  May sleep. */
struct kprobe;
const char *st_arch_kprobe_hazard(const struct kprobe *kp);

/* What to change in a kernel that is known not to unwind, as a clause; or NULL.  Any context. */
const char *st_arch_advice(void);

/* Learn what walks need.  May sleep.  A failure has said why in the kernel log. */
int st_arch_init(void);
void st_arch_exit(void);

#endif
