# SPDX-License-Identifier: GPL-2.0
"""A user frame is named for the file that was mapped when it was sampled, or not at all."""

from collections import Counter

import pytest

from programs import SIGNAL, assert_chain, is_chain, of_case, triplet, unnamed
from samples import UNFINISHED, UNKNOWN, delivered
from tap import insmod, printf

ONCE = ("leaf", "main")
TWINS = ("castor", "pollux")
SWAPS = 32
AWAIT_EVERY = 16    # as in swap.c

# The least that a snapshot can spend on a mapping: two addresses, an offset and a file.
MAPPING_BYTES = 16
LEAST_BUDGET = 4 << 20

ESCAPED_PATHS = {
    b"two words (and) more": "two words (and) more",
    b"line\nbreak\n\n\t0 x": r"line\x0abreak\x0a\x0a\x090 x",
    b"semi;colon\\x41": r"semi\x3bcolon\x5cx41",
    b"\x1b[2J\x7f\xff%s%n": r"\x1b[2J\x7f\xff%s%n",
    b"\xfe" * 255: r"\xfe" * 255,
}


def agrees(names, *chain):
    """Whether a stack starts with this chain, but for frames that have no name.

    No rule can be had for code that has gone, so a marker may follow any frame.
    """
    if len(names) > 1 and names[-1] == UNFINISHED:
        names = (*names[:-1], *[UNKNOWN] * len(chain))
    return len(names) > len(chain) and all(name in (wanted, UNKNOWN)
                                           for name, wanted in zip(names, chain))


def owners(sample):
    return {frame.owner for frame in sample.user[:2] if not frame.is_marker}


@pytest.mark.parametrize("rounds", [2, pytest.param(50, marks=pytest.mark.slow)])
@pytest.mark.parallel
@pytest.mark.nightly
def test_frames_of_short_processes_are_named_and_none_wrongly(tap, programs, rounds,
                                                              record_property):
    """The two static programs lie at the same addresses, and take turns.

    Nothing reads meanwhile: a reader gives the worker 0.17 s, which a busy host can use up.
    """
    paths = {"castor": programs.add("once"), "pollux": programs.add("once", "-DTWIN"),
             "pie": programs.add("once", link="pie")}
    names = [*TWINS * 10, "pie"]
    links = "; ".join(f"ln -s {path} /tmp/{name}" for name, path in paths.items())
    entries, stats = tap.record(f"""
        {links}; {insmod(events=SIGNAL)}
        for round in $(seq {rounds}); do for name in {" ".join(names)}; do /tmp/$name; done; done
        """, timeout=600)

    samples = [sample for name in paths for sample in of_case(entries, name)]
    frames = sum(not frame.is_marker for sample in samples for frame in sample.user)
    share = 1 - unnamed(samples) / frames
    if rounds > 2:
        record_property("figure", f"short processes on {tap.target.name}: {share:.2%} of"
                                  f" {frames} user frames named, in {len(samples)} processes")

    assert len({sample.pid for sample in samples}) == len(samples) == rounds * len(names)
    for sample in samples:
        found = programs.names(sample)
        assert agrees(found, *ONCE) if UNKNOWN in found else is_chain(found, *ONCE), sample
        assert owners(sample) <= {paths[sample.comm], UNKNOWN}
    assert share >= 0.99
    assert stats["unnamed_user_frames"] == unnamed(delivered(entries))


@pytest.mark.parametrize("chosen", [False, True], ids=["by-the-kernel", "by-the-program"])
@pytest.mark.parallel
@pytest.mark.nightly(on="CONFIG_KASAN")
def test_a_library_is_never_taken_for_the_one_that_had_its_address(tap, programs, chosen):
    """Before Linux 6.1, our thread has to win each race for an address that the program chose."""
    path = programs.add("swap", link="pie")
    flags = ("-Wl,-Ttext-segment=0x20000000",) if chosen else ()
    libraries = {name: programs.add("plugin", f"-DNAME={name}", *flags, link="library")
                 for name in TWINS}
    arguments = " ".join(f"{library} {name}" for name, library in libraries.items())
    pinned = chosen and tap.guest.kernel.release.startswith(("5.", "6.0."))
    pin = "taskset -p 1 $(pidof stacktap) >/dev/null; taskset 1" if pinned else ""
    # uClibc's dlopen() looks for the loader again, and only in /lib.
    entries, stats = tap.record(f"""
        ln -sf /opt/{triplet(programs.toolchain)}/ld* /lib
        {insmod(events=SIGNAL)}; {pin} {path} {SWAPS} {arguments} >/tmp/places""")

    places = Counter(tuple(line.split()) for line in tap.run("cat /tmp/places").text.splitlines())
    assert len({address for _, address in places}) == 1, "the twins did not share an address"
    for name, library in libraries.items():
        samples = of_case(entries, name)
        assert len(samples) == SWAPS
        for sample in samples:
            assert agrees(programs.names(sample), "leaf", name, "visit", "main"), sample
            assert owners(sample) <= {library, UNKNOWN}
        for sample in samples[::AWAIT_EVERY]:
            assert_chain(programs.names(sample), "leaf", name, "visit", "main")
    assert stats["unnamed_user_frames"] == unnamed(delivered(entries))


def test_waiting_samples_pin_no_file_and_keep_their_names(tap, programs):
    once = programs.add("once")
    programs.know("/tmp/disk/once", programs.binaries[once].file)
    entries, _ = tap.record(f"""
        {insmod(events=SIGNAL)}
        soon() {{ for try in $(seq 50); do ! "$@" || return 0; usleep 20000; done; false; }}
        mkdir /tmp/disk; echo 'umount /tmp/disk 2>/dev/null || :' >/tmp/undo
        for round in 1 2; do
            mount -t tmpfs tmpfs /tmp/disk; cp {once} /tmp/disk
            /tmp/disk/once
            soon dd if=/dev/zero of=/tmp/disk/once count=8 conv=notrunc status=none
            cp {once} /tmp/disk
            /tmp/disk/once; soon umount /tmp/disk
        done""")
    samples = of_case(entries, "once")
    assert len(samples) == 4
    for sample in samples:
        assert_chain(programs.names(sample), *ONCE)
        assert sample.user[0].owner == "/tmp/disk/once"


@pytest.mark.slow
def test_an_odd_file_name_breaks_no_line(tap, programs):
    once = programs.add("once")
    runs = (f'name="/tmp/$({printf(name)})"; cp {once} "$name"; ln -sf "$name" /tmp/once; /tmp/once'
            for name in ESCAPED_PATHS)
    entries, _ = tap.record("\n".join([
        insmod(events=SIGNAL), *runs,
        f"cp {once} /tmp/gone; exec 3</tmp/gone; rm /tmp/gone",
        "ln -sf /proc/self/fd/3 /tmp/once; /tmp/once"]))
    assert [sample.user[0].owner for sample in of_case(entries, "once")] == [
        f"/tmp/{name}" for name in (*ESCAPED_PATHS.values(), "gone (deleted)")]


@pytest.mark.slow
@pytest.mark.nightly
def test_past_the_bound_of_the_snapshots_frames_are_unnamed_and_counted(tap, programs):
    """The worker shares the program's CPU, so that it sees each change before the next."""
    path = programs.add("sprawl")
    mappings, count = 3000, 100
    tap.run(f"{insmod(events=SIGNAL, buffer_kb=64)}; taskset -p 1 $(pidof stacktap)")

    def named(prepare, count):
        entries, stats = tap.record(f"""
            {prepare}; echo 1 >$T/clear; echo 1 >$T/enable; taskset 1 {path} {mappings} {count}""")
        samples = of_case(entries, "sprawl")
        assert len(samples) == count
        assert all(agrees(programs.names(sample), *ONCE) for sample in samples)
        assert stats["unnamed_user_frames"] == unnamed(delivered(entries))
        return [not unnamed([sample]) for sample in samples]

    flags = named(":", count)
    assert flags == sorted(flags, reverse=True)
    assert LEAST_BUDGET / 4 < sum(flags) * mappings * MAPPING_BYTES <= LEAST_BUDGET

    assert named(":", 1) == [True], "the snapshots of samples that were read are still there"
    assert all(named(f"echo {16384 // tap.target.cpus} >$T/buffer_kb", count))
