# SPDX-License-Identifier: GPL-2.0
"""What a user pays: Debian's own programs under each tool's plain command.

All that runs in the guest is counted, from the tool's start to its exit. Only what the same
command takes around an empty script is subtracted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .. import host
from .jobs import Bench, Row

PACKAGES = ("python3.11-minimal", "libpython3.11-stdlib", "dash", "coreutils", "sqlite3",
            "rt-tests", "clang-14")
CALLS = "raw_syscalls:sys_enter"
TIMER = "cpu-clock"
FREQUENCY = 3999
ORDERS = host.LAB / "census/work/orders.sql"
SQLITE = "/usr/bin/sqlite3 :memory: </tmp/orders.sql"
STOPS = r"sed -n 's/.*; \([0-9]*\) kernel and \([0-9]*\) user walks.*/\1 \2/p' /tmp/said"
PYTHON = "/usr/bin/python3.11 -B -c"


@dataclass(frozen=True)
class Work:
    title: str
    script: str
    event: str = CALLS
    large: bool = False     # bpftrace takes too long to name its frames

    def emptied(self) -> "Work":
        return Work(self.title, ":", self.event)


WORKS = {
    "python": Work("Python calling `stat()`",
                   f"{PYTHON} 'import os\nfor _ in range(40000): os.stat(\"/\")'"),
    "processes": Work("A script of short processes", """/mnt/bin/dash -c '
        for i in $(seq 300); do /usr/bin/basename /a/$i; /mnt/bin/cat /proc/uptime; done'"""),
    "pipe": Work("Two processes on a pipe", """
        /mnt/bin/dd if=/dev/zero bs=64 count=10000 | /mnt/bin/dd of=/dev/null bs=64"""),
    "mmap": Work("Python looping over `mmap()`",
                 f"{PYTHON} 'import mmap\nfor _ in range(20000): mmap.mmap(-1, 4096).close()'"),
    "database": Work("A timer profile of SQLite", f"for i in 1 2 3 4 5 6; do {SQLITE}; done",
                     TIMER),
    "compiler": Work("A timer profile of Clang, whose code is over 100 MB", """
        for i in $(seq 200); do
            echo "int f$i(int *a, int n) { int s = $i; while (n--) s += a[n] * $i; return s; }"
        done | /usr/bin/clang-14 -O2 -S -x c - -o /dev/null""", TIMER, large=True),
}


@dataclass(frozen=True)
class Recorder:
    """Shell commands. In them $EVENT is the event, and $OUT the file."""

    record: str         # takes the command
    count: str          # prints the number of samples; what record said is in /tmp/said
    before: str = ":"
    after: str = ":"


def rate(frequency: int) -> str:
    return f"rate=; [ $EVENT != {TIMER} ] || rate='-F {frequency}'"


def stacktap(flags: str = "", frequency: int = FREQUENCY) -> Recorder:
    """The module is loaded afresh, so all that it learns is paid for."""
    return Recorder(f"""{rate(frequency)}
        stacktap record -e $EVENT $rate {flags} -o $OUT -- "$@" """,
                    r"sed -n 's/^stacktap: \([0-9]*\) samples, 0 lost.*/\1/p' /tmp/said",
                    "insmod stacktap.ko", "rmmod stacktap")


def perf(flags: str, frequency: int = FREQUENCY) -> Recorder:
    """It is spared its search for build ids, and has the room and priority to lose nothing."""
    return Recorder(f"""{rate(frequency)}
        perf record {flags} -e $EVENT $rate -m 16M --realtime 1 --no-buildid --no-bpf-event \\
            -o $OUT -- "$@" """,
                    r"""perf report --stats --input $OUT 2>/dev/null |
        sed -n 's/^ *SAMPLE events: *\([0-9]*\).*/\1/p' | head -n 1""")


BPFTRACE = Recorder(f"""
    probe=tracepoint:$EVENT; [ $EVENT != {TIMER} ] || probe=profile:hz:{FREQUENCY}
    BPFTRACE_MAP_KEYS_MAX=65536 bpftrace -o $OUT -c "/bin/$*" \\
        -e "$probe {{ @[kstack, ustack] = count(); }}" """,
                    "sed -n 's/^]: //p' $OUT | awk '{ sum += $1 } END { print sum + 0 }'")

FTRACE = Recorder("""echo 1 >$F/tracing_on; "$@"; echo 0 >$F/tracing_on
    cat $F/per_cpu/cpu0/stats >&2
    /mnt/bin/dd if=$F/per_cpu/cpu0/trace_pipe_raw of=$OUT bs=64k iflag=nonblock || :""",
                  "echo $(($(sed -n 's/^entries: //p' /tmp/said) / 2))",
                  "echo 0 >$F/tracing_on; echo 32768 >$F/buffer_size_kb\n"
                  "echo 1 >$F/options/stacktrace; echo $EVENT >$F/set_event",
                  "echo >$F/set_event; echo 0 >$F/options/stacktrace\n"
                  "echo 4 >$F/buffer_size_kb; echo 1 >$F/tracing_on")

NOBODY = Recorder('"$@"; : >$OUT', "echo 0")


@dataclass(frozen=True)
class Bill:
    instructions: int
    size: int
    samples: int

    def __sub__(self, other: "Bill") -> "Bill":
        return Bill(self.instructions - other.instructions, self.size - other.size,
                    self.samples - other.samples)


_idle: dict[tuple[Bench, Recorder, str], Bill] = {}


def script(recorder: Recorder, event: str, run: str) -> str:
    return f"""EVENT={event} OUT=/tmp/capture
        record() {{ {{ {recorder.record}
        }} 2>/tmp/said; }}
        {recorder.before}
        {run}
        {recorder.after}
        rm -f $OUT*"""


class Real:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        bench.guest.put("/tmp/orders.sql", ORDERS.read_bytes())

    def run(self, recorder: Recorder, work: Work) -> Bill:
        self.bench.guest.put("/tmp/work", f"set -e\n{work.script}\n".encode())
        numbers = self.bench.numbers(script(
            recorder, work.event, f"spent record sh /tmp/work; stat -c %s $OUT; {recorder.count}"))
        if len(numbers) != 3:
            raise host.LabError(f"{work.title}: {self.bench.run('cat /tmp/said')}")
        return Bill(*numbers)

    def bill(self, recorder: Recorder, work: Work) -> Bill:
        """Each command runs once beforehand, so that no bill has a read from the disk."""
        if (self.bench, recorder, work.event) not in _idle:
            for _ in range(2):
                _idle[self.bench, recorder, work.event] = self.run(recorder, work.emptied())
        return self.run(recorder, work) - _idle[self.bench, recorder, work.event]

    def stops(self) -> int:
        """Count the walks of the last recording that ended in a marker."""
        kernel, user = self.bench.numbers(STOPS)
        return kernel + user

    def rows(self, work: Work) -> Iterator[Row]:
        tools = {"perf's dumps": perf("--call-graph dwarf")}
        if self.bench.has_bpftrace:
            tools["perf"] = perf("-g")
        if not work.large:
            tools["count"] = stacktap("-s mode=count")
        if self.bench.has_bpftrace and not work.large:
            tools["bpftrace"] = BPFTRACE
        if work.event != TIMER:
            tools["ftrace"] = FTRACE
        tools["ours"] = stacktap()      # last, for what it says
        self.run(NOBODY, work)
        bare = self.bill(NOBODY, work)
        bills = {name: self.bill(tool, work) - bare for name, tool in tools.items()}
        stops = self.stops()
        # A timer's samples grow with the time that the tool itself takes.
        due = bare.instructions * FREQUENCY / 1e9 if work.event == TIMER else bills["ours"].samples
        for name, bill in bills.items():
            if bill.samples < 0.9 * due or work.event != TIMER and bill.samples > 1.1 * due:
                raise host.LabError(f"{work.title}: {name} took {bill.samples} samples "
                                    f"in place of {due:.0f}")
        costs = {name: bill.instructions / bill.samples for name, bill in bills.items()}
        sizes = {name: bill.size / bill.samples for name, bill in bills.items()}

        rival, counter = ("perf", "bpftrace") if "perf" in tools else ("perf's dumps",) * 2
        yield Row(work.title, costs["ours"], {rival: costs[rival]},
                  {name: costs[name] for name in ("perf's dumps", "ftrace")
                   if name in costs and name != rival})
        yield Row("stacks in 10,000 that are not whole", 10000 * stops / bills["ours"].samples)
        if "count" in costs:
            yield Row("in `count` mode", costs["count"], {counter: costs[counter]})
        yield Row("bytes in the file", sizes["ours"], {rival: sizes[rival]})

    def latest(self, recorder: Recorder) -> int:
        """SQLite is at work before the tool starts, and keeps its memory, so it delays nobody."""
        latest, samples = self.bench.numbers(script(recorder, TIMER, """
            for i in $(seq 30); do
                cat /tmp/orders.sql; echo 'DROP TABLE orders; DROP TABLE customers;'
            done >/tmp/long.sql
            MALLOC_TRIM_THRESHOLD_=999999999 MALLOC_MMAP_MAX_=0 /usr/bin/sqlite3 \\
                </tmp/long.sql >/dev/null &
            sleep 1
            record /usr/bin/cyclictest --priority 80 --interval 130 --loops 8000 --mlockall \\
                --nsecs --quiet | sed -n 's/.*Max: *//p'
            kill $!; wait; """ + recorder.count))
        if recorder is not NOBODY and samples < 900:
            raise host.LabError(f"a second at 999 Hz gave {samples} samples")
        return latest

    def lateness(self) -> Row:
        self.latest(NOBODY)     # for what the boot has left to do, and for reading the disk
        bare = self.latest(NOBODY)
        flags = "-a -g" if self.bench.has_bpftrace else "-a --call-graph dwarf"
        return Row("A FIFO thread's worst lateness at 999 Hz", self.latest(stacktap("-a", 999)),
                   others={"perf": self.latest(perf(flags, 999)), "with no tool": bare})


def part(work: Work) -> Callable[[Bench], Iterator[Row]]:
    return lambda bench: Real(bench).rows(work)


def lateness(bench: Bench) -> Iterator[Row]:
    yield Real(bench).lateness()
