# SPDX-License-Identifier: GPL-2.0
"""Writes made-up captures in the module's format, and reads what the report makes of them."""

import re
import struct
import subprocess
from pathlib import Path

KERNEL = 2**64 - 128
USER = 2**64 - 512

FIXED_FIELDS = 0x101a7
RAW = 1 << 10
REGS_USER = 1 << 12
STACK_USER = 1 << 13


def padded(name):
    data = name if isinstance(name, bytes) else name.encode()
    return data + bytes(8 - len(data) % 8)


class Capture:
    """There is one event, with the id 1, and one thread unless more are added."""

    def __init__(self, machine="aarch64", regs=0, event="sys:ev", comm="prog"):
        self.data = bytearray(b"PERFILE2" + struct.pack("<Q", 16))
        self.ends = [len(self.data)]
        self.sample_ends = []
        self.regs = {}
        name = padded(machine)
        self.record(80, struct.pack("<QI", 8, len(name)) + name + bytes(4))
        self.event(1, event, regs)
        self.comm(comm)

    def record(self, kind, body, misc=0):
        self.data += struct.pack("<IHH", kind, misc, 8 + len(body)) + body
        self.ends.append(len(self.data))

    def note(self, kind, body, misc=0, time=0, cpu=0):
        """A record that ends with sample_id_all's fields."""
        self.record(kind, body + struct.pack("<iiQQQ", 0, 0, time, cpu, 1), misc)

    def event(self, number, name, regs=0, fields=FIXED_FIELDS):
        self.regs[number] = regs
        fields |= REGS_USER | STACK_USER if regs else 0
        attr = struct.pack("<IIQQQ48xQ8x", 1, 96, 9, 1, fields, (1 << regs) - 1)
        self.record(64, attr + struct.pack("<Q", number))
        self.record(78, struct.pack("<QQ", 2, number) + padded(name))

    def comm(self, name, pid=7, tid=None):
        self.note(3, struct.pack("<ii", pid, tid or pid) + padded(name))

    def fork(self, pid, tid, parent):
        self.note(7, struct.pack("<iiiiQ", pid, parent, tid, parent, 0))

    def mmap(self, path, start, size, offset=0, build_id=b"", pid=7):
        body = struct.pack("<iiQQQB3x20sII", pid, pid, start, size, offset, len(build_id),
                           build_id, 5, 2)
        self.note(10, body + padded(path), misc=2 | (1 << 14 if build_id else 0))

    def ksymbol(self, name, start, size, unregister=False):
        self.note(17, struct.pack("<QIHH", start, size, 2, unregister) + padded(name))

    def lost(self, count, time=0, cpu=0):
        self.note(13, struct.pack("<Q", count), time=time, cpu=cpu)

    def sample(self, chain, weight=1, pid=7, tid=None, event=1, time=0, cpu=0, abi=0, regs=(),
               stack=b"", values=None):
        body = struct.pack(f"<QQiiQQQQ{len(chain)}Q", event, 0, pid, tid or pid, time, cpu,
                           weight, len(chain), *chain)
        if values is not None:
            text = padded(f"    {values}")[4:]
            body += struct.pack("<I", len(text)) + text
        if self.regs[event]:
            values = [*regs, *[0] * (self.regs[event] - len(regs))] if abi else []
            room = stack + bytes(-len(stack) % 8)
            body += struct.pack(f"<Q{len(values)}QQ", abi, *values, len(room)) + room
            body += struct.pack("<Q", len(stack)) if room else b""
        self.record(9, body)
        self.sample_ends.append(len(self.data))

    def __bytes__(self):
        return bytes(self.data)


def run(*argv, cwd=None):
    return subprocess.run(argv, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_id(path):
    found = re.search(r"Build ID: (\w+)", run("readelf", "--notes", path))
    return bytes.fromhex(found[1]) if found else b""


def code_segment(path):
    """Return the offset, address and size of a file's code."""
    found = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", run("readelf", "-lW", path))
    return tuple(int(field, 16) for field in found.groups())


def symbols(path):
    """Return each function's address and size."""
    rows = re.findall(r": (\w+) +(\d+) FUNC .* (\S+)$", run("readelf", "-sW", path), re.M)
    return {name: (int(start, 16), int(size)) for start, size, name in rows}


def install(source, root, path):
    """Put a file into a sysroot."""
    copy = Path(f"{root}{path}")
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(Path(source).read_bytes())
    return copy


def stacks(script):
    """Return each sample of --script's text as its functions, outermost first."""
    return [re.findall(r"^\t\w+ (.*?)(?:\+0x\w+)? \(", sample, re.M)[::-1]
            for sample in script.split("\n\n")[:-1]]


class Story(Capture):
    """A capture whose stacks are given as names of kernel functions, outermost first."""

    def __init__(self, *events):
        super().__init__(event=events[0])
        self.events, self.functions = events, {}
        for number, name in enumerate(events[1:], 2):
            self.event(number, name)

    def tell(self, event, stack, count=1, seconds=0, **options):
        for name in stack.split():
            if name not in self.functions:
                self.functions[name] = 0x10000 + 0x100 * len(self.functions)
                for each in ("[kernel.kallsyms]", name, name):
                    self.ksymbol(each, self.functions[name], 0x100)
        for index in range(count):
            chain = [self.functions[name] + index % 64 for name in reversed(stack.split())]
            self.sample([KERNEL, *chain], event=self.events.index(event) + 1,
                        time=round(seconds * 10**9), **options)
