# SPDX-License-Identifier: GPL-2.0
"""flight mode and stop_on: the newest samples, whole and named, with nobody watching."""

from errno import EAGAIN

import pytest

from programs import SIGNAL, assert_chain, of_case, unnamed
from samples import delivered, parse, parse_stats
from stacks import assert_whole
from tap import HIT, OTHER, insmod


def test_an_event_freezes_the_newest_samples(tap):
    enable, text, counters = tap.parts(f"""
        insmod fixture.ko; {insmod(events=HIT, stop_on=OTHER, mode="flight", buffer_kb=16)}
        taskset -p 1 $$ >/dev/null
        fire plain task 2000; fire slim task 3
        fire other hardirq 2; fire wide task 500
        show $T/enable; next; cat $T/trace_pipe; next; show $T/stats""")
    samples, stats = parse(text), parse_stats(counters.decode())
    assert enable == b"0\n"
    assert_whole(tap.guest, samples)
    assert [sample.names[1] for sample in samples[-5:-1]] == [
        "fixture_inner", *["fixture_slim_inner"] * 3]
    assert samples[-1].event == OTHER
    assert (stats["hits"], stats["samples"], stats["lost"]) == (2004, 2004, 0)
    assert 30 < len(samples) == stats["samples"] - stats["overwritten"]


@pytest.mark.slow
@pytest.mark.parallel
@pytest.mark.nightly
def test_samples_keep_their_names_however_many_processes_follow_on_another_cpu(tap, programs):
    """The first process's sample stays in a quiet ring while the other is overwritten."""
    path = programs.add("chains", link="pie")
    entries, stats = tap.record(f"""
        {insmod(events=SIGNAL, mode="flight", buffer_kb=16, comm="stub")}
        taskset {1 << tap.target.cpus - 1} {path} stub
        taskset -p 1 $$ >/dev/null
        for i in $(seq 250); do {path} stub; done""", timeout=400)
    samples = of_case(delivered(entries), "stub")
    assert stats["overwritten"] > 100 and unnamed(samples) <= 8
    assert samples[0].cpu == tap.target.cpus - 1
    for sample in (samples[0], samples[-1]):
        assert_chain(programs.names(sample), "kill", "call_stub", "middle", "outer", "main")


@pytest.mark.slow
def test_a_reader_waits_for_the_freeze_and_the_recorder_can_be_started_again(tap):
    early, first, second = tap.parts(f"""
        insmod fixture.ko; {insmod(events=HIT, stop_on=OTHER, mode="flight", period=2)}
        fire plain task 4
        calls nonblock=$T/trace_pipe read=4096; next
        cat $T/trace_pipe & until_asleep $! cat; fire other task 1; wait $!; next
        echo 1 >$T/enable; fire slim task 2; fire other task 3; cat $T/trace_pipe""")
    assert early.split() == [b"0", b"-%d" % EAGAIN]
    assert [(each.event, each.weight) for each in parse(first)] == [(HIT, 2), (HIT, 2), (OTHER, 1)]
    assert [each.event for each in parse(second)] == [HIT, OTHER]
