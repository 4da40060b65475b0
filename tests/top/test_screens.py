# SPDX-License-Identifier: GPL-2.0
"""stacktap-top on the host, under sanitizers, with plain files in place of an instance's."""

import os
import random
import re
import struct
import subprocess
import sys
import termios
import time
from collections import Counter
from pathlib import Path

import pytest

from lab import host
from lab.census import disk, recipes
from lab.census.programs import Build
from lab.report import SANITIZED, build_program

sys.path.append(str(host.CHECKOUT / "tests/report"))

from capture_writer import build_id, code_segment, run, symbols  # noqa: E402

pytestmark = pytest.mark.xdist_group("report")

SOURCE = """
__attribute__((noreturn, noinline)) void fail(void) { for (;;) asm(""); }
__attribute__((noinline)) void dies(void) { fail(); }
__attribute__((noinline)) int after(int x) { return x * x + 1; }
int last(int x) { return x + 2; }
asm(".type \\"odd\\033[2J\\", %function; \\"odd\\033[2J\\": nop; nop; .size \\"odd\\033[2J\\", 4");
"""


@pytest.fixture(scope="module")
def helper():
    program = build_program("top", SANITIZED)

    def run_helper(*args, stdin=""):
        done = subprocess.run([program, *args], input=stdin, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        assert re.fullmatch(r"[ -~\t\n]*", done.stdout)
        return done.stdout

    run_helper.program = program
    return run_helper


def make_instance(directory, folded, build_ids="", events="cpu-clock"):
    for name, text in (("folded", folded), ("build_ids", build_ids), ("events", f"{events}\n"),
                       ("enable", "0\n")):
        (directory / name).write_text(text)


@pytest.fixture
def screen(helper, tmp_path):
    def show(folded, build_ids="", events="cpu-clock", stacks=False):
        make_instance(tmp_path, folded, build_ids, events)
        lines = helper(tmp_path, "1", "1", str(int(stacks))).splitlines()
        assert len(lines) < 24
        return [" ".join(line.split()) for line in lines]

    return show


@pytest.fixture(params=["arm-linux-gnueabihf", "aarch64-linux-gnu"])
def library(request, tmp_path):
    (tmp_path / "lib.c").write_text(SOURCE)
    run(f"{request.param}-gcc", "-O2", "-fno-toplevel-reorder", "-fno-reorder-functions",
        "-falign-functions=2", "-shared", "-nostdlib", "-o", "lib.so", "lib.c", cwd=tmp_path)
    return tmp_path / "lib.so"


def starts(file):
    return {name: start & ~1 for name, (start, _) in symbols(file).items()}


def test_a_screen_has_threads_functions_and_stacks_by_weight(screen):
    assert screen("stacktap:lost;[lost];[lost] 4\n"
                  "cpu-clock;a b;/no/app+0x10;/no/app+0x20;f_[k];f_[k];g_[k] 1\n"
                  "cpu-clock;c;[stopped:fault];[unknown];f_[k] 3\n", stacks=True) == [
        "0.0 s, 4 lost", "cpu-clock: 4 samples",
        "share weight thread", "75.0% 3 c", "25.0% 1 a b",
        "self total weight function", "75.0% 100.0% 3 f [k]", "25.0% 25.0% 1 g [k]",
        "0.0% 75.0% 0 [stopped:fault]", "0.0% 75.0% 0 [unknown]",
        "share stack", "75.0% c: f < [unknown] < [stopped:fault]",
        "25.0% a b: g < f < f < app < app"]


def test_each_event_has_its_unit_and_its_keys(screen):
    lines = screen("block:issue;dd;dev=8;rwbs=W;f_[k] 4096\noff-cpu;dd;f_[k] 70\na:b;dd;f_[k] 9\n"
                   "a:c;dd;f_[k] 1\n", events="off-cpu a:*/weight=n/ b iss*/key=dev,weight=bytes/")
    assert [line for line in lines if ":" in line or ";" in line] == [
        "0.0 s, 0 lost; the heaviest 3 of 4 events", "block:issue: 4096 bytes",
        "off-cpu: 70 microseconds", "a:b: 9 hits"]
    assert "100.0% 4096 dd dev=8 rwbs=W" in lines


def test_any_sums_fit_the_screen(screen):
    dice = random.Random(1)
    for events in (0, 1, 2, 3, 50):
        folded = "".join(
            f"a:e{dice.randrange(events)};t{dice.randrange(40)};"
            + ";".join(f"{'f' * dice.choice((1, 30, 200))}{dice.randrange(99)}_[k]"
                       for _ in range(dice.randint(1, 60))) + f" {dice.randrange(2**50)}\n"
            for _ in range(100 * bool(events)))
        lines = screen(folded, stacks=True)
        assert lines.count("share stack") == min(events, 3) and len(lines) >= 20 * bool(events)


def test_a_threads_name_cannot_hide_the_stacks(screen):
    lines = screen(f"a:b;x<;{'f' * 70}_[k] 2\na:b;t;g_[k] 1\n", stacks=True)
    assert lines[-3:] == [f"66.7% x<: {'f' * 62}", "f" * 8, "33.3% t: g"]


def holds_soon(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return condition()


def test_full_sums_are_cleared_before_a_slow_terminal_takes_the_screen(helper, tmp_path):
    """The hits between the read and the clear are in no screen."""
    make_instance(tmp_path, "stacktap:lost;[lost];[lost] 4\na:b;t;f_[k] 1\n")
    outer, inner = os.openpty()
    termios.tcflow(inner, termios.TCOOFF)
    with subprocess.Popen([helper.program, tmp_path, "1", "1", "0"], stdout=inner) as top:
        cleared = holds_soon((tmp_path / "clear").exists)
        termios.tcflow(inner, termios.TCOON)
    os.close(outer)
    os.close(inner)
    assert cleared and top.returncode == 0


def test_a_file_may_be_truncated_while_it_is_read(helper, tmp_path):
    """Its text is made so large that the search for functions takes a while."""
    file, size = tmp_path / "lib.so", 8 << 20
    (tmp_path / "lib.s").write_text("nop\n")
    run("aarch64-linux-gnu-gcc", "-shared", "-nostdlib", "-o", file, "lib.s", cwd=tmp_path)
    at, = re.findall(r"\.text +PROGBITS +\w+ (\w+)", run("readelf", "-SW", file))
    make_instance(tmp_path, f"a:b;t;{file}+0x{at} 1\n", f"{build_id(file).hex()} {file}\n")
    file.write_bytes(file.read_bytes().replace(struct.pack("<QQ", int(at, 16), 4),
                                               struct.pack("<QQ", int(at, 16), size)))
    os.truncate(file, 2 * size)
    with subprocess.Popen([helper.program, tmp_path, "1", "1", "0"], stdout=subprocess.PIPE,
                          text=True) as top:
        maps = Path(f"/proc/{top.pid}/maps")
        assert holds_soon(lambda: top.poll() is not None or str(file) in maps.read_text())
        os.truncate(file, 0)
        assert "a:b: 1 hits" in top.stdout.read() and top.wait() == 0


def test_a_frame_at_the_border_of_two_functions_has_the_right_name(screen, library):
    """A call ends at the start of after(), and nothing but a signal stops at that of last()."""
    at = starts(library)
    assert sum(symbols(library)["dies"]) & ~1 == at["after"]
    odd, = (at[name] for name in at if name.startswith("odd"))
    stack = ";".join(f"{library}+{offset:#x}" for offset in (odd + 2, at["last"], at["after"],
                                                             at["after"]))
    lines = screen(f"a:b;t;{stack} 1\n", f"{build_id(library).hex()} {library}\n", stacks=True)
    assert lines[-1] == r"100.0% t: after < dies < last < odd\x1b[2J"


@pytest.mark.parametrize("ids", ["0011223344 {0}\n", "- {0}\n", "{1} {0}\n- {0}\n"],
                         ids=["other", "none", "two"])
def test_another_build_names_nothing(screen, library, ids):
    lines = screen(f"a:b;t;{library}+{starts(library)['after']:#x} 1\n",
                   ids.format(library, build_id(library).hex()))
    assert lines[-1] == "100.0% 100.0% 1 lib.so"


def map_files(proc, tid, *files):
    """Make up a thread's directory in /proc."""
    links = proc / str(tid) / "map_files"
    links.mkdir(parents=True)
    for page, file in enumerate(files):
        (links / f"{page}000-{page + 1}000").symlink_to(file)


def test_dump_gets_the_same_names(helper, library, tmp_path):
    at = starts(library)["after"]
    text = ("a/b 1     7/8     [000] 1.000000: 1 stacktap:thread: state=S\n"
            "\tc0 [unknown] ([kernel.kallsyms])\n\t{0:x} {1} ({3})\n\t{0:x} {2} ({3})\n"
            "\t10 [unknown] (/no/file)\n\n")
    size = symbols(library)["dies"][1]
    map_files(tmp_path, 8, library, library)
    assert helper(tmp_path, stdin=2 * text.format(at, "[unknown]", "[unknown]", library)) == (
        2 * text.format(at, "after+0x0", f"dies+{size:#x}", library))


def test_dump_names_a_frame_only_from_the_one_file_that_its_process_maps(helper, library, tmp_path):
    deleted = Path(f"{library} (deleted)")
    deleted.write_bytes(library.read_bytes())
    processes = [([library], True), ([], False), ([deleted], True), ([library, deleted], False)]
    for pid, (files, _) in enumerate(processes, 1):
        map_files(tmp_path, pid, *files)
    text = helper(tmp_path, stdin="".join(
        f"t {pid}/{pid} [000] 1.000000: 1 stacktap:thread: state=S\n"
        f"\t{starts(library)['after']:x} [unknown] ({library})\n\n" for pid in range(1, 6)))
    assert [" after+0x0 " in sample for sample in text.split("\n\n")[:-1]] == [
        *(named for _, named in processes), False]


def test_a_damaged_file_gives_a_screen(screen, library, tmp_path):
    dice, good, files = random.Random(1), library.read_bytes(), []
    busy = [at for at, byte in enumerate(good) if byte]
    for number in range(300):
        bad = bytearray(good)
        for at in dice.sample(busy, dice.choice((1, 5, 30))):
            bad[min(at + dice.choice((0, 0, 1, 3, 7)), len(bad) - 1)] = dice.randrange(256)
        files.append(tmp_path / str(number))
        files[-1].write_bytes(bad[:dice.choice((None, None, dice.choice(busy)))])
    first = min(starts(library).values())
    lines = screen("".join(f"a:b;t;{file}+{at:#x};{file}+{at:#x} 1\n" for file in files
                           for at in range(first - 8, first + 64, 2)),
                   "".join(f"{build_id(library).hex()} {file}\n" for file in files))
    assert lines[1] == "a:b: 10800 hits"


def test_a_false_count_of_segments_does_not_slow_each_frame(helper, library, tmp_path):
    data, identity = bytearray(library.read_bytes()), build_id(library).hex()
    struct.pack_into("<H", data, 56 if data[4] == 2 else 44, 65535)
    library.write_bytes(data)
    make_instance(tmp_path, f"a:b;t;{library}+{1 << 62:#x} 1\n" * 5000, f"{identity} {library}\n")
    assert "a:b: 5000 hits" in run("prlimit", "--cpu=2", helper.program, tmp_path, "1", "1", "0")


@pytest.mark.parametrize("architecture, flags", [
    ("armhf", "-O2"), pytest.param("armhf", "-O2 -marm", marks=pytest.mark.nightly),
    pytest.param("arm64", "-O2", marks=pytest.mark.nightly)])
def test_functions_with_no_name_have_one_row_each(helper, tmp_path, record_property, architecture,
                                                  flags):
    """Lua calls many of its functions only through pointers. The report shares this code."""
    built = disk.build(disk.debians(architecture), Build(recipes.LUA, "lua", optimize=flags))
    file = tmp_path / "lua"
    whole, = built.glob("usr/lib/debug/.build-id/*/*")
    file.write_bytes((built / "usr/bin/lua").read_bytes())
    offset, start, _ = code_segment(file)
    rows = {name: [(at & ~1) - start + offset + size * part // 8 // 4 * 4 for part in (3, 6)]
            for name, (at, size) in symbols(whole).items() if size >= 64}
    for name, text in (("build_ids", f"{build_id(file).hex()} {file}\n"), ("events", ""),
                       ("enable", "0\n")):
        Path(tmp_path, name).write_text(text)
    labels = []
    for chunk in range(0, len(rows), 20):
        offsets = [at for pair in list(rows.values())[chunk:chunk + 20] for at in pair]
        (tmp_path / "folded").write_text(
            "a:b;t;" + ";".join(f"{file}+{at:#x}" for at in reversed(offsets)) + " 1\n")
        text = helper(tmp_path, "1", "1", "1").partition("t: ")[2]
        labels += re.findall(r"lua\+0x\w+", text)
        assert len(labels) == 2 * chunk + len(offsets)
    users = Counter(label for pair in zip(labels[0::2], labels[1::2]) for label in set(pair))
    right = sum(early == late and users[early] == 1
                for early, late in zip(labels[0::2], labels[1::2]))
    record_property("figure", f"{right} of {len(rows)} stripped functions have a row to "
                              f"themselves: {architecture} {flags}")
    assert len(rows) > 300 and right >= 0.95 * len(rows)
