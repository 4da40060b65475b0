# SPDX-License-Identifier: GPL-2.0
# Compiles any file of the checkout for the host.  The includer sets CC and SANITIZE.

ifndef O
$(error Name a build directory outside the checkout with O=DIR)
endif

TOP := ../..
HEADERS := $(wildcard $(addprefix $(TOP)/,tests/host/*.h tests/host/include/*/*.h tests/fuzz/*.h \
	     include/*/*.h scripts/include/*/*.h scripts/lib/*.h scripts/report/*.h \
	     scripts/report/*/*.h arch/*/*.h arch/*/*/*.h module/*/*.h module/*/*/*.h))

# Each of these headers is made here, as one line that includes shim/kernel.h.
SHIMMED := $(patsubst %,$(O)/include/%.h,user \
	     $(addprefix linux/,atomic bitmap cpumask ctype err glob hash jhash log2 mutex parser \
			 pgtable ptrace rculist rcupdate sched seq_file slab string_helpers))

# These two come first, so that their headers stand in for the module's.
STAND_INS := -I$(O)/include -I$(TOP)/tests/host/include
CPPFLAGS = -D_GNU_SOURCE $(STAND_INS) -I$(TOP)/include -I$(TOP)/scripts/include -I$(TOP) \
	   -I$(TOP)/module
OPTIMIZE := -O1
CFLAGS = $(OPTIMIZE) -g -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	 -Werror -fsanitize=$(SANITIZE) -fno-sanitize-recover=all

objects = $(patsubst %.c,$(O)/objects/%.o,$(1))

$(O)/objects/%.o: $(TOP)/%.c $(HEADERS) $(MAKEFILE_LIST) | $(SHIMMED)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(SHIMMED):
	@mkdir -p $(@D)
	@echo '#include <shim/kernel.h>' >$@

# What each part of the module is made of.
arm_ehabi := arch/arm/kernel/ehabi.c
arm_index := arch/arm/kernel/index.c
arm_insn := arch/arm/insn/a32.c arch/arm/insn/t32.c
arm_scan := arch/arm/kernel/scan.c arch/arm/kernel/code.c $(arm_insn)
arm_walk := $(arm_scan) $(arm_ehabi) arch/arm/kernel/step.c arch/arm/kernel/walk.c
arm64_scan := arch/arm64/scan.c
arm64_walk := $(arm64_scan) arch/arm64/walk.c
powerpc_scan := arch/powerpc/scan.c
powerpc_walk := $(powerpc_scan) arch/powerpc/walk.c
csky_scan := arch/csky/scan.c arch/csky/insn.c
csky_walk := $(csky_scan) arch/csky/walk.c
unwind := $(patsubst $(TOP)/%,%,$(wildcard $(TOP)/module/unwind/*.c $(TOP)/arch/*/user_insn.c))
unwind += arch/arm/user/user_insn.c $(arm_insn) arch/csky/insn.c
unwind_step := $(unwind)
ring := module/lib/ring.c
dedup := $(ring)
tree := module/mode/count/tree.c
