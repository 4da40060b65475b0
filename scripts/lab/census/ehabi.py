# SPDX-License-Identifier: GPL-2.0
"""ARM's exception tables. They are all that Debian's 32-bit Rust programs have."""

import bisect
import struct

from .elf import Elf
from .rule import Rule

SP, LR, PC = 13, 14, 15
CANNOT_UNWIND = 1
COMPACT = 1 << 31
FINISH = 0xb0


def relative(place: int, word: int) -> int:
    return place + (word & 0x3fffffff) - (word & 0x40000000)


def bits(mask: int, first: int) -> list[int]:
    return [first + bit for bit in range(12) if mask >> bit & 1]


def interpret(function: range, opcodes: bytes) -> Rule | None:
    """Return None for an opcode that no compiler gives to an ordinary function."""
    base, offset = SP, 0
    slots: dict[int, int] = {}
    stream = iter(opcodes)
    for opcode in stream:
        popped = []
        if opcode < 0x80:
            offset += ((opcode & 0x3f) * 4 + 4) * (-1 if opcode & 0x40 else 1)
        elif opcode < 0x90:
            popped = bits((opcode & 0xf) << 8 | next(stream), 4)
            if not popped or SP in popped:
                return None
        elif opcode < 0xa0 and not slots:
            base, offset = opcode & 0xf, 0
        elif 0xa0 <= opcode < FINISH:
            popped = [*range(4, 5 + (opcode & 7)), *([LR] if opcode & 8 else [])]
        elif opcode == FINISH:
            break
        elif opcode == 0xb1:
            popped = bits(next(stream), 0)
        elif opcode == 0xb2:
            offset += 0x204
            for index, byte in enumerate(stream):
                offset += (byte & 0x7f) << (2 + 7 * index)
                if byte < 0x80:
                    break
        elif opcode in (0xc8, 0xc9):
            offset += 8 * (next(stream) & 0xf) + 8
        elif 0xd0 <= opcode < 0xd8:
            offset += 8 * (opcode & 7) + 8
        else:
            return None
        for register in popped:
            slots[register] = offset
            offset += 4
    return Rule(function, function.start, base, offset, PC if PC in slots else LR,
                {register: slot - offset for register, slot in slots.items()}, calls_only=True)


class ExceptionTable:
    def __init__(self, elf: Elf) -> None:
        self.place = elf.sections[".ARM.exidx"].address
        self.entries = list(struct.iter_unpack("<II", elf.section(".ARM.exidx")))
        self.starts = [relative(self.place + 8 * index, start) & ~1
                       for index, (start, _) in enumerate(self.entries)]
        self.extab = elf.sections.get(".ARM.extab")
        self.words = elf.section(".ARM.extab") if self.extab else b""

    def opcodes(self, index: int) -> bytes | None:
        word: int = self.entries[index][1]
        if word & COMPACT:
            return word.to_bytes(4, "big")[1:]
        if word == CANNOT_UNWIND or not self.extab:
            return None
        at = relative(self.place + 8 * index + 4, word) - self.extab.address
        compact = self.words[at + 3] & 0x80
        # In the generic model the opcodes follow the address of a personality routine.
        at += 0 if compact else 4
        first = self.words[at:at + 4][::-1]
        if compact and first[0] == 0x80:
            return first[1:]
        more, opcodes = (first[1], first[2:]) if compact else (first[0], first[1:])
        return opcodes + b"".join(self.words[each:each + 4][::-1]
                                  for each in range(at + 4, at + 4 + 4 * more, 4))

    def rule(self, address: int) -> Rule | None:
        index = bisect.bisect(self.starts, address) - 1
        if not 0 <= index < len(self.starts) - 1 or not (opcodes := self.opcodes(index)):
            return None
        return interpret(range(self.starts[index], self.starts[index + 1]), opcodes)
