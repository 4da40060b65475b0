# SPDX-License-Identifier: GPL-2.0
"""Sample disk work and one of Debian's programs on an ARM guest, and draw flame graphs."""

from collections import Counter
from contextlib import closing
from pathlib import Path

from . import host, peers, qemu, targets
from .build import build, directory
from .guest import Guest
from .report import build_report

TARGET = "arm-6.12"
STACKS_PER_EVENT = 2
SOURCE = host.CHECKOUT / "tests/report/journal.c"
PROGRAM = "/bin/journal"

TRACE = """\
insmod stacktap.ko events=block:block_rq_issue,block:block_rq_complete
dd if=/dev/zero of=/mnt/file bs=64k count=64 conv=fsync
echo 0 >/sys/kernel/debug/stacktap/enable
cat /sys/kernel/debug/stacktap/trace_pipe
"""

RECORD = """\
cd /mnt
stacktap record -e block:block_bio_queue --call-graph dwarf -o /tmp/perf.data -- journal
"""

# This is Debian's stripped Perl, as its package has it. It indexes its own library.
DEBIAN = ("armhf", "perl-base")
DEBUG = ("libc6-dbg", "perl-debug")
INDEX = """\
ln -s /mnt/usr /; ln -s /mnt/lib/* /lib/
cat >/tmp/index.pl <<'END'
while (time - $^T < 8) {
    for my $file (map <$_/*.pm>, @INC) {
        open my $in, '<', $file or die;
        my %count;
        while (<$in>) { $count{lc $_}++ for /\\w+/g }
        open my $out, '>', '/mnt/index' or die;
        printf $out "%s %d\\n", $_, $count{$_} for sort keys %count;
    }
}
END
"""
PROFILE = "stacktap record -o /tmp/perl.data -- /usr/bin/perl /tmp/index.pl\n"
LEAST_WHOLE = 0.99


def pick(samples: list[str]) -> list[str]:
    """Choose a few different stacks of each event: dd's, before the file system's own chores."""
    chosen: dict[str, str] = {}
    shown: Counter[str] = Counter()
    for sample in sorted(samples, key=lambda sample: not sample.startswith("dd ")):
        head, _, stack = sample.partition("\n")
        event = head.split()[-1]
        if stack not in chosen and shown[event] < STACKS_PER_EVENT:
            chosen[stack] = sample
            shown[event] += 1
    return list(chosen.values())


def perform(guest: Guest, script: str) -> str:
    print("".join(f"# {line}\n" for line in script.splitlines()), flush=True)
    return guest.run(f"set -e\n{script}").text


def show_stacks(guest: Guest) -> None:
    samples = [sample for sample in perform(guest, TRACE).split("\n\n") if sample.strip()]
    if not samples:
        raise host.LabError("the disk work gave no samples")
    chosen = pick(samples)
    print(*chosen, sep="\n\n")
    print(f"\nThese are {len(chosen)} of {len(samples)} samples.\n")


def install_program(guest: Guest, sysroot: Path) -> None:
    """Build the program into sysroot, where its symbols stay, and give the guest a copy."""
    toolchain = (guest.target.user_toolchain or guest.target.toolchain).prepare()
    program = Path(f"{sysroot}{PROGRAM}")
    program.parent.mkdir(parents=True, exist_ok=True)
    host.run(f"{toolchain.prefix}gcc", "-O2", "-g", "-Wall", "-static", "-Wl,--build-id",
             "-fno-optimize-sibling-calls", f"-I{host.CHECKOUT}/scripts/include",
             "-o", program, SOURCE)
    guest.put(PROGRAM, program.read_bytes())
    guest.run(f"chmod +x {PROGRAM}")


def draw(report: Path, place: Path, capture: str, graph: str) -> None:
    args = ("--sysroot", "sysroot", "--sysroot", "debug", "--flamegraph", graph, capture)
    print("$ stacktap-report", *args, flush=True)
    print(host.capture(report, *args, cwd=place).stderr)
    if "<title>main (" not in (place / graph).read_text():
        raise host.LabError(f"no stack in {graph} reaches main")


def check_profile(folded: str) -> None:
    """The dynamic loader has an entry point of its own, which goes on in _dl_start_user."""
    total = whole = in_kernel = 0
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        outermost, *frames = stack.split(";")[2:]
        # A task has no user stack while it starts and ends.
        if outermost.endswith("_[k]"):
            continue
        total += int(weight)
        if outermost in ("_start", "_dl_start_user") and "[stopped:" not in stack:
            whole += int(weight)
            in_kernel += int(weight) * ("perl_run" in frames and frames[-1].endswith("_[k]"))
    print(f"{whole} of Perl's {total} stacks are whole from _start, "
          f"and {in_kernel} of them go on into the kernel.\n")
    if not in_kernel or whole < LEAST_WHOLE * total:
        raise host.LabError("Perl's flame graph is not whole")


def link(name: Path, target: Path) -> None:
    name.parent.mkdir(parents=True, exist_ok=True)
    name.unlink(missing_ok=True)
    name.symlink_to(target)


def demo() -> None:
    built = build(targets.find(TARGET))
    place = directory("demo")
    tree = peers.tree(*DEBIAN)
    link(place / "sysroot/mnt", tree)
    link(place / "debug", peers.debug_data(DEBIAN[0], DEBUG, tree))
    options = qemu.Options(disk=peers.disk(*DEBIAN))
    with host.step(f"booting Linux {built.kernel.release}"):
        guest = Guest(built, options)
    with closing(guest):
        show_stacks(guest)
        install_program(guest, place / "sysroot")
        perform(guest, RECORD)
        (place / "perf.data").write_bytes(guest.read("/tmp/perf.data"))
        guest.run(INDEX)
        perform(guest, PROFILE)
        (place / "perl.data").write_bytes(guest.read("/tmp/perl.data"))
        guest.check_kernel()
    with host.step("building stacktap-report"):
        report = build_report()
    draw(report, place, "perf.data", "journal.svg")
    draw(report, place, "perl.data", "flamegraph.svg")
    check_profile(host.run(report, "--sysroot", "sysroot", "--sysroot", "debug", "--comm", "perl",
                           "--folded", "perl.data", cwd=place))
    print("'make shell' gives a prompt on the same machine. Open these flame graphs in a browser.\n"
          "They show which calls of journal's led to the disk, and where Perl spent its time:\n\n"
          f"  {place / 'journal.svg'}\n  {place / 'flamegraph.svg'}")
