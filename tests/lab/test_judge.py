# SPDX-License-Identifier: GPL-2.0
"""Where the census's judge may doubt a compiler's table, and where it must not guess."""

import struct

import pytest

from lab import host
from lab.census import stale
from lab.census.capture import Mapping, Sample
from lab.census.image import Image, Images
from lab.census.judge import judge

# A label that starts with "stale" marks a PC at which the table is wrong. At the others it
# is right. The epilogues have no directives, as those of LLVM 14 have none.
AARCH64 = """
_start:     .cfi_startproc
sound_entry:    cbz x0, stale_early_exit
sound_prologue: sub sp, sp, #32
stale_late_cfi: str x30, [sp, #16]
                .cfi_def_cfa_offset 32
                .cfi_offset 30, -16
sound_body:     cbz x1, sound_after_return
                ldr x30, [sp, #16]
sound_epilogue: add sp, sp, #32
stale_epilogue: ret
sound_after_return: bl _start
                b sound_body
stale_early_exit:   ret
            .cfi_endproc
"""

ARM = """
_start:     .fnstart
stale_entry:    push {r4, lr}
                .save {r4, lr}
stale_prologue: sub sp, sp, #16
                .pad #16
sound_body:     bl _start
sound_epilogue: add sp, sp, #16
stale_epilogue: pop {r4, pc}
            .fnend
            .fnstart
                bx lr
            .cantunwind
            .fnend
"""


def assemble(directory, triplet, source):
    program = directory / "program"
    host.run(f"{triplet}-gcc", "-nostdlib", "-static", "-o", program, "-x", "assembler", "-",
             "-Wl,--defsym=__aeabi_unwind_cpp_pr0=0", stdin=f".globl _start\n{source}")
    return Image(program, directory)


@pytest.mark.parametrize("triplet, source", [("aarch64-linux-gnu", AARCH64),
                                             ("arm-linux-gnueabihf", ARM)], ids=["cfi", "ehabi"])
def test_only_a_stale_rule_is_doubted(tmp_path, triplet, source):
    image = assemble(tmp_path, triplet, source)
    labels = {name: value for value, _, name in image.symbols if name[:5] in ("sound", "stale")}
    assert len(labels) == source.count("\nsound") + source.count("\nstale")
    doubted = {name for name, value in labels.items() if stale.fault(image, value)}
    assert doubted == {name for name in labels if name.startswith("stale")}


# The callee has released its frame, and has yet to load its caller's frame pointer again.
RED_ZONE = """
            .abiversion 2
_start:     .cfi_startproc
                bl caller
in_start:       trap
            .cfi_endproc
caller:     .cfi_startproc
                .cfi_def_cfa 31, 32
                .cfi_offset 65, 16
                bl callee
in_caller:      trap
            .cfi_endproc
callee:     .cfi_startproc
                .cfi_offset 31, -8
in_callee:      ld 31, -8(1)
                blr
            .cfi_endproc
"""


def test_a_frame_pointer_in_the_red_zone_is_unknown(tmp_path):
    image = assemble(tmp_path, "powerpc64le-linux-gnu", RED_ZONE)
    at = {name: value for value, _, name in image.symbols}
    code = image.elf.segments[0]
    sp, registers = 0x7000, [0] * 37
    registers[1], registers[31], registers[36] = sp, sp - 48, at["in_caller"]
    sample = Sample("cpu-clock", (Mapping(code.address, code.size, code.offset, "program"),),
                    (at["in_callee"], at["in_caller"], at["in_start"]), None, tuple(registers),
                    struct.pack("<48xQ", at["in_start"]))
    verdict = judge(Images(tmp_path, "", tmp_path), sample)
    assert verdict.wrong is None
    assert [why for why, _ in verdict.gaps] == ["its base register is unknown"]
