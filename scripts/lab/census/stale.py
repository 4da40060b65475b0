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

# These are ARM's. A conditional return leaves SP alone if the next instruction runs.
RETURNS = re.compile(r"pc}| pc, \[sp\]")
BUILDS = re.compile(r"v?push|(stmdb|stmfd|sub\S*) sp|str.*\[sp.*\]!|(add|mov)\S* (r7|fp), sp")
RELEASES = re.compile(r"v?pop|(ldm\S*|add\S*|mov) sp|sub\S* sp, (r7|fp)|ldr.*\[sp\], ")

# 32-bit PowerPC reads its PC by the first of these.
SETS_LR = re.compile(r"(bcl|mtlr) ")

Listing = list[tuple[int, str]]


def is_thumb(image: Image, function: range) -> bool:
    """Without a symbol, A32 is known by its condition field, which is mostly "always"."""
    if image.go:
        return False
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


@functools.cache
def predecessors(image: Image, function: range) -> dict[int, list[tuple[int, str]]]:
    """Return the instructions that can run just before each address, but for indirect jumps."""
    listing = disassemble(image, function)
    found: dict[int, list[tuple[int, str]]] = {address: [] for address, _ in listing}
    for (address, text), (following, _) in zip(listing, listing[1:] + [(0, "")]):
        for goal in (target(image.machine, text),
                     None if image.machine.final.match(text) else following):
            if goal in found:
                found[goal or 0].append((address, text))
    return found


def last_writes(image: Image, rule: Rule, pc: int, writes: re.Pattern[str]) -> tuple[Listing, bool]:
    """Return the last such write on each path to the PC, and whether some path has none."""
    before = predecessors(image, rule.function)
    found, waiting, seen, none = [], [pc], {pc}, False
    while waiting:
        here = waiting.pop()
        # The linker merges ARM's entries for neighbours, so more functions may start in one.
        none |= here == rule.function.start or rule.calls_only and not before.get(here)
        for address, text in before.get(here, ()):
            if writes.match(text) and not RETURNS.search(text):
                found.append((address, text))
            elif address not in seen:
                seen.add(address)
                waiting.append(address)
    return found, none


def is_in_prologue(image: Image, rule: Rule, pc: int) -> bool:
    """Look for an instruction that builds the frame, between the PC and the next branch."""
    for address, text in disassemble(image, rule.function):
        if address >= pc and BUILDS.match(text):
            return True
        if address >= pc and (image.machine.branch.match(text) or image.machine.final.match(text)):
            break
    return False


def fault(image: Image, pc: int) -> str | None:
    """Say why the rule at an interrupted PC cannot be right, if the code shows that."""
    rule = image.rule(pc)
    if not rule:
        return None
    machine = image.machine
    moves, no_frame = last_writes(image, rule, pc, machine.writes_sp)
    if no_frame and (rule.base, rule.offset) != (machine.sp, 0):
        return "the rule has a frame where the code has built none"
    if rule.calls_only:
        outside = is_in_prologue(image, rule, pc) or any(RELEASES.match(text) for _, text in moves)
        return "the exception table leaves out prologues and epilogues" if outside else None
    if rule.returns == machine.lr and rule.returns not in (*rule.saved, *rule.moved):
        if any(text.startswith("bcl") for _, text in last_writes(image, rule, pc, SETS_LR)[0]):
            return "the rule has the return address in LR, which the code has overwritten"
    if rule.base != machine.sp:
        moves, _ = last_writes(image, rule, pc, machine.loads_fp)
    for earlier in (image.rule(address) for address, _ in moves):
        if earlier and (earlier.base, earlier.offset) == (rule.base, rule.offset):
            return "the rule misses a write to its base register"
    return None
