# SPDX-License-Identifier: GPL-2.0
"""A kernel that we cannot serve gets one sentence, at build time or at load time.

These kernels are made up: a real one's build tree, with an option overridden.
"""

from errno import EOPNOTSUPP

import pytest

from lab import build, cache
from lab.host import LabError
from tap import writes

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


@pytest.mark.nightly
def test_under_control_flow_integrity_no_probe_is_attached(tap, built):
    tree = build.directory(f"{built.target.name}-cfi")
    with cache.locked(tree):
        build.mirror(tree)
        build.kbuild(built.target, built.kernel, tree, "KCFLAGS=-g0 -DCONFIG_CFI")
        tap.guest.put("/tmp/stacktap.ko", (tree / "stacktap.ko").read_bytes())
    available, selftest = tap.texts(
        "insmod /tmp/stacktap.ko; cat $T/available_events; next; cat $T/selftest")
    assert [name for name in available.split() if not name.startswith("syscalls:")] == [
        "cpu-clock", "off-cpu", "run-delay", "waker", "kmem-live"]
    assert "task: ok" in selftest and "tracepoints: none, control-flow integrity" in selftest
    for outcome in tap.attempt([writes("events", "sched_switch\n"), writes("events", "*\n")]):
        assert outcome.refuses(EOPNOTSUPP, "CONFIG_CFI", "")
