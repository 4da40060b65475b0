# SPDX-License-Identifier: GPL-2.0
"""A kernel that we cannot serve gets one sentence, at build time or at load time.

These kernels are made up: a real one's build tree, with an option overridden.
"""

import pytest

from lab import build, host
from lab.host import LabError
from test_imports import imports

pytestmark = [pytest.mark.slow, pytest.mark.needs(arch="arm")]


def complaints(built, tree, *overrides):
    build.mirror(tree)
    with pytest.raises(LabError) as failure:
        build.kbuild(built.target, built.kernel, tree, "--jobs=1", *overrides)
    return [line for line in str(failure.value).splitlines()[1:]
            if "error:" in line or "Stop." in line]


@pytest.mark.parametrize("option", ["CONFIG_DEBUG_FS", "CONFIG_KALLSYMS", "CONFIG_MMU"])
def test_a_missing_option_is_named_before_anything_is_compiled(built, tmp_path, option):
    complaint, = complaints(built, tmp_path, f"{option}=")
    assert f"stacktap needs {option}," in complaint
    assert not list(tmp_path.rglob("*.o"))


def test_an_old_kernel_gets_one_error(built, tmp_path):
    (tmp_path / "old/linux").mkdir(parents=True)
    (tmp_path / "old/linux/version.h").write_text(
        "#define KERNEL_VERSION(a, b, c) (((a) << 16) + ((b) << 8) + (c))\n"
        "#define LINUX_VERSION_CODE KERNEL_VERSION(5, 4, 0)\n")
    complaint, = complaints(built, tmp_path, f"NOSTDINC_FLAGS=-nostdinc -I{tmp_path}/old")
    assert "stacktap needs Linux 5.10 or later" in complaint


def test_a_big_endian_kernel_is_refused(built, tmp_path):
    complaint, = complaints(built, tmp_path, "CONFIG_CPU_BIG_ENDIAN=y")
    assert "stacktap needs a little-endian ARM kernel" in complaint


@pytest.mark.nightly
def test_a_kernel_that_trims_its_exports_gets_the_list_of_ours(built, tmp_path):
    kdir, source = tmp_path / built.kernel.kdir.name, tmp_path / "source"
    host.run("cp", "-rL", built.kernel.kdir, kdir)
    exports = (kdir / "Module.symvers").read_text()
    (kdir / "Module.symvers").write_text(exports.replace("\tsprint_symbol\t", "\tgone\t"))
    with (kdir / "include/config/auto.conf").open("a") as config:
        config.write("CONFIG_TRIM_UNUSED_KSYMS=y\n")
    build.mirror(source)
    host.run("cp", host.CHECKOUT / "Makefile", source)
    with pytest.raises(LabError, match="stacktap.symbols in its CONFIG_UNUSED_KSYMS_WHITELIST"):
        build.make(built.target, "-C", source, "module", f"KDIR={kdir}", "KCFLAGS=-g0")
    assert set((source / "stacktap.symbols").read_text().split()) >= imports(built.module)
