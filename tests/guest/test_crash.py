# SPDX-License-Identifier: GPL-2.0
"""crash_dump: the last samples reach the console, and stacktap-report finds them there."""

import lzma
from contextlib import closing
from dataclasses import replace

import pytest

from lab import qemu
from lab.guest import Guest, GuestError
from tap import HIT, Tap, insmod


def console_after(built, script):
    """Crash a guest of its own."""
    with closing(Guest(replace(built, target=replace(built.target, cpus=1)))) as doomed:
        with pytest.raises(GuestError) as death:
            Tap(doomed).run(script)
    return death.value.console


@pytest.mark.parametrize("how", [
    "panic", pytest.param("oops", marks=pytest.mark.nightly),
    pytest.param("panic_in_sample", marks=[pytest.mark.nightly,
                                           pytest.mark.needs(config="CONFIG_KPROBES")])])
@pytest.mark.slow
@pytest.mark.nightly(but="arm-6.12")
def test_a_console_log_names_the_function_that_ran_last(guest, built, report, how):
    """An oops goes on to a panic here, which repeats nothing."""
    log = console_after(built, f"""
        insmod fixture.ko; {insmod(events=HIT, mode="flight", crash_dump=3)}
        fire plain task 5; echo 0 >$T/enable; echo 1 >$T/enable     # waits for the worker
        echo 1 >/sys/kernel/debug/fixture/{how}""")
    assert "Kernel panic" in log
    stacks = dict(line.rsplit(" ", 1) for line in report(
        "--folded", "-", stdin=log.encode()).stdout.splitlines())
    last, = (stack for stack in stacks if f";fixture_{how}_[k];" in stack)
    assert last.endswith("fixture_leaf_[k]") and "busybox" in last
    assert stacks[last] == "1" and sum(map(int, stacks.values())) == 3


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.needs(arch="arm64", config="CONFIG_PSTORE_RAM")
def test_a_pstore_file_names_the_function_that_ran_last(guest, built, report):
    megabytes = built.target.memory_mb - 4
    options = qemu.Options(cpus=1, resets=True, parameters=(f"mem={megabytes}M", "panic=0"))

    def start_pstore(board):
        for name in ("reed_solomon", "ramoops"):
            file, = built.kernel.image.parents[1].glob(f"lib/modules/*/kernel/**/{name}.ko.xz")
            board.put(f"/tmp/{name}.ko", lzma.decompress(file.read_bytes()))
        board.run(f"""set -e; insmod /tmp/reed_solomon.ko
            insmod /tmp/ramoops.ko mem_address={0x40000000 + (megabytes << 20)} \\
                mem_size=0x100000 record_size=0x20000
            mount -t pstore pstore /sys/fs/pstore""")

    with closing(Guest(built, options)) as board:
        start_pstore(board)
        Tap(board).run(f"""insmod fixture.ko; {insmod(events=HIT, mode="flight", crash_dump=2)}
            fire plain task 5
            (sleep 1; echo 1 >/sys/kernel/debug/fixture/panic) >/dev/null 2>&1 &""")
        board.reset_after("end Kernel panic")
        start_pstore(board)
        file = board.run("cat /sys/fs/pstore/dmesg-ramoops-*").stdout
    done = report("--folded", "-", stdin=file)
    assert file.startswith(b"Panic#1") and "broken" not in done.stderr
    assert sorted("fixture_panic" in line for line in done.stdout.splitlines()) == [False, True]
