# SPDX-License-Identifier: GPL-2.0
"""The worker finishes what the probe could not, is seldom needed, and holds no one up."""

import pytest

from programs import SIGNAL, assert_chain, is_chain, of_case, unnamed
from samples import MARKERS, UNFINISHED, UNKNOWN, delivered, parse_folded, parse_stats
from tap import HIT, insmod
from views import assert_all

DEVICE = "/sys/kernel/debug/fixture/device"
WAKE_UPS = "awk '/^voluntary/ { print $2 }' /proc/$(pidof stacktap)/status"

# On older kernels any munmap() may have been of code, so the next sample needs a new snapshot.
TELLS_CODE_FROM_DATA = pytest.mark.needs(since=(6, 1))


def assert_ends_are_counted(samples, stats):
    ends = [sample.user[-1].name for sample in samples if sample.user]
    assert stats["user_unfinished"] == ends.count(UNFINISHED)
    assert stats["user_root"] == sum(end not in MARKERS for end in ends)


@pytest.mark.parametrize("mode", ["stream", "flight"])
def test_the_first_and_only_sample_of_a_process_is_whole(tap, programs, mode):
    entries, stats = tap.record(f"{insmod(events=SIGNAL, mode=mode, comm='once')}\n"
                                f"{programs.add('once', link='pie')}")
    sample, = of_case(entries, "once")
    assert_chain(programs.names(sample), "leaf", "main")
    assert (stats["deferred"], stats["user_root"], stats["user_unfinished"]) == (1, 1, 0)


@TELLS_CODE_FROM_DATA
def test_a_deferred_stack_is_summed_with_one_that_the_probe_walked(tap, programs):
    folded, counters = tap.parts(f"""
        {insmod(events=SIGNAL, mode="count", comm="remap")}; {programs.add("loads")} remap 1000
        echo 0 >$T/enable; cat $T/folded; next; show $T/stats""")
    stats = parse_stats(counters.decode())
    assert list(parse_folded(folded).values()) == [1000]
    assert 0 < stats["deferred"] < stats["user_root"] == 1000


def test_the_first_wait_of_a_process_is_whole(tap, programs):
    entries, _ = tap.record(f"""
        {insmod(events="off-cpu", comm="doze")}; {programs.add("loads")} doze 300""")
    sample, = (each for each in of_case(entries, "doze") if "do_nanosleep" in each.names)
    assert_chain(programs.names(sample), "doze", "main")


def test_a_first_sample_is_whole_up_to_64_kb_of_stack(tap, programs):
    loads = programs.add("loads")
    entries, _ = tap.record(f"""
        {insmod(events=SIGNAL, comm="halves")}; {loads} halves 72; {loads} halves 56""")
    longer, shorter = map(programs.names, of_case(entries, "halves"))
    assert longer[0] == "leaf" and longer[-1] == UNFINISHED
    assert_chain(shorter, "leaf", "inner_half", "halves", "main")


def test_a_child_of_fork_has_the_frames_in_pages_that_it_never_touched(tap, programs):
    entries, stats = tap.record(f"""
        {insmod(events=SIGNAL, comm="heir")}; {programs.add("loads")} heir 200""")
    samples = of_case(entries, "heir")
    assert len(samples) == 200 and stats["deferred"] < 100
    assert_all(programs, samples, lambda names: is_chain(names, "leaf", "heir", "main"))


def test_samples_that_outrun_the_worker_are_marked_and_counted(tap, programs):
    entries, stats = tap.record(f"""
        {insmod(events=SIGNAL, comm="flood")}; {programs.add("loads")} flood 1000""")
    samples = of_case(entries, "flood")
    whole = [is_chain(programs.names(sample), "leaf", "flood", "main") for sample in samples]
    assert len(samples) == 1001 and whole[:100] == [True] * 100 and whole[-1]
    assert {programs.names(sample) for sample, is_whole in zip(samples, whole)
            if not is_whole} == {("leaf", UNFINISHED)}
    assert_ends_are_counted(samples, stats)


@pytest.mark.parametrize("case, events", [
    ("ping_pong", "sched:sched_switch"), pytest.param("remap", SIGNAL, marks=TELLS_CODE_FROM_DATA)])
@pytest.mark.nightly(on="CONFIG_KASAN")
def test_switches_and_mappings_of_data_leave_the_worker_asleep(tap, programs, case, events):
    entries, stats = tap.record(f"""
        {insmod(events=events, comm=case, buffer_kb=4096)}; {programs.add("loads")} {case} 2000
        {WAKE_UPS} >/tmp/wake-ups""")
    samples = [sample for sample in of_case(entries, case) if sample.user]
    assert len(samples) >= 2000
    assert_all(programs, samples, lambda names: names[-1] not in MARKERS and "main" in names)
    assert stats["deferred"] < 400 and int(tap.run("cat /tmp/wake-ups").text) < 100


def test_a_rewritten_file_loses_its_rules(tap, programs):
    """Both builds have one inode in turn, and their functions have other frames."""
    path = "/tmp/shapes"
    tap.run(f"{insmod(events=SIGNAL)}; : >{path}; chmod +x {path}")
    for flag in ("-O2", "-O1", "-O2"):
        build = programs.add("shapes", flag)
        programs.know(path, programs.binaries[build].file)
        entries, _ = tap.record(f"""
            cat {build} >{path}; usleep 50000; echo 1 >$T/enable; {path} aligned aligned""")
        samples = of_case(entries, "aligned")
        assert len(samples) == 4
        for sample in samples[::2]:
            assert_chain(programs.names(sample), "inner", "aligned", "run_case", "main")


def test_a_file_of_junk_gives_a_marker_also_once_it_is_truncated(tap, programs):
    entries, stats = tap.record(f"""
        {insmod(events=SIGNAL, comm="junk")}; {programs.add("loads")} junk 200 /tmp/junk""")
    samples = of_case(entries, "junk")
    assert len(samples) == 200
    assert_all(programs, samples,
               lambda names: names[:2] == ("leaf", "forger") and names[-1] in MARKERS)
    assert_ends_are_counted(samples, stats)


@pytest.mark.icount
def test_an_urgent_tasks_mmap_never_waits_for_the_worker(tap, programs):
    waits, wake_ups = tap.run(f"""
        {insmod(events=SIGNAL)}; {programs.add("loads")} inversion 300; {WAKE_UPS}""").text.split()
    assert int(waits) == 0 < int(wake_ups)


@pytest.mark.icount
def test_a_disk_unmounts_while_a_process_with_many_mappings_is_sampled(tap, programs):
    entries, _ = tap.record(f"""
        {insmod(events=SIGNAL, max_rate=1000)}; mkfifo /tmp/ready; mkdir /tmp/disk
        echo 'umount /tmp/disk 2>/dev/null || :' >/tmp/undo
        exec 3<>/tmp/ready; spawn {programs.add("loads")} sprawl 100000000 >&3; read -r _ <&3
        echo 0 >$T/max_rate; echo once >$T/comm
        for round in 1 2 3; do
            mount -t tmpfs tmpfs /tmp/disk; cp {programs.add("once")} /tmp/disk
            echo once,sprawl >$T/comm; count_hits; until_hits $((hits + 1)) usleep 1000
            /tmp/disk/once; umount /tmp/disk; echo once >$T/comm
        done""")
    assert len(of_case(entries, "once")) == 3 and of_case(entries, "sprawl")


@pytest.mark.icount
def test_a_stuck_mmap_lock_affects_only_its_own_process(tap, programs):
    entries, _ = tap.record(f"""
        insmod fixture.ko; {insmod(events=f"{HIT},{SIGNAL}", comm="stuck,once")}
        spawn {programs.add("loads")} stuck 0 {DEVICE}; until_hits 1 usleep 1000
        {programs.add("once")}; grep -qx 'deferred 1' $T/stats
        read -r before _ </proc/uptime
        insmod castor.ko; echo 100 >$T/depth; read -r _ <$T/trace_pipe
        echo $before $(cat /proc/uptime) >/tmp/times; {programs.add("once")}""")
    before, after, _ = map(float, tap.run("cat /tmp/times").text.split())
    assert after - before <= 0.2 + 0.05, "a reader waits for 0.2 s at most"
    assert [programs.names(sample) for sample in of_case(entries, "stuck")] == [
        (UNKNOWN, UNFINISHED)]
    assert_all(programs, of_case(entries, "once"), lambda names: is_chain(names, "leaf", "main"))


@pytest.mark.slow
@pytest.mark.nightly
def test_waits_that_are_too_short_use_up_no_memory_for_mappings(tap, programs):
    """Were they kept, these snapshots would take 1,000 times 450 mappings of 16 bytes or more."""
    path = programs.add("loads")
    entries, _ = tap.record(f"""
        {insmod(events="off-cpu", min_block_us=900000, comm="parade,doze")}
        {path} parade 1000; {path} doze 950""", timeout=300)
    sample, = of_case(entries, "doze")
    assert_chain(programs.names(sample), "doze", "main")


@pytest.mark.slow
@pytest.mark.needs(arch=("arm", "arm64", "csky"))
@pytest.mark.nightly
def test_two_thousand_live_processes_are_all_named(tap, programs):
    """With PowerPC's pages of 64 KB, so many do not fit in the guest."""
    entries, stats = tap.record(f"""
        {insmod(events=SIGNAL, comm="crowd")}; {programs.add("loads")} crowd 2000""", timeout=300)
    samples = of_case(entries, "crowd")
    assert len({sample.pid for sample in samples}) == 2000
    assert_all(programs, samples, lambda names: is_chain(names, "leaf", "crowd", "main"))
    assert stats["unnamed_user_frames"] == unnamed(delivered(entries)) == 0
