# SPDX-License-Identifier: GPL-2.0
# stacktap-top, which runs on the board.  It is static unless LDFLAGS says otherwise, so that it
# need not match the board's libc.
#
#	make -C scripts/top [CROSS_COMPILE=PREFIX] [O=DIR] [LDFLAGS=]

O ?= .
TOP := ../..
CFLAGS ?= -Os
LDFLAGS ?= -static -s
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif

SOURCES := $(wildcard *.c $(TOP)/scripts/lib/*.c) $(TOP)/module/user/elf.c
HEADERS := $(wildcard *.h $(addprefix $(TOP)/,scripts/lib/*.h scripts/include/*/*.h)) \
	   $(TOP)/module/user/elf.h $(TOP)/include/stacktap/build_id.h
COMMAND = $(CC) -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Wall -Wextra -I$(TOP)/include \
	  -I$(TOP)/scripts/include -I$(TOP) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)

$(O)/stacktap-top: $(SOURCES) $(HEADERS) $(O)/.stacktap-top.cmd
	$(COMMAND) -o $@ $(SOURCES)

# One checkout may build for several boards.
$(O)/.stacktap-top.cmd: FORCE
	@mkdir -p $(O)
	@echo '$(COMMAND)' | cmp -s - $@ || echo '$(COMMAND)' >$@

.PHONY: FORCE
