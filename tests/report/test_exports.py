# SPDX-License-Identifier: GPL-2.0
"""Other programs open the exports, and find what the report does."""

import json
import random
import re
import subprocess
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from capture_writer import USER, Capture, Story, build_id, code_segment, run, symbols
from lab.report import build_report
from save_capture import CAPTURES
from test_outputs import ESCAPED, odd_names
from test_tables import TIMER, WAIT, mixed, profile

pytestmark = pytest.mark.xdist_group("report")

SAVED = sorted(CAPTURES.glob("*.perf.data"))


@pytest.fixture
def export(report, tmp_path):
    def write(option, capture, *args, name="out"):
        report(f"--{option}", tmp_path / name, *args, "-", stdin=bytes(capture))
        return tmp_path / name

    return write


@pytest.fixture
def tool(tmp_path):
    def run_tool(*argv):
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True,
                              env={"HOME": tmp_path, "PATH": "/usr/bin"})
        assert done.returncode == 0, done.stderr
        assert not re.sub(r"Warning:|Processed .* lost .*|Check IO/CPU.*", "", done.stderr).strip()
        return done.stdout

    return run_tool


def totals(report, capture):
    text = report("--threads", "-", stdin=bytes(capture)).stdout
    return {event: int(total) for event, total in re.findall(r"^# (\S+): (\d+) ", text, re.M)}


def pprof_rows(tool, file, *args):
    """Return the head of pprof's table, and each function's self and total weight."""
    text = tool("go", "tool", "pprof", "-top", "-nodefraction=0", *args, file)
    found = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$", text, re.M)
    return text, {name: (int(flat), int(total)) for flat, total, name in found}


def test_pprof_has_a_type_and_a_unit_for_each_event(export, tool):
    file = export("pprof", mixed())
    text, rows = pprof_rows(tool, file)
    assert "Type: cpu-clock\n" in text and "100% of 10 total" in text
    assert rows == {"compare": (5, 5), "parse": (3, 3), "sort": (2, 7), "main": (0, 10)}
    text, rows = pprof_rows(tool, file, f"-sample_index={WAIT}")
    assert "100% of 4ms total" in text and rows == {"read": (4, 4), "main": (0, 4)}
    assert pprof_rows(tool, file, "-tagfocus=thread=helper")[1].keys() == {"parse", "main"}


@pytest.mark.parametrize("capture", SAVED, ids=lambda path: path.name)
def test_perf_and_pprof_show_our_totals(report, export, tool, capture):
    data = capture.read_bytes()
    text = tool("perf", "report", "--stdio", "-g", "none", "-i", export("perf-data", data))
    found = re.findall(r"of event '(.*)'\n# Event count \(approx.\): (\d+)", text)
    assert {event: int(total) for event, total in found} == totals(report, data) != {}
    for event, total in found:
        text, _ = pprof_rows(tool, export("pprof", data), f"-sample_index={event}", "-unit=us")
        assert re.search(rf"of {total}(us)? total", text)


def test_perf_diff_pairs_the_events_and_finds_the_slowdown(export, tool):
    files = []
    for name, story in (("old", profile(1)), ("new", profile(1, slowed=35))):
        story.events += (WAIT,)
        story.event(2, WAIT)
        story.tell(WAIT, "waits", weight=7)
        files.append(export("perf-data", story, name=name))
    text = tool("perf", "diff", *files)
    assert re.search(r"Event 'cpu-clock'\n(#.*\n)+ +10\.00% +\+18\.00% .* slowed\n", text)
    assert re.search(r"Event 'off-cpu'\n(#.*\n)+ +100\.00% +\+0\.00% .* waits\n", text)


def test_perf_annotate_names_the_event_and_the_instruction(export, tool, tmp_path):
    (tmp_path / "loop.c").write_text("int loop(int x) { return x * x + 12345; }")
    run("aarch64-linux-gnu-gcc", "-O2", "-shared", "-o", "loop.so", "loop.c", cwd=tmp_path)
    file, capture = tmp_path / "loop.so", Capture(event="my:event")
    offset, start, size = code_segment(file)
    capture.mmap(str(file), 0x10000 + start, size, offset, build_id(file))
    capture.sample([USER, 0x10000 + symbols(file)["loop"][0] + 4])
    text = tool("perf", "annotate", "--stdio", "--objdump=aarch64-linux-gnu-objdump",
                "-i", export("perf-data", capture))
    assert "for my:event (1 samples" in text and re.search(r"100\.00 .* madd ", text)


def test_perf_data_needs_the_mappings_of_a_stream(report, tmp_path):
    done = report("--perf-data", tmp_path / "out", CAPTURES / "arm.folded", check=False)
    assert done.returncode == 1 and "needs perf.data" in done.stderr
    assert not (tmp_path / "out").exists()


def replay(file):
    """Return the other events, and each slice with its thread, stack, start and end."""
    stacks, slices, others, times = {}, [], [], Counter()
    for event in json.loads(file.read_text(), parse_float=Decimal)["traceEvents"]:
        if event["ph"] not in "BE":
            others.append(event)
            continue
        stack = stacks.setdefault(event["tid"], [])
        assert event["ts"] >= times[event["tid"]]
        times[event["tid"]] = event["ts"]
        if event["ph"] == "B":
            stack.append(event)
        else:
            assert stack[-1]["name"] == event["name"] and stack[-1]["ts"] < event["ts"]
            slices.append((event["tid"], " ".join(each["name"] for each in stack),
                           round(stack.pop()["ts"]), round(event["ts"])))
    assert not any(stacks.values())
    return others, sorted(slices)


def test_the_timeline_has_each_threads_stacks_waits_and_events(export):
    story = Story(TIMER, WAIT, "sys:ev")
    story.comm("helper", tid=8)
    for seconds, stack in ((1.01, "main a"), (1.02, "main a"), (1.03, "main b")):
        story.tell(TIMER, stack, seconds=seconds)
    story.tell("sys:ev", "main b hit", seconds=1.035)
    story.tell(TIMER, "c", seconds=1.04, tid=8)
    story.lost(3, time=1050000000)
    story.tell(WAIT, "main read", seconds=1.1, weight=63000)
    story.tell(TIMER, "main b", seconds=1.105)
    others, slices = replay(export("timeline", story))
    assert slices == [
        (7, "cpu-clock", 1000000, 1030000), (7, "cpu-clock", 1100000, 1105000),
        (7, "cpu-clock main", 1000000, 1030000), (7, "cpu-clock main", 1100000, 1105000),
        (7, "cpu-clock main a", 1000000, 1020000), (7, "cpu-clock main b", 1020000, 1030000),
        (7, "cpu-clock main b", 1100000, 1105000), (7, "off-cpu", 1037000, 1100000),
        (7, "off-cpu main", 1037000, 1100000), (7, "off-cpu main read", 1037000, 1100000),
        (8, "cpu-clock", 1030000, 1040000), (8, "cpu-clock c", 1030000, 1040000)]
    assert [(event["tid"], event["name"], event["args"]) for event in others] == [
        (7, "thread_name", {"name": "prog"}), (7, "process_name", {"name": "prog"}),
        (7, "sys:ev", {"cpu": 0, "weight": 1, "unit": "hits", "stack": ["hit", "b", "main"]}),
        (8, "thread_name", {"name": "helper"}), (0, "stacktap:lost", {"cpu": 0, "samples": 3})]


def test_slices_nest_and_waits_keep_their_length_whatever_comes(export):
    story, dice, seconds, waited = Story(TIMER, WAIT), random.Random(1), 10, 0
    for _ in range(500):
        seconds += dice.choice((0, 1e-9, 1e-6, 0.001, 0.01))
        event, weight = dice.choice((TIMER, WAIT)), dice.choice((0, 1, 1000, 20000))
        story.tell(event, " ".join(dice.choices("ab", k=dice.randrange(4))), seconds=seconds,
                   tid=dice.randint(7, 8), weight=weight if event == WAIT else 1)
        waited += weight * (event == WAIT)
    _, slices = replay(export("timeline", story))
    assert sum(end - start for _, stack, start, end in slices if stack == WAIT) == waited


def test_names_stay_text_in_the_exports(export, tool):
    others, _ = replay(export("timeline", odd_names()))
    assert {others[0]["args"]["name"], others[2]["name"], others[2]["args"]["stack"][0]} == {
        ESCAPED}
    for text in (tool("go", "tool", "pprof", "-raw", export("pprof", odd_names())),
                 tool("perf", "evlist", "-i", export("perf-data", odd_names()))):
        assert ESCAPED in text and re.fullmatch(r"[ -~\t\n]*", text)


@pytest.mark.parametrize("end, status, warning", [(b"\x09\0\0\0\0\0\x50\0cut", 0, "cut off"),
                                                  (bytes(8), 1, "damaged")], ids=["cut", "damaged"])
def test_each_output_has_what_is_sound_in_a_broken_capture(report, tmp_path, end, status, warning):
    (tmp_path / "base").write_bytes(bytes(profile(1)))
    for args in (["--functions"], ["--threads"], ["--diff=base"], ["--flamegraph=out"],
                 ["--pprof=out"], ["--timeline=out"], ["--perf-data=out"]):
        results = []
        for data in (bytes(mixed()), bytes(mixed()) + end):
            (tmp_path / "out").write_bytes(b"")
            done = report(*args, "-", stdin=data, cwd=tmp_path, check=False)
            # FlameGraph draws its boxes in any order.
            results.append((done.stdout, sorted((tmp_path / "out").read_bytes().split())))
        assert results[0] == results[1] and any(results[0])
        assert done.returncode == status and done.stderr.count(warning) == 1


def test_the_timelines_memory_does_not_grow_with_the_samples(tmp_path):
    story = Story(TIMER, WAIT)
    story.tell(TIMER, "a b c")
    start = len(story.data)
    for index in range(1000):
        story.tell(WAIT if index % 2 else TIMER, "a b c"[:1 + 2 * (index % 3)], seconds=index)

    def peak_kb(thousands):
        (tmp_path / "in").write_bytes(story.data[:start] + story.data[start:] * thousands)
        run("/usr/bin/time", "--format=%M", "--output=peak", build_report(), "--timeline=/dev/null",
            "in", cwd=tmp_path)
        return int(Path(tmp_path, "peak").read_text())

    assert peak_kb(200) - peak_kb(20) < 1024
