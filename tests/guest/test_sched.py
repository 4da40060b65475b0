# SPDX-License-Identifier: GPL-2.0
"""run-delay and waker: who kept a task from running, and who ended its sleep."""

from collections import Counter

import pytest

from samples import delivered
from stacks import assert_sound, assert_whole
from tap import insmod

PREEMPT_OFF = "/sys/kernel/debug/fixture/preempt_off"


@pytest.mark.icount
@pytest.mark.parametrize("case, culprit", [("rival", "hog"),
                                           (f"driver {PREEMPT_OFF}", "fixture_preempt_off")],
                         ids=["rival", "driver"])
def test_what_made_a_thread_late_weighs_most(tap, programs, record_property, case, culprit):
    path = programs.add("waits")
    samples = tap.sample("run-delay/fields/", f"{path} {case}", comm="audio", frequency=1000)
    assert_whole(tap.guest, [sample for sample in samples if sample.frames])
    assert {(sample.comm, sample.values["comm"], sample.values["prio"])
            for sample in samples} == {("waits", "audio", "89")}
    total = sum(sample.weight for sample in samples)
    record_property("figure", f"8 ms of run-delay on {tap.target.name}: {total}")
    assert 7900 <= total <= 8400 and total == int(samples[-1].values["delay_us"])

    weights = Counter()
    for sample in samples:
        weights[culprit in sample.names + programs.names(sample)] += sample.weight
    assert weights[True] >= total - 1400


@pytest.mark.icount
def test_a_missed_deadline_freezes_the_flight_recorder(tap, programs):
    path = programs.add("waits")
    entries, _ = tap.record(f"""
        {insmod(mode="flight", events="cpu-clock", frequency=1000, comm="waits,audio",
                stop_on="run-delay/fields,filter=delay_us>5000/")}
        {path} rival; read -r enabled <$T/enable; [ $enabled = 0 ]""")
    *ticks, last = delivered(entries)
    assert last.event == "run-delay" and 5000 < int(last.values["delay_us"]) <= 6000
    assert all("hog" in programs.names(tick) for tick in ticks[-5:]) and len(ticks) >= 5


@pytest.mark.icount
def test_the_holder_of_a_mutex_is_the_waker(tap, programs):
    path = programs.add("waits")
    wake, = tap.sample("waker/fields/", f"{path} contend", comm="wanter")
    assert_whole(tap.guest, [wake])
    assert (wake.comm, wake.values["comm"]) == ("waits", "wanter")
    assert any("futex" in name for name in wake.names) and "hold_mutex" in programs.names(wake)
    assert 49000 <= wake.weight == int(wake.values["slept_us"]) <= 51000


@pytest.mark.portable
@pytest.mark.needs(cpus=2)
@pytest.mark.nightly
def test_tasks_that_come_and_go_while_sampling_stops_and_starts_leave_nothing_behind(tap):
    entries, stats = tap.record(f"""
        {insmod(events="run-delay,waker", frequency=200, buffer_kb=8192, user_stack=0)}
        storm() {{ while :; do env true & (:) & wait; done; }}
        spawn storm; spawn storm; spawn storm
        for round in $(seq 20); do echo 0 >$T/enable; usleep 20000; echo 1 >$T/enable; done
        until_hits 1000 usleep 20000""", timeout=240)
    samples = delivered(entries)
    assert stats["lost"] == 0 and {sample.event for sample in samples} == {"run-delay", "waker"}
    assert_sound(tap.guest, [sample for sample in samples if sample.frames])
