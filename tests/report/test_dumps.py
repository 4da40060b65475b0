# SPDX-License-Identifier: GPL-2.0
"""Stack dumps of real programs, taken at every instruction."""

import functools
import random
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from capture_writer import USER, Capture, build_id, install, run, stacks, symbols
from stepper import ARM, ARM64, PPC32, PPC64, PPC64LE, Cpu, trace

pytestmark = pytest.mark.xdist_group("report")

HERE = Path(__file__).parent
NO_INFO = "[stopped:no-unwind-info]"
PROGRAM = "/usr/bin/stepped"

CALLERS = {"sends": "main", "kill": "sends", "outer": "main", "large": "outer",
           "variadic": "large", "variable": "variadic", "leaf": "variable", "last": "main",
           "never": "last", "_exit": "never", "on_signal": "trampoline", "trampoline": "kill",
           "handler_leaf": "on_signal"}


@dataclass(frozen=True)
class Build:
    cpu: Cpu
    flags: str
    crosses_signals: bool = True


BUILDS = {
    "arm-dwarf": Build(ARM, "-marm -g -static"),
    "thumb-dwarf": Build(ARM, "-mthumb -g -static -Wl,--build-id=none"),
    "arm-exidx": Build(ARM, "-marm -funwind-tables -DSIGNAL_FLAGS=SA_SIGINFO"),
    "thumb-exidx": Build(ARM, "-mthumb -funwind-tables"),
    "arm64-pac": Build(ARM64, "-mbranch-protection=pac-ret+leaf"),
    "ppc32": Build(PPC32, "", crosses_signals=False),
    "ppc64-elfv1": Build(PPC64, ""),
    "ppc64le": Build(PPC64LE, "-no-pie"),
}


@dataclass(frozen=True)
class Run:
    cpu: Cpu
    program: Path
    mappings: list
    states: list

    def capture(self, states=None, chain=()):
        capture = Capture(self.cpu.uname, self.cpu.perf_regs)
        # QEMU's stand-in for the vDSO's signal trampoline is the only code in no file.
        page = self.states[0][0][self.cpu.pc]
        for regs, _ in self.states:
            if not any(start <= regs[self.cpu.pc] < end for start, end, _, _ in self.mappings):
                page = regs[self.cpu.pc]
        capture.mmap("[board-vdso]", (page & ~0xfff) - 4, 0x1000)
        for start, end, offset, path in self.mappings:
            if not path:
                capture.mmap(PROGRAM, start, end - start, offset, build_id(self.program))
            elif path.startswith("/"):
                library = f"/lib/{Path(path).name}"
                found = Path(f"/usr/{self.cpu.triplet}{library}")
                capture.mmap(library, start, end - start, offset,
                             build_id(found) if found.exists() else b"")
        for regs, stack in states or self.states:
            capture.sample(chain, abi=self.cpu.word // 4, regs=regs, stack=stack)
        return capture

    def first_state_in(self, function):
        start = symbols(self.program)[function][0] & ~1
        return next(state for state in self.states if state[0][self.cpu.pc] == start)


def with_kernels_signal_frame(states):
    """On ppc64, QEMU 7 puts a signal's context 144 bytes above the handler's SP, and Linux 128."""
    handler_sp = states[1][0][1]
    interrupted_sp = states[0][0][1]
    moved = []
    for regs, stack in states:
        at = handler_sp + 128 - regs[1]
        if at > 0 and not any(each[1] == interrupted_sp for each, _ in moved[1:]):
            stack = stack[:at] + stack[at + 16:at + 1024] + bytes(16) + stack[at + 1024:]
        moved.append((regs, stack))
    return moved


@pytest.fixture(scope="session")
def stepped(tmp_path_factory):
    @functools.cache
    def make(name):
        build = BUILDS[name]
        program = tmp_path_factory.mktemp(name) / PROGRAM[1:]
        program.parent.mkdir(parents=True)
        flags = build.flags if "SIGNAL_FLAGS" in build.flags else f"{build.flags} -DSIGNAL_FLAGS=0"
        run(f"{build.cpu.triplet}-gcc", "-O2", "-fomit-frame-pointer", "-fno-toplevel-reorder",
            "-fno-reorder-functions", "-fno-align-functions", *flags.split(), "-o", program,
            HERE / "stepped.c")
        mappings, states = trace(build.cpu, program)
        if build.cpu in (PPC64, PPC64LE):
            states = with_kernels_signal_frame(states)
        return Run(build.cpu, program, mappings, states)

    return make


def unwound(report, traced, capture=None, root=None):
    done = report("--script", "--sysroot", root or traced.program.parents[2],
                  "--sysroot", f"/usr/{traced.cpu.triplet}", "-",
                  stdin=bytes(capture or traced.capture()))
    return [[name for name in stack if name != "end"] for stack in stacks(done.stdout)]


def chain_to(function):
    return [*chain_to(CALLERS[function]), function] if function in CALLERS else [function]


def assert_exact(found, crosses_signals=True):
    """Each sample in one of the program's functions is whole, and none has a wrong frame."""
    seen = set()
    for stack in found:
        names = ["trampoline" if "restorer" in name else name for name in stack]
        if "on_signal" in names:
            assert names[names.index("on_signal") - 1] in ("trampoline", "[unknown]"), stack
            names[names.index("on_signal") - 1] = "trampoline"
        if re.fullmatch(r"\[unknown]|\[plt]|\w+@plt|__libc_do_syscall", names[-1]):
            names.pop()
        # A stub of the linker's or the trampoline; and ppc32's _exit, which throws its LR away.
        if names in ([NO_INFO], [NO_INFO, "_exit"]):
            continue
        seen.add(names[-1])
        if "on_signal" in names and not crosses_signals:
            assert names == [NO_INFO, *chain_to(names[-1])[3:]]
        else:
            assert "main" in names and not names[0].startswith("[stopped:"), stack
            assert names[names.index("main"):] == chain_to(names[-1]), stack
            assert 1 <= names.index("main") <= 3, stack
    assert seen >= {"main", *CALLERS} - {"trampoline"}


@pytest.mark.parametrize("name", BUILDS)
def test_every_instruction_gives_its_exact_chain(report, stepped, name):
    assert_exact(unwound(report, stepped(name)), BUILDS[name].crosses_signals)


def test_the_decoy_starts_at_a_return_address(stepped):
    """Or else the test above would say nothing of calls that never return."""
    functions = symbols(stepped("arm-dwarf").program)
    assert sum(functions["last"]) == functions["decoy"][0]


@pytest.mark.parametrize("name", ["thumb-exidx", "ppc32"])
def test_a_32_bit_program_unwinds_on_a_64_bit_board(report, stepped, name):
    traced = stepped(name)
    wide = ARM64 if traced.cpu == ARM else PPC64
    compat = replace(traced, cpu=replace(traced.cpu, uname=wide.uname, perf_regs=wide.perf_regs))
    assert_exact(unwound(report, compat), BUILDS[name].crosses_signals)


@pytest.mark.parametrize("name, place", [
    ("arm-dwarf", "/usr/lib/debug/.build-id/{id:.2}/{rest}.debug"),
    ("arm-dwarf", "/usr/bin/.debug/stepped.dbg"),
    ("thumb-dwarf", "/usr/bin/.debug/stepped.dbg"),
    ("thumb-dwarf", "/usr/lib/debug/usr/bin/stepped.dbg"),
    ("ppc64-elfv1", "/usr/bin/stepped.dbg"),
])
def test_a_stripped_program_unwinds_by_its_split_debug_data(report, stepped, tmp_path, name, place):
    traced = stepped(name)
    objcopy, digits = f"{traced.cpu.triplet}-objcopy", build_id(traced.program).hex()
    debug = install(traced.program, tmp_path, place.format(id=digits, rest=digits[2:]))
    run(objcopy, "--only-keep-debug", "--compress-debug-sections", debug)
    link = [] if "build-id" in place else [f"--add-gnu-debuglink={debug}"]
    run(objcopy, "--strip-all", *link, install(traced.program, tmp_path, PROGRAM))
    assert_exact(unwound(report, traced, root=tmp_path))


def test_a_dump_that_ends_early_gives_the_inner_frames_and_a_marker(report, stepped):
    traced = stepped("arm-dwarf")
    regs, stack = traced.first_state_in("leaf")
    cuts = [(regs, stack[:size]) for size in range(1, len(stack), 3)]
    whole, *found = unwound(report, traced, traced.capture([(regs, stack), *cuts]))
    for stack in found:
        assert stack in (whole, ["[stopped:bounds]", *whole[1 - len(stack):]])
    assert {stack[1] for stack in found} >= {"variable", "large", "main"}


def test_a_return_address_that_no_call_leads_to_is_no_frame(report, stepped):
    traced = stepped("arm-dwarf")
    regs, stack = traced.first_state_in("leaf")
    inside = symbols(traced.program)["decoy"][0] + 4
    wrong = [([*regs[:14], lr, regs[15]], stack) for lr in (inside, inside + 2, 0, 0xdead0000)]
    assert unwound(report, traced, traced.capture(wrong)) == [[NO_INFO, "leaf"]] * len(wrong)


def test_a_signal_at_a_null_pc_is_no_root(report, stepped):
    traced = stepped("arm-dwarf")
    regs, stack = traced.states[1]      # in the handler, which has interrupted the first
    saved_pc = stack.index(traced.states[0][0][15].to_bytes(4, "little"))
    crashed = (regs, stack[:saved_pc] + bytes(4) + stack[saved_pc + 4:])
    whole, cut = unwound(report, traced, traced.capture([(regs, stack), crashed]))
    assert "main" in whole and cut == [NO_INFO, *whole[-2:]]


def test_the_dump_is_preferred_to_the_chain_unless_the_file_is_missing(report, stepped, tmp_path):
    traced = stepped("arm-dwarf")
    state = traced.first_state_in("leaf")
    capture = traced.capture([state], chain=[USER, state[0][15], state[0][14] - 1])
    assert unwound(report, traced, capture)[0][-6:] == chain_to("leaf")
    assert unwound(report, traced, capture, root=tmp_path) == [["[unknown]"] * 2]


def test_a_dump_of_no_bytes_leaves_the_chain(report, stepped):
    traced = stepped("arm-dwarf")
    regs, _ = traced.first_state_in("leaf")
    capture = traced.capture([(regs, b"")], chain=[USER, regs[15], regs[14] - 1])
    assert unwound(report, traced, capture) == [["variable", "leaf"]]


@pytest.mark.parametrize("name", ["thumb-exidx", "arm64-pac", "ppc64-elfv1"])
def test_any_pc_with_a_scrambled_stack_gives_a_sample(report, stepped, name):
    traced, dice = stepped(name), random.Random(1)
    start, end, _, _ = max(traced.mappings, key=lambda mapping: mapping[1] - mapping[0])
    word, states = traced.cpu.word, []
    for regs, stack in dice.choices(traced.states, k=1500):
        words = [stack[at:at + word] for at in range(0, min(len(stack), 512), word)]
        dice.shuffle(words)
        regs = list(regs)
        regs[traced.cpu.pc] = dice.randrange(start, end, 2)
        states.append((regs, b"".join(words)))
    assert len(unwound(report, traced, traced.capture(states))) == len(states)
