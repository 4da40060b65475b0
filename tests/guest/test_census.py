# SPDX-License-Identifier: GPL-2.0
"""Thousands of stacks from real work, judged by their names and not by our counters."""

import re
from collections import Counter

import pytest

from lab.host import CHECKOUT
from samples import delivered
from stacks import assert_whole, is_whole
from tap import PATCHING_SECONDS, insmod

WORK = (CHECKOUT / "tests/fixtures/work.sh").read_text()
SYSTEMS = re.search(r'SYSTEMS="(.*)"', WORK)[1].split()
SHARE = 0.999
STACKS = 8000


def figure(title, target, samples):
    stops = Counter(f"{last.name}+{last.offset:#x}" for sample in samples
                    if not is_whole(target, sample) for last in sample.frames[-2:][:1])
    whole = len(samples) - stops.total()
    return (f"{title} on {target.name}: {whole} of {len(samples)} stacks whole"
            f" ({whole / max(len(samples), 1):.2%}),"
            f" {len({sample.frames for sample in samples})} distinct"
            + "".join(f", {count} stop at {name}" for name, count in stops.most_common(4)))


@pytest.mark.needs(disk=True)
@pytest.mark.parallel
@pytest.mark.nightly(on="CONFIG_KASAN")
def test_stacks_of_ten_event_families_reach_their_roots(tap, record_property):
    """The work goes on until there are enough stacks, whatever they are like.

    On a slow kernel the rings fill before any process of the work has sent its signal.
    """
    events = ",".join(f"{system}:*" for system in SYSTEMS)
    entries, stats = tap.record(f"""{WORK}
        {insmod(buffer_kb=4096, enable=0)}; {tap.select_many(events)}
        trap : USR1; echo 1 >$T/enable; kill -USR1 $$
        until_samples {STACKS} work""", timeout=2 * PATCHING_SECONDS)
    samples = delivered(entries)
    record_property("figure", figure("census", tap.target, samples))

    assert_whole(tap.guest, samples, share=SHARE)
    assert len(samples) >= STACKS
    assert {sample.event.partition(":")[0] for sample in samples} == set(SYSTEMS)
    assert {sample.cpu for sample in samples} == set(range(tap.target.cpus))
    assert stats["samples"] == len(samples)
    assert stats["kernel_root"] >= sum(is_whole(tap.target, sample) for sample in samples)
