# SPDX-License-Identifier: GPL-2.0

obj-m := stacktap.o

# One sentence is better than a page of errors.  "make clean" reads no configuration.
ifdef CONFIG_MODULES
need = $(if $($(1)),,$(error stacktap needs $(1), $(2); enable it and rebuild the kernel))
$(call need,CONFIG_DEBUG_FS,for all its files)
$(call need,CONFIG_KALLSYMS,to name frames)
$(call need,CONFIG_MMU,to survive a bad address)
ifeq ($(wildcard $(src)/arch/$(SRCARCH)/Kbuild),)
$(error stacktap supports $(notdir $(wildcard $(src)/arch/*)), but not ARCH=$(ARCH))
endif
include $(src)/arch/$(SRCARCH)/Kbuild
endif

stacktap-y := module/main.o
stacktap-y += $(addprefix module/lib/,buf.o context.o errmsg.o modules.o reserved.o returns.o ring.o)
stacktap-y += $(addprefix module/lib/,sync.o table.o)
stacktap-$(CONFIG_TRACEPOINTS) += module/lib/hook.o
stacktap-y += $(addprefix arch/$(SRCARCH)/,$(arch-objs))
stacktap-y += $(addprefix module/unwind/,flow.o learn.o ranges.o roots.o rule.o search.o state.o)
stacktap-y += $(addprefix module/unwind/,step.o text.o)
stacktap-y += $(addprefix module/user/,blocking.o code.o copy.o elf.o file.o finish.o handle.o)
stacktap-y += $(addprefix module/user/,memory.o mm.o rules.o snapshot.o vdso.o vma.o walk.o)
stacktap-y += module/user/worker.o
stacktap-y += $(addprefix module/ksym/,cache.o loaded.o unloaded.o)
stacktap-y += $(addprefix module/core/,apply.o buffers.o event.o filter.o instance.o merge.o)
stacktap-y += $(addprefix module/core/,misses.o probe.o reader.o sample_user.o sampler.o)
stacktap-y += $(addprefix module/core/,sampler_state.o selection.o stack.o stats.o throttle.o)
stacktap-y += $(addprefix module/core/,description.o expr.o field.o scanner.o terms.o values.o)
stacktap-y += $(addprefix module/core/,crash.o live.o persist.o render.o threads.o ticker.o wake.o)
stacktap-y += $(addprefix module/source/,counter.o kmem.o offcpu.o timer.o)
stacktap-y += $(addprefix module/source/,kprobe/kprobe.o kprobe/kretprobe.o)
stacktap-y += $(addprefix module/source/,sched/rundelay.o sched/waker.o syscall/syscall.o tracepoint/tracepoint.o)
stacktap-$(CONFIG_KPROBES) += module/source/kprobe/function.o
stacktap-$(CONFIG_TRACEPOINTS) += $(addprefix module/source/syscall/,active.o args.o calls.o signatures.o)
stacktap-$(CONFIG_EVENT_TRACING) += $(addprefix module/source/tracepoint/,fields.o recorder.o systems.o)
stacktap-y += $(addprefix module/mode/,flight.o stream.o count/count.o count/folded.o count/tree.o)
stacktap-y += $(addprefix module/format/,text.o perf/format.o perf/record.o perf/symbols.o)
stacktap-y += module/format/perf/tasks.o
stacktap-y += $(addprefix module/debugfs/,edit.o files.o instances.o lists.o parse.o selftest.o)
stacktap-y += module/debugfs/settings.o

ccflags-y := -I$(src)/include -I$(src)/arch/$(SRCARCH) -I$(src)/module
# The first file meets the test of the kernel's version first, and stops there if it fails.
CFLAGS_module/main.o := -include $(src)/include/stacktap/compat.h
ccflags-y += -Wfatal-errors
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# A line SYSCALL("name", number) for each system call that the header $(1) has a number for.
preprocess = $(CPP) $(filter-out -Wp%,$(c_flags)) -include $(1) -x c
list_syscalls = $(call preprocess,$(1)) -dM /dev/null | \
	sed -nE '/__NR_(syscalls|compat.*|arch_specific_syscall) /d; \
		 s/^.define __NR_([a-z0-9_]+) .*/SYSCALL("\1", __NR_\1),/p' | LC_ALL=C sort | \
	$(call preprocess,$(1)) -P - | grep '^SYSCALL'
filechk_native = $(call list_syscalls,asm/unistd.h)
filechk_compat = $(if $(CONFIG_COMPAT),$(call list_syscalls,$(compat-unistd)),true)
syscall-lists := module/source/syscall/native.inc module/source/syscall/compat.inc
clean-files := $(syscall-lists)
CFLAGS_module/source/syscall/calls.o := -I$(obj)/module/source/syscall
$(obj)/module/source/syscall/calls.o: $(addprefix $(obj)/,$(syscall-lists))
$(addprefix $(obj)/,$(syscall-lists)): FORCE
	$(call filechk,$(basename $(@F)))

# Our own functions must not set off the function tracer.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# Every sample runs these.  They set all that they read, and no input indexes their stack.
hot := module/core/sampler module/core/sample_user module/user/walk module/unwind/step
hot += $(addprefix module/,core/merge core/reader core/stack format/perf/format format/perf/tasks)
hot += $(addprefix arch/$(SRCARCH)/,kernel walk user kernel/kernel kernel/walk user/user)
lean := -fno-stack-protector $(call cc-option,-ftrivial-auto-var-init=uninitialized)
$(foreach name,$(hot),$(eval CFLAGS_$(name).o += $(lean)))

# A probe hands a hit on by a jump, which a kernel with frame pointers would forbid.
CFLAGS_module/core/sampler.o += -foptimize-sibling-calls
