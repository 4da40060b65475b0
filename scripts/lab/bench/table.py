# SPDX-License-Identifier: GPL-2.0
"""Run the benchmark on each target, and print one table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from .. import host, peers, qemu
from ..build import build
from ..guest import Guest
from ..stock import StockKernel
from ..targets import Target
from . import real
from .jobs import Bench, Row
from .tenfold import tenfold

TARGETS = "arm-6.12,arm64-6.12,ppc64le-6.12"
# With pages of 64 KB, 2,000 processes take 3 GB.
MEMORY_MB = {32: 1024, 64: 4096}

PARTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    **{name: real.part(work) for name, work in real.WORKS.items()},
    **{part.__name__: part for part in (
        real.lateness, tenfold, Bench.against_peers, Bench.mixed, Bench.shell, Bench.turned_away,
        Bench.scaled, Bench.worst_cases)}}


@contextmanager
def booted(target: Target, *more: str) -> Iterator[Bench]:
    if not isinstance(target.kernel, StockKernel):
        raise host.LabError(f"Debian has no peers for {target.name}; choose a stock target")
    packages = ("linux-perf", "bpftrace") if target.bits == 64 else ("linux-perf",)
    disk = peers.disk(target.kernel.architecture, *packages, *real.PACKAGES)
    options = qemu.Options(icount=True, disk=disk, more=more)
    with closing(Guest(build(target.with_memory(MEMORY_MB[target.bits])), options)) as guest:
        yield Bench(guest, "bpftrace" in packages)
        guest.check_kernel()


def measure(target: Target, parts: Sequence[str]) -> list[Row]:
    rows = []
    with booted(target) as bench:
        for part in parts:
            with host.step(f"measuring on {target.name}: {part.replace('_', ' ')}"):
                for row in PARTS[part](bench):
                    host.say(f"{row.job}: {cell(row)}")
                    rows.append(row)
            bench.guest.check_kernel()
    return rows


def cell(row: Row) -> str:
    ours = f"{row.ours:,.0f}"
    if row.peers:
        ours = f"**{ours}, {min(row.peers.values()) / row.ours:.1f}x**"
    others = ", ".join(f"{name} {cost:,.0f}" for name, cost in (row.peers | row.others).items())
    return f"{ours} ({others})" if others else ours


def print_table(targets: Sequence[Target], parts: Sequence[str]) -> None:
    columns = [measure(target, parts) for target in targets]
    print("| Instructions added to an event |", " | ".join(each.name for each in targets), "|")
    print("|---" * (len(targets) + 1) + "|")
    for rows in zip(*columns):
        print(f"| {rows[0].job} |", " | ".join(map(cell, rows)), "|")
