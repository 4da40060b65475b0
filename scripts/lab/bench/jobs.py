# SPDX-License-Identifier: GPL-2.0
"""The measurements, all in one boot of a guest on which a nanosecond is one instruction."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .. import host
from ..guest import Guest
from .tools import (EVENT, PRELUDE, Bpftrace, FtraceHistogram, FtraceStacks, Nothing, Perf,
                    Stacktap, Tool)

HITS = 20000
FEW_HITS = 5000     # where the samples are large
TIMEOUT = 1800

# The time that tasks have run, which leaves out the idle task's.
LIBRARY = """
read_busy() { while read -r name _ _ _ _ _ _ ns _; do
    [ "$name" != cpu0 ] || busy=$ns; done </proc/schedstat; }
spent() { usleep 1; read_busy; start=$busy; "$@" >/dev/null 2>&1
    usleep 1; read_busy; echo $((busy - start)); }
rounds() { for round in 1 2 3 4 5 6; do work; done; }
shell_kills() { sh -c "for i in \\$(seq $1); do kill -URG \\$\\$; done"; }
"""

# perf cuts a stack dump off at TASK_SIZE, which on ARM can leave its record misaligned. Then the
# kernel warns, and perf cannot read its own file. This keeps every SP a dump's length from there.
PADDING = "export PADDING=$(printf %8192s)\n"

USER = {"user_stack": 1}
DUMP = USER | {"stack_dump": 8192}
COUNT = {"mode": "count", "buffer_kb": 1024}


@dataclass(frozen=True)
class Row:
    job: str
    ours: float
    peers: dict[str, float] = field(default_factory=dict)
    others: dict[str, float] = field(default_factory=dict)      # which do not do the same job


class Bench:
    def __init__(self, guest: Guest, has_bpftrace: bool) -> None:
        self.guest = guest
        self.has_bpftrace = has_bpftrace
        work = (host.CHECKOUT / "tests/fixtures/work.sh").read_text()
        padding = PADDING if guest.target.arch == "arm" else ""
        guest.put("/tmp/bench.sh", (PRELUDE + padding + LIBRARY + work).encode())
        guest.run("ln -s /mnt/usr /mnt/lib64 /mnt/etc /; ln -s /mnt/lib/* /lib/\n"
                  "ln -s /usr/bin/perf /usr/bin/bpftrace /bin/")
        self.systems = self.run("echo $SYSTEMS").split()
        self.unprobed: dict[str, int] = {}

    def run(self, script: str) -> str:
        return self.guest.run(f". /tmp/bench.sh\n{script}", timeout=TIMEOUT).text

    def numbers(self, script: str) -> list[int]:
        return [int(word) for word in self.run(script).split()]

    def added(self, tool: Tool, events: str, command: str) -> tuple[int, int]:
        """Return the instructions that a tool adds to a command, and the stacks that it took."""
        if command not in self.unprobed:
            self.run(f"{command} >/dev/null")
            self.unprobed[command], _ = self.numbers(Nothing().script(events, command))
        spent, stacks = self.numbers(tool.script(events, command))
        return spent - self.unprobed[command], stacks

    def cost(self, tool: Tool, arguments: str = "", events: str = EVENT, hits: int = HITS,
             samples: bool = True) -> float:
        added, taken = self.added(tool, events, f"kill_loop {hits} {arguments}")
        if not hits * samples * 0.999 <= taken <= hits * samples * 1.05:
            raise host.LabError(f"{tool} took {taken} stacks for {hits} hits")
        return added / hits

    def peers(self, **tools: Tool) -> dict[str, float]:
        return {name: self.cost(tool) for name, tool in tools.items()
                if self.has_bpftrace or name != "bpftrace"}

    def against_peers(self) -> Iterator[Row]:
        ftrace = self.peers(ftrace=FtraceStacks())
        sums = self.peers(histogram=FtraceHistogram(), bpftrace=Bpftrace("kstack"))
        both = self.peers(bpftrace=Bpftrace("kstack, ustack"))
        kernel = self.peers(perf=Perf("-g --kernel-callchains"))
        user = self.peers(perf=Perf("-g"))
        # On ARM perf's stacks stop after two frames, which is no rival to a whole one.
        if self.guest.target.arch == "arm":
            kernel, user, both = {}, ftrace, sums

        yield Row("kernel stack", self.cost(Stacktap({})), ftrace | sums | kernel)
        yield Row("kernel and user stack", self.cost(Stacktap(USER)), user | both)
        yield Row("both stacks, registers and stack dump", self.cost(Stacktap(DUMP), hits=FEW_HITS),
                  {"perf": self.cost(Perf("--call-graph dwarf"), hits=FEW_HITS)})
        # ftrace and perf record an event's fields whether they are asked to or not.
        yield Row("fields and kernel stack", self.cost(Stacktap({}), events=f"{EVENT}/fields/"),
                  ftrace | kernel)
        yield Row("count mode, kernel", self.counted({}), sums)
        yield Row("count mode, kernel and user", self.counted(USER), both)

    def counted(self, settings: dict[str, int], before: str = ":") -> float:
        """Reading the counters has the samples folded, which is our thread's work."""
        command = f"spent sh -c 'kill_loop {HITS}; read -r _ </sys/kernel/debug/stacktap/stats'"
        idle, _ = self.numbers(Stacktap(COUNT | settings, before).script("sched_kthread_stop",
                                                                         command))
        spent, taken = self.numbers(Stacktap(COUNT | settings, before).script(EVENT, command))
        if taken < HITS * 0.999:
            raise host.LabError(f"count mode took {taken} stacks in place of {HITS}")
        return (spent - idle) / HITS

    def mixed(self) -> Iterator[Row]:
        events = ",".join(f"{system}:*" for system in self.systems)
        tools: dict[str, Tool] = {"ours": Stacktap({}), "ftrace": FtraceStacks()}
        if self.guest.target.arch != "arm":
            tools["perf"] = Perf("-g --kernel-callchains")
        costs = {name: self.added(tool, events, "spent rounds") for name, tool in tools.items()}
        # No two runs have the same hits, but a tool that lost many would look dearer than it is.
        for name, (_, stacks) in costs.items():
            if not 0.8 < stacks / costs["ours"][1] < 1.25:
                raise host.LabError(f"{name} took {stacks} stacks, and stacktap {costs['ours'][1]}")
        each = {name: added / stacks for name, (added, stacks) in costs.items()}
        yield Row("mixed work, kernel stack", each.pop("ours"), each)

    def shell(self) -> Iterator[Row]:
        """Debian's busybox is a real program. It has run once, so that its rules are known."""
        warm = "shell_kills 9; usleep 200000"
        costs = []
        for tool in (Stacktap({}, warm), Stacktap(USER, warm)):
            added, taken = self.added(tool, EVENT, f"spent shell_kills {HITS}")
            if taken < HITS:
                raise host.LabError(f"the shell gave {taken} whole stacks for {HITS} hits")
            costs.append(added / taken)
        frames, _ = self.numbers(Stacktap(USER).script(EVENT, """
            shell_kills 9; echo 0 >$T/enable
            awk -v RS= 'NR == 5' $T/trace_pipe | grep -c busybox"""))
        yield Row("a shell's kill, kernel and user stack", costs[1])
        yield Row("of that, the user stack", costs[1] - costs[0])
        yield Row("its user frames", frames)

    def turned_away(self) -> Iterator[Row]:
        empty = self.cost(Nothing(EVENT.partition(":")[2]), samples=False)
        for name, value in {"pids": 2, "tids": 2, "comm": "nobody", "cpus": 1}.items():
            yield Row(f"turned away by {name}, over an empty probe",
                      self.cost(Stacktap({name: value}), samples=False) - empty)
        yield Row("turned away by a filter term, over an empty probe", self.cost(
            Stacktap({}), events=f"{EVENT}/filter=sig==9/", samples=False) - empty)
        yield Row("another system call's named event", self.cost(
            Stacktap({}), events="syscalls:sys_enter_chroot", samples=False))
        yield Row("loaded, with no event", self.cost(Stacktap({}), events="", samples=False))

    def scaled(self) -> Iterator[Row]:
        for levels in (97, 197):
            yield Row(f"kernel and user, {levels - 7} frames more",
                      self.cost(Stacktap(USER | {"depth": 512}), str(levels), hits=FEW_HITS))
        many = ",".join((EVENT, "block:*", "ext4:*", "writeback:*", "jbd2:*", "net:*", "sock:*"))
        yield Row("both stacks, with hundreds of events", self.cost(Stacktap(USER), events=many))
        yield Row("both stacks, after 2,000 processes", self.cost(Stacktap(
            USER, "for i in $(seq 2000); do kill_loop 1 >/dev/null; done")))
        yield Row("both stacks, with 20,000 more mappings", self.cost(Stacktap(USER), "7 20000"))
        yield Row("count mode, 5,000 stacks held", self.counted(USER | {"buffer_kb": 8192}, f"""
            echo {EVENT} >>$T/events
            for i in $(seq 5000); do printf $i >/proc/$$/comm; kill -URG $$; done
            [ "$(cat $T/events)" = {EVENT} ] || echo '!{EVENT}' >>$T/events"""))

    def worst(self, job: str, events: str, settings: dict[str, int], command: str) -> Iterator[Row]:
        """The module is loaded afresh, so every cache is cold."""
        longest, deepest, _ = self.numbers(Stacktap(settings | {"depth": 512}).script(events, f"""
            insmod meter.ko 'around=*'; {command} >/dev/null
            cat /sys/module/meter/parameters/longest /sys/module/meter/parameters/deepest
            rmmod meter"""))
        if not longest:
            raise host.LabError(f"{job}: no sample was timed")
        yield Row(f"longest sample: {job}", longest)
        yield Row(f"bytes of stack: {job}", deepest)

    def worst_cases(self) -> Iterator[Row]:
        events = ",".join(f"{system}:*" for system in self.systems)
        yield from self.worst("mixed work", events, USER, "work")
        yield from self.worst("512 user frames", EVENT, USER, "kill_loop 2 8000")
        yield from self.worst("and a full dump", EVENT, USER | {"stack_dump": 49152},
                              "kill_loop 2 8000")
