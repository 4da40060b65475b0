# SPDX-License-Identifier: GPL-2.0
"""Run the benchmark on each target, and print one table."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from .. import host, peers, qemu
from ..build import build
from ..guest import Guest
from ..stock import StockKernel
from ..targets import Target
from .jobs import Bench, Row

TARGETS = "arm-6.12,arm64-6.12,ppc64le-6.12"
PARTS = ("against_peers", "mixed", "shell", "drained", "turned_away", "scaled", "worst_cases")
MEMORY_MB = 1024


def measure(target: Target, parts: Sequence[str]) -> list[Row]:
    if not isinstance(target.kernel, StockKernel):
        raise host.LabError(f"Debian has no peers for {target.name}; choose a stock target")
    packages = ("linux-perf", "bpftrace") if target.bits == 64 else ("linux-perf",)
    options = qemu.Options(icount=True, disk=peers.disk(target.kernel.architecture, *packages))
    rows = []
    with closing(Guest(build(replace(target, memory_mb=MEMORY_MB)), options)) as guest:
        bench = Bench(guest, "bpftrace" in packages)
        for part in parts:
            with host.step(f"measuring on {target.name}: {part.replace('_', ' ')}"):
                for row in getattr(bench, part)():
                    host.say(f"{row.job}: {cell(row)}")
                    rows.append(row)
        guest.check_kernel()
    return rows


def cell(row: Row) -> str:
    if not row.peers:
        return f"{row.ours:,.0f}"
    others = ", ".join(f"{name} {cost:,.0f}" for name, cost in row.peers.items())
    return f"**{row.ours:,.0f}, {min(row.peers.values()) / row.ours:.1f}x** ({others})"


def print_table(targets: Sequence[Target], parts: Sequence[str]) -> None:
    columns = [measure(target, parts) for target in targets]
    print("| Instructions added to an event |", " | ".join(each.name for each in targets), "|")
    print("|---" * (len(targets) + 1) + "|")
    for rows in zip(*columns):
        print(f"| {rows[0].job} |", " | ".join(map(cell, rows)), "|")
