# SPDX-License-Identifier: GPL-2.0
"""The file threads and stacktap dump: where each thread is now."""

import re
from collections import Counter

import pytest

from image import image_of
from lab.toolchain import Toolchain
from programs import is_start
from samples import KERNEL, THREAD, UNFINISHED, parse
from stacks import assert_sound, assert_whole, in_order, is_exception, is_whole
from tap import insmod

pytestmark = pytest.mark.nightly(on="CONFIG_KASAN")

HANG = """
    F=/sys/kernel/debug/fixture; echo "echo N >$F/stuck; sleep 1" >/tmp/undo
    sh -c "echo {lock} >$F/hang" >/dev/null 2>&1 &
    until read -r stuck <$F/stuck; [ $stuck = Y ]; do usleep 5000; done"""


def started(command):
    """Return a script that starts a case of waits.c, and waits until each thread of it sleeps."""
    return f"""
        spawn {command} >/tmp/ready; until [ -s /tmp/ready ]; do kill -0 $!; usleep 20000; done
        while grep -qv ') S ' /proc/$!/task/*/stat; do usleep 5000; done"""


def threads(tap, script, **options):
    samples = parse(tap.run(f"{script}\ncat $T/threads", **options).stdout)
    assert {(sample.event, sample.weight) for sample in samples} == {(THREAD, 1)}
    assert len({sample.tid for sample in samples}) == len(samples)
    return samples


def ends_in(names, *chain):
    """Whether a stack has libc's frames, then this chain, and then libc's start."""
    at = names.index(chain[0])
    return names[at:at + len(chain)] == chain and is_start(names[at + len(chain):])


def compat(prefix, arch, *config):
    return pytest.param(Toolchain(prefix), id=f"32-bit-{arch}", marks=pytest.mark.needs(
        arch=arch, bits=64, config=("CONFIG_COMPAT", *config)))


@pytest.mark.traceless
@pytest.mark.parametrize("toolchain", [
    pytest.param(None, id="native"),
    # Debian's armhf libraries are laid out for these pages, and load with no others.
    compat("arm-linux-gnueabihf-", "arm64", "CONFIG_ARM64_4K_PAGES"),
    compat("powerpc-linux-gnu-", "powerpc", "CONFIG_CPU_BIG_ENDIAN")])
def test_an_old_deadlock_shows_where_each_thread_waits(tap, programs, toolchain):
    path = programs.add("waits", "-fomit-frame-pointer", link="pie", toolchain=toolchain)
    samples = {sample.comm: sample for sample in threads(
        tap, f"{started(f'{path} deadlock')}; {insmod()}; echo $! >$T/pids")}
    assert samples.keys() == {"waits", "left", "right"}
    assert_whole(tap.guest, list(samples.values()))
    assert {sample.values["state"] for sample in samples.values()} == {"S"}
    for side in ("left", "right"):
        assert any("futex" in name for name in samples[side].names)
        assert ends_in(programs.names(samples[side]), "take_both", f"{side}_first")


@pytest.mark.parametrize("lock", [0, 1], ids=["free", "locked"])
def test_a_task_in_state_d_shows_its_driver_even_if_it_holds_its_mmap_lock(tap, lock):
    """It wakes twice a second, so a dump may find it running, and is then made again."""
    hung, = threads(tap, f"""insmod fixture.ko; {HANG.format(lock=lock)}
        {insmod()}; echo $! >$T/tids
        until cat $T/threads >/tmp/threads; grep -q state=D /tmp/threads; do :; done
        cat /tmp/threads; exit""")
    assert_whole(tap.guest, [hung])
    assert in_order(hung.names, "__schedule", "schedule_timeout", "fixture_hang", "vfs_write")
    if lock:
        assert hung.user[-1].name == UNFINISHED
    else:
        assert len(hung.user) > 5 and all(frame.owner[0] == "/" for frame in hung.user)


def test_every_thread_of_the_board_has_a_whole_stack_of_true_calls(tap):
    """Workers come and go, so only the threads that were there before and after must show."""
    before, text, after = tap.parts(f"""{insmod()}
        echo /proc/*/task/*; next; cat $T/threads; next; echo /proc/*/task/*""")
    samples = parse(text)
    lasting = set.intersection(*({int(path.split(b"/")[-1]) for path in listing.split()
                                  if b"self" not in path} for listing in (before, after)))
    assert len(lasting) > 15 and lasting <= {sample.tid for sample in samples}
    assert_whole(tap.guest, [sample for sample in samples if sample.values["state"] != "R"])

    image = image_of(tap.guest)
    calls = {(inner, outer) for sample in samples if sample.values["state"] != "R"
             for inner, outer, name in zip(sample.frames, sample.frames[1:-1], sample.names)
             if inner.owner == outer.owner == KERNEL and not is_exception(tap.target, name)}
    assert len(calls) > 20
    assert not [(inner, outer) for inner, outer in calls
                if image.objection(outer.address, inner.address - inner.offset)]


@pytest.mark.parallel
def test_threads_that_run_or_were_preempted_are_caught_in_their_loop(tap, programs):
    path = programs.add("chains")
    samples = threads(tap, f"""{insmod(comm="linger")}
        utime() {{ cut -d' ' -f14 /proc/$!/stat; }}
        for each in 1 2 3; do
            spawn {path} linger
            until read -r name </proc/$!/comm; [ $name = linger ]; do usleep 5000; done
            # It takes the name a little before its loop, so wait until it has computed since.
            for tick in 1 2 3; do
                was=$(utime); until [ $(utime) != $was ]; do usleep 5000; done
            done
        done""")
    assert len(samples) == 3 and {sample.values["state"] for sample in samples} == {"R"}
    assert_whole(tap.guest, [sample for sample in samples if sample.frames])
    assert all(ends_in(programs.names(sample), "linger", "middle", "outer", "main")
               for sample in samples)


@pytest.mark.portable
def test_the_command_groups_equal_stacks_and_leaves_a_recording_alone(tap, programs):
    path = programs.add("waits")
    text, events, instances = tap.texts(f"""{insmod(events="cpu-clock", comm="nobody")}
        {started(f"{path} crowd 12")}
        stacktap dump -p $!; next; cat $T/events; next; cat $T/instances""")
    heads = [group.partition("\n")[0] for group in text.split("\n\n")[:-1]]
    assert re.fullmatch(r"1 in state S: waits (\d+)/\1", heads[0])
    assert re.fullmatch(r"12 in state S: (waits \d+/\d+, ){8}\.\.\.", heads[1])
    assert (len(heads), events, instances) == (2, "cpu-clock\n", "")


@pytest.mark.icount
@pytest.mark.nightly
def test_ten_times_the_threads_take_ten_times_as_long(tap, programs, record_property):
    """Under --icount a nanosecond is an instruction, so this counts and does not time."""
    path, took = programs.add("waits"), {}
    tap.run(insmod())
    for count in (200, 2000):
        samples = threads(tap, f"""echo 8000 >/proc/sys/kernel/threads-max; ulimit -u 4000
            {started(f"{path} crowd {count}")}; echo $! >$T/pids""", timeout=300)
        assert len(samples) == count + 1
        assert all(is_whole(tap.target, sample) and not sample.user[-1].is_marker
                   for sample in samples)
        took[count] = samples[-1].time_us - samples[0].time_us
    record_property("figure", f"microseconds to dump threads on {tap.target.name}: {took}")
    assert took[2000] <= 12 * took[200]


@pytest.mark.portable
@pytest.mark.needs(cpus=2)
@pytest.mark.nightly(on="CONFIG_KASAN")
def test_dumps_during_storms_of_fork_and_exit_are_sound(tap):
    samples = parse(tap.run(f"""{insmod()}
        storm() {{ while :; do env true & (:) & wait; done; }}
        spawn storm; spawn storm; spawn storm
        for round in $(seq 15); do cat $T/threads; done""", timeout=240).stdout)
    seen = Counter(sample.tid for sample in samples)
    assert max(seen.values()) == 15 and min(seen.values()) == 1
    assert_sound(tap.guest, [sample for sample in samples if sample.frames])
