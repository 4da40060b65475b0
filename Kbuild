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

stacktap-y := module/main.o module/context.o
stacktap-y += $(addprefix module/source/,catalog.o selection.o timer.o)
stacktap-$(CONFIG_EVENT_TRACING) += $(addprefix module/source/,systems.o tracepoint.o)
stacktap-$(CONFIG_TRACEPOINTS) += $(addprefix module/source/,hook.o offcpu.o)
stacktap-$(CONFIG_KPROBES) += module/source/kprobe.o
stacktap-y += $(addprefix module/sample/,filter.o sampler.o throttle.o user.o)
stacktap-y += $(addprefix module/user/,blocking.o code.o copy.o elf.o file.o finish.o handle.o)
stacktap-y += $(addprefix module/user/,memory.o mm.o rules.o snapshot.o vma.o walk.o worker.o)
stacktap-y += $(addprefix module/unwind/,flow.o learn.o ranges.o roots.o rule.o search.o state.o)
stacktap-y += $(addprefix module/unwind/,step.o text.o)
stacktap-y += $(addprefix module/store/,keeper.o ring.o stats.o store.o sums.o wake.o)
stacktap-y += $(addprefix module/output/,buf.o departed.o expire.o fold.o folded.o merge.o)
stacktap-y += $(addprefix module/output/,pipe.o stack.o symbol.o text.o)
stacktap-y += $(addprefix module/output/perf/,format.o record.o symbols.o tasks.o)
stacktap-y += $(addprefix module/control/,apply.o edit.o files.o lists.o parse.o selftest.o)
stacktap-y += $(addprefix module/control/,settings.o trip.o why.o)
stacktap-y += $(addprefix arch/$(SRCARCH)/,$(arch-objs))

ccflags-y := -I$(src)/include -I$(src)/arch/$(SRCARCH)
# The first file meets the test of the kernel's version first, and stops there if it fails.
CFLAGS_module/main.o := -include $(src)/include/stacktap/compat.h
ccflags-y += -Wfatal-errors
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# A sample must not set off the function tracer.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# Every sample runs these.  They set all that they read, and no input indexes their arrays.
hot := module/sample/sampler module/sample/user module/user/walk module/unwind/step
hot += $(addprefix arch/$(SRCARCH)/,kernel walk user)
lean := -fno-stack-protector $(call cc-option,-ftrivial-auto-var-init=uninitialized)
$(foreach name,$(hot),$(eval CFLAGS_$(name).o += $(lean)))

# A probe hands a hit on by a jump, which a kernel with frame pointers would forbid.
CFLAGS_module/sample/sampler.o += -foptimize-sibling-calls
