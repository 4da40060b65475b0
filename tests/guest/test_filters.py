# SPDX-License-Identifier: GPL-2.0
"""What a filter turns away is no hit."""

import pytest

from programs import SIGNAL
from samples import delivered, lost
from tap import HIT, OTHER, insmod

# The name is set first, so that each sample says who fired.
AS = "as() { (printf $1 >/proc/self/comm; fire plain task 1); }"


def test_each_filter_lets_only_its_own_through(tap):
    samples = tap.sample(HIT, f"""{AS}
        mkfifo /tmp/go
        (read -r _ </tmp/go; as elder) & elder=$!
        printf shell >/proc/$$/comm
        echo $$ >$T/pids; fire plain task 1; as child; (as grandchild; :)
        echo >/tmp/go; wait $elder
        echo '*' >$T/pids; echo $$ >$T/tids; as stranger; fire plain task 1
        echo '*' >$T/tids; echo 'ca?,*dog' >$T/comm
        as cat; as cats; as hotdog; as dogs; as dogs; as car
        echo dogs >$T/comm; as dogs""")
    assert [sample.comm for sample in samples] == [
        "shell", "child", "grandchild", "shell", "cat", "hotdog", "car", "dogs"]


@pytest.mark.portable
@pytest.mark.needs(cpus=2)
def test_cpus_and_an_interrupts_task_are_judged_too(tap):
    samples = tap.sample(HIT, """
        echo 1 >$T/cpus
        for mask in 1 2; do taskset -p $mask $$ >/dev/null; fire plain task 1; done
        echo $$ >$T/tids; fire slim hardirq 1
        echo 1 >$T/tids; fire wide hardirq 1""")
    assert [(sample.cpu, sample.names[1]) for sample in samples] == [
        (1, "fixture_inner"), (1, "fixture_slim_inner")]


@pytest.mark.portable
def test_a_process_brings_its_threads_and_a_list_of_the_dead_matches_nothing(tap, programs):
    path = programs.add("chains")
    samples = tap.sample(SIGNAL, f"""
        sh -c 'echo $$ >'$T'/pids; exec {path} threads'
        {path} stub""", pids=2)
    threads = {sample.tid for sample in samples if sample.comm == "threads"}
    assert len(threads) == 3
    assert "stub" not in {sample.comm for sample in samples}


@pytest.mark.portable
def test_each_event_keeps_every_nth_hit_with_that_weight(tap):
    samples = tap.sample(f"{HIT},{OTHER}", """
        for i in $(seq 21); do fire plain task 1; fire other task 1; done""", period=2)
    assert sorted((sample.event, sample.weight) for sample in samples) == (
        [(HIT, 2)] * 10 + [(OTHER, 2)] * 10)


@pytest.mark.icount
@pytest.mark.nightly(but="arm-6.12")
def test_hits_over_max_rate_are_counted_and_told(tap):
    """The second burst comes 50 ms before the second is over, and the third 50 ms after."""
    entries, stats = tap.record(f"""insmod fixture.ko; {insmod(events=HIT, max_rate=10)}
        fire plain task 100; usleep 950000; fire wide task 100; usleep 100000
        fire slim task 100""")
    assert (stats["hits"], stats["samples"], stats["throttled"]) == (300, 20, 280)
    assert lost(entries) == 280
    assert [sample.names[1] for sample in delivered(entries)] == (
        ["fixture_inner"] * 10 + ["fixture_slim_inner"] * 10)


@pytest.mark.traceless
def test_the_timer_follows_a_process_into_its_children(tap):
    samples = tap.sample("cpu-clock", """
        spin() { printf $1 >/proc/self/comm; while :; do :; done; }
        spawn spin elder
        echo $$ >$T/pids; echo '*er' >$T/comm
        spawn spin younger
        until_hits 30 usleep 10000""", frequency=1000, comm="none")
    assert {sample.comm for sample in samples} == {"younger"}
