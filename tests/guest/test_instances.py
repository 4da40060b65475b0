# SPDX-License-Identifier: GPL-2.0
"""Instances: each has its own settings, samples and counters, and disturbs no other."""

from errno import E2BIG, EBUSY, EEXIST, EINVAL, ENOENT, ENOMEM, ENOSPC

import pytest

from samples import delivered, parse, parse_folded, parse_stats
from stacks import assert_whole
from tap import HIT, OTHER, assert_adds_up, insmod, writes

pytestmark = pytest.mark.portable

# What is written, and what the list then is.
SPELLINGS = [
    ("a\n", "a"), ("b", "a b"), ("\ufeffc.1\r\n", "a b c.1"), ("\n\n  d-e \t\n\n", "a b c.1 d-e"),
    ("!a\r\n!c.1\r\n_\n", "b d-e _"), ("\n", "b d-e _"), ("!b\0", "d-e _"),
]

REFUSALS = [
    ("a\n", EEXIST, "exists"), ("!b\n", ENOENT, "no instance 'b'"), ("!\n", EINVAL, "no name"),
    *((name, EINVAL, "no name") for name in ("b c", "b,c", "../b", "..", "-b", "\x1b[2J", "b\xe9")),
    ("b" * 64, E2BIG, "63"), ("b\n" * 3000, E2BIG, "4096"),
    ("b".encode("utf-16"), EINVAL, "UTF-16"),
]

# Each instance's settings, and how many hits it has for one of HIT and one of OTHER.
EIGHT = [
    ({"events": HIT}, 1, 0),
    ({"events": f"{HIT},{OTHER}", "mode": "flight"}, 1, 1),
    ({"events": "fixture:*", "mode": "count"}, 1, 1),
    ({"events": OTHER, "mode": "count", "user_stack": 0}, 0, 1),
    ({"events": HIT, "period": 4, "depth": 3}, 0.25, 0),
    ({"events": "kprobe:fixture_inner", "user_stack": 0}, 1, 0),
    ({"events": f"{HIT},kprobe:fixture_inner", "mode": "flight", "buffer_kb": 16}, 2, 0),
    ({"events": f"{HIT},{OTHER}", "comm": "first", "stack_dump": 256}, 0.5, 0.5),
]


def make(name, /, **settings):
    ordered = sorted(settings.items(), key=lambda item: item[0] == "events")
    return "; ".join([f"echo {name} >$T/instances",
                      *(f"echo '{value}' >$T/instance/{name}/{file}" for file, value in ordered)])


def test_a_line_makes_or_removes_an_instance_however_it_is_typed(tap):
    tap.load()
    outcomes = tap.attempt(writes("instances", text, append=index % 2)
                           for index, (text, _) in enumerate(SPELLINGS))
    assert [(each.errno, " ".join(each.setting.split())) for each in outcomes] == [
        (0, listed) for _, listed in SPELLINGS]
    assert tap.run("ls $T/instance").text.split() == ["_", "d-e"]


def test_a_bad_line_gives_an_errno_and_a_sentence_and_changes_nothing(tap):
    tap.run(f"{insmod()}; {make('a')}")
    outcomes = tap.attempt(writes("instances", text) for text, _, _ in REFUSALS)
    assert [(text, outcome) for (text, code, part), outcome in zip(REFUSALS, outcomes, strict=True)
            if not outcome.refuses(code, part, "a\n")] == []
    full, = tap.attempt([writes("instances", "".join(f"n{each}\n" for each in range(32)))])
    assert (full.errno, len(full.setting.split())) == (ENOSPC, 32)


def test_an_instance_starts_from_the_defaults_and_has_its_own_errors(tap):
    defaults, settings, own, top = tap.texts(f"""
        {insmod(depth=7, mode="count", comm="x")}; {make("a")}; cat $T/defaults; next
        cd $T/instance/a; while IFS== read -r name _; do echo $name=$(cat $name); done <$T/defaults
        next; ! echo 0 2>/dev/null >depth; show last_error; next; show $T/last_error""")
    assert settings == defaults.replace("cpus=*", "cpus=" + settings.split("cpus=")[1].split()[0])
    assert "depth=120\n" in defaults and "depth takes" in own and top == ""


def test_an_instance_stays_while_it_samples_holds_samples_or_has_a_file_open(tap):
    tap.run(f"insmod fixture.ko; {insmod()}; {make('a', events=HIT)}; fire plain task 1")
    remove = writes("instances", "!a\n")
    *busy, gone = tap.attempt([
        remove, f"echo 0 >$T/instance/a/enable\n{remove}",
        *(f"echo 1 >$T/instance/a/clear; exec 3{file}\n{remove}" for file in (
            "<$T/instance/a/depth", "<$T/instance/a/stats", "<$T/instance/a/trace_pipe",
            ">$T/instance/a/owner")),
        f"exec 3<&-\n{remove}"])
    for outcome, words in zip(busy, ["is sampling", "holds samples", *["file open"] * 4],
                              strict=True):
        assert outcome.refuses(EBUSY, words, "a\n")
    assert gone[:2] == (0, "")


def test_half_of_memory_covers_all_instances(tap):
    third = tap.target.memory_mb * 1024 // 3 // tap.target.cpus
    tap.run(f"insmod fixture.ko; {insmod()}; {make('a', events=HIT, buffer_kb=third)}")
    refused, granted = tap.attempt([
        writes("buffer_kb", str(third)),
        "echo 0 >$T/instance/a/enable; echo '!a' >$T/instances\n"
        + writes("buffer_kb", str(third))])
    assert refused.refuses(ENOMEM, "with the other instances", "1024\n")
    assert granted[:2] == (0, f"{third}\n")


def test_stopping_or_clearing_one_instance_leaves_the_others(tap):
    top, frozen, cleared = map(parse, tap.parts(f"""
        insmod fixture.ko; {insmod(events=HIT)}; I=$T/instance
        {make("frozen", events=HIT, stop_on=OTHER, mode="flight")}; {make("cleared", events=HIT)}
        fire plain task 1; fire other task 1; echo 1 >$I/cleared/clear; fire slim task 2
        rmmod fixture
        for T in $T $I/frozen $I/cleared; do drain; next; done""")[:3])
    assert [[sample.names[1] for sample in samples] for samples in (top, frozen, cleared)] == [
        ["fixture_inner", *["fixture_slim_inner"] * 2], ["fixture_inner", "fixture_repeat"],
        ["fixture_slim_inner"] * 2]


@pytest.mark.needs(config="CONFIG_KPROBES")
@pytest.mark.parallel
@pytest.mark.nightly(but="arm64-debug")
def test_eight_instances_count_exactly_while_others_come_and_go(tap):
    rounds, each_round = 10, 40
    churn = make("$1", events=f"{HIT},cpu-clock,off-cpu", buffer_kb=16, pids=1)
    *parts, _ = tap.parts(f"""
        insmod fixture.ko; {insmod()}; I=$T/instance
        {"; ".join(make(f"n{index}", **row[0]) for index, row in enumerate(EIGHT))}
        churn() {{
            until [ -e /tmp/done ]; do
                {churn}; echo '*' >$I/$1/pids; usleep 10000
                echo 0 >$I/$1/enable; echo 1 >$I/$1/clear; echo "!$1" >$T/instances
                echo >>/tmp/churned
            done
        }}
        hit() {{
            printf $1 >/proc/self/comm
            for round in $(seq {rounds}); do
                fire plain task {each_round}; fire other task {each_round}
                until [ $(wc -l </tmp/churned) -ge $round ]; do usleep 10000; done
            done
        }}
        : >/tmp/churned
        spawn churn x; x=$!; spawn churn y; y=$!
        spawn hit first; first=$!; (hit second); wait $first; : >/tmp/done; wait $x; wait $y
        for T in $I/n?; do
            echo 0 >$T/enable; cat $T/trace_pipe 2>/dev/null || cat $T/folded; next
            show $T/stats; next
        done""", timeout=300)

    for (settings, *shares), text, counters in zip(EIGHT, parts[::2], parts[1::2], strict=True):
        stats, hits = parse_stats(counters.decode()), 2 * rounds * each_round * sum(shares)
        assert_adds_up(stats)
        assert (stats["hits"], stats["samples"]) == (hits, hits), settings
        if settings.get("mode") == "count":
            assert sum(parse_folded(text).values()) == hits
            continue
        samples = delivered(parse(text))
        assert len(samples) == hits - stats["overwritten"]
        if "depth" not in settings:
            assert_whole(tap.guest, samples)
    assert tap.leaks() == ""
