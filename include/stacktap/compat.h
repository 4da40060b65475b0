/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code is written for the newest kernel, and this header fills in for older
 * ones.  No test of the kernel's version stands anywhere else, though an
 * architecture may ask whether a macro of its own is defined.
 */
#ifndef STACKTAP_COMPAT_H
#define STACKTAP_COMPAT_H

#include <linux/version.h>

#define ST_KERNEL_BEFORE(major, minor)	(LINUX_VERSION_CODE < KERNEL_VERSION(major, minor, 0))

#if ST_KERNEL_BEFORE(5, 10)
#error "stacktap needs Linux 5.10 or later"
#endif

#include <linux/fs.h>
#include <linux/highmem.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kprobes.h>
#include <linux/mm_types.h>
#include <linux/module.h>
#include <linux/timer.h>
#include <linux/trace.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <stacktap/walk.h>

#if !ST_KERNEL_BEFORE(5, 14)
#include <linux/panic_notifier.h>
#endif

/* Stable kernels have gained both of these, so they go by names of our own. */
#if ST_KERNEL_BEFORE(6, 2)
#define st_timer_delete_sync	del_timer_sync
#else
#define st_timer_delete_sync	timer_delete_sync
#endif

#if ST_KERNEL_BEFORE(6, 2)
#define st_call_rcu_hurry	call_rcu
#else
#define st_call_rcu_hurry	call_rcu_hurry
#endif

#if ST_KERNEL_BEFORE(6, 17)
#define st_unbound_wq	system_unbound_wq
#else
#define st_unbound_wq	system_dfl_wq
#endif

static inline void st_hrtimer_setup(struct hrtimer *timer,
				    enum hrtimer_restart (*func)(struct hrtimer *),
				    enum hrtimer_mode mode)
{
#if ST_KERNEL_BEFORE(6, 13)
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = func;
#else
	hrtimer_setup(timer, func, CLOCK_MONOTONIC, mode);
#endif
}

static inline void st_irq_work_init(struct irq_work *work, void (*func)(struct irq_work *),
				    int flags)
{
	init_irq_work(work, func);
#if ST_KERNEL_BEFORE(5, 11)
	atomic_set(&work->flags, flags);
#else
	atomic_set(&work->node.a_flags, flags);
#endif
}

/* Without SMP some architectures never raise an irq_work's interrupt, so leave it to the tick. */
#define ST_IRQ_WORK_PROMPT	(IS_ENABLED(CONFIG_SMP) ? IRQ_WORK_HARD_IRQ : IRQ_WORK_LAZY)

/* Where PowerPC's vDSO lies, for as long as only arch_vma_name() could name it. */
#if ST_KERNEL_BEFORE(5, 11)
#define st_powerpc_unnamed_vdso(mm)	((mm)->context.vdso_base)
#else
#define st_powerpc_unnamed_vdso(mm)	ULONG_MAX
#endif

/* C-SKY's entry code used to unmask interrupts for a page fault, wherever it came from. */
#define ST_CSKY_FAULTS_UNMASK	ST_KERNEL_BEFORE(5, 12)

#ifndef TASK_SIZE_MAX
#define TASK_SIZE_MAX	TASK_SIZE
#endif

/* Tasks that have an address space, and yet never run in it. */
#ifdef PF_USER_WORKER
#define ST_PF_KERNEL_ONLY	(PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)
#else
#define ST_PF_KERNEL_ONLY	(PF_KTHREAD | PF_IO_WORKER)
#endif

#if ST_KERNEL_BEFORE(5, 18)
#define st_switch_probe(name, ...)	name(__VA_ARGS__)
#else
#define st_switch_probe(name, ...)	name(__VA_ARGS__, unsigned int prev_state)
#endif

/* The bytes that were asked for, from the arguments of the tracepoint kmalloc. */
static inline size_t st_kmalloc_size(unsigned long third, unsigned long fourth)
{
	return !ST_KERNEL_BEFORE(6, 0) && ST_KERNEL_BEFORE(6, 1) ? fourth : third;
}

/* The same for kmem_cache_alloc. */
static inline size_t st_cache_alloc_size(unsigned long third, unsigned long fourth)
{
	return ST_KERNEL_BEFORE(6, 1) ? st_kmalloc_size(third, fourth) :
					kmem_cache_size((struct kmem_cache *)third);
}

/* kfree_rcu() then frees singly or into sheaves, with no tracepoint and no call in bulk. */
#define ST_HIDES_KFREE_RCU		(!ST_KERNEL_BEFORE(6, 18) || \
	(!ST_KERNEL_BEFORE(6, 15) && !IS_ENABLED(CONFIG_KVFREE_RCU_BATCHED)))

#if ST_KERNEL_BEFORE(6, 12)
#define st_find_reserve_mem(name, start, size)	false
#else
#define st_find_reserve_mem		reserve_mem_find_by_name
#endif

static inline unsigned int st_task_state(const struct task_struct *task)
{
#ifdef task_is_running
	return READ_ONCE(task->__state);
#else
	return READ_ONCE(task->state);
#endif
}

static inline bool st_task_on_cpu(const struct task_struct *task)
{
#ifdef CONFIG_SMP
	return READ_ONCE(task->on_cpu);
#else
	return task == current;
#endif
}

/*
 * The code that we sample may have opened user access, which we must leave so.  It may
 * have widened the address limit too, where there still is one.
 */
struct st_user_access {
	unsigned long opened;
#ifdef CONFIG_SET_FS
	mm_segment_t limit;
#endif
};

static __always_inline struct st_user_access st_user_access_begin(void)
{
	struct st_user_access access = { user_access_save() };

#ifdef CONFIG_SET_FS
	access.limit = force_uaccess_begin();
#endif
	pagefault_disable();
	return access;
}

static __always_inline void st_user_access_end(struct st_user_access access)
{
	pagefault_enable();
#ifdef CONFIG_SET_FS
	force_uaccess_end(access.limit);
#endif
	user_access_restore(access.opened);
}

/*
 * Copy from a page to which we hold no reference.  Any context.  kmap_local_page() may take a
 * lock, and before Linux 5.11 a module has no other way into high memory.
 */
static inline bool st_copy_from_pfn(void *to, unsigned long pfn, size_t offset, size_t size)
{
	struct page *page = pfn_to_page(pfn);

	if (PageHighMem(page)) {
#if ST_KERNEL_BEFORE(5, 11)
		return false;
#else
		void *mapped = kmap_local_pfn(pfn);

		memcpy(to, mapped + offset, size);
		kunmap_local(mapped);
		return true;
#endif
	}
	invalidate_kernel_vmap_range(lowmem_page_address(page) + offset, size);
	/* With these, a free page may be unmapped or poisoned.  The careful copy is slow. */
	if (IS_ENABLED(CONFIG_ARCH_HAS_SET_DIRECT_MAP) || IS_ENABLED(CONFIG_DEBUG_PAGEALLOC) ||
	    IS_ENABLED(CONFIG_KASAN))
		return !copy_from_kernel_nofault(to, lowmem_page_address(page) + offset, size);
	memcpy(to, lowmem_page_address(page) + offset, size);
	return true;
}

/* The path that the user opened, which on an overlay is not that of the mapped file. */
static inline const struct path *st_file_user_path(struct file *file)
{
#if ST_KERNEL_BEFORE(6, 7)
	return &file->f_path;
#else
	return file_user_path(file);
#endif
}

static inline struct timespec64 st_inode_mtime(const struct inode *inode)
{
#if ST_KERNEL_BEFORE(6, 7)
	return inode->i_mtime;
#else
	return inode_get_mtime(inode);
#endif
}

static inline struct timespec64 st_inode_ctime(const struct inode *inode)
{
#if ST_KERNEL_BEFORE(6, 6)
	return inode->i_ctime;
#else
	return inode_get_ctime(inode);
#endif
}

/* A number that changes when code is mapped or unmapped, though not always when it is swapped. */
static inline unsigned long st_mm_stamp(const struct mm_struct *mm)
{
#if ST_KERNEL_BEFORE(6, 1)
	/* No tracepoint tells of a swap here, but each munmap() is counted. */
	return READ_ONCE(mm->exec_vm) + ((unsigned long)data_race(mm->vmacache_seqnum) << 20);
#else
	return READ_ONCE(mm->exec_vm);
#endif
}

#if ST_KERNEL_BEFORE(6, 1)
#define ST_VMA_ITERATOR(name, of, addr) \
	struct { struct mm_struct *mm; unsigned long from; } name = { of, addr }
#define st_for_each_vma(vmi, vma) \
	for (vma = find_vma((vmi).mm, (vmi).from); vma; vma = vma->vm_next)
#else
#define ST_VMA_ITERATOR		VMA_ITERATOR
#define st_for_each_vma		for_each_vma
#endif

struct ma_state;

/* Where @mas writes, if that is to the tree of @mm's mappings; or an empty range. */
static inline struct st_range st_mm_tree_write(const struct mm_struct *mm,
					       const struct ma_state *mas)
{
#if !ST_KERNEL_BEFORE(6, 1)
	if (mas->tree == &mm->mm_mt)
		return (struct st_range){ mas->index, mas->last + 1 };
#endif
	return (struct st_range){};
}

/* Where a module's code lies: the part that stays, or the part freed after init. */
static inline struct st_range st_module_text(const struct module *mod, bool init)
{
#if ST_KERNEL_BEFORE(6, 4)
	const struct module_layout *text = init ? &mod->init_layout : &mod->core_layout;
	unsigned long size = text->text_size;
#else
	const struct module_memory *text = &mod->mem[init ? MOD_INIT_TEXT : MOD_TEXT];
	unsigned long size = text->size;
#endif

	return (struct st_range){ (unsigned long)text->base, (unsigned long)text->base + size };
}

/* Before Linux 5.11 the return addresses that kretprobes have taken are in a private table. */
#if defined(CONFIG_KRETPROBE_ON_RETHOOK)
#define ST_HAS_HOOKED_RETURNS		true
#define ST_RETURN_TRAMPOLINE		"arch_rethook_trampoline"
#define st_first_hooked_return(task)	((task)->rethooks.first)
#define st_hooked_return(node)		(container_of(node, struct rethook_node, llist)->ret_addr)
#define st_kretprobe_node(instance)	(&(instance)->node.llist)
#elif defined(CONFIG_KRETPROBES) && !ST_KERNEL_BEFORE(5, 11)
#define ST_HAS_HOOKED_RETURNS		true
#define ST_RETURN_TRAMPOLINE \
	(ST_KERNEL_BEFORE(5, 16) ? "kretprobe_trampoline" : "__kretprobe_trampoline")
#define st_first_hooked_return(task)	((task)->kretprobe_instances.first)
#define st_hooked_return(node) \
	((unsigned long)container_of(node, struct kretprobe_instance, llist)->ret_addr)
#define st_kretprobe_node(instance)	(&(instance)->llist)
#else
#define ST_HAS_HOOKED_RETURNS		false
#define ST_RETURN_TRAMPOLINE		NULL
#define st_first_hooked_return(task)	NULL
#define st_hooked_return(node)		0
#define st_kretprobe_node(instance)	NULL
#endif

#ifdef CONFIG_KRETPROBES
static inline struct kretprobe *st_kretprobe_of(struct kretprobe_instance *instance)
{
#if ST_KERNEL_BEFORE(5, 11)
	return instance->rp;
#else
	return get_kretprobe(instance);
#endif
}

/* Where the function returns to, in a kretprobe's handler. */
static inline unsigned long st_kretprobe_caller(const struct kretprobe_instance *instance,
						struct pt_regs *regs)
{
#ifdef CONFIG_KRETPROBE_ON_RETHOOK
	return instruction_pointer(regs);
#else
	return (unsigned long)instance->ret_addr;
#endif
}
#endif

#ifdef CONFIG_EVENT_TRACING
/* From Linux 6.8 on, and in some vendors' kernels, a trace array may have only some systems. */
static inline struct trace_array *st_trace_array_get(const char *name, const char *systems)
{
	struct trace_array *(*get_some)(const char *name, const char *systems);
	struct trace_array *(*get_all)(const char *name);

	get_some = (void *)trace_array_get_by_name;
	get_all = (void *)trace_array_get_by_name;
	if (__same_type(&trace_array_get_by_name, get_all))
		return get_all(name);
	return get_some(name, systems);
}
#endif

#ifdef CONFIG_ARM_UNWIND
#include <asm/unwind.h>

/* A module's unwind table after @table, or its first after NULL.  Older kernels use an array. */
static inline const struct unwind_table *st_next_unwind_table(const struct module *mod,
							      const struct unwind_table *table)
{
#ifdef ELF_SECTION_UNWIND
	const struct list_head *next = table ? table->mod_list.next : mod->arch.unwind_list.next;

	return next == &mod->arch.unwind_list ? NULL : list_entry(next, typeof(*table), mod_list);
#else
	const struct unwind_table *next = NULL;
	int i;

	for (i = ARM_SEC_MAX - 1; i >= 0 && (!table || mod->arch.unwind[i] != table); i--)
		next = mod->arch.unwind[i] ?: next;
	return next;
#endif
}
#endif

#endif
