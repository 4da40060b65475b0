# SPDX-License-Identifier: GPL-2.0
"""off-cpu: where a task went to sleep, and for how long."""

import pytest

from programs import assert_chain, of_case
from samples import delivered, lost, parse_folded
from stacks import assert_whole, in_order
from tap import insmod


def sleeps(samples):
    return [sample for sample in samples if "do_nanosleep" in sample.names]


def test_a_wait_is_credited_to_the_stack_that_slept(tap, programs):
    path = programs.add("chains")
    samples = tap.sample("off-cpu", f"spawn {path} hibernate; until_asleep $! hibernate")
    assert_whole(tap.guest, samples)
    assert all(sample.tid for sample in samples)

    sleep, = sleeps(of_case(samples, "hibernate"))
    assert in_order(sleep.names, "__schedule", "schedule", "do_nanosleep")
    assert sleep.names[0] == "__schedule" or sleep.names[0].endswith("trace_sched_switch")
    assert_chain(programs.names(sleep), "hibernate", "middle", "outer", "main")


@pytest.mark.icount
def test_a_sleep_weighs_its_length(tap, record_property):
    sleep, = sleeps(tap.sample("off-cpu", "usleep 500000", comm="usleep"))
    record_property("figure", f"500 ms off-cpu on {tap.target.name}: {sleep.weight}")
    assert 500000 <= sleep.weight <= 510000


@pytest.mark.icount
def test_short_waits_and_preemption_are_left_out_and_an_open_wait_ends_with_sampling(tap):
    """A spinner that is preempted waits for a tick or more, which is over min_block_us.

    With user stacks our thread would run during the shortest sleep, and delay its end.
    """
    samples = tap.sample("off-cpu", """
        spin() { printf spinner >/proc/self/comm; while :; do :; done; }
        usleep 300; usleep 520
        spawn sleep 1000; spawn spin; spawn spin; usleep 100000
        grep nonvoluntary /proc/$!/status >/tmp/preempted""",
                         min_block_us=500, user_stack=0, comm="usleep,sleep,spinner")
    assert int(tap.guest.read("/tmp/preempted").split()[1]) >= 2
    assert [sample.comm for sample in samples] == ["usleep", "usleep", "sleep"]
    assert samples == sleeps(samples)
    assert min(sample.weight for sample in samples) >= 520


@pytest.mark.slow
@pytest.mark.nightly(but="arm-6.12")
def test_more_sleepers_than_the_table_holds_are_counted(tap):
    entries, stats = tap.record(f"""
        {insmod(events="off-cpu", buffer_kb=64, comm="sleep", min_block_us=1000, user_stack=0)}
        for each in $(seq 200); do spawn sleep 1000; done
        until [ $(cat /proc/*/stat 2>/dev/null | grep -c '(sleep) S') = 200 ]; do :; done""",
                                timeout=240)
    assert stats["lost"] >= 40
    assert lost(entries) == stats["lost"] + stats["recursion"]
    assert len(sleeps(delivered(entries))) >= 100


@pytest.mark.icount
def test_waits_are_summed_in_count_mode(tap):
    folded = tap.run(f"""{insmod(events="off-cpu", mode="count", comm="usleep")}
        for round in 1 2 3; do usleep 100000; done; cat $T/folded""").stdout
    total, = (weight for stack, weight in parse_folded(folded).items()
              if "do_nanosleep_[k]" in stack)
    assert 300000 <= total <= 306000


@pytest.mark.slow
@pytest.mark.parametrize("change", ["echo 60 >$T/depth", "echo '!off-cpu' >>$T/events"],
                         ids=["depth", "events"])
def test_an_open_wait_keeps_its_names_when_the_table_changes(tap, programs, change):
    path = programs.add("chains")
    samples = tap.sample("off-cpu,fixture:fixture_hit",
                         f"spawn {path} hibernate; until_asleep $! hibernate; {change}")
    sleep, = sleeps(of_case(samples, "hibernate"))
    assert_chain(programs.names(sleep), "hibernate", "middle", "outer", "main")


@pytest.mark.slow
@pytest.mark.needs(cpus=2)
def test_a_task_that_wakes_during_a_clear_frees_its_slot(tap):
    """A thread has a choice of eight slots, and would lose every wait once those had leaked."""
    _, stats = tap.record(f"""
        {insmod(events="off-cpu", user_stack=0, comm="napper", buffer_kb=4096)}
        nap() {{ printf napper >/proc/self/comm; while :; do read -r -t 0.001 _ <&3 || :; done; }}
        mkfifo /tmp/fifo; exec 3<>/tmp/fifo
        spawn nap; taskset -p 2 $! >/dev/null; taskset -p 1 $$ >/dev/null
        for round in $(seq 400); do echo 1 >$T/clear; done
        until_hits 20 usleep 10000""")
    assert stats["lost"] == 0
