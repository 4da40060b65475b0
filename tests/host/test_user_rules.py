# SPDX-License-Identifier: GPL-2.0
"""Rules that are learnt from instructions, against the compiler's call frame information."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("units")

TOP = Path(__file__).parents[2]
SOURCES = [path for pattern in ("module/unwind/*.c", "arch/**/user_insn.c", "arch/arm/insn/*.c")
           for path in sorted(TOP.glob(pattern))]

ARMHF, ARM64 = "arm-linux-gnueabihf", "aarch64-linux-gnu"
PPC32, PPC64LE = "powerpc-linux-gnu", "powerpc64le-linux-gnu"

# The last jump of the first two runs on the new stack, and their tables describe the old one.
# The 32-bit _mcount returns through CTR, so its rule leaves out the function that called it.
POWERPC_EXCEPTIONS = ("setcontext", "swapcontext", "_mcount")


def run(*command):
    return subprocess.check_output(command, text=True)


def extents(program, names):
    symbols = re.findall(r"^(\w+) (\w+) \w (\w+)", run("nm", "-DS", program), re.M)
    return [range(int(start, 16), int(start, 16) + int(size, 16))
            for start, size, name in symbols if name in names]


@pytest.fixture
def check(make):
    def check(program, least, stride=1, exceptions=()):
        """Ask about each return address, and about every stride-th instruction unless it is 0."""
        excused = extents(program, exceptions)
        for kind, step in [("return", 1), *([("interrupted", stride)] if stride else [])]:
            *lines, last = run(make("user_rules"), program, program, kind, str(step)).splitlines()
            counts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", last)}
            total = sum(counts.values())
            assert [line for line in lines if line.startswith("wrong")
                    and not any(int(line.split()[1], 16) in each for each in excused)] == []
            assert total > 100
            assert counts["none"] <= (1 - least) * total, last
            # A rule with another base than the table's cannot be compared, so most must not be.
            assert counts["same"] >= 0.8 * total, last

    return check


def compile_sources(directory, compiler, linker):
    """Make a library of the unwinder itself. It is never run."""
    objects = [directory / f"{number}.o" for number in range(len(SOURCES))]
    for source, output in zip(SOURCES, objects):
        run(*compiler, "-c", "-g", "-fpic", f"-I{TOP}/include", f"-I{TOP}/scripts/include",
            f"-I{TOP}", "-o", output, source)
    run(linker, "-shared", "-nostdlib", "-o", directory / "unwind.so", *objects)
    return directory / "unwind.so"


@pytest.mark.parametrize("triplet", [ARM64, PPC64LE, PPC32])
def test_debians_libc(check, triplet):
    check(f"/usr/{triplet}/lib/libc.so.6", 0.99,
          exceptions=() if triplet == ARM64 else POWERPC_EXCEPTIONS)


def test_debians_dynamic_loader_with_its_long_prologues(check):
    check(f"/usr/{PPC64LE}/lib/ld64.so.2", 0.98)


def test_debians_thumb_code(check):
    """The libc of armhf has no tables, but this library of C++ keeps its debug data."""
    check(f"/usr/{ARMHF}/lib/libasan.so.8", 0.97, stride=7)


@pytest.mark.parametrize("triplet, compiler, flags", [
    (ARMHF, "gcc", "-O2 -marm"),
    (ARMHF, "gcc", "-Os -mthumb"),
    (ARMHF, "gcc", "-O0 -mthumb"),
    (ARMHF, "clang", "-O2 -mthumb"),
    (ARM64, "gcc", "-Os -fomit-frame-pointer"),
    (PPC64LE, "gcc", "-Os"),
    (PPC32, "gcc", "-Os"),
])
@pytest.mark.nightly
def test_our_sources(check, tmp_path, triplet, compiler, flags):
    gcc = f"{triplet}-gcc"
    command = [gcc] if compiler == "gcc" else ["clang", f"--target={triplet}"]
    check(compile_sources(tmp_path, command + flags.split(), gcc), 0.97)


def test_our_sources_by_clang_for_aarch64(check, tmp_path):
    """Clang 14's tables for it are false within a prologue, so only calls can be compared."""
    command = ["clang", f"--target={ARM64}", "-O2", "-fomit-frame-pointer"]
    check(compile_sources(tmp_path, command, f"{ARM64}-gcc"), 0.97, stride=0)


@pytest.fixture
def judge(make, tmp_path):
    def judge(triplet, source, kind="interrupted"):
        """Return the counts for the instructions that the source gives a table."""
        thumb = ".syntax unified; .thumb; .fpu neon; .cfi_sections .debug_frame\n"
        (tmp_path / "code.s").write_text(f"{thumb * (triplet == ARMHF)}{source}\n")
        library = tmp_path / "code.so"
        run(f"{triplet}-gcc", "-shared", "-nostdlib", "-o", library, tmp_path / "code.s")
        return run(make("user_rules"), library, library, kind, "1").splitlines()[-1]

    return judge


def test_neon_whose_second_halves_look_like_loads_of_literals(judge):
    assert judge(ARMHF, """
        .cfi_startproc; vpush {d8-d15}; .cfi_def_cfa_offset 64
        .rept 2000; vshr.u64 d26, d19, #41; .endr
        vpop {d8-d15}; .cfi_def_cfa_offset 0; bx lr; .cfi_endproc
        """) == "same=2003 root=0 unlike=0 none=0 wrong=0"


def test_the_target_of_longjmp_is_no_caller(judge):
    assert judge(ARMHF, """
        .cfi_startproc; mov sp, r3; .cfi_endproc
        mov lr, r4; ldmia ip!, {r4-r11}; bx lr
        """) == "same=0 root=0 unlike=0 none=1 wrong=0"


def test_the_first_entry_of_the_plt_has_a_rule_before_it_pushes(judge):
    assert judge(ARM64, """
        stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16
        .cfi_startproc; ret; stp x16, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16; .cfi_offset 30, -8
        adrp x16, .; ldr x17, [x16]; add x16, x16, #0; br x17; .cfi_endproc
        """) == "same=5 root=0 unlike=0 none=0 wrong=0"


# In each, the one instruction with a table is easily taken to have another frame.
LOOKALIKES = {
    "a switch with no frame after a call that never returns": (ARM64, """
        stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0
        .cfi_startproc; add x1, x1, x2; .cfi_endproc; br x1"""),
    "a switch in a function that is tail-called": (ARM64, """
        stp x29, x30, [sp, #-32]!; cbz x0, 1f; blr x0; br x1
        1: ldp x29, x30, [sp], #32; b 2f
        mov x3, x4
        .cfi_startproc; .cfi_def_cfa_offset 32; .cfi_offset 29, -32; .cfi_offset 30, -24
        add x19, x19, #1; .cfi_endproc; br x2
        2: stp x29, x30, [sp, #-64]!; cbz x0, 3f; br x1
        3: ldp x29, x30, [sp], #64; ret"""),
    "a default that cannot happen, at the end of its function": (ARM64, """
        stp x29, x30, [sp, #-32]!; cbnz x0, 1f; blr x0; ldp x29, x30, [sp], #32; ret
        1: cmp x0, #5
        .cfi_startproc; .cfi_def_cfa_offset 32; .cfi_offset 29, -32; .cfi_offset 30, -24
        b.hi 2f; .cfi_endproc; br x1
        2: stp x29, x30, [sp, #-16]!; blr x0; blr x0; ldp x29, x30, [sp], #16; ret"""),
    "a variadic function that never returns, and saves LR late": (ARMHF, """
        push {r1, r2, r3}; .rept 6; adds r0, #1; .endr; push {lr}
        .cfi_startproc; .cfi_def_cfa_offset 16; .cfi_offset 14, -16; blx r0; .cfi_endproc
        udf #0"""),
    "a computed goto through ip": (ARMHF, """
        .arm; push {r4, lr}; blx r0
        .cfi_startproc; .cfi_def_cfa_offset 8; .cfi_offset 14, -4; ldr pc, [ip]; .cfi_endproc"""),
    "a switch that jumps by LR": (ARMHF, """
        push {r4, lr}; cbnz r0, 1f; pop {r4, pc}
        1: add lr, r1
        .cfi_startproc; .cfi_def_cfa_offset 8; .cfi_offset 14, -4; bx lr; .cfi_endproc"""),
    "a switch with no frame after a traceback table": (PPC64LE, """
        mflr 0; std 0, 16(1); stdu 1, -96(1); beq 1f; bctr
        1: addi 1, 1, 96; ld 0, 16(1); mtlr 0; blr; .long 0, 0x1000000, 0x80
        mr 3, 4
        .cfi_startproc; addi 30, 30, 1; .cfi_endproc; bctr"""),
    "a switch in a case, after the word of zeroes with which LLVM ends a tail call": (PPC64LE, """
        mflr 0; std 0, 16(1); stdu 1, -96(1); beq 1f; bctr
        1: addi 1, 1, 96; ld 0, 16(1); mtlr 0; b 2f; .long 0
        lwz 3, 16(28)
        .cfi_startproc; .cfi_def_cfa_offset 96; .cfi_offset 65, 16
        mtctr 3; .cfi_endproc; bctr; .long 0, 0, 0
        2: blr"""),
    "a second switch, for which LR has not been restored": (PPC64LE, """
        stdu 1, -96(1); mflr 0; std 0, 112(1); bctrl; ld 0, 112(1); mtlr 0; beq 1f; bctr
        1: addi 1, 1, 96; blr
        bctrl
        .cfi_startproc; .cfi_def_cfa_offset 96; .cfi_offset 65, 16
        addi 30, 30, 1; .cfi_endproc; bctr"""),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_rule_is_right_or_there_is_none(judge, name):
    assert judge(*LOOKALIKES[name]) in ("same=1 root=0 unlike=0 none=0 wrong=0",
                                        "same=0 root=0 unlike=0 none=1 wrong=0")


@pytest.mark.parametrize("triplet, size, rest", [
    (ARM64, 32, ".arch armv8.5-a+memtag; st2g sp, [sp], #32; ret"),
    (ARM64, 32, ".arch armv8.5-a+memtag; stgp x0, x1, [sp], #32; ret"),
    (ARMHF, 0, ".arch armv8.2-a; .fpu neon-fp-armv8; .arch_extension dotprod\n"
               "vsdot.s8 d0, d13, d2; bx lr"),
    (PPC64LE, 0, ".machine power10; xxspltiw 33, 1; blr"),
], ids=["st2g", "stgp", "vsdot", "xxspltiw"])
def test_newer_instructions_move_sp_as_they_should(judge, triplet, size, rest):
    first = {ARM64: "mov x0, x1", ARMHF: "mov r0, r1", PPC64LE: "mr 3, 4"}[triplet]
    assert judge(triplet, f"""{first}; .cfi_startproc; .cfi_def_cfa_offset {size}
        {first}; .cfi_endproc; {rest}""") == "same=1 root=0 unlike=0 none=0 wrong=0"


def test_the_reload_of_a_spilt_frame_pointer_is_no_restore(judge):
    assert judge(ARM64, """
        stp x29, x30, [sp, #-32]!; str x29, [sp, #16]; cbz x0, 2f; ldr x29, [sp, #16]
        .cfi_startproc; .cfi_def_cfa_offset 32; .cfi_offset 29, -32; .cfi_offset 30, -24
        1: blr x1; .cfi_endproc; brk #1
        2: mov x29, x2; blr x3; cbz x0, 1b; ldp x29, x30, [sp], #32; ret
        """, "return") == "same=1 root=0 unlike=0 none=0 wrong=0"


def test_a_frame_pointer_that_only_a_call_of_no_return_saves_is_lost(judge):
    assert judge(PPC64LE, """
        mflr 0; std 0, 16(1); stdu 1, -96(1); std 31, 88(1); bctrl
        .cfi_startproc; .cfi_def_cfa_offset 96; .cfi_offset 65, 16; bctrl; .cfi_endproc
        addi 1, 1, 96; ld 0, 16(1); mtlr 0; blr
        """, "return") == "same=0 root=0 unlike=1 none=0 wrong=0"
