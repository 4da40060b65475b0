# SPDX-License-Identifier: GPL-2.0
# stacktap-report, which runs on the host.
#
#	make -C scripts/report [O=DIR] [CFLAGS=...]

O ?= .
TOP := ../..
CFLAGS ?= -O2 -g

# The module's own unwinder.
SHARED := $(wildcard $(TOP)/module/unwind/*.c $(TOP)/arch/*/user_insn.c)
SHARED += $(addprefix $(TOP)/arch/,arm/insn/a32.c arm/insn/t32.c arm/user/user_insn.c)
SHARED += $(addprefix $(TOP)/arch/,arm/kernel/ehabi.c csky/insn.c)
OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard *.c)) $(SHARED:$(TOP)/%.c=$(O)/shared/%.o)
HEADERS := $(wildcard *.h $(addprefix $(TOP)/,include/*/*.h scripts/include/*/*.h arch/*/*.h \
	     arch/*/*/*.h module/unwind/*.h))

COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Wall -Wextra \
	  -I$(TOP)/include -I$(TOP)/scripts/include -I$(TOP) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(O)/stacktap-report: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ldw -lelf -liberty -lz

$(O)/%.o: %.c $(HEADERS) Makefile | $(O)
	$(COMPILE)

$(O)/shared/%.o: $(TOP)/%.c $(HEADERS) Makefile
	@mkdir -p $(@D)
	$(COMPILE)

$(O):
	mkdir -p $@
