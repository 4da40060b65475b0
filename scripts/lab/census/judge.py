# SPDX-License-Identifier: GPL-2.0
"""Check a stack against the registers and the stack dump of the same sample.

The judge unwinds by the compiler's tables, and shares no code with stacktap. Each frame
of ours makes one claim: that the next frame called it, or that it is a root. The judge
has reached a frame if it can confirm or refute that claim.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from . import stale
from .capture import Sample
from .image import Image, Images, Role
from .rule import Rule

# After a gap, so many claims in a row must hold before the judge trusts its new footing.
FOOTING = 3
LONGEST_WALK = 512

# What a signal handler returns to, in a libc or in the vDSO.
TRAMPOLINE = re.compile(r"__default_(rt_)?sa_restorer|__restore(_rt)?|__kernel_\w*sig\w+")


class Place(NamedTuple):
    path: str
    offset: int
    function: str

    def __str__(self) -> str:
        return f"{self.path.rpartition('/')[2]}+{self.offset:#x} ({self.function})"


class Frame(NamedTuple):
    pc: int
    registers: dict[int, int]
    interrupted: bool = False


class Wrong(NamedTuple):
    kind: str
    callee: Place
    ours: Place | None      # None stands for the claim that the callee is a root
    judges: Place | None


@dataclass
class Verdict:
    claims: int
    reached: int = 0
    gaps: list[tuple[str, Place]] = field(default_factory=list)
    wrong: Wrong | None = None


def locate(images: Images, sample: Sample, pc: int, interrupted: bool) -> tuple[Image, int] | None:
    """Return the file and the address to look up: for a return address, that of its call."""
    site = pc if interrupted else pc - 1
    mapping = sample.mapping(site)
    image = images.get(mapping.path) if mapping else None
    if not mapping or not image:
        return None
    address = image.elf.address(site - mapping.start + mapping.offset)
    return None if address is None else (image, address)


def place(images: Images, sample: Sample, pc: int, interrupted: bool = False) -> Place:
    mapping = sample.mapping(pc)
    if not mapping:
        return Place("[unmapped]", pc, "?")
    found = locate(images, sample, pc, interrupted)
    return Place(mapping.path, pc - mapping.start + mapping.offset,
                 found[0].name(found[1]) if found else "?")


class Trial:
    """The judging of one sample. A string in place of a frame says why there is none."""

    def __init__(self, images: Images, sample: Sample, program: Image) -> None:
        self.images = images
        self.sample = sample
        self.ours = sample.frames
        self.claims = len(self.ours) - (sample.marker is not None)
        self.machine = program.machine
        self.word = program.elf.word
        self.order: Literal["little", "big"] = "little" if program.elf.little_endian else "big"
        self.first = Frame(self.ours[0], {number: sample.registers[index] for number, index
                                          in self.machine.from_perf.items()}, interrupted=True)
        self.bottom = self.first.registers[self.machine.sp]

    def place(self, frame: Frame) -> Place:
        return place(self.images, self.sample, frame.pc, frame.interrupted)

    def role(self, frame: Frame) -> Role:
        found = locate(self.images, self.sample, frame.pc, frame.interrupted)
        role = found[0].role(found[1]) if found else Role.ORDINARY
        # Only the child calls anything from clone().
        return Role.ROOT if role is Role.CLONE and not frame.interrupted else role

    def read(self, address: int) -> int | None:
        at = address - self.bottom
        if not 0 <= at <= len(self.sample.dump) - self.word:
            return None
        return int.from_bytes(self.sample.dump[at:at + self.word], self.order)

    def caller(self, frame: Frame) -> Frame | str:
        """A caller whose PC is 0 marks the frame as a root."""
        found = locate(self.images, self.sample, frame.pc, frame.interrupted)
        rule = found[0].rule(found[1]) if found else None
        if not rule:
            return "no table describes it"
        if rule.base not in frame.registers:
            return "its base register is unknown"
        cfa = frame.registers[rule.base] + rule.offset
        registers = frame.registers | {register: frame.registers[other] for register, other
                                       in rule.moved.items() if other in frame.registers}
        if not frame.interrupted and rule.returns not in (*rule.saved, *rule.moved):
            return "the rule keeps the return address in a register that a call overwrites"
        for register, offset in rule.saved.items():
            value = self.read(cfa + offset)
            if value is not None:
                registers[register] = value
            # One that is saved below the red zone is about to be stored, or has been loaded again.
            elif cfa + offset >= self.bottom - self.machine.red_zone or not frame.interrupted:
                registers.pop(register, None)
        if rule.returns not in registers:
            return "its return address is not in the dump"
        pc = registers[rule.returns] & self.machine.address_mask
        if pc and not self.sample.mapping(pc):
            return "the rule gives a return address that is not code"
        return Frame(pc, (registers if rule.keeps_others else {}) | {self.machine.sp: cfa})

    def walk(self, frame: Frame) -> list[int]:
        """Return the judge's own callers of a frame, as far as it can go."""
        callers: list[int] = []
        while self.role(frame) not in (Role.ROOT, Role.START):
            caller = self.caller(frame)
            if isinstance(caller, str) or not caller.pc or len(callers) == LONGEST_WALK:
                break
            callers.append(caller.pc)
            frame = caller
        return callers

    def is_trampoline(self, pc: int) -> bool:
        where = place(self.images, self.sample, pc, interrupted=True)
        return where.path == "[sigpage]" or bool(TRAMPOLINE.fullmatch(where.function))

    def check_root(self, frame: Frame) -> Wrong | str | None:
        """Return None if the frame is a root."""
        role = self.role(frame)
        if role in (Role.ROOT, Role.START):
            return None
        # It has not switched yet, or had no need to, if this stack holds a chain of its callers.
        if role is Role.SWITCH and len(self.walk(frame)) < FOOTING:
            return None
        # The child has its parent's LR, which gives one caller, and a stack that gives no more.
        if role is Role.CLONE and not (frame.registers[self.machine.result]
                                       and len(self.walk(frame)) > 1):
            return None
        caller = self.caller(frame)
        if isinstance(caller, str):
            return Wrong("a root that is not known as one", self.place(frame), None, None)
        if not caller.pc or self.role(caller) is Role.START:
            return None
        return Wrong("a false root", self.place(frame), None, self.place(caller))

    def check(self, index: int, frame: Frame) -> Frame | Wrong | str | None:
        """Check the claim of our frame at an index. Return its caller, or None for a root."""
        if index == len(self.ours) - 1:
            return self.check_root(frame)
        claimed = Frame(self.ours[index + 1], {})
        caller = (Frame(0, {}) if self.role(frame) in (Role.ROOT, Role.START)
                  else self.caller(frame))
        if isinstance(caller, str) or caller.pc == claimed.pc:
            return caller
        if self.is_trampoline(caller.pc):
            return "it is a signal handler"
        if not caller.pc:
            return Wrong("a frame past the root", self.place(frame), self.place(claimed), None)
        kind = "a skipped caller" if claimed.pc in self.walk(caller) else "a false caller"
        return Wrong(kind, self.place(frame), self.place(claimed), self.place(caller))

    def agreement(self, index: int, frame: Frame) -> int:
        """Count the callers that the tables confirm in a row, from our frame at an index."""
        for count, claimed in enumerate(self.ours[index + 1:]):
            caller = self.caller(frame)
            if isinstance(caller, str) or caller.pc != claimed:
                return count
            frame = caller
        return len(self.ours) - index - 1

    @cached_property
    def places(self) -> dict[int, list[int]]:
        """The addresses of the dump, by the return address that each would give."""
        found: dict[int, list[int]] = {}
        for address in range(self.bottom, self.bottom + len(self.sample.dump), self.word):
            found.setdefault((self.read(address) or 0) & self.machine.address_mask,
                             []).append(address)
        return found

    def candidates(self, rule: Rule, caller: int, lowest: int) -> list[dict[int, int]]:
        """Return each base register from the lowest up with which a rule may give this caller."""
        if rule.returns not in rule.saved:
            return [{}]
        distance = rule.offset + rule.saved[rule.returns]
        return [{rule.base: at - distance} for at in self.places.get(caller, ())
                if at - distance >= lowest]

    def footing(self, index: int, below: Frame) -> Frame | None:
        """Find the SP of our frame at an index, whose callee the judge could not unwind.

        It is the lowest from which the tables confirm the longest run of our callers.
        """
        left = len(self.ours) - index - 1
        best, most = None, min(FOOTING, left) - 1
        found = locate(self.images, self.sample, self.ours[index], False)
        rule = found[0].rule(found[1]) if found else None
        if not left or not rule:
            return None
        for base in self.candidates(rule, self.ours[index + 1], below.registers[self.machine.sp]):
            frame = Frame(self.ours[index], below.registers | base)
            if (count := self.agreement(index, frame)) > most:
                best, most = frame, count
            if most == left:
                break
        return best

    def run(self, doubt: str | None = None) -> Verdict:
        """A doubt is a reason not to use the rule of the first frame."""
        verdict = Verdict(self.claims)
        frame: Frame | None = self.first
        known = self.first
        switched = False
        for index in range(self.claims):
            frame = frame or self.footing(index, known)
            last = index == len(self.ours) - 1
            outcome: Frame | Wrong | str | None
            if doubt and not index and not last:
                outcome = doubt
            elif frame:
                known = frame
                outcome = self.check(index, frame)
            elif last:
                outcome = self.check_root(Frame(self.ours[index], {}))
            else:
                outcome = "it lies past a gap"
            # What looked like our stack may be a stale copy, and ours not in the dump at all.
            if isinstance(outcome, Wrong) and switched:
                outcome = "it lies past a change of stacks"
            if isinstance(outcome, str):
                switched |= self.role(Frame(self.ours[index], {}, not index)) is Role.SWITCH
                verdict.gaps.append((outcome, self.place(Frame(self.ours[index], {}, not index))))
            else:
                verdict.reached += 1
            if isinstance(outcome, Wrong):
                verdict.wrong, verdict.claims = outcome, index + 1
                break
            frame = outcome if isinstance(outcome, Frame) else None
        return verdict


def judge(images: Images, sample: Sample) -> Verdict:
    program = next(filter(None, (images.get(each.path) for each in sample.mappings)), None)
    if not program or not sample.registers:
        claims = len(sample.frames) - (sample.marker is not None)
        return Verdict(claims, gaps=[("the sample has no mappings or no registers",
                                      place(images, sample, sample.frames[0], True))] * claims)
    trial = Trial(images, sample, program)
    verdict = trial.run()
    found = locate(images, sample, sample.frames[0], True)
    if verdict.wrong and found and (doubt := stale.fault(*found)):
        return trial.run(doubt)
    return verdict
