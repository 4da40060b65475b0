# SPDX-License-Identifier: GPL-2.0
"""A recording of real work at ten times its usual size, beside one at the usual size."""

from collections.abc import Iterator
from dataclasses import replace

from .jobs import Bench, Row
from .real import NOBODY, PYTHON, WORKS, Real, Work, stacktap

# The reader has named every sample so far after this pause.
TAKE_STOCK = """usleep 300000
    { cat /proc/meminfo; cat /sys/kernel/debug/stacktap/stats || :; } >/tmp/stock"""
READ_STOCK = """awk '/^(SUnreclaim|VmallocUsed):/ { kb += $2 }
    /^unnamed_user_frames / { frames = $2 } END { print kb, frames }' /tmp/stock"""


def processes(count: int) -> Work:
    return Work(f"{count:,} processes that stay alive", f"""
        for i in $(seq {count}); do /mnt/bin/sleep 1000 & done
        {TAKE_STOCK}
        killall sleep; wait""")


def mappings(count: int) -> Work:
    """Shared mappings never merge. Each import loads a library, and so needs a new snapshot."""
    return Work(f"Python with {count:,} mappings", f"""{PYTHON} 'import mmap, os, sys
kept = [mmap.mmap(-1, 4096) for _ in range({count})]
import _bz2, _ctypes, _decimal, _json, _lzma, _sqlite3
for _ in range({40000 - count}): os.stat("/")
os.system(sys.argv[1])' '{TAKE_STOCK}'""")


def with_stock(work: Work) -> Work:
    return replace(work, script=f"{work.script}\n{TAKE_STOCK}")


def measure(real: Real, work: Work) -> dict[str, float]:
    real.run(NOBODY, work)
    bare = real.bill(NOBODY, work)
    kilobytes_without, = real.bench.numbers(READ_STOCK)
    bill = real.bill(stacktap(), work) - bare
    kilobytes, unnamed = real.bench.numbers(READ_STOCK)
    return {work.title: bill.instructions / bill.samples,
            "stacks in 10,000 that are not whole": 10000 * real.stops() / bill.samples,
            "frames with no file, in 10,000 stacks": 10000 * unnamed / bill.samples,
            "KB of kernel memory": kilobytes - kilobytes_without}


def tenfold(bench: Bench) -> Iterator[Row]:
    real = Real(bench)
    for name, usual, large in (
            ("200", processes(200), processes(2000)),
            ("2,000", mappings(2000), mappings(20000)),
            ("SQLite", with_stock(WORKS["database"]), with_stock(WORKS["compiler"]))):
        for before, (job, after) in zip(measure(real, usual).values(),
                                        measure(real, large).items()):
            yield Row(job, after, others={f"with {name}": before})
