# SPDX-License-Identifier: GPL-2.0
"""Show from objdump's listing that a compiler's rule does not fit an interrupted PC.

Compilers get their tables right at calls, where exceptions need them. Between calls
they may leave a rule in force that the instructions contradict. Nothing here looks at
the stack that is being judged, so no test can be swayed by what stacktap said.
"""

import functools
import re

from .. import host
from .image import Image
from .machines import Machine
from .rule import Rule

LINE = re.compile(r"^ *([0-9a-f]+):\t(.*)", re.MULTILINE)
TARGET = re.compile(r"[ ,](?:0x)?([0-9a-f]+)(?: <.*>)?$")

Listing = list[tuple[int, str]]


def is_thumb(image: Image, function: range) -> bool:
    """Without a symbol, A32 is known by its condition field, which is mostly "always"."""
    if symbol := image.symbol(function.start):
        return bool(symbol[0] & 1)
    at = function.start - image.elf.sections[".text"].address
    tops = image.elf.section(".text")[at:at + min(len(function), 64)][3::4]
    return 2 * sum(byte >> 4 == 0xe for byte in tops) <= len(tops)


@functools.cache
def disassemble(image: Image, function: range) -> Listing:
    thumb = image.elf.machine == "EM_ARM" and is_thumb(image, function)
    text = host.run(image.machine.objdump, "--disassemble", "--no-show-raw-insn",
                    *(["-Mforce-thumb"] if thumb else []), f"--start-address={function.start}",
                    f"--stop-address={function.stop}", image.elf.path)
    return [(int(address, 16), " ".join(re.split(r"\s(?:@|//|;) ", line)[0].split()))
            for address, line in LINE.findall(text)]


def target(machine: Machine, text: str) -> int | None:
    match = TARGET.search(text) if machine.branch.match(text) else None
    return int(match[1], 16) if match else None


def base_was_written(machine: Machine, listing: Listing, rule: Rule, pc: int) -> bool:
    """Look back from the PC to the rule's start, for as long as the code runs straight."""
    writes = machine.writes_sp if rule.base == machine.sp else machine.loads_fp
    for address, text in reversed(listing):
        if address >= pc:
            continue
        if address < rule.since or machine.final.match(text):
            break
        if writes.match(text) or rule.calls_only and machine.writes_sp.match(text):
            return True
    return False


def has_no_frame_yet(machine: Machine, listing: Listing, rule: Rule, pc: int) -> bool:
    """Look for a path from the function's entry to the PC on which nothing writes SP."""
    index = {address: number for number, (address, _) in enumerate(listing)}
    waiting = [0]
    if rule.calls_only:
        # The linker merges the entries of neighbours, so more functions may start in this one.
        targets = {target(machine, text) for _, text in listing}
        waiting += [number + 1 for number, (_, text) in enumerate(listing[:-1])
                    if machine.final.match(text) and listing[number + 1][0] not in targets]
    seen = set()
    while waiting:
        number = waiting.pop()
        if number in seen or number >= len(listing):
            continue
        seen.add(number)
        address, text = listing[number]
        if address == pc:
            return True
        if machine.writes_sp.match(text):
            continue
        if (goal := target(machine, text)) in index:
            waiting.append(index[goal or 0])
        if not machine.final.match(text):
            waiting.append(number + 1)
    return False


def fault(image: Image, pc: int) -> str | None:
    """Say why the rule at an interrupted PC cannot be right, if the code shows that."""
    rule = image.rule(pc)
    if not rule or image.go:
        return None
    machine = image.machine
    listing = disassemble(image, rule.function)
    if base_was_written(machine, listing, rule, pc):
        return "the rule misses a write to its base register"
    if (rule.base, rule.offset) != (machine.sp, 0) and has_no_frame_yet(machine, listing, rule, pc):
        return "the rule has a frame where the code has built none"
    return None
