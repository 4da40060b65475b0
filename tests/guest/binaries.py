# SPDX-License-Identifier: GPL-2.0
"""What binutils say of an ELF file: the judge of user frames, which owes nothing to stacktap."""

import re
import struct
from bisect import bisect_right
from functools import cache, cached_property
from typing import NamedTuple

from lab import host

SYMBOL = re.compile(r"^([0-9a-f]+) (?:([0-9a-f]+) )?(\w) ([^@$\s]+)(?:@@?[A-Z]\S*)?$", re.MULTILINE)
CODE_SEGMENT = re.compile(r"LOAD +0x(\w+) 0x(\w+) 0x\w+ 0x\w+ 0x(\w+) R.E")

STUB_SECTION = re.compile(r"\] \.i?plt +\w+BITS +(\w+) \w+ (\w+) \w+ +W?AX")

# PowerPC's linker puts its stubs among the functions, and gives each a symbol.
STUB_SYMBOL = re.compile(r"[0-9a-f]{8}\.(plt_|got2\.plt_).*|__glink.*|.*@plt")

# What GCC appends to a function that it has changed, and Go to one in assembly.
SUFFIX = re.compile(r"\.(isra|part|constprop|cold|localalias|abi0|\d+)\b.*")

PPC, PPC64, ARM, AARCH64, CSKY = 20, 21, 40, 183, 252

# The calls of each ELF machine: how to unpack the bytes before a return address, a mask, a value.
CALLS = {
    PPC: [("I", 0xf4000001, 0x40000001), ("I", 0xfc0003ff, 0x4c000021)],
    ARM: [("I", 0x0f000000, 0x0b000000), ("I", 0xfe000000, 0xfa000000),
          ("I", 0x0ffffff0, 0x012fff30), ("I", 0xc000f800, 0xc000f000), ("H", 0xff87, 0x4780)],
    AARCH64: [("I", 0xfc000000, 0x94000000), ("I", 0xfefff000, 0xd63f0000)],
    CSKY: [("I", 0x0000fc00, 0x0000e000), ("I", 0x0000fde0, 0x0000e8e0), ("H", 0xffc3, 0x7bc1)],
}
CALLS[PPC64] = CALLS[PPC]


class Function(NamedTuple):
    start: int
    end: int
    name: str


def plainness(name):
    """Of a function's aliases, a programmer knows the one for which this is least."""
    return len(name) - len(name.lstrip("._")), len(name), name


class Binary:
    def __init__(self, file, prefix):
        self.file = file
        self.prefix = prefix

    def _ask(self, tool, *options):
        return host.run(self.prefix + tool, *options, self.file)

    @cached_property
    def _code(self):
        return [[int(field, 16) for field in segment]
                for segment in CODE_SEGMENT.findall(self._ask("readelf", "--wide", "--segments"))]

    @cached_property
    def _functions(self):
        """Where NAME is a function descriptor, it has the size and .NAME has the address."""
        options = ("--defined-only", "--print-size", "--synthetic")
        symbols = (SYMBOL.findall(self._ask("nm", *options))
                   + SYMBOL.findall(self._ask("nm", "--dynamic", *options)))
        sizes = {name: size for _, size, _, name in symbols}
        addresses = {name: address for address, _, _, name in symbols}
        # Only one of a descriptor's aliases has a twin with a dot.
        code = {addresses[name[1:]]: address for address, _, _, name in symbols
                if name.startswith(".") and name[1:] in addresses}
        symbols += [(code[address], size, "T", name) for address, size, _, name in symbols
                    if address in code]
        symbols = [symbol for symbol in symbols if symbol[0] not in code]
        functions = {}
        for address, size, kind, name in sorted(symbols, key=lambda each: plainness(each[3])):
            start = int(address, 16) & ~1
            size = int(size or name.startswith(".") and sizes.get(name[1:]) or "0", 16)
            if kind in "TtWw" and size:
                functions.setdefault(
                    start, Function(start, start + size, SUFFIX.sub("", name.lstrip("."))))
        return sorted(functions.values())

    @cached_property
    def build_id(self):
        return re.search(r"Build ID: (\w+)", self._ask("readelf", "--notes"))[1]

    @cached_property
    def entry(self):
        header = self._ask("readelf", "--file-header")
        return int(re.search(r"Entry point address: +(\w+)", header)[1], 16) & ~1

    @cached_property
    def _stubs(self):
        sections = STUB_SECTION.findall(self._ask("readelf", "--wide", "--sections"))
        stubs = [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in sections]
        if self.machine in (PPC, PPC64):
            listing = self._ask("nm", "-n", "--defined-only", "--synthetic")
            rows = [line.split() for line in listing.splitlines()]
            stubs += [range(int(row[0], 16), int(after[0], 16))
                      for row, after in zip(rows, rows[1:]) if STUB_SYMBOL.fullmatch(row[2])]
        return stubs

    def is_stub(self, address):
        return any(address in stub for stub in self._stubs)

    def address(self, offset):
        """Return the link-time address of the code at this offset in the file."""
        for first, address, size in self._code:
            if first <= offset < first + size:
                return address + offset - first
        return None

    def function(self, name):
        found, = (function for function in self._functions if function.name == name)
        return found

    def name_at(self, address):
        index = bisect_right(self._functions, address, key=lambda function: function.start)
        if index and address < self._functions[index - 1].end:
            return self._functions[index - 1].name
        return None

    @cached_property
    def _bytes(self):
        return self.file.read_bytes()

    def _unpack(self, unit, offset):
        return struct.unpack_from(("<" if self._bytes[5] == 1 else ">") + unit, self._bytes,
                                  offset)[0]

    @property
    def machine(self):
        return self._unpack("H", 18)

    def follows_call(self, offset):
        return any(self._unpack(unit, offset - struct.calcsize(unit)) & mask == value
                   for unit, mask, value in CALLS[self.machine])


@cache
def binary(file, prefix):
    return Binary(file, prefix)
