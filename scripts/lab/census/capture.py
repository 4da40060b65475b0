# SPDX-License-Identifier: GPL-2.0
"""Read the user side of each sample in a capture, by the rules of perf's format."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from ..host import LabError

FORK, SAMPLE, MMAP2, KSYMBOL, ATTR, EVENT_UPDATE = 7, 9, 10, 17, 64, 78
REGS_USER, STACK_USER = 1 << 12, 1 << 13
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512


@dataclass(frozen=True)
class Mapping:
    start: int
    size: int
    offset: int
    path: str


@dataclass(frozen=True)
class Sample:
    event: str
    mappings: tuple[Mapping, ...]
    frames: tuple[int, ...]     # the PC and then the return addresses, with no Thumb bit
    marker: str | None          # why the walk stopped, unless the stack is whole
    registers: tuple[int, ...] = ()     # by perf's numbers
    dump: bytes = b""

    def mapping(self, address: int) -> Mapping | None:
        for each in self.mappings:
            if 0 <= address - each.start < each.size:
                return each
        return None


def records(data: bytes) -> Iterator[tuple[int, bytes]]:
    if not data.startswith(b"PERFILE2"):
        raise LabError("this is not a capture")
    at = 16
    while at < len(data):
        kind, size = struct.unpack_from("<I2xH", data, at)
        if not 8 <= size <= len(data) - at:
            raise LabError(f"the capture is damaged at byte {at}")
        yield kind, data[at + 8:at + size]
        at += size


def string(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")


class Reader:
    """Holds what earlier records have said of the events, the markers and the processes."""

    def __init__(self) -> None:
        self.shapes: dict[int, tuple[int, int]] = {}
        self.events: dict[int, str] = {}
        self.symbols: dict[int, str] = {}
        self.mappings: dict[int, tuple[Mapping, ...]] = {}

    def learn(self, kind: int, body: bytes) -> None:
        if kind == ATTR:
            size, sample_type, mask = struct.unpack_from("<4xI16xQ48xQ", body)
            self.shapes[struct.unpack_from("<Q", body, size)[0]] = sample_type, mask.bit_count()
        elif kind == EVENT_UPDATE:
            self.events[struct.unpack_from("<8xQ", body)[0]] = string(body[16:])
        elif kind == KSYMBOL:
            self.symbols[struct.unpack_from("<Q", body)[0]] = string(body[16:])
        elif kind == FORK:
            pid, tid = struct.unpack_from("<I4xI", body)
            if pid == tid:
                self.mappings[pid] = ()
        elif kind == MMAP2:
            pid, start, size, offset = struct.unpack_from("<I4xQQQ", body)
            mapping = Mapping(start, size, offset, string(body[64:]))
            self.mappings[pid] = (*self.mappings.get(pid, ()), mapping)

    def sample(self, body: bytes) -> Sample | None:
        """Return None for a sample with no user side."""
        identifier, pid, length = struct.unpack_from("<Q8xI28xQ", body)
        chain = struct.unpack_from(f"<{length}Q", body, 56)
        if CONTEXT_USER not in chain:
            return None
        sites = chain[chain.index(CONTEXT_USER) + 1:]
        marker = None
        if CONTEXT_KERNEL in sites:
            sites, marker = sites[:sites.index(CONTEXT_KERNEL)], self.symbols[sites[-1]]

        sample_type, count = self.shapes[identifier]
        at = 56 + 8 * length
        registers: tuple[int, ...] = ()
        dump = b""
        if sample_type & REGS_USER:
            count = count if struct.unpack_from("<Q", body, at)[0] else 0
            registers = struct.unpack_from(f"<{count}Q", body, at + 8)
            at += 8 + 8 * count
        if sample_type & STACK_USER:
            dump = body[at + 8:at + 8 + struct.unpack_from("<Q", body, at)[0]]
        # A return address is sent minus one.
        return Sample(self.events[identifier], self.mappings.get(pid, ()),
                      tuple((site + 1) & ~1 for site in sites), marker, registers, dump)


def samples(data: bytes) -> Iterator[Sample]:
    reader = Reader()
    for kind, body in records(data):
        if kind != SAMPLE:
            reader.learn(kind, body)
        elif sample := reader.sample(body):
            yield sample
