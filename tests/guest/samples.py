# SPDX-License-Identifier: GPL-2.0
"""A strict parser of trace_pipe: text that strays from the format fails the test."""

import re
from functools import lru_cache
from typing import NamedTuple

KERNEL = "[kernel.kallsyms]"
UNKNOWN = "[unknown]"
UNFINISHED = "[stopped:unfinished]"
LOST = "stacktap:lost"
THREAD = "stacktap:thread"
INTERRUPTS = ("cpu-clock", "cycles", "r11", "run-delay", THREAD)    # which may find no frame
MARKERS = {f"[stopped:{why}]"
           for why in ("depth", "bounds", "fault", "no-unwind-info", "trampoline",
                       "unfinished")}

HEAD = re.compile(r"(?P<comm>[ -~]*?) +(?P<pid>\d+)/(?P<tid>\d+) +\[(?P<cpu>\d{3,})\]"
                  r" +(?P<seconds>\d+)\.(?P<micros>\d{6}): +(?P<weight>\d+) (?P<event>\S+):"
                  r"(?P<values>( \w+=\S*)*)( \[key=(?P<keys>[\w+]+)\])?")
FRAME = re.compile(r"\t(?P<address>[0-9a-f]+)"
                   r" (?:(?P<name>[^\s+]+)\+0x(?P<offset>[0-9a-f]+)|(?P<label>\[[a-z:-]+\]))"
                   r" \((?P<owner>[ -~]+)\)")
FOLDED = re.compile(r"([!-:<-~]+(?:;[ -:<-~]+)+) ([1-9]\d*)")


class Frame(NamedTuple):
    address: int    # of a named user frame, the offset in its file
    name: str
    offset: int
    owner: str

    @property
    def function(self):
        """The address of the function's start."""
        return self.address - self.offset

    @property
    def is_marker(self):
        return self.name in MARKERS


class Sample(NamedTuple):
    comm: str
    pid: int
    tid: int
    cpu: int
    time_us: int
    weight: int
    event: str
    frames: tuple   # the kernel's, innermost first, with their marker
    user: tuple     # likewise; programs.py names them
    tail: str = ""  # of the head: each field as name=value, behind a space

    @property
    def values(self):
        return dict(word.split("=", 1) for word in self.tail.split())

    @property
    def names(self):
        """The frames' functions, without a compiler's suffixes such as .isra.0."""
        return tuple(frame.name.lstrip(".").partition(".")[0] for frame in self.frames)

    def __repr__(self):
        frames = " < ".join(f"{frame.name}+{frame.offset:#x}" for frame in self.frames)
        user = "".join(f" < {frame.owner}+{frame.address:#x}" if frame.name == UNKNOWN
                       else f" < {frame.name}" for frame in self.user)
        return f"{self.event} in '{self.comm}' on CPU {self.cpu}: {frames}{user}"


@lru_cache(maxsize=None)
def parse_frame(line):
    match = FRAME.fullmatch(line)
    assert match, f"not a frame: {line!r}"
    return Frame(int(match["address"], 16), match["name"] or match["label"],
                 int(match["offset"] or "0", 16), match["owner"])


def is_user(frame):
    return frame.name == UNKNOWN and frame.owner != KERNEL


@lru_cache(maxsize=4096)
def parse_stacks(text):
    """Return the kernel's stack and the user's. In each, only the last frame may be a marker."""
    frames = tuple(map(parse_frame, text.splitlines()))
    split = next((index for index, frame in enumerate(frames)
                  if index and frames[index - 1].is_marker or is_user(frame)),
                 len(frames))
    kernel, user = frames[:split], frames[split:]
    marked = len(user) > 1 and user[-1].is_marker
    assert all(frame.name == UNKNOWN for frame in user[:len(user) - marked]), text
    return kernel, user


def parse_sample(entry):
    head, _, frames = entry.partition("\n")
    match = HEAD.fullmatch(head)
    assert match, f"not a sample's head: {head!r}"
    assert frames or match["event"] in INTERRUPTS, f"no frame and no marker: {head!r}"
    return Sample(match["comm"], int(match["pid"]), int(match["tid"]), int(match["cpu"]),
                  int(match["seconds"] + match["micros"]), int(match["weight"]),
                  match["event"], *parse_stacks(frames), match["values"])


def parse(data):
    """Return every entry of the text, those that report a loss too."""
    *entries, rest = data.decode("ascii").split("\n\n")
    assert not rest, f"the text ends inside a sample: {rest!r}"
    return [parse_sample(entry) for entry in entries]


def parse_folded(data):
    """Return the weight of each stack, which is a tuple that starts with the event and the task."""
    lines = [FOLDED.fullmatch(line) for line in data.decode("ascii").split("\n")[:-1]]
    assert all(lines) and data[-1:] in b"\n", data
    sums = {tuple(line[1].split(";")): int(line[2]) for line in lines}
    assert len(sums) == len(lines), "a stack stands twice"
    return sums


def parse_stats(text):
    return {name: int(value) for name, value in map(str.split, text.splitlines())}


def delivered(entries):
    return [entry for entry in entries if entry.event != LOST]


def lost(entries):
    return sum(entry.weight for entry in entries if entry.event == LOST)


def missed(stats):
    """What the stream's loss entries add up to. Waking our own thread can be a recursion."""
    return stats["lost"] + stats["recursion"] + stats["throttled"]
