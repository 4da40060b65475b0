# SPDX-License-Identifier: GPL-2.0
"""Stock perf on the host reads a capture with nothing else from the board."""

import re
import subprocess

import pytest

from dumps import CAPTURE, script_chains
from programs import SIGNAL
from samples import delivered, lost, parse, parse_stats
from tap import HIT, insmod

pytestmark = pytest.mark.nightly(on="CONFIG_KASAN")

PERF_FRAME = re.compile(r"^\t *[0-9a-f]+ (\S+?)(?:\+0x[0-9a-f]+)? \((.*)\)$", re.MULTILINE)


@pytest.fixture
def perf(tmp_path):
    """Runs perf on a file and on a pipe, which must agree, and neither may warn."""
    def run(data, *args, quiet=True):
        (tmp_path / "perf.data").write_bytes(data)
        texts = []
        for source, stdin in (("perf.data", b""), ("-", data)):
            done = subprocess.run(["perf", *args, "--input", source], input=stdin, cwd=tmp_path,
                                  capture_output=True, check=True,
                                  env={"HOME": tmp_path, "PATH": "/usr/bin"})
            assert not quiet or done.stderr == b""
            texts.append(re.sub(r"# \(Tip: .*", "", done.stdout.decode()))    # it is random
        assert texts[0] == texts[1]
        return texts[0]

    return run


def test_perf_shows_the_kernel_frames_and_markers_of_trace_pipe(tap, perf):
    work = "fire plain task 1; fire deep task 1; fire decoy task 1"
    text, data = tap.run(f"""
        insmod fixture.ko; {insmod(events=HIT, depth=20, user_stack=0)}
        {work}; drain; next; echo 1 >$T/enable
        {work}; {CAPTURE}""").stdout.split(b"\0", 1)
    wanted = [[(frame.name, frame.owner) for frame in sample.frames] for sample in parse(text)]
    entries = perf(data, "script").strip("\n").split("\n\n")

    assert [PERF_FRAME.findall(entry) for entry in entries] == wanted
    assert wanted[1][-1] == ("[stopped:depth]", "[stacktap]")
    for entry in entries:
        assert re.match(rf"sh +\d+ \[\d+\] +\d+\.\d+: +1 {HIT}: *\n", entry)
    assert re.search(r"100\.00% +sh +\[fixture\] +\[k\] fixture_leaf",
                     perf(data, "report", "--stdio", "--no-children"))


def test_perf_and_the_report_name_user_frames_from_a_sysroot(tap, programs, perf, report):
    paths = [programs.add("chains", link=link) for link in ("static", "pie")]
    data = tap.run(f"{insmod(events=SIGNAL)}; {paths[0]} leaf; {paths[1]} leaf; {CAPTURE}").stdout
    for text in (perf(data, "script", "--no-inline", "--symfs", programs.sysroot),
                 report("--script", "--sysroot", programs.sysroot, "-", stdin=data).stdout):
        chains = [names for comm, names in script_chains(text) if comm == "leaf"]
        assert len(chains) == 4
        for names in chains[0::2]:
            assert tuple(names[:5]) == ("leaf", "parent", "middle", "outer", "main")


@pytest.mark.slow
def test_perf_and_the_report_count_what_was_lost(tap, perf, report):
    counters, data = tap.run(f"""
        insmod fixture.ko; {insmod(events=HIT, buffer_kb=16, user_stack=0)}
        fire plain task 500; show $T/stats; next; {CAPTURE}""").stdout.split(b"\0", 1)
    stats = parse_stats(counters.decode())
    assert stats["samples"] + stats["lost"] == 500 and stats["lost"]
    assert f"Total Lost Samples: {stats['lost']}\n" in perf(data, "report", "--stdio", quiet=False)

    entries = parse(report("--script", "-", stdin=data).stdout.encode())
    assert (len(delivered(entries)), lost(entries)) == (stats["samples"], stats["lost"])
