# SPDX-License-Identifier: GPL-2.0
"""Everything at once. "make soak" runs these for longer."""

import itertools
import time
from collections import Counter
from contextlib import closing

import pytest

from lab import qemu
from lab.guest import Guest
from lab.host import CHECKOUT
from programs import Programs
from samples import delivered, parse, parse_folded, parse_stats
from stacks import assert_sound
from tap import PATCHING_SECONDS, Tap, assert_adds_up, insmod

pytestmark = [pytest.mark.parallel, pytest.mark.slow(also=("CONFIG_KASAN", "CONFIG_PREEMPT_RT"))]

TORTURE = (CHECKOUT / "tests/fixtures/torture.sh").read_text()
MODES = ("stream", "flight", "count")
EXTREMES = {"depth": 120, "user_stack": 1, "frequency": 10000, "period": 1, "max_rate": 0,
            "pids": "*", "comm": "*", "cpus": "*", "buffer_kb": 16}


@pytest.fixture
def soak_seconds(request):
    return 60 * request.config.getoption("soak_minutes")


@pytest.fixture
def board(guest, built):
    """A guest of its own. Where RAM is known to start at 1 GB, its end is left to persist.

    Under KASAN that takes milliseconds for each hit, which with every event starves RCU.
    """
    target = built.target
    megabytes = target.memory_mb - 4
    has_gap = (target.arch != "csky" and target.qemu[2].startswith("virt")
               and not guest.config("CONFIG_KASAN"))
    options = qemu.Options(parameters=(f"mem={megabytes}M",) if has_gap else ())
    with closing(Guest(built, options)) as own:
        yield own, {"persist": f"256K@{(1024 + megabytes) << 20:#x}"} if has_gap else {}


def whole_part(data, ending):
    """A reader that was killed may have stopped anywhere."""
    return data[:data.rfind(ending) + len(ending)] if ending in data else b""


def decode(tap, report, mode):
    """Return how many records the readers got, and how many were left."""
    last = "folded" if mode == "count" else "trace_pipe"
    text, folded, rest, data = tap.run(f"""
        touch /tmp/read.trace_pipe /tmp/read.folded /tmp/read.perf.data
        cat /tmp/read.trace_pipe; next; cat /tmp/read.folded; next; cat $T/{last}; next
        cat /tmp/read.perf.data""").stdout.split(b"\0", 3)
    sums = parse_folded(whole_part(folded, b"\n")) | parse_folded(rest if mode == "count" else b"")
    samples = delivered(parse(whole_part(text, b"\n\n")) + parse(b"" if mode == "count" else rest))
    if stacks := [sample for sample in samples if sample.frames]:
        assert_sound(tap.guest, stacks)
    if len(data) > 4096:
        samples += delivered(parse(report("--script", "-", stdin=data).stdout.encode()))
    return len(samples) + len(sums)


@pytest.mark.nightly(but="arm-6.12")
def test_everything_at_once_is_counted_and_decodes(board, report, soak_seconds, tmp_path,
                                                   record_property):
    guest, persist = board
    tap, loads = Tap(guest), Programs(guest, tmp_path).add("loads")
    kprobe, kretprobe = (f"{kind}:vfs_read" if guest.config("CONFIG_KPROBES") else "cpu-clock"
                         for kind in ("kprobe", "kretprobe"))
    jobs = "processes disk memory modules settings settings readers files threads instances"
    if tap.target.cpus > 1 and tap.guest.config("CONFIG_HOTPLUG_CPU"):
        jobs += " cpus"
    # KASAN's quarantine grows to a 32nd of RAM, and the kernel cannot reclaim it.
    spare_kb = 1024 * tap.target.memory_mb // 32 if guest.config("CONFIG_KASAN") else 0
    tap.run(f"""
        insmod fixture.ko; {insmod(enable=0, buffer_kb=16, **persist)}
        # With large pages, the kernel could raise its watermarks by more than is left.
        echo 0 >/proc/sys/vm/watermark_boost_factor
        spawn hog {24576 + spare_kb} /tmp/short; until [ -e /tmp/short ]; do usleep 100000; done
        {tap.select_many("*")}""", timeout=PATCHING_SECONDS)
    extremes = "; ".join(f"echo '{value}' >$T/{name}" for name, value in EXTREMES.items())
    totals, start = Counter(), time.monotonic()

    for seed, mode in enumerate(itertools.cycle(MODES)):
        if seed >= len(MODES) and time.monotonic() - start >= soak_seconds:
            break
        counters, final_mode, side, did = tap.texts(f"""{TORTURE}
            KPROBE={kprobe} KRETPROBE={kretprobe} LOADS={loads} SPARE_KB={spare_kb}
            echo 1 >$T/clear; echo 0 >$T/stack_dump; echo {mode} >$T/mode; {extremes}
            [ {mode} = count ] || echo 4096 >$T/stack_dump
            echo cpu-clock off-cpu $KPROBE >>$T/events
            torture {seed} {60 if soak_seconds else 4} {jobs}
            echo 0 >$T/enable; show $T/stats; next; show $T/mode
            next; cat /tmp/side; next; cat /tmp/did""", timeout=600)
        for each in side.split("\n\n")[:-1]:
            assert_adds_up(parse_stats(each + "\n"))
        totals.update(did.split())
        stats = parse_stats(counters)
        assert_adds_up(stats)
        assert stats["samples"]
        totals.update(stats, rounds=1, decoded=decode(tap, report, final_mode.strip()))
        tap.guest.check_kernel()

    assert totals["decoded"] > len(MODES) and totals["instances"] and totals["dumps"]
    record_property("figure", f"torture on {tap.target.name}: {time.monotonic() - start:.0f} s, " +
                    ", ".join(f"{totals[name]} {name}" for name in (
                        "rounds", "hits", "samples", "lost", "recursion", "throttled", "decoded",
                        "instances", "dumps")))
    assert tap.leaks() == ""
    guest.check_kernel()


@pytest.mark.nightly(on="CONFIG_KASAN")
def test_the_module_comes_and_goes_under_load_and_under_its_readers(tap, soak_seconds):
    """A reader that is blocked keeps the module in, and one that is killed lets it go."""
    rounds = 200 if soak_seconds else 4
    outcomes = tap.run(f"""
        insmod fixture.ko; tick 200
        spawn sh -c 'while :; do env true; usleep 20000; done'
        for round in $(seq {rounds}); do
            {insmod(events="fixture:*,cpu-clock,off-cpu", buffer_kb=16, stack_dump=512)}
            until_hits 20 usleep 10000
            if [ $((round % 2)) = 0 ]; then
                rm -f /tmp/read; cat $T/perf.data >/tmp/read &
                until [ -s /tmp/read ]; do usleep 10000; done
                rmmod stacktap 2>/dev/null || echo refused
                kill -KILL $!; wait $! 2>/dev/null || :
            fi
            rmmod stacktap; echo gone
        done""", timeout=30 * rounds).text.split()
    assert outcomes == ["gone", "refused", "gone"] * (rounds // 2)
    assert tap.leaks() == ""
