# SPDX-License-Identifier: GPL-2.0
"""One command tells a user whether the board can be sampled."""

import re

import pytest

from samples import parse_stats
from stacks import is_entry
from tap import TRACING, insmod

CONTEXTS = ("task", "softirq", "hardirq")


def selftest(tap, before=""):
    text, counters = tap.texts(f"{insmod()}\n{before}\ncat $T/selftest; next; cat $T/stats")
    assert parse_stats(counters)["hits"] == 0
    return dict(line.split(": ", 1) for line in text.splitlines())


@pytest.mark.parallel
def test_the_selftest_walks_to_a_root_in_each_context(tap):
    lines = selftest(tap)
    assert list(lines) == [*CONTEXTS, "tracepoints", "result"]
    for context in CONTEXTS:
        passed = re.fullmatch(r"ok, (\d+) frames up to (\S+)", lines[context])
        assert passed, lines
        assert int(passed[1]) > 4
        assert is_entry(tap.target, passed[2], "syscall", "user", "thread", "boot")
    assert lines["tracepoints"] == lines["result"] == "ok"


@pytest.mark.slow
@pytest.mark.needs(config="CONFIG_KRETPROBES")
def test_under_a_kretprobe_the_selftest_passes_or_says_why_it_cannot(tap):
    lines = selftest(tap, f"""
        echo 'echo 0 >{TRACING}/events/enable; : >{TRACING}/kprobe_events' >/tmp/undo
        echo r:hook seq_read >{TRACING}/kprobe_events
        echo 1 >{TRACING}/events/kprobes/hook/enable""")
    if not tap.guest.kernel.release.startswith("5.10."):
        assert lines["task"].startswith("ok, ") and lines["result"] == "ok"
        return
    assert re.fullmatch(r"FAIL, got selftest_inner .*\[stopped:trampoline\]; turn off kretprobes.*",
                        lines["task"])
    assert lines["result"] == "FAIL"


@pytest.mark.unwindless
def test_the_selftest_names_the_option_that_would_give_stacks(tap):
    lines = selftest(tap)
    for context in CONTEXTS:
        assert re.fullmatch(r"FAIL, got .*\[stopped:no-unwind-info\]; .*CONFIG_FRAME_POINTER.*",
                            lines[context])
    assert lines["result"] == "FAIL"
