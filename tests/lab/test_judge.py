# SPDX-License-Identifier: GPL-2.0
"""The census's judge may doubt a compiler's table only where the instructions contradict it."""

import pytest

from lab import host
from lab.census import stale
from lab.census.image import Image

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


@pytest.mark.parametrize("triplet, source", [("aarch64-linux-gnu", AARCH64),
                                             ("arm-linux-gnueabihf", ARM)], ids=["cfi", "ehabi"])
def test_only_a_stale_rule_is_doubted(tmp_path, triplet, source):
    program = tmp_path / "program"
    host.run(f"{triplet}-gcc", "-nostdlib", "-static", "-o", program, "-x", "assembler", "-",
             "-Wl,--defsym=__aeabi_unwind_cpp_pr0=0", stdin=f".globl _start\n{source}")
    image = Image(program, tmp_path)
    labels = {name: value for value, _, name in image.symbols if name[:5] in ("sound", "stale")}
    assert len(labels) == source.count("\nsound") + source.count("\nstale")
    doubted = {name for name, value in labels.items() if stale.fault(image, value)}
    assert doubted == {name for name in labels if name.startswith("stale")}
