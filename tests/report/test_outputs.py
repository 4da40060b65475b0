# SPDX-License-Identifier: GPL-2.0
"""The command line, and the text of each output."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from capture_writer import KERNEL, USER, Capture, stacks

pytestmark = pytest.mark.xdist_group("report")

SVG = "{http://www.w3.org/2000/svg}"


def example():
    capture = Capture(event="block:block_rq_complete", comm="dd")
    capture.event(2, "sched:sched_switch")
    capture.comm("kworker/0:1", pid=9)
    capture.ksymbol("[stopped:fault]", 0x10, 1)
    for name in ("[virtio_blk]", "virtblk_done", "virtblk_done"):
        capture.ksymbol(name, 0xbf000000, 0x100)
    capture.ksymbol("schedule", 0xc0000000, 0x100)
    capture.mmap("/no/dd", 0x10000, 0x8000, offset=0x1000)
    capture.sample([KERNEL, 0xbf000050, USER, 0x10511, 0x99, KERNEL, 0x10], weight=3,
                   time=16407002999, cpu=1)
    capture.lost(37, time=16409310000, cpu=1)
    capture.sample([KERNEL, 0xc0000004, 0xc0000100], weight=9, pid=9)
    for _ in range(2):
        capture.sample([KERNEL, 0xc0000008], event=2)
    return bytes(capture)


def test_script_has_the_format_of_trace_pipe(report):
    assert report("--script", "-", stdin=example()).stdout.startswith(
        "dd     7/7     [001]    16.407002:          3 block:block_rq_complete:\n"
        "\tbf000050 virtblk_done+0x50 ([virtio_blk])\n"
        "\t1511 [unknown] (/no/dd)\n"
        "\t99 [unknown] ([unknown])\n"
        "\t0 [stopped:fault] ([stacktap])\n\n"
        "[lost]     0/0     [001]    16.409310:         37 stacktap:lost:\n"
        "\t0 [lost] ([stacktap])\n\n"
        "kworker/0:1     9/9     [000]     0.000000:          9 block:block_rq_complete:\n"
        "\tc0000004 schedule+0x4 ([kernel.kallsyms])\n"
        "\tc0000100 [unknown] ([kernel.kallsyms])\n\n")


def test_folded_sums_equal_stacks(report):
    assert report("--folded", "-", stdin=example()).stdout == (
        "block:block_rq_complete;dd;[stopped:fault];[unknown];/no/dd+0x1511;virtblk_done_[k] 3\n"
        "block:block_rq_complete;kworker/0:1;[unknown]_[k];schedule_[k] 9\n"
        "sched:sched_switch;dd;schedule_[k] 2\n")


def test_each_event_has_its_heaviest_stacks(report):
    assert report("--top", "1", "-", stdin=example()).stdout == (
        "# block:block_rq_complete: 2 samples, weight 12, the heaviest 1 of 2 stacks\n\n"
        "75.00% 9 kworker/0:1\n\tschedule ([kernel.kallsyms])\n\t[unknown] ([kernel.kallsyms])\n\n"
        "# sched:sched_switch: 2 samples, weight 2, the heaviest 1 of 1 stacks\n\n"
        "100.00% 2 dd\n\tschedule ([kernel.kallsyms])\n\n")
    assert re.findall(r"^(\S+)%", report("-", stdin=example()).stdout, re.M) == [
        "75.00", "25.00", "100.00"]


@pytest.mark.parametrize("output", ["--top=1", "--script", "--folded", "--regs", "--flamegraph=-",
                                    "--functions", "--threads", "--timeline=-"])
def test_every_output_reports_losses(report, output):
    assert "37 samples were lost" in report(output, "-", stdin=example()).stderr


@pytest.mark.parametrize("args, weights", [
    (["--event", "sched:sched_switch"], [2]),
    (["--event", "sched_switch"], [2]),
    (["--event", "block:*"], [3, 9]),
    (["--comm", "kworker*"], [9]),
    (["--comm", "dd", "--event", "block:*"], [3]),
    (["--comm", "d"], []),
])
def test_filters(report, args, weights):
    done = report("--folded", *args, "-", stdin=example())
    assert [int(line.split()[-1]) for line in done.stdout.splitlines()] == weights
    assert ("none of the 4 samples" in done.stderr) == (not weights)


def test_a_kernel_symbol_lasts_until_it_is_overlapped_or_unregistered(report):
    capture = Capture()
    for name, start, size, gone in [("old", 0x1000, 0x100, False), ("new", 0x1080, 0x100, False),
                                    ("new", 0x1080, 0x100, True)]:
        capture.ksymbol(name, start, size, gone)
        capture.sample([KERNEL, 0x1090, 0x1010])
    assert stacks(report("--script", "-", stdin=bytes(capture)).stdout) == [
        ["old", "old"], ["[unknown]", "new"], ["[unknown]", "[unknown]"]]


@pytest.mark.parametrize("machine, count, abi, expected", [
    ("armv7l", 16, 1, "r10:0xa fp:0xb ip:0xc sp:0xd lr:0xe pc:0xf\n"),
    ("aarch64", 33, 2, "x29:0x1d lr:0x1e sp:0x1f pc:0x20\n"),
    ("aarch64", 33, 1, "sp:0xd lr:0xe pc:0xf\n"),
    ("ppc64le", 45, 2, "r31:0x1f nip:0x20 msr:0x21 orig_r3:0x22 ctr:0x23 link:0x24 "),
    ("csky", 38, 1, "\tABI:1 tls:0x0 lr:0x1 pc:0x2 sr:0x3 sp:0x4 "),
    ("mips", 2, 1, "\tABI:1 0:0x0 1:0x1\n"),
])
def test_registers_have_perfs_names(report, machine, count, abi, expected):
    capture = Capture(machine, count)
    capture.sample([], abi=abi, regs=range(count))
    assert expected in report("--regs", "-", stdin=bytes(capture)).stdout


def test_a_capture_without_registers_says_how_to_get_them(report):
    assert "user_regs" in report("--regs", "-", stdin=example()).stderr


ODD = b"#a;b\n\x1b[2J\\<script>&\"'\xff 12"
ESCAPED = r"""\x23a\x3bb\x0a\x1b[2J\x5c<script>&"'\xff 12"""


def odd_names():
    capture = Capture(event=ODD, comm=ODD)
    capture.ksymbol(ODD, 0x1000, 8)
    capture.mmap(b"/" + ODD, 0x1000, 8)
    capture.sample([KERNEL, 0x1000, USER, 0x1000])
    capture.sample([], weight=2)
    return bytes(capture)


@pytest.mark.parametrize("output", ["--top=0", "--script", "--folded", "--regs", "--functions",
                                    "--threads"])
def test_names_stay_text(report, output):
    done = report(output, "-", stdin=odd_names())
    assert ESCAPED in done.stdout
    assert re.fullmatch(r"[ -~\t\n]*", done.stdout + done.stderr)
    assert done.stdout.count("<script>") == done.stdout.count(r"a\x3bb\x0a")


def test_names_stay_text_in_the_flame_graph(report, tmp_path):
    report("--flamegraph", tmp_path / "out.svg", "-", stdin=odd_names())
    svg = ElementTree.parse(tmp_path / "out.svg")
    titles = [title.text for title in svg.iter(f"{SVG}title")]
    assert len(list(svg.iter(f"{SVG}script"))) == 1
    assert "all (3 samples, 100%)" in titles
    # FlameGraph's script draws angle brackets as round ones.
    assert f"{ESCAPED.replace('<script>', '(script)')} (3 samples, 100.00%)" in titles


def test_a_flame_graph_script_in_path_comes_first_and_may_fail(report, tmp_path):
    script = tmp_path / "flamegraph.pl"
    script.write_text("#!/bin/sh\necho mine; exit 3\n")
    script.chmod(0o755)
    done = report("--flamegraph=-", "-", stdin=example(), env={"PATH": tmp_path}, check=False)
    assert (done.returncode, done.stdout) == (1, "mine\n") and "failed to draw" in done.stderr


@pytest.mark.parametrize("args, status, message", [
    ([], 2, "name one capture"),
    (["--script", "--folded", "in"], 2, "only one of"),
    (["--top", "3", "--script", "in"], 2, "only one of"),
    (["--diff", "in", "--script", "in"], 2, "--diff goes with"),
    (["--diff", "absent", "in"], 1, "absent: No such file"),
    (["--diff", "-", "-"], 2, "only one of the captures"),
    (["--time", "3", "in"], 2, "FROM,TO"),
    (["--time", "1-3", "in"], 2, "FROM,TO"),
    (["--time", "1,5,2,5", "in"], 2, "FROM,TO"),
    (["--time", "3,1", "in"], 2, "ends before it starts"),
    (["--time", "1,", "--last", "1", "in"], 2, "only one of --time and --last"),
    (["--last", "5ms", "in"], 2, "number of seconds"),
    (["--last", "-1", "in"], 2, "number of seconds"),
    (["--perf-data", "out", "--event", "none", "in"], 1, "no samples to write"),
    (["--pprof", "in", "in"], 2, "overwrite the capture"),
    (["--pprof", "/dev/full", "in"], 1, "No space left"),
    (["--timeline", "/dev/full", "in"], 1, "No space left"),
    (["--perf-data", "/dev/full", "in"], 1, "No space left"),
    (["--perf-data", "-", "in"], 1, "in which it can seek"),
    (["--top", "-1", "in"], 2, "takes a number"),
    (["--comm", "a", "--comm", "b", "in"], 2, "one glob"),
    (["--frob", "in"], 2, "--help"),
    (["--flamegraph", "./in", "in"], 2, "overwrite the capture"),
    (["--flamegraph", "no/such.svg", "in"], 1, "no/such.svg: No such file"),
    (["--flamegraph", "out.svg", "--comm", "none", "in"], 1, "no samples to draw"),
    (["--sysroot", "in", "in"], 1, "Not a directory"),
    (["absent"], 1, "absent: No such file"),
    (["."], 1, "Is a directory"),
])
def test_refusals(report, tmp_path, args, status, message):
    (tmp_path / "in").write_bytes(example())
    done = report(*args, cwd=tmp_path, check=False)
    assert done.returncode == status and message in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [example()]


def test_a_full_disk_is_an_error(report):
    with open("/dev/full", "w") as full:
        done = subprocess.run([report.program, "--folded", "-"], input=example(), stdout=full,
                              stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_help_and_version_agree_with_the_checkout(report):
    top = Path(__file__).parents[2]
    version = re.search('"(.*)"', (top / "include/stacktap/version.h").read_text())[1]
    assert report("--version").stdout == f"stacktap-report {version}\n"
    options = set(re.findall(r"--[\w-]+", report("--help").stdout))
    assert "--sysroot" in options
    assert options <= set(re.findall(r"--[\w-]+", (top / "docs/report.md").read_text()))
