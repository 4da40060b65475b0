# SPDX-License-Identifier: GPL-2.0
"""Excusing one function's warning hides no other complaint."""

from lab import klog


def warning(function):
    return (f"WARNING: CPU: 0 PID: 1 at kernel/file.c:1 {function}+0x6c/0xc8\nCall trace: \n"
            " warn_slowpath_fmt from known+0x6c/0xc8\n---[ end trace 0000000000000000 ]---\n")


def test_only_the_excused_warning_is_left_out():
    others = warning("unknown") + "BUG: spinlock bad magic\n"
    assert len(klog.complaints(warning("known"))) == 2
    assert klog.complaints(warning("known"), "known") == []
    assert klog.complaints(others + warning("known") + others, "known") == (
        klog.complaints(2 * others))
