# SPDX-License-Identifier: GPL-2.0
"""Choosing events: the grammar of the events file, and its refusals."""

from errno import E2BIG, EINVAL, ENOENT

import pytest

from powerpc import hazards
from samples import parse
from tap import HIT, OTHER, TICK, TRACING, insmod, writes

SWITCH = "sched:sched_switch"

# A write, whether it appends, and then what the file reads as and which events are sampled.
SELECTIONS = [
    (f"{HIT}\n", False, [HIT], [HIT]),
    (f"{OTHER}\n", False, [OTHER], [OTHER]),
    ("fixture_hit\n", True, [HIT, OTHER], [HIT, OTHER]),
    (f"{HIT},fixture_hit\n", True, [HIT, OTHER], [HIT, OTHER]),
    ("!fixture_other\n", True, [HIT], [HIT]),
    ("\n", True, [HIT], [HIT]),
    ("\n", False, [], []),
    ("fixture:*\n", False, ["fixture:*"], [HIT, OTHER]),
    (f"{HIT}\n", True, None, [HIT, OTHER]),
    (f"!{HIT}\n", True, ["fixture:*", f"!{HIT}"], [OTHER]),
    (f"{HIT}\n", True, None, [HIT, OTHER]),
    ("!fixture:*\n", True, None, []),
    ("fixture_?it\n", False, None, [HIT]),
    ("fix*:*_other\n", False, ["fix*:*_other"], [OTHER]),
    ("fixture:* !*_other\n", False, None, [HIT]),
    ("", False, [], []),
]

# Ways to write the same two names, each as the chunks of one open file.
SPELLINGS = [
    [f"{HIT},{OTHER}"],
    [f"{HIT} {OTHER}\n"],
    [f"{HIT}\r\n{OTHER}\r\n"],
    [f"\ufeff{HIT}\r\n{OTHER}\r\n"],
    [f"\n\n  {HIT} ,\t,\n\n{OTHER}  \n\n"],
    [f"{HIT}\n", f"{OTHER}\n"],
    ["fixture:fix", "ture_hit,fixture", ":fixture_other"],
    [f"{HIT}\r", f"\n{OTHER}"],
    list(f"{HIT},{OTHER}\n"),
    [f"{HIT},{TICK},{OTHER},!", "fixture_ti", "ck\n"],
    [f"{HIT}," * 500 + f"{OTHER}\n"],
]

# The chunks, the errno, and a part of the sentence.
REFUSALS = [
    (["sched_swich\n"], ENOENT, f"did you mean {SWITCH}?"),
    (["sched_swich"], ENOENT, "sched_swich"),
    (["irq:sched_switch\n"], ENOENT, SWITCH),
    (["castor:castor_hit\n"], ENOENT, "castor:castor_hit"),
    (["!no_such_event\n"], ENOENT, "no_such_event"),
    ([f"{OTHER},no_such_event,{TICK}\n"], ENOENT, "no_such_event"),
    ([f"{OTHER}\n", f"!{HIT}\n", "no_such_event\n"], ENOENT, "no_such_event"),
    (["sched/sched_switch\n"], EINVAL, "system:name"),
    (["cycles:u\n"], ENOENT, "cpu-clock"),
    (["page-faults\n"], ENOENT, "use kprobe:handle_mm_fault"),
    (["uprobe:/bin/sh:main\n"], ENOENT, "no probes in user space"),
    (["!\n"], EINVAL, ""),
    (["sched\n"], ENOENT, "sched:*"),
    (["sched:\n"], ENOENT, "sched:"),
    ([":sched_switch\n"], ENOENT, SWITCH),
    (["a:b:c\n"], ENOENT, "a:b:c"),
    (["sched:[a-z]*\n"], EINVAL, "*"),
    ([b"\x1b[2J\xff\n"], EINVAL, ""),
    ([f"{OTHER}\0junk\n"], EINVAL, ""),
    (["x" * 256 + "\n"], E2BIG, ""),
    (["*" + "x" * 200, "x" * 200, "\n"], E2BIG, ""),
]


@pytest.mark.portable
def test_writes_replace_add_remove_and_clear(tap):
    tap.load()
    probe = "fire slim task 1; fire other task 1; drain; echo 1 >$T/enable; next"
    parts = tap.texts("\n".join(f"{writes('events', text, append=append)}\n{probe}"
                                for text, append, _, _ in SELECTIONS))
    for index, (text, _, listed, sampled) in enumerate(SELECTIONS):
        results, setting, error, pipe = parts[4 * index:4 * index + 4]
        assert list(map(int, results.split())) == [0, len(text), 0], (text, error)
        assert listed is None or sorted(setting.splitlines()) == sorted(listed), text
        assert [sample.event for sample in parse(pipe.encode())] == sampled, text


@pytest.mark.portable
def test_what_events_reads_as_can_be_written_back(tap):
    samples = tap.sample(f"!{OTHER},fixture:*,!{HIT},castor:*,signal:signal_deliver", """
        cat $T/events >/tmp/saved; : >$T/events; show $T/events >/tmp/cleared
        cat /tmp/saved >$T/events; cmp /tmp/saved $T/events
        echo 1 >$T/clear; fire slim task 1; fire other task 1; echo 0 >$T/enable""")
    assert [sample.event for sample in samples if sample.event.startswith("fixture")] == [OTHER]
    saved, cleared = tap.texts("show /tmp/saved; next; show /tmp/cleared")
    assert saved.splitlines()[:2] == ["fixture:*", "castor:*"]
    assert sorted(saved.splitlines()[2:]) == [f"!{HIT}", "signal:signal_deliver"]
    assert cleared == ""


@pytest.mark.portable
def test_a_list_may_be_spelled_loosely_and_arrive_in_pieces(tap):
    tap.load()
    outcomes = tap.attempt(f"echo {TICK} >$T/events\n{writes('events', *chunks)}"
                           for chunks in SPELLINGS)
    for chunks, outcome in zip(SPELLINGS, outcomes, strict=True):
        assert (outcome.errno, sorted(outcome.setting.splitlines())) == (0, [HIT, OTHER]), chunks


@pytest.mark.portable
def test_a_name_that_begins_another_is_not_taken_too_early(tap):
    tap.load(enable=0)
    longer, shorter, neither = tap.attempt([
        writes("events", "sched:sched_wakeup", "_new\n"),
        writes("events", "sched:sched_wakeup"),
        writes("events", "sched:sched_wakeu")])
    assert longer[:2] == (0, "sched:sched_wakeup_new\n")
    assert shorter[:2] == (0, "sched:sched_wakeup\n")
    assert neither.setting == shorter.setting
    assert "'sched:sched_wakeu'" in neither.error


@pytest.mark.portable
@pytest.mark.parametrize("append", [False, True], ids=["replace", "append"])
def test_a_refusal_gives_an_errno_and_a_sentence_and_changes_nothing(tap, append):
    tap.load(events=HIT)
    outcomes = tap.attempt(writes("events", *chunks, append=append) for chunks, _, _ in REFUSALS)
    wrong = [f"{chunks}: {outcome}"
             for (chunks, code, part), outcome in zip(REFUSALS, outcomes, strict=True)
             if not outcome.refuses(code, part, f"{HIT}\n")]
    assert not wrong, "\n".join(wrong)

    samples, _ = tap.record("fire slim task 1; fire other task 1")
    assert [sample.event for sample in samples] == [HIT]


@pytest.mark.needs(config="CONFIG_EVENT_TRACING")
def test_available_events_has_every_tracepoint_that_tracefs_has(tap):
    before, ours, theirs, gone = (text.splitlines() for text in tap.texts(f"""
        {insmod()}; cat $T/available_events; next
        insmod fixture.ko; cat $T/available_events; next
        cat {TRACING}/available_events; next
        rmmod fixture; cat $T/available_events"""))
    assert len(ours) == len(set(ours))
    assert {name for name in ours if ":" in name and not name.startswith("syscalls:")} == {
        name for name in theirs if not name.startswith("syscalls:")} - hazards(tap)
    assert set(ours) - set(before) == {HIT, OTHER, TICK}
    assert gone == before
