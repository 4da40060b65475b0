# SPDX-License-Identifier: GPL-2.0
"""Tests that the lab must fail. test_verdicts.py runs them in a pytest of their own."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from lab import build

tries = Counter()


def is_second_try(name):
    tries[name] += 1
    return tries[name] == 2


def judge(verdict):
    assert verdict


def test_warning(guest, tmp_path):
    for name in ("Kbuild", "warn.c"):
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    module, = build.modules(guest.target, guest.kernel, tmp_path)
    guest.put("/tmp/warn.ko", module.read_bytes())
    guest.run("insmod /tmp/warn.ko && dmesg -c")


def test_hang(guest):
    guest.run("echo '<3>before the hang' >/dev/kmsg; sleep 1000", timeout=5)


def test_silent_exit(guest):
    """QEMU exits with status 0, and the kernel has no complaint."""
    guest.run("poweroff -f", check=False)


def test_recovery(guest):
    guest.run("test ! -e /tmp/warn.ko")


@pytest.mark.needs(config="CONFIG_NO_SUCH_OPTION")
def test_inapplicable(guest):
    guest.run("false")


def test_flaky():
    assert is_second_try("flaky")


@pytest.mark.second_try(reason="it is made to fail once")
def test_excused():
    assert is_second_try("excused")


@pytest.mark.second_try(reason="it is made to fail once")
def test_judged():
    judge(is_second_try("judged"))


@pytest.mark.second_try
def test_no_reason():
    assert is_second_try("no reason")
