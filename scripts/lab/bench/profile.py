# SPDX-License-Identifier: GPL-2.0
"""Where a sample's instructions go, by QEMU's own count of them."""

import bisect
import re
import socket
import struct
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from itertools import takewhile
from pathlib import Path

from .. import host, qemu
from ..build import Built
from ..guest import Guest
from ..targets import Target
from . import real, table
from .tools import EVENT, PRELUDE

HITS = 100
EXECUTED = re.compile(rb"^Trace \d+: \S+ \[\w+/(\w+)/", re.MULTILINE)


def tell_monitor(path: Path, *commands: str) -> None:
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(str(path))
        for command in (*commands, ""):
            said = b""
            while not said.endswith(b"(qemu) "):
                if not (more := monitor.recv(4096)):
                    raise host.LabError("QEMU has closed its monitor")
                said += more
            monitor.sendall(f"{command}\n".encode())


class Symbols:
    def __init__(self, kallsyms: str) -> None:
        found = re.findall(r"^(\w+) [tTwW] \.?([^$\s]+)", kallsyms, re.MULTILINE)
        self.names = {0: "[user]"} | {int(address, 16) & ~1: name for address, name in found}
        self.starts = sorted(self.names)

    def place(self, address: int) -> tuple[str, int]:
        start = self.starts[bisect.bisect(self.starts, address) - 1]
        return self.names[start], address - start if start else 0


def trace(built: Built, settings: str, command: str) -> list[tuple[str, int]]:
    """Return the function and the offset of each instruction of a command's second run."""
    with tempfile.TemporaryDirectory(prefix="stacktap-") as scratch, host.step("tracing"):
        monitor, log = Path(scratch, "monitor"), Path(scratch, "log")
        options = qemu.Options(icount=True, more=("-monitor", f"unix:{monitor},server,nowait",
                                                  "-D", str(log)))
        with closing(Guest(built, options)) as guest:
            symbols = Symbols(guest.run(f"""{PRELUDE}
                insmod stacktap.ko events={EVENT} {settings}
                cat /proc/kallsyms; {command} >/dev/null""").text)
            tell_monitor(monitor, "singlestep on", "log exec,nochain")
            guest.run(f"{PRELUDE}exec {command}", timeout=600)
            tell_monitor(monitor, "log none")
        return [symbols.place(int(address, 16)) for address in EXECUTED.findall(log.read_bytes())]


def print_lines(places: Counter[tuple[str, int]], listing: bool, samples: int = 1) -> None:
    lines = Counter[str]()
    for (name, offset), count in places.items():
        lines[f"{name}+{offset:#x}" if listing else name] += count
    for line, count in lines.items() if listing else lines.most_common():
        if each := round(count / samples):
            print(f"{each:6}  {line}")
    print(f"{places.total() // samples:6}  in all")


def read_counts(path: Path) -> Counter[int]:
    counts = Counter[int]()
    for address, count in takewhile(any, struct.iter_unpack("=QQ", path.read_bytes())):
        counts[address] += count
    return counts


def print_work(target: Target, names: Sequence[str], settings: Sequence[str],
               listing: bool) -> None:
    """Show the mean for a sample, after the same subtractions as in the benchmark."""
    with tempfile.TemporaryDirectory(prefix="stacktap-") as scratch:
        plugin, counts = Path(scratch, "blocks.so"), Path(scratch, "counts")
        host.run("gcc", "-O2", "-shared", "-fPIC", "-o", plugin, host.LAB / "bench/blocks.c")
        # An idle guest would otherwise rush through its ticks while the counts are read.
        with table.booted(target, "-plugin", f"{plugin},counts={counts}",
                          "-icount", "sleep=on") as bench:
            runner = real.Real(bench)
            # Each load may put the module elsewhere, so the benchmark's recorder is taken apart.
            loaded = real.stacktap(" ".join(f"-s {setting}" for setting in settings))
            ours = real.Recorder(loaded.record, loaded.count)

            def count(recorder: real.Recorder, work: real.Work, sign: int) -> int:
                symbols = Symbols(bench.run(f"{loaded.before}; cat /proc/kallsyms"))
                before = read_counts(counts)
                samples = runner.run(recorder, work).samples
                for address, instructions in (read_counts(counts) - before).items():
                    places[symbols.place(address)] += sign * instructions
                bench.run(loaded.after)
                return sign * samples

            for work in (real.WORKS[name] for name in names):
                places, empty = Counter[tuple[str, int]](), work.emptied()
                runner.run(real.NOBODY, work)
                samples = (count(ours, work, 1) + count(ours, empty, -1) +
                           count(real.NOBODY, work, -1) + count(real.NOBODY, empty, 1))
                print(f"{work.title}, {samples} samples")
                print_lines(places, listing, samples)


def print_sample(built: Built, settings: str, listing: bool) -> None:
    """Show the sample of median length, from the probe's entry to its return."""
    samples: list[list[tuple[str, int]]] = []
    caller = last = ""
    for name, offset in trace(built, settings, f"kill_loop {HITS}"):
        if name == caller:
            caller = ""
        elif caller:
            samples[-1].append((name, offset))
        elif name in ("st_probe", f"trace_event_raw_event_{EVENT.partition(':')[2]}"):
            caller = last
            samples.append([(name, offset)])
        last = name
    if len(samples) < HITS:
        raise host.LabError(f"the log holds {len(samples)} samples in place of {HITS}")

    print_lines(Counter(sorted(samples, key=len)[len(samples) // 2]), listing)
