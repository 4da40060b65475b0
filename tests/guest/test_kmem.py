# SPDX-License-Identifier: GPL-2.0
"""kmem-live: the bytes that each stack has allocated, and not yet freed."""

import re
from collections import Counter
from errno import EINVAL

import pytest

from samples import parse_folded, parse_stats
from tap import HIT, assert_adds_up, insmod, writes

pytestmark = [pytest.mark.needs(config="CONFIG_KPROBES", lacks="CONFIG_CFI_CLANG"),
              pytest.mark.nightly(on="CONFIG_KASAN")]

LEAK = "/sys/kernel/debug/fixture/leak"

# The allocator and its debuggers allocate for themselves, under their caller's stack too.
BOOKKEEPING = "kmemleak_alloc|stack_depot|alloc_empty_sheaf"

# kfree_rcu() gathers objects for seconds. The guest's patience ends this if they are never freed.
UNTIL_GONE = f"while grep -Ev '{BOOKKEEPING}' $T/folded | grep -q {{}}; do usleep 200000; done"


def under(folded, function):
    return sum(weight for stack, weight in parse_folded(folded).items()
               if f"{function}_[k]" in stack and not re.search(BOOKKEEPING, ";".join(stack)))


def set_size(tap):
    page = 1024 * int(tap.run("grep -m 1 KernelPageSize /proc/self/smaps").text.split()[1])
    return 100 + 70000 + 72 + 2 * page


def test_a_leak_has_exactly_its_bytes_until_they_are_freed(tap):
    """Sampling has stopped and the filters name another task by the time of the last frees."""
    leaked, counters, freed = tap.parts(f"""
        insmod fixture.ko; {insmod(events="kmem-live", mode="count", enable=0, buffer_kb=4096)}
        echo $$ >$T/tids; echo 1 >$T/enable; echo 500 >{LEAK}; echo 0 >$T/enable; echo 1 >$T/tids
        {UNTIL_GONE.format("fixture_honest")}
        cat $T/folded; next; cat $T/stats; next; echo 0 >{LEAK}; cat $T/folded""")
    stats = parse_stats(counters.decode())
    assert_adds_up(stats)
    assert stats["lost"] == 0 and stats["samples"] >= 500 * 10
    assert under(leaked, "fixture_leaky") == 10 * set_size(tap)
    assert under(freed, "fixture_leaky") == 0


@pytest.mark.portable
def test_the_command_chooses_count_mode_and_keys_tell_the_sizes(tap):
    folded = tap.run(f"""insmod fixture.ko
        stacktap record -e 'kmem-live/key=size,filter=size<=100/' -o /tmp/sums \\
            -- sh -c 'echo 100 >{LEAK}'
        cat /tmp/sums""").stdout
    sizes = Counter()
    for stack, weight in parse_folded(folded).items():
        if "fixture_leaky_[k]" in stack:
            sizes[stack[2]] += weight
    assert sizes == {"size=100": 200, "size=72": 144}


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.needs(config="CONFIG_INET")
def test_loopback_traffic_leaves_nothing_once_it_is_over(tap):
    _, counters = tap.parts(f"""
        {insmod(events="kmem-live", mode="count", comm="ping", user_stack=0)}
        ifconfig lo up; echo 'ifconfig lo down' >/tmp/undo
        ping -q -A -c 300 -s 20000 127.0.0.1; echo 0 >$T/enable
        {UNTIL_GONE.format("alloc_skb")}; next; cat $T/stats""")
    assert parse_stats(counters.decode())["samples"] > 1200


@pytest.mark.portable
def test_what_the_table_cannot_hold_is_counted(tap):
    folded, counters = tap.parts(f"""
        {insmod(events="kmem-live", mode="count", buffer_kb=64, user_stack=0, comm="dd")}
        dd if=/dev/zero of=/tmp/file bs=1M count=48 2>/dev/null
        echo 0 >$T/enable; cat $T/folded; next; cat $T/stats""", timeout=240)
    stats = parse_stats(counters.decode())
    assert_adds_up(stats)
    assert stats["lost"] and parse_folded(folded)["stacktap:lost", "[lost]", "[lost]"]


@pytest.mark.portable
def test_it_is_refused_outside_count_mode_and_costs_the_recording_nothing(tap):
    tap.load(events=HIT)
    outcome, = tap.attempt([writes("events", "kmem-live\n")])
    assert outcome.refuses(EINVAL, "set mode to count", f"{HIT}\n")
    assert parse_stats(tap.run("cat $T/stats").text)["hits"] == 0


@pytest.mark.portable
def test_it_joins_a_recording_that_is_under_way_with_no_loss(tap):
    counters = tap.run(f"""{insmod(events="cpu-clock", mode="count", comm="nobody")}
        echo kmem-live >>$T/events; echo 0 >$T/enable; cat $T/stats""").text
    assert parse_stats(counters)["lost"] == 0
