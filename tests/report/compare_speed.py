# SPDX-License-Identifier: GPL-2.0
"""Measure stacktap-report and perf on a million samples over 50,000 different stacks.

    python3 -B tests/report/compare_speed.py CAPTURE SYSROOT

The stacks are spliced from those of the capture's busiest process and event.
"""

import random
import struct
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from save_capture import RECORD_SAMPLE, records

SAMPLES, STACKS = 10**6, 50000
HEAD = struct.Struct("<IHHQQQQQQQ")     # the header, id, IP, task, time, CPU, weight and length
USER = 2**64 - 512

# The module ends a round this often, so that perf need not hold every sample to sort them.
SAMPLES_IN_ROUND = 256
FINISHED_ROUND = struct.pack("<IHH", 68, 0, 8)

REPORT = "report --stdio --no-inline -g none"
JOBS = (("--functions", "report --stdio --no-inline"),
        ("--functions", f"{REPORT} --children --sort dso,sym"),
        ("--threads", f"{REPORT} --no-children --sort pid"),
        ("--diff {file}", "diff {file} {file}"),
        ("--timeline /dev/null", None))


def lengthen(data, out):
    """Return the mean number of frames."""
    chains, start, dice = defaultdict(list), 16, random.Random(1)
    for kind, end in records(data):
        if kind == RECORD_SAMPLE:
            _, _, _, event, _, task, time, _, _, length = HEAD.unpack_from(data, start)
            chain = struct.unpack_from(f"<{length}Q", data, start + HEAD.size)
            if chain[:1] == (USER,) and max(chain[1:]) < USER and length > 2:
                chains[event, task].append(chain[1:])
                last = end, time
        start = end
    (event, task), chains = max(chains.items(), key=lambda each: len(each[1]))
    stacks = set()
    while len(stacks) < STACKS:
        inner, middle, outer = dice.choices(chains, k=3)
        stacks.add((USER, *inner[:dice.randint(1, 6)], *middle[1:dice.randint(1, 6)], *outer[1:]))
    stacks = [(stack[1], len(stack), struct.pack(f"<{len(stack)}Q", *stack)) for stack in stacks]
    out.write(data[:last[0]])
    for count in range(SAMPLES):
        ip, length, words = stacks[count] if count < STACKS else dice.choice(stacks)
        out.write(HEAD.pack(RECORD_SAMPLE, 2, HEAD.size + len(words), event, ip, task,
                            last[1] + 10**6 * count, 0, 1, length) + words)
        out.write(b"" if count % SAMPLES_IN_ROUND else FINISHED_ROUND)
    out.flush()
    return sum(length - 1 for _, length, _ in stacks) / STACKS


def measure(*argv):
    """GNU time is small: a child of this process would start with Python's peak as its own."""
    with tempfile.NamedTemporaryFile("r") as figures:
        subprocess.run(["/usr/bin/time", "--format=%U %S %M", "--output", figures.name, *argv],
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        user, system, peak_kb = map(float, figures.read().split())
    return f"{user + system:.1f} s, {peak_kb / 1024:.0f} MB"


def compare(report, capture, sysroot):
    with tempfile.NamedTemporaryFile() as long, tempfile.NamedTemporaryFile() as export:
        print(f"{lengthen(Path(capture).read_bytes(), long):.0f} frames a stack", flush=True)
        measure(report, "--perf-data", export.name, long.name)
        for ours, theirs in JOBS:
            cells = [measure(report, "--sysroot", sysroot, *ours.format(file=long.name).split(),
                             long.name)]
            if theirs:
                command, *words = theirs.format(file=export.name).split()
                words += ["-i", export.name] if command == "report" else []
                cells.append(measure("perf", command, "--symfs", sysroot, *words))
            print(ours, *cells, theirs, sep=" | ", flush=True)


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts"))
    from lab.report import build_report

    if len(sys.argv) != 3:
        sys.exit(__doc__)
    compare(build_report(), *sys.argv[1:])
