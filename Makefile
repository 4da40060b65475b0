# SPDX-License-Identifier: GPL-2.0
# The front door. The module's own rules are in Kbuild, which the kernel reads
# in preference to this file.

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
INSTALL ?= install
DEPMOD ?= /sbin/depmod
TARGET ?= arm-6.12
TARGETS ?= quick
JOBS ?= 2
MINUTES ?= 30
FUZZ_MINUTES ?= 10
SOAK_TARGETS ?= arm-6.12,arm64-debug,ppc64le-6.12,csky,arm-rt

# Kbuild takes no path with a space, and here one would send files to the wrong place.
ifneq ($(word 2,$(DESTDIR)$(BINDIR)$(MANDIR)),)
$(error DESTDIR and PREFIX cannot hold a space)
endif
# Not every shell expands the ~ in DESTDIR=~/rootfs, and Kbuild runs in another directory.
override DESTDIR := $(abspath $(patsubst ~/%,$(HOME)/%,$(DESTDIR)))

RELEASE := stacktap-$(shell cut -s -d '"' -f 2 include/stacktap/version.h)
REPORT_DIR := $(abspath $(or $(O),scripts/report))
TOP_DIR := $(abspath $(or $(O),scripts/top))

PYTHON := /usr/bin/python3 -B
LAB := scripts/lab/lab
PACKAGES := scripts/lab/install
install_for = $(LAB) targets '$(1)' | awk '{ print $$NF }' | sort -u | xargs -r -n 1 $(PACKAGES)

# Debian 12's sparse cannot parse the headers of later kernels.
LINT_TARGETS := arm-6.1,arm64-6.1,ppc64le-6.1
SHELL_SCRIPTS = $(shell grep -rlIE '^#!/bin/(busybox )?sh' .ci scripts tests)

# Do $(1) for each kernel under DESTDIR that has the module.  Kbuild would renew modprobe's
# index only with a System.map, which packaged headers lack.  A staging directory has no index.
for_installed = for dir in $(DESTDIR)/lib/modules/*; do \
		set -- "$$dir"/updates/stacktap.ko*; \
		[ -e "$$1" ] || continue; \
		$(1) || exit; \
		[ ! -e "$$dir/modules.dep" ] || $(DEPMOD) -b $(DESTDIR)/ "$${dir\#\#*/}" || exit; \
	done

# The module has been compiled by the time that modpost misses its imports.
explain_trimming = [ ! -e stacktap.o ] || \
	! grep -qs '^CONFIG_TRIM_UNUSED_KSYMS=y' $(KDIR)/include/config/auto.conf || { \
	readelf -sW stacktap.o | awk 'NF > 1 && $$(NF - 1) == "UND" { sub(/^[.]/, "", $$NF); print $$NF }' \
		>stacktap.symbols; \
	echo 'This kernel drops unused exports; name $(CURDIR)/stacktap.symbols in its' \
		'CONFIG_UNUSED_KSYMS_WHITELIST, and rebuild it.' >&2; }

.PHONY: help module top report clean demo shell targets lint style test bench census soak fuzz
.PHONY: install install-board install-host install-command install-module install-top
.PHONY: uninstall dist

help:
	@echo 'make module KDIR=DIR ARCH=A CROSS_COMPILE=P  build stacktap.ko for a kernel'
	@echo 'make top CROSS_COMPILE=P [O=DIR]             build stacktap-top for a board'
	@echo 'make report [O=DIR]                          build stacktap-report for this host'
	@echo 'make clean                                   remove what those built'
	@echo 'make install-board KDIR=DIR ... [DESTDIR=D]  install the module, stacktap and stacktap-top'
	@echo 'make install-host [PREFIX=$(PREFIX)]        install stacktap-report'
	@echo 'make install                                 both commands, and the module if given KDIR'
	@echo 'make uninstall                               remove what those installed'
	@echo 'make dist                                    pack the last commit as $(RELEASE).tar.gz'
	@echo 'make demo                                    sample disk work on an ARM guest'
	@echo 'make shell [TARGET=$(TARGET)]                 a guest prompt, with the module'
	@echo 'make test [TARGETS=$(TARGETS)] [JOBS=$(JOBS)]           linters, host tests and guest tests'
	@echo 'make style                                   the linters that need no kernel'
	@echo 'make lint                                    those, sparse and the check of the layers'
	@echo 'make bench                                   instructions for a sample, beside the peers'
	@echo 'make census                                  user stacks of real programs: whole, wrong, cost'
	@echo 'make soak [MINUTES=$(MINUTES)]                       everything at once, on each architecture and PREEMPT_RT'
	@echo 'make fuzz [FUZZ_MINUTES=$(FUZZ_MINUTES)]                  libFuzzer on each parser'
	@echo 'make targets                                 list targets and their groups'

module:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules || { $(explain_trimming); false; }

top:
	$(MAKE) -C scripts/top O=$(TOP_DIR)

report:
	@[ ! -e /etc/debian_version ] || $(PACKAGES) report
	$(MAKE) -C scripts/report O=$(REPORT_DIR)

# A host has no kernel of its own that the module would fit.
install: install-host install-command $(if $(filter file,$(origin KDIR)),,install-module install-top)

install-board: install-module install-command install-top

install-host:
	$(MAKE) -C scripts/report O=$(REPORT_DIR)
	$(INSTALL) -D -m 755 $(REPORT_DIR)/stacktap-report $(DESTDIR)$(BINDIR)/stacktap-report
	$(INSTALL) -D -m 644 docs/man/stacktap-report.1 $(DESTDIR)$(MANDIR)/man1/stacktap-report.1

install-command:
	$(INSTALL) -D -m 755 scripts/stacktap $(DESTDIR)$(BINDIR)/stacktap
	$(INSTALL) -D -m 644 docs/man/stacktap.1 $(DESTDIR)$(MANDIR)/man1/stacktap.1

# A compiler that builds kernels may have no libc, and all else works without this.
install-top:
	@if $(MAKE) top; then \
		$(INSTALL) -v -D -m 755 $(TOP_DIR)/stacktap-top $(DESTDIR)$(BINDIR)/stacktap-top; \
	else \
		echo 'warning: stacktap-top is left out, so "stacktap top" will not work' >&2; \
	fi

install-module: module
	$(MAKE) -C $(KDIR) M=$(CURDIR) INSTALL_MOD_PATH=$(DESTDIR) \
		INSTALL_MOD_DIR=updates DEPMOD=true modules_install
	@$(call for_installed,:)

uninstall:
	$(RM) $(addprefix $(DESTDIR)$(BINDIR)/,stacktap stacktap-report stacktap-top)
	$(RM) $(addprefix $(DESTDIR)$(MANDIR)/man1/,stacktap.1 stacktap-report.1)
	@$(call for_installed,$(RM) -v "$$@")

dist:
	@[ -e .git ] || { echo 'make dist needs a git checkout' >&2; exit 1; }
	@git diff --quiet HEAD || echo 'warning: uncommitted changes are left out' >&2
	git archive --prefix=$(RELEASE)/ --output=$(RELEASE).tar.gz HEAD

# Kbuild's own rule would need KDIR again.
clean:
	find . -name .git -prune -o -type f \( -name '*.o' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '*.inc' -o -name '.*.cmd' -o -name '.*.o.d' -o -name Module.symvers \
		-o -name modules.order \) -exec rm {} +
	$(RM) -r .mypy_cache .pytest_cache scripts/report/stacktap-report scripts/report/made \
		scripts/top/stacktap-top stacktap.symbols

demo:
	@$(PACKAGES) demo
	@$(LAB) demo

shell:
	@$(PACKAGES) demo
	@$(call install_for,$(TARGET))
	@$(LAB) shell $(TARGET)

targets:
	@$(LAB) targets

lint: style
	$(LAB) lint $(LINT_TARGETS)

style:
	@$(PACKAGES) tests
	shellcheck $(SHELL_SCRIPTS)
	mandoc -Tlint -Wwarning docs/man/*.1
	$(PYTHON) -m flake8 scripts tests
	$(PYTHON) -m mypy
	$(LAB) checkpatch

test: $(if $(filter quick,$(TARGETS)),style,lint)
	@$(call install_for,$(TARGETS))
	$(LAB) fetch '$(TARGETS)'
	$(PYTHON) -m pytest --targets '$(TARGETS)' --numprocesses $(JOBS) --dist loadgroup \
		$(if $(filter all,$(TARGETS)),--nightly) $(if $(filter quick,$(TARGETS)),--quick)

bench:
	@$(PACKAGES) stock
	@$(LAB) bench

census:
	@$(PACKAGES) census
	@$(LAB) census

soak:
	@$(PACKAGES) tests
	@$(call install_for,$(SOAK_TARGETS))
	$(LAB) fetch '$(SOAK_TARGETS)'
	$(PYTHON) -m pytest --targets '$(SOAK_TARGETS)' --numprocesses $(JOBS) --dist loadgroup \
		--soak-minutes $(MINUTES) tests/guest/test_torture.py

fuzz:
	@$(PACKAGES) tests
	$(MAKE) -C tests/fuzz run MINUTES=$(FUZZ_MINUTES)
