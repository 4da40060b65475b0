# SPDX-License-Identifier: GPL-2.0
"""Input that is long, cut off, damaged or no capture at all."""

import os
import pty
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest

from capture_writer import FIXED_FIELDS, RAW, KERNEL, USER, Capture, stacks
from lab.report import build_report

pytestmark = pytest.mark.xdist_group("report")

# The search for leaks takes longer than one of these runs.
QUICK = {"ASAN_OPTIONS": "detect_leaks=0"}


def small():
    capture = Capture("ppc", regs=1)
    capture.sample([KERNEL, 0x1000], abi=1, stack=b"stack")
    capture.sample([])
    return capture


def test_a_capture_cut_anywhere_gives_its_whole_samples(report):
    capture = small()
    for size in range(len(capture.data)):
        done = report("--script", "-", stdin=bytes(capture)[:size], check=False, env=QUICK)
        assert len(stacks(done.stdout)) == sum(end <= size for end in capture.sample_ends)
        if size < capture.ends[0]:
            assert done.returncode == 1 and "no capture" in done.stderr
        elif size in capture.ends:
            assert (done.returncode, done.stderr) == (0, "")
        else:
            start = max(end for end in capture.ends if end < size)
            assert done.returncode == 0
            assert f"cut off in the record at offset {start};" in done.stderr


def test_a_capture_with_changed_bytes_gives_samples_or_a_cause(report):
    capture, dice, refused = Capture("armv7l", regs=16), random.Random(1), 0
    capture.ksymbol("f", 0x1000, 8)
    capture.fork(7, 7, 7)
    capture.mmap("/none", 0x1000, 0x1000, build_id=b"\1\2")
    capture.lost(1)
    capture.sample([KERNEL, 0x1000, USER, 0x1001], abi=1, regs=[0x1000] * 16, stack=b"stack")
    busy = [at for at, byte in enumerate(capture.data) if byte and at >= 16]
    for _ in range(150):
        data = bytearray(capture.data)
        for at in dice.sample(busy, dice.randint(1, 3)):
            data[min(at + dice.choice((0, 0, 1, 7)), len(data) - 1)] = dice.choice(
                (0, 0xff, dice.randrange(256)))
        done = report(dice.choice(("--script", "--regs", "--top=0")), "-", stdin=data, check=False,
                      env=QUICK)
        assert done.returncode == bool(re.search(r"damaged at offset \d+: \w", done.stderr))
        refused += done.returncode
    assert 0 < refused < 150


def sample_with(capture, tail):
    capture.record(9, struct.pack("<6Q", 1, 0, 0, 0, 0, 1) + struct.pack(f"<{len(tail)}Q", *tail))


@pytest.mark.parametrize("raw", [b" a=1\n\tb=2\0\0\0", b" a=\x1b[2J\0\0\0\0\0", b" never=ended"])
def test_raw_data_that_is_not_fields_as_text_is_damage(report, raw):
    capture = small()
    capture.event(2, "sys:other", fields=FIXED_FIELDS | RAW)
    for text in (b" a=1 b=\\x20\0", raw):
        capture.record(9, struct.pack("<7QI", 2, 0, 7 << 32 | 7, 0, 0, 1, 0, len(text)) + text)
    done = report("--script", "-", stdin=bytes(capture), check=False)
    assert done.returncode == 1 and "not its fields as text" in done.stderr
    assert done.stdout.endswith("sys:other: a=1 b=\\x20\n\n")


@pytest.mark.parametrize("damage, cause", [
    (lambda c: c.data.extend(struct.pack("<IHH", 9, 0, 0)), "smaller than its header"),
    (lambda c: c.record(999, b""), "no known type"),
    (lambda c: c.record(9, struct.pack("<Q", 5)), "not announced"),
    (lambda c: c.record(3, bytes(8) + b"no end.."), "no end"),
    (lambda c: c.event(2, "other", fields=FIXED_FIELDS | 1 << 11), "stacktap's fields"),
    (lambda c: c.mmap("/a", 2**64 - 1, 2), "ends before it starts"),
    (lambda c: c.mmap("/a", 0, 1, build_id=bytes(21)), "build id is too long"),
    (lambda c: sample_with(c, [2**61]), "too short"),
    (lambda c: sample_with(c, [0, 3]), "no known ABI"),
    (lambda c: sample_with(c, [0, 0, 8, 0, 9]), "larger than its room"),
    (lambda c: sample_with(c, [0, 0, 0, 0]), "longer than its fields"),
])
def test_damage_is_given_with_its_cause_and_offset(report, damage, cause):
    capture = small()
    offset = len(capture.data)
    damage(capture)
    done = report("--script", "-", stdin=bytes(capture), check=False)
    assert done.returncode == 1 and len(stacks(done.stdout)) == 2
    assert f"damaged at offset {offset}: " in done.stderr and cause in done.stderr


@pytest.mark.parametrize("data, cause", [
    (b"", "offset 0: it is empty"),
    (b"\x7fELF" + bytes(60), "offset 0: it does not start with PERFILE2"),
    (b"2ELIFREP" + bytes(60), "offset 0: big-endian"),
    (b"PERFILE2" + struct.pack("<Q", 104), "offset 8: 'perf record' wrote it"),
    (b"PERFILE2" + struct.pack("<QIHH", 16, 64, 0, 8), "offset 16: perf wrote it"),
])
def test_what_is_no_capture_is_refused(report, data, cause):
    done = report("-", stdin=data, check=False)
    assert (done.returncode, done.stdout) == (1, "") and f"no capture at {cause}" in done.stderr


def head_and_round():
    """Return a capture's start, and a thousand samples from processes that come and go."""
    capture = Capture()
    start = len(capture.data)
    for pid in range(1, 11):
        capture.fork(pid, pid, 7)
        capture.comm("short", pid)
        capture.ksymbol("f", 0x1000, 8)
        capture.mmap("/none", 0x1000, 0x1000, pid=pid)
        for i in range(100):
            capture.sample([KERNEL, 0x1000, USER, 0x1001 + i], pid=pid)
    return bytes(capture)[:start], bytes(capture)[start:]


def test_memory_does_not_grow_with_the_number_of_samples():
    head, thousand = head_and_round()
    with subprocess.Popen([build_report(), "--folded", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        def peak_kb_after(thousands):
            for _ in range(thousands):
                process.stdin.write(thousand)
            return int(re.search(r"VmHWM:\s*(\d+)",
                                 Path(f"/proc/{process.pid}/status").read_text())[1])

        process.stdin.write(head)
        early, late = peak_kb_after(100), peak_kb_after(900)
        folded, messages = process.communicate()
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == 10**6
    assert late - early < 512
    assert b"samples," not in messages


def test_long_input_shows_progress_on_a_terminal(report, tmp_path):
    head, thousand = head_and_round()
    (tmp_path / "long").write_bytes(head + thousand * 100)
    terminal, device = pty.openpty()
    subprocess.run([report.program, tmp_path / "long"], stdout=subprocess.DEVNULL, stderr=device,
                   check=True)
    os.close(device)
    with open(terminal, "rb", buffering=0) as screen:
        assert re.search(rb"\d+ samples, \d+%\r\x1b\[K$", screen.read(65536))
