# SPDX-License-Identifier: GPL-2.0
"""A recording is wanted most when a CPU is stuck, so stopping and reading never wait for one."""

import pytest

from samples import delivered, parse, parse_folded, parse_stats
from tap import HIT, assert_adds_up, insmod

pytestmark = pytest.mark.needs(cpus=2)

# The spin ends by itself before the kernel would report it, and the test then fails.
STICK = """
    F=/sys/kernel/debug/fixture; taskset -p 1 $$ >/dev/null
    echo "echo N >$F/stuck" >/tmp/undo
    exec 3<$F/stuck 4>$F/stuck
    taskset 2 sh -c "echo 15000 >$F/{how}" &
    until read -r stuck <$F/stuck; [ $stuck = Y ]; do :; done"""
RELEASE = "next; show $F/stuck; echo N >&4; wait"


@pytest.mark.slow(also="CONFIG_PREEMPT_RT")
def test_a_flight_recording_is_saved_while_a_driver_spins_with_preemption_off(tap, report):
    """Under KASAN the command alone can take longer than the spin."""
    stuck, capture = tap.run(f"""
        insmod fixture.ko; {insmod(events="cpu-clock,off-cpu", mode="flight", frequency=500)}
        {STICK.format(how="preempt_off")}
        count_hits; until_hits $((hits + 100)) :
        stacktap save /tmp/data; show $T/stats >/dev/null
        {RELEASE}; next; cat /tmp/data""").stdout.split(b"\0", 2)[1:]
    assert stuck == b"Y\n"
    assert "fixture_preempt_off" in report("--folded", "-", stdin=capture).stdout


@pytest.mark.slow(also=("CONFIG_KASAN", "CONFIG_PREEMPT_RT"))
@pytest.mark.parametrize("mode", ["flight", "count"])
@pytest.mark.nightly(on="CONFIG_KASAN")
def test_a_cpu_that_does_not_answer_is_named_and_its_samples_are_read(tap, mode):
    """The shell uses only its built-in commands meanwhile, since a fork may need that CPU.

    They read a byte at a time, so the samples are kept few.
    """
    error, counters, text, cleared, stuck = tap.parts(f"""
        insmod fixture.ko; {insmod(events=f"{HIT},cpu-clock,off-cpu", mode=mode, user_stack=0,
                                   cpus=1, frequency=10, depth=8)}
        {STICK.format(how="irqs_off")}
        echo 0 >$T/enable; show $T/last_error; next; show $T/stats; next
        show $T/{"folded" if mode == "count" else "trace_pipe"}; next
        echo 1 >$T/clear; show $T/stats
        {RELEASE}""")
    assert stuck == b"Y\n"
    assert error.startswith(b"CPU 1 did not answer")
    assert_adds_up(parse_stats(counters.decode()))
    assert set(parse_stats(cleared.decode()).values()) == {0}
    if mode == "count":
        assert any("fixture_irqs_off_[k]" in stack for stack in parse_folded(text))
    else:
        assert any("fixture_irqs_off" in sample.names for sample in delivered(parse(text)))


@pytest.mark.slow
@pytest.mark.needs(config="CONFIG_KPROBES")
@pytest.mark.nightly(but="arm-6.12")
def test_stopping_leaves_no_work_that_needs_every_cpu(tap):
    """One instance has never been written to, and the other's kprobe has lost its module."""
    _, stuck = tap.parts(f"""
        insmod fixture.ko; insmod meter.ko
        {insmod(events="kprobe:meter_do_nothing", user_stack=0)}
        rmmod meter; echo new >$T/instances
        {STICK.format(how="irqs_off")}
        echo 0 >$T/instance/new/enable; echo 0 >$T/enable
        {RELEASE}""")
    assert stuck == b"Y\n"


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.parametrize("how", ["preempt_off", "irqs_off"])
def test_threads_are_shown_while_a_cpu_is_stuck(tap, how):
    """The shell reads a byte at a time, so the threads are kept few."""
    text, error, stuck = tap.parts(f"""
        insmod fixture.ko; {insmod(comm="sh", depth=8)}
        {STICK.format(how=how)}
        show $T/threads; next; show $T/last_error
        {RELEASE}""")
    assert stuck == b"Y\n" and b"no user stacks" in error
    spinner, = (sample for sample in parse(text) if sample.cpu == 1
                and sample.values["state"] == "R")
    assert ("fixture_preempt_off" if how == "preempt_off" else "[stopped:unfinished]"
            ) in spinner.names
