# SPDX-License-Identifier: GPL-2.0
"""crash_dump: the last samples reach the console, and stacktap-report finds them there."""

from contextlib import closing
from dataclasses import replace

import pytest

from lab.guest import Guest, GuestError
from tap import HIT, Tap, insmod


def console_after(built, script):
    """Crash a guest of its own."""
    with closing(Guest(replace(built, target=replace(built.target, cpus=1)))) as doomed:
        with pytest.raises(GuestError) as death:
            Tap(doomed).run(script)
    return death.value.console


@pytest.mark.parametrize("how", [
    "panic", pytest.param("oops", marks=pytest.mark.nightly),
    pytest.param("panic_in_sample", marks=[pytest.mark.nightly,
                                           pytest.mark.needs(config="CONFIG_KPROBES")])])
@pytest.mark.slow
def test_a_console_log_names_the_function_that_ran_last(guest, built, report, how):
    """An oops goes on to a panic here, which repeats nothing."""
    log = console_after(built, f"""
        insmod fixture.ko; {insmod(events=HIT, mode="flight", crash_dump=3)}
        fire plain task 5; usleep 500000; echo 1 >/sys/kernel/debug/fixture/{how}""")
    assert "Kernel panic" in log
    stacks = dict(line.rsplit(" ", 1) for line in report(
        "--folded", "-", stdin=log.encode()).stdout.splitlines())
    last, = (stack for stack in stacks if f";fixture_{how}_[k];" in stack)
    assert last.endswith("fixture_leaf_[k]") and "busybox" in last
    assert stacks[last] == "1" and sum(map(int, stacks.values())) == 3
