# SPDX-License-Identifier: GPL-2.0
"""persist and previous: the newest samples outlast a reset."""

from contextlib import closing
from dataclasses import replace

import pytest

from lab import host, qemu
from lab.guest import Guest
from programs import Programs
from samples import delivered, lost, parse
from stacks import assert_whole
from tap import HIT, Tap, insmod, is_one_sentence

pytestmark = pytest.mark.needs(arch=("arm", "arm64"))

RAM = 0x40000000    # where QEMU's virt machine has it
MB = 1 << 20


@pytest.fixture
def board(guest, built):
    """A guest of its own, with one CPU, whose kernel leaves the last 4 MB of RAM alone."""
    megabytes = built.target.memory_mb - 4
    options = qemu.Options(cpus=1, resets=True, parameters=(
        f"mem={megabytes}M", "reserve_mem=1M:4096:by_name"))
    with closing(Guest(built, options)) as own:
        own.gap = RAM + megabytes * MB
        yield own
        own.check_kernel()


@pytest.mark.slow
@pytest.mark.nightly(but="arm-6.12")
def test_after_a_reset_the_spinning_function_shows_with_its_user_stack(board, tmp_path):
    """Nothing reads the ring, so it is full long before the end."""
    tap, programs = Tap(board), Programs(board, tmp_path)
    path, persist = programs.add("waits"), f"256K@{board.gap:#x}"
    tap.run(f"""insmod fixture.ko; {insmod(events="cpu-clock", persist=persist, buffer_kb=16)}
        {path} starve /sys/kernel/debug/fixture/watchdog >/dev/null 2>&1 &""")
    board.reset_after("waits for a reset")
    entries = parse(tap.run(f"{insmod(persist=persist)}; stacktap save --previous -").stdout)
    last = delivered(entries)[-1]
    assert lost(entries) <= 8 and len(entries) > 100
    assert [entry.time_us for entry in entries] == sorted(entry.time_us for entry in entries)
    assert_whole(board, [last])
    assert "fixture_watchdog" in last.names and last.frames[
        last.names.index("fixture_watchdog")].owner == "[fixture]"
    names = programs.names(last)
    assert names[names.index("starve"):][:2] == ("starve", "main") and not last.user[-1].is_marker


@pytest.mark.slow(also="CONFIG_KASAN")
@pytest.mark.nightly
def test_damage_costs_only_its_own_samples_and_is_counted(board):
    """A load that fails leaves the memory as it was."""
    tap, persist = Tap(board), f"64K@{board.gap:#x}"
    record = f"""{insmod(events=HIT, persist=persist, user_stack=0, mode="flight")}
        fire plain task {{}}; echo 0 >$T/enable; cat $T/trace_pipe; rmmod stacktap"""
    recover = f"""! {insmod(persist=persist, events="no_such")} 2>/dev/null
        {insmod(persist=persist)}; cat $T/previous; rmmod stacktap"""
    tap.run("insmod fixture.ko")
    for count in (10, 300):
        written, kept = tap.run(record.format(count)).stdout, tap.run(recover).stdout
        assert written.endswith(kept) and len(parse(kept)) >= min(count, 30)
    assert tap.run(recover).stdout == b""

    written = parse(tap.run(record.format(10)).stdout)
    entries = parse(tap.run(f"""
        for offset in 300 60000 61000; do devmem $(({board.gap} + offset)) 32 0xbad; done
        {recover}""").stdout)
    blocks = lost(entries) - 2
    assert delivered(entries) == written[1:] and 2 <= blocks <= 8


@pytest.mark.slow
@pytest.mark.nightly
def test_a_region_of_reserve_mem_is_found_by_its_name(board):
    tap = Tap(board)
    written = tap.run(f"""insmod fixture.ko; {insmod(events=HIT, persist="by_name", user_stack=0)}
        fire plain task 3; drain""").stdout
    board.reset_after("")
    assert tap.run(f"{insmod(persist='by_name')}; cat $T/previous").stdout == written != b""


NODES = """/ {{ reserved-memory {{
    #address-cells = <2>; #size-cells = <2>; ranges;
    samples@{0:x} {{ reg = <0 {0:#x} 0 0x100000>; no-map; }};
    shared@{1:x} {{ reg = <0 {1:#x} 0 0x100000>; reusable; }};
}}; }};"""


@pytest.mark.slow
@pytest.mark.nightly
def test_a_node_of_the_device_tree_serves_unless_it_is_reusable(guest, built, tmp_path):
    tree, source = tmp_path / "board.dtb", tmp_path / "board.dts"
    lone = replace(built, target=replace(built.target, cpus=1))
    with closing(Guest(lone)) as plain:
        tree.write_bytes(plain.read("/sys/firmware/fdt"))
    source.write_text(host.run("dtc", "-q", "-Idtb", tree)
                      + NODES.format(RAM + 400 * MB, RAM + 404 * MB))
    host.run("dtc", "-q", "-o", tree, source)
    with closing(Guest(lone, qemu.Options(resets=True, more=("-dtb", str(tree))))) as own:
        tap = Tap(own)
        assert "reusable" in refusal(tap, "shared")
        written = tap.run(f"""insmod fixture.ko
            {insmod(events=HIT, persist="samples", user_stack=0)}
            fire plain task 3; drain""").stdout
        own.reset_after("")
        assert tap.run(f"{insmod(persist='samples')}; cat $T/previous").stdout == written != b""
        own.check_kernel()


def refusal(tap, persist):
    log = tap.run(f"dmesg -c >/dev/null; ! {insmod(persist=persist)} 2>/dev/null; dmesg").text
    message = log.rpartition("stacktap: ")[2]
    assert is_one_sentence(message), log
    return message


@pytest.mark.slow
def test_memory_that_is_in_use_is_refused(tap):
    uart = 0x9000000
    for persist, words in ((f"1M@{RAM + 32 * MB:#x}", "the kernel's RAM"),
                           (f"64K@{uart:#x}", "a driver's memory"),
                           (f"4K@{RAM - MB:#x}", "64 KB to 64 MB"),
                           (f"1M@{RAM - 2 * MB + 1:#x}", "whole pages"),
                           ("1M@", "is not SIZE@ADDRESS"), ("nobody", "is not SIZE@ADDRESS")):
        assert words in refusal(tap, persist)
