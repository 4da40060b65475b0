# SPDX-License-Identifier: GPL-2.0
SUMMARY = "The program behind stacktap top"
DESCRIPTION = "It names the functions of a board's own programs. A module's recipe has no libc, \
so this has one of its own."
SECTION = "devel"
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://COPYING;md5=b234ee4d69f5fce4486a80fdaf4a4263"

# The source is the tree that holds this layer.
FILESEXTRAPATHS:prepend := "${STACKTAP_SOURCE}:"
SRC_URI = "\
    file://COPYING;subdir=${BP} \
    file://include;subdir=${BP} \
    file://module/user;subdir=${BP} \
    file://scripts/include;subdir=${BP} \
    file://scripts/lib;subdir=${BP} \
    file://scripts/top;subdir=${BP} \
"

do_compile() {
    oe_runmake -C ${S}/scripts/top
}

do_install() {
    install -D -m 0755 ${S}/scripts/top/stacktap-top ${D}${bindir}/stacktap-top
}
