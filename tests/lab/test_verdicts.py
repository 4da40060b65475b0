# SPDX-License-Identifier: GPL-2.0
"""The lab fails what it should, shows why, and carries on."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

# What is under test runs on the host, so one target is enough.
pytestmark = [pytest.mark.slow, pytest.mark.needs(arch="arm"), pytest.mark.nightly]


class Run:
    """A pytest run over faults.py."""

    def __init__(self, target, scratch, *args, env=None):
        report = scratch / "report.xml"
        done = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider",
             f"--targets={target.name}", f"--junitxml={report}", f"--basetemp={scratch}/tmp",
             *args, Path(__file__).with_name("faults.py")],
            env=env, capture_output=True, text=True)
        self.status = done.returncode
        self.text = done.stdout
        self.last_line = done.stdout.splitlines()[-1]
        self.messages = {
            case.get("name").partition("[")[0]: "".join(each.get("message", "") for each in case)
            for case in ElementTree.parse(report).iter("testcase")}


@pytest.fixture(scope="session")
def faults(target, tmp_path_factory):
    return Run(target, tmp_path_factory.mktemp("faults"))


def test_warning_fails_a_test_even_if_the_log_was_cleared(faults):
    reason, console = faults.messages["test_warning"].split("--- console")
    assert "the kernel complained" in reason
    assert "a deliberate warning" in console


def test_hang_fails_a_test_and_shows_the_console(faults):
    reason, console = faults.messages["test_hang"].split("--- console")
    assert "the guest hung" in reason
    assert "before the hang" in console


def test_clean_exit_without_a_word_of_success_fails_a_test(faults):
    assert "without a word of success" in faults.messages["test_silent_exit"]


def test_next_test_gets_a_fresh_guest(faults):
    assert faults.messages["test_recovery"] == ""


def test_unmet_need_deselects_a_test(faults):
    assert "test_inapplicable" not in faults.messages


def test_second_try_is_only_for_a_test_that_asks_and_says_why(faults):
    assert "is_second_try('flaky')" in faults.messages["test_flaky"]
    assert "second_try needs a reason" in faults.messages["test_no_reason"]
    assert faults.messages["test_excused"] == ""
    assert "SECOND TRY: test_excused: it is made to fail once" in faults.text


def test_verdict_of_a_helper_gets_no_second_try(faults):
    assert "assert False" in faults.messages["test_judged"]


def test_failures_reach_the_last_line_and_the_exit_status(faults):
    assert (faults.last_line, faults.status) == ("2 passed, 6 failed", 1)


def test_target_that_cannot_boot_fails(target, tmp_path):
    emulator = tmp_path / target.qemu[0]
    emulator.write_text("#!/bin/sh\necho no such machine >&2\nexit 1\n")
    emulator.chmod(0o755)
    run = Run(target, tmp_path, "-k", "recovery",
              env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (run.last_line, run.status) == ("0 passed, 1 failed", 1)
    assert "no such machine" in run.messages["test_recovery"]
