# SPDX-License-Identifier: GPL-2.0
"""ARM's rules, against binutils' reading of real modules and against assembly with known frames."""

import lzma
import random
import re
from pathlib import Path

import pytest

from arm_program import BASE, CROSS, PC, SP, Program, run

TOP = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def tool(make):
    return make("arm_rules")


def unpacked(module, directory):
    if module.suffix != ".xz":
        return module
    (directory / module.stem).write_bytes(lzma.decompress(module.read_bytes()))
    return directory / module.stem


@pytest.mark.needs(arch="arm", config="CONFIG_ARM_UNWIND")
def test_every_entry_of_real_modules_agrees_with_readelf(tool, built, tmp_path, record_property):
    total = 0
    for module in (built.module, *built.kernel.modules):
        plain = unpacked(module, tmp_path)
        sizes = re.findall(r" ARM_EXIDX +\w+ \w+ (\w+)", run(f"{CROSS}readelf", "-SW", plain))
        program = Program(tool, tmp_path, plain)
        expected = program.readelf_entries()
        assert len(expected) >= sum(int(size, 16) // 8 for size in sizes) > 0
        assert program.entries(len(expected)) == expected
        total += len(expected)
    record_property("figure", f"{total} entries on {built.target.name} agree with readelf")


@pytest.mark.parametrize("tuning", ["-O2 -march=armv7-a+fp", "-Os -mcpu=cortex-a15"])
@pytest.mark.parametrize("mode", ["arm", "thumb"])
def test_scan_agrees_with_dwarf_at_every_instruction(tool, tmp_path, mode, tuning):
    sources = [TOP / f"arch/arm/{name}.c"
               for name in ("insn/a32", "insn/t32", "kernel/code", "kernel/scan", "kernel/ehabi")]
    run(f"{CROSS}gcc", "-c", "-g", f"-m{mode}", *tuning.split(), "-funwind-tables", "-fno-pie",
        f"-I{TOP}/scripts/include", *sources, cwd=tmp_path)
    program = Program(tool, tmp_path, *tmp_path.glob("*.o"))
    dwarf = program.dwarf_rules()
    addresses = [address for address, text in program.instructions().items()
                 if address in dwarf and not text.startswith("nop")]    # padding never runs
    rules = program.scan(addresses, mode == "thumb")

    found = {address: frame_of(rule) for address, rule in zip(addresses, rules) if rule}
    assert found == {address: frame_of(dwarf[address]) for address in found}
    assert len(found) >= 0.97 * len(addresses) > 1000


@pytest.mark.parametrize("mode", ["arm", "thumb"])
def test_scan_survives_random_code(tool, tmp_path, mode):
    chance = random.Random(1)
    run(f"{CROSS}as", "-o", tmp_path / "noise.o",
        input="".join(f".word {chance.getrandbits(32)}\n" for _ in range(20000)))
    psr = 1 << 5 if mode == "thumb" else 0
    rules = Program(tool, tmp_path, tmp_path / "noise.o").ask(
        [f"scan {BASE + offset} {psr | chance.getrandbits(32) & ~0x20}"
         for offset in range(0, 80000, 4)])
    assert None in rules and any(rules)


def frame_of(rule):
    """What a walk needs of a rule, in the notation of the cases below."""
    if rule is None:
        return "none"
    words = [rule.get(SP, "r13+0"), rule[PC], *([f"fp={rule[11]}"] if 11 in rule else [])]
    return re.sub(r"r(11|13|14)(\+0\b)?", lambda m: {"11": "fp", "13": "sp", "14": "lr"}[m[1]],
                  " ".join(words))


# An instruction's comment gives the caller's SP, the return address and, if it has
# been saved, the caller's r11, for a thread that is interrupted just before it.
CASES = {
    "prologue and epilogue": """
        .fnstart
        mov r3, r0              @ sp lr
        .save {r4, fp, lr}
        push {r4, fp, lr}       @ sp lr
        mov fp, r1              @ sp+12 [sp+8] fp=[sp+4]
        .pad #1804
        sub sp, sp, #1792       @ sp+12 [sp+8] fp=[sp+4]
        sub sp, sp, #12         @ sp+1804 [sp+1800] fp=[sp+1796]
        bl callee               @ sp+1816 [sp+1812] fp=[sp+1808]
        add sp, sp, #1792       @ sp+1816 [sp+1812] fp=[sp+1808]
        add sp, sp, #12         @ sp+24 [sp+20] fp=[sp+16]
        pop {r4, fp, pc}        @ sp+12 [sp+8] fp=[sp+4]
        .fnend""",
    "fast path before the prologue": """
        .fnstart
        cmp r0, #0              @ sp lr
        bne 1f                  @ sp lr
        bx lr                   @ sp lr
        .save {r4, lr}
    1:  push {r4, lr}           @ sp lr
        bl callee               @ sp+8 [sp+4]
        pop {r4, lr}            @ sp+8 [sp+4]
        b callee                @ sp lr
        .fnend""",
    "pairs in place of push and pop": """
        .fnstart
        .save {r4, r5, fp, lr}
        strd r4, r5, [sp, #-16]!    @ sp lr
        str fp, [sp, #8]        @ sp+16 lr
        str lr, [sp, #12]       @ sp+16 lr fp=[sp+8]
        bl callee               @ sp+16 [sp+12] fp=[sp+8]
        ldr fp, [sp, #8]        @ sp+16 [sp+12] fp=[sp+8]
        add sp, sp, #12         @ sp+16 [sp+12]
        ldr pc, [sp], #4        @ sp+4 [sp]
        .fnend""",
    "idle hook of the function tracer": """
        .fnstart
        .save {r4, lr}
        push {r4, lr}           @ sp lr
        push {lr}               @ sp+8 [sp+4]
        add sp, sp, #4          @ sp+12 [sp+8]
        bl callee               @ sp+8 [sp+4]
        .fnend""",
    "live hook of the function tracer": """
        .fnstart
        push {lr}               @ sp lr
        bl callee               @ sp+4 [sp]
        bx lr                   @ sp lr
        .fnend""",
    "frame pointer": """
        .fnstart
        .save {fp, lr}
        push {fp, lr}           @ sp lr
        .setfp fp, sp
        mov fp, sp              @ sp+8 [sp+4] fp=[sp]
        mov sp, r2              @ fp+8 [fp+4] fp=[fp]
        blx r3                  @ fp+8 [fp+4] fp=[fp]
        mov sp, fp              @ fp+8 [fp+4] fp=[fp]
        pop {fp, pc}            @ sp+8 [sp+4] fp=[sp]
        .fnend""",
    "loop with no unwind data": """
        push {r4, lr}           @ sp lr
    1:  ldm r1!, {r3, r4, lr}   @ sp+8 [sp+4]
        subs r2, r2, #1         @ sp+8 [sp+4]
        beq 2f                  @ sp+8 [sp+4]
        b 1b                    @ sp+8 [sp+4]
    2:  bl callee               @ sp+8 [sp+4]
        pop {r4, pc}            @ sp+8 [sp+4]""",
    "return address kept in another register": """
        mov r8, lr              @ sp lr
        bl callee
        mov lr, r8
        bx lr""",
    "way round a trap": """
        beq 1f                  @ sp lr
        udf #0                  @ none
    1:  bne 2f                  @ sp lr
        udf #0
    2:  bx lr""",
    "no way out": """
    1:  add r0, r0, #1          @ none
        b 1b                    @ none""",
    "return from an exception": """
        movs pc, lr             @ none""",
    "indirect tail call": """
        .fnstart
        .save {r4, lr}
        pop {r4, lr}            @ sp+8 [sp+4]
        ldr r3, [r0]            @ none
        bx r3                   @ none
        .fnend
        .fnstart
        bx r3                   @ sp lr
        .fnend""",
    "conditional return": """
        .fnstart
        .save {r4, lr}
        it eq                   @ sp+8 [sp+4]
        popeq {r4, pc}          @ sp+8 [sp+4]
        udf #0
        .fnend""",
    "conditional epilogue": """
        itt eq
        addeq sp, sp, #8        @ sp+16 [sp+12]
        popeq {r4, pc}          @ none
        add sp, sp, #8          @ sp+16 [sp+12]
        pop {r4, pc}""",
    "conditional tail call": """
        itt ne
        popne {r4, lr}          @ sp+8 [sp+4]
        bne callee              @ none
        pop {r4, pc}""",
    "saved floating-point registers": """
        vpop {d8-d9}            @ sp+20 [sp+16]
        ldr pc, [sp], #4""",
    "veneer": """
        ldr pc, 1f              @ sp lr
        .balign 4
    1:  .word callee""",
    "body longer than a scan": """
        .fnstart
        .save {r4, lr}
        nop                     @ sp+8 [sp+4]
        .rept 400
        add r4, r4, r0
        .endr
        .fnend""",
    "long stretch that shows no frame": """
        .fnstart
        .save {r4, lr}
        nop                     @ none
        .rept 400
        add r1, r1, r0
        .endr
        .fnend""",
    "long stretch under the entry of another function": """
        .fnstart
        bx lr
        .fnend
        nop                     @ none
        .rept 400
        add r4, r4, r0
        .endr""",
}

THUMB_CASES = {
    "compare and branch": """
        cbz r0, 1f              @ sp lr
        udf #0
    1:  bx lr""",
    "table of branches": """
        .fnstart
        .save {r4, lr}
        bhi.w 1f                @ sp+8 [sp+4]
        tbh [pc, r0, lsl #1]    @ none
        tbb [pc, r0]            @ sp+8 [sp+4]
        .byte 2, 1
        udf #0
    1:  pop {r4, pc}
        .fnend""",
    "narrow and wide constants": """
        sub sp, #508            @ sp+4 [sp]
        subw sp, sp, #4092      @ sp+512 [sp+508]
        add.w sp, sp, #4096     @ sp+4604 [sp+4600]
        add sp, #504            @ sp+508 [sp+504]
        pop {pc}""",
}

# With frame pointers for an unwinder, and no tables.
RECORD_CASES = {
    ("apcs", "prologue and epilogue"): """
        mov ip, sp              @ sp lr
        push {r4, fp, ip, lr, pc}       @ sp lr
        sub fp, ip, #4          @ sp+20 [sp+12] fp=[sp+4]
        sub sp, sp, #12         @ fp+4 [fp-4] fp=[fp-12]
        bl callee               @ fp+4 [fp-4] fp=[fp-12]
        sub sp, fp, #16         @ fp+4 [fp-4] fp=[fp-12]
        ldm sp, {r4, fp, sp, pc}        @ sp+20 [sp+12] fp=[sp+4]""",
    ("apcs", "tail call"): """
        ldm sp, {fp, sp, lr}    @ sp+16 [sp+8] fp=[sp]
        b 1f                    @ sp lr
    1:  mov ip, sp
        push {fp, ip, lr, pc}
        sub fp, ip, #4
        bl callee""",
    ("aapcs", "prologue and epilogue"): """
        push {r4, r10, fp, lr}  @ sp lr
        add fp, sp, #8          @ sp+16 [sp+12] fp=[sp+8]
        sub sp, sp, #16         @ fp+8 [fp+4] fp=[fp]
        bl callee               @ fp+8 [fp+4] fp=[fp]
        sub sp, fp, #8          @ fp+8 [fp+4] fp=[fp]
        pop {r4, r10, fp, pc}   @ sp+16 [sp+12] fp=[sp+8]""",
    ("aapcs", "leaf with no record"): """
        add r0, r0, r1          @ sp lr
        bx lr                   @ sp lr""",
}


def check_case(tool, directory, case, mode, unwinder="ehabi"):
    lines = case.splitlines()
    expected = {f"at{nr}": line.partition("@ ")[2] for nr, line in enumerate(lines) if "@" in line}
    source = [".syntax unified", ".arch armv7-a", ".fpu vfpv3", f".{mode}",
              ".type callee, %function", "callee: bx lr",
              *(f"at{nr}: {line}" if "@" in line else line for nr, line in enumerate(lines)), ""]
    run(f"{CROSS}as", "-o", directory / "case.o", input="\n".join(source))
    program = Program(tool, directory, directory / "case.o")
    symbols = program.symbols()

    rules = program.scan([symbols[label] for label in expected], mode == "thumb", unwinder)
    assert dict(zip(expected, map(frame_of, rules))) == expected


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("mode", ["arm", "thumb"])
def test_scan_finds_the_frame(tool, tmp_path, mode, name):
    check_case(tool, tmp_path, CASES[name], mode)


@pytest.mark.parametrize("name", THUMB_CASES)
def test_scan_finds_the_frame_in_thumb(tool, tmp_path, name):
    check_case(tool, tmp_path, THUMB_CASES[name], "thumb")


@pytest.mark.parametrize("layout, name", RECORD_CASES)
def test_scan_finds_the_frame_record(tool, tmp_path, layout, name):
    check_case(tool, tmp_path, RECORD_CASES[layout, name], "arm", layout)
