# SPDX-License-Identifier: GPL-2.0
"""Each instruction set's registers, by DWARF's numbers, and how objdump spells its code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Machine:
    sp: int
    lr: int
    result: int                     # holds what a system call returns
    from_perf: Mapping[int, int]    # the place of each register among perf's
    objdump: str
    writes_sp: re.Pattern[str]      # matches an instruction that does so
    loads_fp: re.Pattern[str]       # matches one that restores a frame pointer
    branch: re.Pattern[str]         # matches one that may go to the address that it names
    final: re.Pattern[str]          # matches one after which the next never runs
    address_mask: int = 2**32 - 2   # takes off the Thumb bit, or a signature
    red_zone: int = 0               # how far below SP a function may keep a register


def same(count: int) -> dict[int, int]:
    return {number: number for number in range(count)}


MACHINES = {
    "EM_ARM": Machine(
        sp=13, lr=14, result=0, from_perf=same(15), objdump="arm-linux-gnueabihf-objdump",
        writes_sp=re.compile(r"v?(push|pop)|(add|sub|mov|bic)\S* sp,|.*(sp!|\[sp\], |\[sp.*\]!)"),
        loads_fp=re.compile(r"(pop|ldm).*\b(r7|fp)\b|add\S* r7, (r7, )?#"),
        branch=re.compile(r"(b(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(\.[nw])?|cbn?z) "),
        final=re.compile(r"(b(\.[nw])?|bx|tb[bh]|udf) |(pop|ldm(ia)?)(\.w)? .*pc}"
                         r"|(ldr(\.w)?|mov|add) pc,")),
    "EM_AARCH64": Machine(
        sp=31, lr=30, result=0, from_perf=same(32), objdump="aarch64-linux-gnu-objdump",
        writes_sp=re.compile(r"(add|sub|mov|and) sp,|.*(\[sp\], |\[sp.*\]!)"),
        loads_fp=re.compile(r"ld[rp] (x\d+, )?x29,"),
        branch=re.compile(r"(b(\.\w+)?|[ct]bn?z) "),
        final=re.compile(r"(b|br|ret|brk)( |$)"),
        address_mask=2**48 - 1),
    "EM_PPC64": Machine(
        sp=1, lr=65, result=3, from_perf=same(32) | {65: 36},
        objdump="powerpc64le-linux-gnu-objdump",
        writes_sp=re.compile(r"(addi|add|mr|ld|lwz) r1,|st[dw]ux? r1,"),
        loads_fp=re.compile(r"(ld|lwz) r31,"),
        branch=re.compile(r"b(eq|ne|lt|le|gt|ge|so|ns|dnz|dz)?[+-]? "),
        final=re.compile(r"(b|blr|bctr|trap)( |$)"),
        address_mask=2**64 - 1, red_zone=288),
    "EM_CSKY": Machine(
        sp=14, lr=15, result=0,
        from_perf={14: 4, 15: 1, **{number: number + 6 for number in range(14)},
                   **{number: number + 4 for number in range(16, 31)}},
        objdump="csky-linux-gnuabiv2-objdump",
        writes_sp=re.compile(r"(push|pop) |(addi|subi|addu|subu|mov) (sp|r14),"),
        loads_fp=re.compile(r"ld\.w (r8|l4),"),
        branch=re.compile(r"b(r|t|f|ez|nez|hz|lsz|lz|hsz|nezad) "),
        final=re.compile(r"(br|jmp|jmpi|rts|pop)( |$)")),
}
MACHINES["EM_PPC"] = replace(MACHINES["EM_PPC64"], red_zone=0)
