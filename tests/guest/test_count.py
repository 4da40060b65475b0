# SPDX-License-Identifier: GPL-2.0
"""count mode: sums that are exact, in memory that is fixed."""

from errno import EBUSY, EINVAL

import pytest

from programs import SIGNAL
from samples import LOST, Frame, parse_folded, parse_stats
from tap import HIT, insmod, writes

CHAIN = ("fixture_outer_[k]", "fixture_middle_[k]", "fixture_inner_[k]", "fixture_leaf_[k]")


def count(tap, script, timeout=120, **parameters):
    """Return the sums, the counters and the build ids.  The first two agree."""
    folded, counters, build_ids = tap.parts(f"""
        insmod fixture.ko; {insmod(mode="count", **parameters)}
        {script}
        echo 0 >$T/enable; cat $T/folded; next; show $T/stats; next; cat $T/build_ids""",
                                            timeout=timeout)
    sums, stats = parse_folded(folded), parse_stats(counters.decode())
    missed = sums.pop((LOST, "[lost]", "[lost]"), 0)
    assert missed == stats["lost"] + stats["recursion"] + stats["throttled"]
    assert stats["hits"] == stats["samples"] + missed
    assert sum(sums.values()) == stats["samples"] * parameters.get("period", 1)
    return sums, stats, build_ids.decode()


@pytest.mark.portable
@pytest.mark.parallel
def test_100000_events_from_all_cpus_sum_to_100000(tap):
    cpus = tap.target.cpus
    sums, stats, _ = count(tap, f"""
        for cpu in $(seq 0 {cpus - 1}); do
            taskset $((1 << cpu)) sh -c \\
                'echo plain task {100000 // cpus} >/sys/kernel/debug/fixture/fire' &
        done
        cat $T/folded >/dev/null; wait""", events=HIT)
    assert sum(sums.values()) == stats["hits"] == 100000
    assert {(*stack[:2], *stack[-4:]) for stack in sums} == {(HIT, "sh", *CHAIN)}


@pytest.mark.slow
def test_short_processes_share_their_sums_and_keep_their_names(tap, programs, thorough):
    path = programs.add("chains", link="pie")
    rounds = 2000 if thorough else 30
    sums, stats, build_ids = count(tap, f"for i in $(seq {rounds}); do {path} stub; done",
                                   events=SIGNAL, comm="stub", buffer_kb=64, timeout=400)

    def names(stack):
        frames = (frame.rpartition("+") for frame in stack[2:] if not frame.endswith("_[k]"))
        return [programs.name(Frame(int(offset, 16), "", 0, file)) for file, _, offset in frames
                if file == path]

    whole = [weight for stack, weight in sums.items()
             if names(stack)[-4:] == ["main", "outer", "middle", "call_stub"]]
    assert stats["samples"] == rounds and len(sums) < 5
    assert max(whole) >= 0.99 * rounds
    assert f"{programs.binaries[path].build_id} {path}" in build_ids.splitlines()


@pytest.mark.portable
def test_a_full_table_counts_what_it_loses_and_still_adds_to_what_it_has(tap):
    sums, stats, _ = count(tap, """
        fire plain task 5
        for name in $(seq 300); do printf task$name >/proc/$$/comm; fire deep task 1; done
        cat $T/stats >/dev/null
        printf sh >/proc/$$/comm; fire plain task 5""", events=HIT, buffer_kb=16, user_stack=0)
    assert stats["hits"] == 310 and stats["lost"] > 200
    assert [weight for stack, weight in sums.items() if stack[1] == "sh"] == [10]


@pytest.mark.portable
def test_sums_carry_periods_markers_and_odd_names(tap):
    sums, _, _ = count(tap, """
        printf 'a;b c\\n\\033<' >/proc/$$/comm; fire plain task 35""",
                       events=HIT, period=10, depth=2, user_stack=0)
    (stack, weight), = sums.items()
    assert weight == 30
    assert stack[2:] == ("[stopped:depth]", *CHAIN[-2:])
    assert stack[1].encode().decode("unicode_escape") == "a;b c\n\033<"


@pytest.mark.portable
def test_reading_keeps_the_sums_and_each_file_fits_one_mode(tap):
    tap.load(events=HIT, mode="count", user_stack=0)
    first, second, opened = tap.texts("""
        fire plain task 3; cat $T/folded; next; cat $T/folded; next
        calls open=$T/trace_pipe open=$T/perf.data""")
    assert first == second and first.endswith(" 3\n")
    assert opened.split() == [f"-{EINVAL}"] * 2

    held, dump, freed = tap.attempt([writes("mode", "stream\n"), writes("stack_dump", "64\n"),
                                     "echo 1 >$T/clear\n" + writes("mode", "stream\n")])
    assert held.refuses(EBUSY, "folded", "count\n")
    assert dump.refuses(EINVAL, "count mode", "0\n")
    assert freed[:2] == (0, "stream\n")
    assert tap.run("calls open=$T/folded").text.split() == [f"-{EINVAL}"]


@pytest.mark.slow
@pytest.mark.needs(arch=("arm", "arm64"), disk=True)
def test_an_offset_past_4_gb_is_whole(tap, programs):
    path = programs.add("far", "-D_FILE_OFFSET_BITS=64")
    sums, _, _ = count(tap, f"""spawn {path} /mnt/work-far
        until grep -q work-far $T/folded; do usleep 50000; done""",
                       events="cpu-clock", frequency=1000, comm="far")
    assert {stack[-1] for stack in sums if "work-far" in stack[-1]} == {"/mnt/work-far+0x140000000"}
