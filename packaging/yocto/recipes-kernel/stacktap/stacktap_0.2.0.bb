# SPDX-License-Identifier: GPL-2.0
SUMMARY = "Stack sampler for embedded boards"
DESCRIPTION = "A kernel module that samples kernel and user stacks, and the command that \
records them."
SECTION = "devel"
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://COPYING;md5=b234ee4d69f5fce4486a80fdaf4a4263"

# The source is the tree that holds this layer.
FILESEXTRAPATHS:prepend := "${STACKTAP_SOURCE}:"
SRC_URI = "\
    file://COPYING;subdir=${BP} \
    file://Kbuild;subdir=${BP} \
    file://arch;subdir=${BP} \
    file://docs/man/stacktap.1;subdir=${BP} \
    file://include;subdir=${BP} \
    file://module;subdir=${BP} \
    file://scripts/stacktap;subdir=${BP} \
"

inherit module

COMPATIBLE_HOST = "(arm|aarch64|powerpc|powerpc64|powerpc64le|csky)-.*linux.*"

EXTRA_OEMAKE += "-C ${STAGING_KERNEL_DIR} M=${S}"
MAKE_TARGETS = "modules"

do_install:append() {
    install -D -m 0755 ${S}/scripts/stacktap ${D}${bindir}/stacktap
    install -D -m 0644 ${S}/docs/man/stacktap.1 ${D}${mandir}/man1/stacktap.1
}

FILES:${PN} += "${bindir}/stacktap"
RRECOMMENDS:${PN} += "stacktap-top"
