# SPDX-License-Identifier: GPL-2.0
# stacktap-report, which runs on the host.
#
#	make -C scripts/report [O=DIR] [CFLAGS=...]

O ?= .
TOP := ../..
CFLAGS ?= -O2 -g

# The module's own unwinder, and what stacktap-top uses too.
SHARED := $(wildcard $(TOP)/module/unwind/*.c $(TOP)/arch/*/user_insn.c $(TOP)/scripts/lib/*.c)
SHARED += $(addprefix $(TOP)/arch/,arm/insn/a32.c arm/insn/t32.c arm/user/user_insn.c)
SHARED += $(addprefix $(TOP)/arch/,arm/kernel/ehabi.c csky/insn.c)
SOURCES := $(wildcard *.c input/*.c names/*.c unwind/*.c output/*.c)
OBJECTS := $(SOURCES:%.c=$(O)/%.o) $(SHARED:$(TOP)/%.c=$(O)/shared/%.o) $(O)/made/pprof.pb-c.o
HEADERS := $(wildcard *.h input/*.h names/*.h unwind/*.h output/*.h $(addprefix $(TOP)/, \
	     include/*/*.h scripts/include/*/*.h scripts/lib/*.h arch/*/*.h arch/*/*/*.h \
	     module/unwind/*.h))

define COMPILE
@mkdir -p $(@D)
$(CC) -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Wall -Wextra -iquote . -iquote $(O)/made \
	-I$(TOP)/include -I$(TOP)/scripts/include -I$(TOP) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
endef

$(O)/stacktap-report: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ldw -lelf -liberty -ljansson -lprotobuf-c -lz -lzstd

$(O)/%.o: %.c $(HEADERS) Makefile
	$(COMPILE)

$(O)/shared/%.o: $(TOP)/%.c $(HEADERS) Makefile
	$(COMPILE)

$(O)/made/pprof.pb-c.o: $(O)/made/pprof.pb-c.c
	$(COMPILE)

$(O)/output/pprof.o: $(O)/made/pprof.pb-c.c

$(O)/made/pprof.pb-c.c: output/pprof.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=output --c_out=$(@D) $<
