// SPDX-License-Identifier: GPL-2.0
/* What the walker must know of the running kernel: its stack, its entry code and its memory. */
#include <linux/ftrace.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <abi/switch_context.h>
#include <asm/traps.h>
#include <stacktap/arch.h>
#include <stacktap/memory.h>
#include "insn.h"
#include "walk.h"

#ifdef CONFIG_FUNCTION_TRACER
#define TRACER_START	MCOUNT_ADDR
#define TRACER_SIZE	512
#else
#define TRACER_START	0
#define TRACER_SIZE	0
#endif

/* mfcr, mtcr, psrclr and psrset, with the first half of each in the low bits. */
#define CONTROL_MASK	0xe000fc00
#define CONTROL_INSN	0x6000c000

static_assert(offsetof(struct pt_regs, lr) == ST_REGS_LR);
static_assert(offsetof(struct pt_regs, pc) == ST_REGS_PC);
static_assert(offsetof(struct pt_regs, sr) == ST_REGS_SR);
static_assert(offsetof(struct pt_regs, usp) == ST_REGS_SP);
static_assert(offsetof(struct pt_regs, regs[ST_FP - 4]) == ST_REGS_FP);
static_assert(offsetof(struct pt_regs, regs[ST_T1 - 4]) == ST_REGS_T1);
static_assert(sizeof(struct pt_regs) == ST_REGS_SIZE);

static bool is_low_ram(unsigned long addr)
{
	return addr >= PAGE_OFFSET && addr < (unsigned long)high_memory &&
	       pfn_valid(PFN_DOWN(__pa(addr)));
}

/* Modules share the vmalloc area with devices' registers. */
static bool is_mapped_ram(unsigned long addr)
{
	struct page *page;

	if (addr < VMALLOC_START || addr >= VMALLOC_END)
		return false;
	page = vmalloc_to_page((void *)addr);
	return page && pfn_valid(page_to_pfn(page));
}

/* @addr may be any word that lay on a stack.  @size is less than a page. */
static bool fetch_code(void *to, unsigned long addr, size_t size)
{
	unsigned long last = addr + size - 1;
	bool one_page = PFN_DOWN(addr) == PFN_DOWN(last);

	/* Low memory is mapped without the TLB, and never faults. */
	if (likely(is_low_ram(addr) && (one_page || is_low_ram(last)))) {
		memcpy(to, (void *)addr, size);
		return true;
	}
	return is_mapped_ram(addr) && (one_page || is_mapped_ram(last)) &&
	       st_read_text(to, addr, size);
}

static struct st_text text __read_mostly = { .fetch = fetch_code };

enum st_end st_walk_kernel(const struct st_regs *regs, struct st_trace *trace)
{
	unsigned long task = (unsigned long)task_stack_page(current);
	struct st_range stack = { regs->fp, task + THREAD_SIZE };

	if (!IS_ENABLED(CONFIG_FRAME_POINTER))
		return ST_END_NO_INFO;
	if (regs->fp - task >= THREAD_SIZE)
		return ST_END_BOUNDS;
	return st_walk_records(&text, stack, !current->pid, regs->fp, trace);
}

static enum st_end stop_at(unsigned long pc, struct st_trace *trace)
{
	return st_trace_add(trace, pc | ST_FRAME_EXACT) ? ST_END_NO_INFO : ST_END_DEPTH;
}

enum st_end st_walk_interrupted(const struct pt_regs *regs, struct st_trace *trace)
{
	unsigned long task = (unsigned long)task_stack_page(current);
	struct st_range stack = { (unsigned long)regs, task + THREAD_SIZE };

	if (IS_ENABLED(CONFIG_FRAME_POINTER) && stack.low - task < THREAD_SIZE)
		return st_walk_from_exception(&text, stack, !current->pid, trace);
	return stop_at(regs->pc, trace);
}

enum st_end st_walk_entry(const struct st_stopped *entry, struct st_trace *trace)
{
	unsigned long task = (unsigned long)task_stack_page(current);
	struct st_range stack = { entry->sp, task + THREAD_SIZE };

	if (IS_ENABLED(CONFIG_FRAME_POINTER) && stack.low - task < THREAD_SIZE)
		return st_walk_from_entry(&text, stack, !current->pid, entry, trace);
	return stop_at(entry->pc, trace);
}

/* It is as if __switch_to() had just been entered, which has no frame to show. */
enum st_end st_walk_switched(const struct task_struct *task, struct st_trace *trace)
{
	const struct switch_stack *saved = (void *)READ_ONCE(task->thread.sp);
	unsigned long low = (unsigned long)task_stack_page(task), *first = trace->next;
	struct st_range stack = { low, low + THREAD_SIZE };
	struct st_stopped entry = {};
	enum st_end end;

	if (!IS_ENABLED(CONFIG_FRAME_POINTER))
		return ST_END_NO_INFO;
	if (!st_range_holds(&stack, (unsigned long)saved, sizeof(*saved)))
		return ST_END_BOUNDS;
	stack.low = (unsigned long)(saved + 1);
	entry.lr = saved->r15;
	entry.fp = saved->r8;
	end = st_walk_from_entry(&text, stack, false, &entry, trace);
	st_trace_drop(trace, first);
	return end;
}

/* The kernel's registers are saved right below its SP. */
void st_read_entry(const struct pt_regs *regs, struct st_stopped *entry,
		   unsigned long args[ST_KERNEL_ARGS])
{
	*entry = (struct st_stopped){
		.pc = regs->pc,
		.lr = regs->lr,
		.sp = (unsigned long)(regs + 1),
		.fp = regs->regs[ST_FP - 4],
		.at_entry = true,
	};
	args[0] = regs->a0;
	args[1] = regs->a1;
	args[2] = regs->a2;
	args[3] = regs->a3;
	st_read_stack_args(args + 4, ST_KERNEL_ARGS - 4, entry->sp);
}

const char *st_arch_advice(void)
{
	if (IS_ENABLED(CONFIG_FRAME_POINTER))
		return NULL;
	return "enable CONFIG_FRAME_POINTER, with a compiler that has -mbacktrace";
}

const char *st_arch_hazard(const char *name)
{
	return NULL;
}

const char *st_arch_kprobe_hazard(const struct kprobe *kp)
{
	if (!strcmp(kp->symbol_name, "_mcount"))
		return "the kernel's own kprobe handler runs it";
	if ((kp->opcode & CONTROL_MASK) == CONTROL_INSN)
		return "it starts at a control register, which a single step would change";
	return NULL;
}

/* The end of the routine that starts at @addr, or zero if it has another name. */
static unsigned long find_irq_entry_end(unsigned long addr)
{
	char name[KSYM_SYMBOL_LEN];
	unsigned long size;

	sprint_symbol(name, addr);
	return sscanf(name, "csky_irq+0x0/%lx", &size) == 1 ? addr + size : 0;
}

/* No symbol of entry.S is exported, but its first routine and its last have vectors. */
static struct st_range find_entry_code(void)
{
	const unsigned long *vectors = (const unsigned long *)mfcr("vbr");

	return (struct st_range){
		vectors[VEC_TLBINVALIDL], find_irq_entry_end(vectors[VEC_AUTOVEC])
	};
}

int st_arch_init(void)
{
	if (!IS_ENABLED(CONFIG_FRAME_POINTER)) {
		pr_notice("kernel stacks cannot be walked: %s\n", st_arch_advice());
		return 0;
	}

	text.tracer = (struct st_range){ TRACER_START, TRACER_START + TRACER_SIZE };
	text.entry = find_entry_code();
	/* Without it a walk could pass an exception unawares, and skip a frame. */
	if (text.entry.high - text.entry.low > PAGE_SIZE) {
		pr_err("cannot find the kernel's entry code\n");
		return -ENOENT;
	}
	return 0;
}

void st_arch_exit(void)
{
}
