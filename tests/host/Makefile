# SPDX-License-Identifier: GPL-2.0
# The module's own source, built for the host under sanitizers.
#
#	make -C tests/host O=DIR [SANITIZE=thread] [DIR/NAME]
#
# Each NAME_test.c here is a cmocka program.  objects.mk lists what it needs of the checkout.

SANITIZE := address,undefined

all:

include objects.mk

PROGRAMS := $(patsubst %_test.c,$(O)/%,$(wildcard *_test.c))
arm_rules := $(arm_ehabi) $(arm_scan)

all: $(PROGRAMS)

$(patsubst %,$(O)/%_walk,arm64 csky powerpc): $(call objects,tests/host/chain.c)

.SECONDEXPANSION:
$(PROGRAMS): $(O)/%: $$(call objects,tests/host/$$*_test.c tests/host/unit.c $$($$*))
	$(CC) $(CFLAGS) -pthread -o $@ $^ -lcmocka

# Not a test itself: test_arm_rules.py compares what it prints with the toolchain's view.
$(O)/arm_rules: $(call objects,tests/host/arm_rules.c $(arm_rules))
	$(CC) $(CFLAGS) -o $@ $^

# Nor is this: test_user_rules.py gives it programs that have call frame information.
$(O)/user_rules: $(call objects,tests/host/user_rules.c $(unwind))
	$(CC) $(CFLAGS) -o $@ $^ -ldw -lelf

# Nor is this: test_csky_compiled.py gives it what C-SKY's compiler has made.
$(O)/csky_regs: $(call objects,tests/host/csky_regs.c)
	$(CC) $(CFLAGS) -o $@ $^

.PHONY: all
