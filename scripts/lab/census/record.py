# SPDX-License-Identifier: GPL-2.0
"""Run the programs in a guest, and keep what stacktap recorded.

The guest counts instructions. So the host's load changes no figure, and the timer can
interrupt any instruction, where QEMU would otherwise wait for the end of a block.
"""

import json
import shlex
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from .. import build, cache, host, qemu
from ..build import Built
from ..guest import Guest
from .disk import Userland
from .programs import Program

EVENTS = ("cpu-clock", "raw_syscalls:sys_enter")
FREQUENCY = 3999
MEMORY_MB = 1024
TIMEOUT = 300

# Only the pass for the judge changes a setting. The stopwatch has a pass of its own, since
# it masks interrupts.
PASSES = ("default", "dumps", "timed")

SET_UP = """
for name in usr etc lib64; do [ ! -e /mnt/$name ] || ln -s /mnt/$name /; done
[ ! -e /mnt/lib ] || ln -s /mnt/lib/* /lib/
ip link set lo up || true"""

# A shell of the programs' own ABI runs this, so that the vDSO is theirs.
COPY_VDSO = """IFS='- ' read -r start end _ <<END
$(grep -F '[vdso]' /proc/$$/maps)
END
[ -z "$start" ] || dd if=/proc/$$/mem bs=4096 skip=$((0x$start / 4096)) \\
    count=$(((0x$end - 0x$start) / 4096))
exit"""

# This comes before "record" ends, which clears the counters and stops the worker.
READ_COUNTERS = """cd /sys/kernel/debug/stacktap; cat stats memory >/tmp/stats
for pid in $(pidof stacktap); do
    [ -e /proc/$pid/exe ] || ! read -r time _ </proc/$pid/schedstat || echo threads $time
done >>/tmp/stats 2>/dev/null"""

RECORD = """set -e
W=/sys/module/stopwatch/parameters
[ ! -d $W ] || for name in total longest over ticks; do echo 0 >$W/$name; done
cd /mnt/data
({client}) &
stacktap record {options} -o /tmp/perf.data -- sh -ec {command} >/dev/null
wait $!
[ ! -d $W ] || for name in total longest over ticks; do echo $name $(cat $W/$name); done
cat /tmp/stats"""

# The host decides how long a read from the disk takes, and walks pile up meanwhile.
READ_CODE = "find /mnt -type f '(' -path '*/bin/*' -o -name '*.so*' ')' | xargs cat >/dev/null"


def stopwatch(built: Built) -> bytes:
    tree = build.directory(f"stopwatch-{built.target.name}")
    with cache.locked(tree):
        shutil.copytree(host.LAB / "census/stopwatch", tree, dirs_exist_ok=True)
        module, = build.modules(built.target, built.kernel, tree)
        return module.read_bytes()


def run(guest: Guest, userland: Userland, program: Program, kind: str, place: Path) -> None:
    options = f"-e {','.join(EVENTS)} -F {FREQUENCY}"
    if kind == "dumps":
        options += f" --call-graph dwarf,{program.dump} -s buffer_kb=65536"
    command = f"{userland.expand(program.command)}\n{READ_COUNTERS}"
    said = guest.run(RECORD.format(client=program.client or ":", options=options,
                                   command=shlex.quote(command)), timeout=TIMEOUT).text
    counters = {name: int(value) for name, value in map(str.split, said.splitlines())}
    if kind == "timed" and not counters["ticks"]:
        raise host.LabError("the stopwatch did not find stacktap's timer; was it renamed?")
    (place / f"{program.name}.{kind}.json").write_text(json.dumps(counters))
    (place / f"{program.name}.{kind}.data").write_bytes(
        guest.run("cat /tmp/perf.data; rm /tmp/perf.data", timeout=TIMEOUT).stdout)


def record(built: Built, userland: Userland, disk: Path, programs: Sequence[Program],
           passes: Sequence[str], place: Path, cached: bool) -> None:
    """Each pass loads the module afresh, so it starts with no rule.

    If cached, the programs' code is in the page cache from the start.
    """
    place.mkdir(parents=True, exist_ok=True)
    roomy = replace(built, target=built.target.with_memory(MEMORY_MB))
    with closing(Guest(roomy, qemu.Options(icount=True, disk=disk / "disk.img"))) as guest:
        guest.run(SET_UP)
        if cached:
            guest.run(READ_CODE, timeout=TIMEOUT)
        shell = "/usr/bin/dash" if userland.is_debians else "sh"
        (place / "vdso").write_bytes(guest.run(f"{shell} -c {shlex.quote(COPY_VDSO)}").stdout)
        for kind in passes:
            if kind == "timed":
                guest.put("/tmp/stopwatch.ko", stopwatch(built))
                guest.run("insmod /tmp/stopwatch.ko")
            guest.run("insmod stacktap.ko")
            for program in programs:
                with host.step(f"{place.name}: {program.name}, {kind}"):
                    run(guest, userland, program, kind, place)
            guest.run("rmmod stacktap; [ ! -d /sys/module/stopwatch ] || rmmod stopwatch")
        guest.check_kernel()
