# SPDX-License-Identifier: GPL-2.0
"""Where a sample's instructions go, from QEMU's log of every one that it runs."""

import bisect
import re
import socket
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from .. import host, qemu
from ..build import Built
from ..guest import Guest
from .tools import EVENT, PRELUDE

HITS = 100
READ_HITS = 1000
EXECUTED = re.compile(rb"^Trace \d+: \S+ \[\w+/(\w+)/", re.MULTILINE)


def tell_monitor(path: Path, *commands: str) -> None:
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(str(path))
        for command in (*commands, ""):
            said = b""
            while not said.endswith(b"(qemu) "):
                said += monitor.recv(4096)
            monitor.sendall(f"{command}\n".encode())


def trace(built: Built, settings: str, before: str, command: str) -> list[tuple[str, int]]:
    """Return the function and the offset of each instruction that runs during a command."""
    with tempfile.TemporaryDirectory(prefix="stacktap-") as scratch, host.step("tracing"):
        monitor, log = Path(scratch, "monitor"), Path(scratch, "log")
        options = qemu.Options(icount=True, more=("-monitor", f"unix:{monitor},server,nowait",
                                                  "-D", str(log)))
        with closing(Guest(built, options)) as guest:
            table = guest.run(f"""{PRELUDE}
                insmod stacktap.ko events={EVENT} {settings}
                cat /proc/kallsyms; {before} >/dev/null""").text
            tell_monitor(monitor, "singlestep on", "log exec,nochain")
            guest.run(f"{PRELUDE}exec {command}", timeout=600)
            tell_monitor(monitor, "log none")
        addresses = [int(address, 16) for address in EXECUTED.findall(log.read_bytes())]

    symbols = {0: "[user]"} | {int(address, 16) & ~1: name.lstrip(".") for address, name
                               in re.findall(r"^(\w+) [tTwW] ([^$\s]+)", table, re.MULTILINE)}
    starts = sorted(symbols)
    return [(symbols[start], address - start) for address in addresses
            for start in [starts[bisect.bisect(starts, address) - 1]]]


def print_lines(places: list[tuple[str, int]], listing: bool, samples: int = 1) -> None:
    lines = Counter(f"{name}+{offset:#x}" if listing else name for name, offset in places)
    for line, count in lines.items() if listing else lines.most_common():
        if each := round(count / samples):
            print(f"{each:6}  {line}")
    print(f"{len(places) // samples:6}  in all")


def print_reader(built: Built, settings: str, listing: bool) -> None:
    """Show the mean for a sample. It includes all that starting the reader takes."""
    print_lines(trace(built, settings, f"kill_loop {READ_HITS} >/dev/null; echo 0 >$T/enable; :",
                      "dd if=$T/perf.data of=/tmp/perf.data bs=64k"), listing, READ_HITS)


def print_sample(built: Built, settings: str, listing: bool) -> None:
    """Show the sample of median length, from the probe's entry to its return."""
    samples: list[list[tuple[str, int]]] = []
    caller = last = ""
    for name, offset in trace(built, settings, f"kill_loop {HITS}", f"kill_loop {HITS}"):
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

    print_lines(sorted(samples, key=len)[len(samples) // 2], listing)
