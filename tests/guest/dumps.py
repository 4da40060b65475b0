# SPDX-License-Identifier: GPL-2.0
"""The registers and stack dumps in a capture, read by perf's rules, and the chains they give."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from samples import MARKERS, UNKNOWN, delivered, parse

COMM, SAMPLE, ATTR = 3, 9, 64
REGS_USER, STACK_USER = 1 << 12, 1 << 13
ABI_BITS = {0: None, 1: 32, 2: 64}

SCRIPT_FRAME = re.compile(r"\s+[0-9a-f]+ (?P<name>\S+?)(\+0x[0-9a-f]+)? \((?P<owner>.+)\)")

CAPTURE = "echo 0 >$T/enable; cat $T/perf.data; echo 1 >$T/enable"


class State(NamedTuple):
    """A sample's user side."""

    comm: str
    bits: int | None
    regs: tuple
    dump: bytes


def records(data):
    assert data[:16] == b"PERFILE2" + struct.pack("<Q", 16)
    at = 16
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        assert 8 <= size <= len(data) - at
        yield kind, data[at + 8:at + size]
        at += size


def parse_state(body, shapes, comms):
    words = iter(struct.unpack(f"<{len(body) // 8}Q", body))
    identifier, _, task, _, _, _, length = (next(words) for _ in range(7))
    sample_type, mask = shapes[identifier]
    for _ in range(length):
        next(words)
    bits = ABI_BITS[next(words)] if sample_type & REGS_USER else None
    regs = tuple(next(words) for _ in range(mask.bit_count() if bits else 0))
    size = next(words) if sample_type & STACK_USER else 0
    rest = body[len(body) - 8 * len(list(words)):]
    assert rest[size:] == (struct.pack("<Q", size) if size else b"")
    return State(comms.get(task >> 32), bits, regs, rest[:size])


def parse_states(data):
    shapes, comms, states = {}, {}, []
    for kind, body in records(data):
        if kind == ATTR:
            size, sample_type, mask = struct.unpack_from("<4xI16xQ48xQ", body)
            shapes[struct.unpack_from("<Q", body, size)[0]] = sample_type, mask
        elif kind == COMM:
            comms[struct.unpack_from("<4xI", body)[0]] = body[8:].split(b"\0")[0].decode()
        elif kind == SAMPLE:
            states.append(parse_state(body, shapes, comms))
    return states


def user_names(lines):
    """Name frames as programs.py does. The user's begin with the first that is in a file."""
    names = []
    for line in lines:
        frame = SCRIPT_FRAME.fullmatch(line)
        assert frame, f"not a frame: {line!r}"
        name, owner = frame["name"], frame["owner"]
        if owner.startswith("/") and name == UNKNOWN:
            names.append(f"[{Path(owner).name}]")
        elif owner.startswith("/") or names and name in (*MARKERS, UNKNOWN):
            names.append(name.partition("@")[0])
    return tuple(names)


def script_samples(text):
    """Parse "stacktap-report --script" as trace_pipe, without the names that the host gave.

    Chains from a dump can then be judged just as the board's are. The host gives a return
    address less one, and no instruction lies at an odd address.
    """
    text = re.sub(r"^\t.* \(inlined\)\n", "", text, flags=re.MULTILINE)
    text = text.replace("([board-vdso])", "([vdso])")
    text = re.sub(r"^(\t[0-9a-f]+) .* (\((/.*|\[(vdso|anon|vectors|sigpage)\])\))$",
                  rf"\1 {UNKNOWN} \2", text, flags=re.MULTILINE)
    return [sample._replace(user=tuple(frame._replace(address=frame.address + frame.address % 2)
                                       for frame in sample.user))
            for sample in delivered(parse(text.encode()))]


def script_chains(text):
    """Return the task's name and the user chain of each sample in "perf script" text with one."""
    entries = (entry.splitlines() for entry in text.strip("\n").split("\n\n"))
    return [(head.split()[0], names) for head, *frames in entries if (names := user_names(frames))]
