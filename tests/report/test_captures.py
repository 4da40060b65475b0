# SPDX-License-Identifier: GPL-2.0
"""Captures that real kernels wrote in each version of the format. save_capture.py adds one."""

import re
import subprocess

import pytest

from save_capture import CAPTURES, RECORD_SAMPLE, outputs, records

pytestmark = pytest.mark.xdist_group("report")

SAVED = sorted(path for path in CAPTURES.iterdir() if outputs(path))
STREAMS = [path for path in SAVED if path.name.endswith(".perf.data")]

HEAD = re.compile(r"^(\S.*?) +(\d+/\d+) +\[(\d+)\] +([\d.]+): +(\d+) +(\S+):", re.M)
KERNEL_FRAME = re.compile(r"^\t *(\w+) (\w\S*) \((\[.*\])\)$", re.M)


def name_of(path):
    return path.name


def kernel_side(script):
    return [(HEAD.match(entry).groups(), KERNEL_FRAME.findall(entry))
            for entry in script.strip("\n").split("\n\n") if "stacktap:lost" not in entry]


def test_each_kind_of_capture_is_saved():
    assert {path.suffix for path in SAVED} == {".data", ".folded", ".trace_pipe"}


@pytest.mark.parametrize("capture", SAVED, ids=name_of)
def test_the_report_reads_a_saved_capture_as_it_always_has(report, capture):
    for option, expected in outputs(capture).items():
        done = report(option, capture)
        assert done.stdout == expected.read_text()
        assert not re.search("cut off|broken", done.stderr)


@pytest.mark.parametrize("capture", STREAMS, ids=name_of)
def test_stock_perf_finds_the_same_samples_and_kernel_frames(capture, tmp_path):
    data = capture.read_bytes()
    fields = "comm,pid,tid,cpu,time,period,event,ip,sym,symoff,dso"
    done = subprocess.run(["perf", "script", "--fields", fields, "--input", "-"], input=data,
                          capture_output=True, check=True, cwd=tmp_path,
                          env={"HOME": tmp_path, "PATH": "/usr/bin"})
    samples = kernel_side(done.stdout.decode())
    assert len(samples) == sum(kind == RECORD_SAMPLE for kind, _ in records(data)) > 0
    assert samples == kernel_side(outputs(capture)["--script"].read_text())
    assert any(frames for _, frames in samples)
