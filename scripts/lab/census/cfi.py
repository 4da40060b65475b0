# SPDX-License-Identifier: GPL-2.0
"""DWARF's call frame information, from .eh_frame and .debug_frame, as readelf interprets it."""

import bisect
import re
import subprocess
from pathlib import Path

from .machines import Machine
from .rule import Rule

CIE = re.compile(r"^(\w+) \w+ \w+ CIE .* ra=(\d+)\n((?:.+\n)*)", re.MULTILINE)
FDE = re.compile(r" FDE cie=(\w+) pc=(\w+)\.\.(\w+)\n((?:.+\n)*)")
REGISTER = re.compile(r"[rx](\d+)")
ALIAS = re.compile(r" \(\w+\)")


class FrameTable:
    """A function's rows stay text until one of them is wanted."""

    def __init__(self, machine: Machine, *files: Path) -> None:
        self.machine = machine
        self.entries: dict[int, tuple[int, int, str]] = {}
        for file in files:
            # readelf fails on the empty .eh_frame of a debug file, but lists the rest.
            listing = subprocess.run(["readelf", "--debug-dump=frames-interp,no-follow-links",
                                      file], capture_output=True, text=True).stdout
            for section in listing.split("Contents of the "):
                cies = {name: (int(returns), rows) for name, returns, rows in CIE.findall(section)}
                for cie, start, end, rows in FDE.findall(section):
                    returns, first = cies[cie]
                    # The linker leaves the entry of a function that it has dropped at 0.
                    if int(start, 16):
                        self.entries[int(start, 16)] = int(end, 16), returns, rows or first
        self.starts = sorted(self.entries)

    def function(self, address: int) -> range | None:
        index = bisect.bisect(self.starts, address) - 1
        if index < 0 or address >= self.entries[self.starts[index]][0]:
            return None
        return range(self.starts[index], self.entries[self.starts[index]][0])

    def number(self, name: str) -> int | None:
        match = REGISTER.fullmatch(name)
        return int(match[1]) if match else {"sp": self.machine.sp, "lr": self.machine.lr}.get(name)

    def rule(self, address: int) -> Rule | None:
        """Return None where there is no entry, or where it needs a DWARF expression."""
        function = self.function(address)
        if not function:
            return None
        _, returns, text = self.entries[function.start]
        if not text:
            return None
        head, *rows = map(str.split, ALIAS.sub("", text).splitlines())
        since, cfa, *cells = [row for row in rows if int(row[0], 16) <= address][-1]
        match = re.fullmatch(r"(\w+)([+-]\d+)", cfa)
        if not match or (base := self.number(match[1])) is None:
            return None

        saved, moved = {}, {}
        for name, cell in zip(head[2:], cells):
            register = returns if name == "ra" else self.number(name)
            if register is None:
                continue
            if re.fullmatch(r"c[+-]\d+", cell):
                saved[register] = int(cell[1:])
            elif (other := self.number(cell)) is not None:
                moved[register] = other
            elif register == returns and cell not in ("u", "s"):
                return None
        return Rule(function, max(int(since, 16), function.start), base, int(match[2]), returns,
                    saved, moved)
