# SPDX-License-Identifier: GPL-2.0
"""The commands of the README and the recipes. Those that build are in tests/packaging."""

import json
import os
import re
import sys

import pytest

from lab import host

sys.path.append(str(host.CHECKOUT / "tests/packaging"))

from manual import HOME, Desk, sections  # noqa: E402

MYAPP = host.CHECKOUT / "tests/packaging/myapp.c"
PAGES = ("README.md", "docs/recipes.md", "docs/install.md", "docs/faults.md",
         "docs/report.md", "docs/names.md")
SECTIONS = {heading: commands for page in PAGES[:2] for heading, commands in sections(page).items()}

COMPUTING = r"\bcompute\b.*\n.*\bmain\b"
GLITCH = "What happened just before the glitch?"
FIRST_STEPS = ("On a serial console", "What is it doing now?", "Where does the CPU go?",
               "What has become slower?", "What if there is only a serial line?")

# What the commands of each section must print, between them.
ANSWERS = {
    "On a serial console": (r"block:block_rq_issue:\n\t\w+ blk_mq_start_request\+",
                            r"\nsched:sched_switch;myapp;.*;do_nanosleep_\[k\];.* \d+\n"),
    "What is it doing now?": (r"\bcompute \(myapp\)\n", r"off-cpu: \d+ microseconds\n",
                              r"myapp: __schedule <"),
    "Where does the CPU go?": (COMPUTING, r"%.* compute \(/.*myapp\)\n"),
    "What has become slower?": (r"# cpu-clock: \d+ samples, and \d+ in the base\n",),
    "What did each thread do, and when?": (),
    "Why do my program's stacks stop early?": (COMPUTING,),
    "Why does this thread wait?": (r"off-cpu", r"\bdo_nanosleep\b"),
    "Who calls this function?": (r"\bext4_sync_file\b(.*\n){1,3}.*\b\w*(do|sys)_fsync\b",),
    "Who causes this event?": (r"\Ablock:", r"\bmyapp\b", r"\bext4_sync_file\b"),
    "Who sent SIGKILL?": (r"\tint sig\n", r"signal_generate: sig=9 .* comm=victim .*(\n\t.*)+kill"),
    "Which files does it fail to open?": (r"\breload\b(.*\n)+\tfilename=myapp.conf\n",),
    "Who writes to the flash?": (r"block_rq_issue: \d+ samples, weight \d{5}", r"\tdev=\d+\n",
                                 r"(?s)writeback_dirty_folio: .*\bsave\b"),
    "Which calls are slow, or fail?": (
        r"sys_exit_fsync: fd=\d+ ret=0 duration_us=\d{5}", r"kretprobe:ext4_sync_file\n",
        r"myapp .* ret=-2 .*(\n\t.*)+ reload\+"),
    "Who keeps interrupts off?": (r"\bfixture_irqs_off\b",),
    "Where is it stuck?": (r"\A1 in state \w: myapp \d+/\d+\n\t",
                           r"myapp .* stacktap:thread: state=\w(\n\t.*)+ main\+"),
    "Why is this thread late?": (r"run-delay: \d+ samples", r"waker: \d+ samples"),
    "Which driver leaks?": (r"\bfixture_leaky\b",),
    "Why is the boot slow?": (COMPUTING, r"(?s)off-cpu: .*\b__schedule\b"),
    GLITCH: (r"(?s)myapp [^\n]* sched:sched_switch:.*myapp [^\n]* signal:signal_deliver:",),
    "What if no event marks the glitch?": (r"myapp .* cpu-clock:\n.*" + COMPUTING,),
    "Where does the CPU go over hours?": (COMPUTING,),
    "What if there is only a serial line?": (COMPUTING,),
}

INSTALL = """
modules=/lib/modules/$(uname -r)
echo rm -r /lib/modules >>/tmp/undo
mkdir -p $modules; ln -s /root/stacktap.ko $modules; echo stacktap.ko: >$modules/modules.dep
"""

# This stands in for each sleep, so that myapp gets as far on a slow host as on a fast one.
ROUNDS = f"""#!/bin/sh
goal=$(($(stat -c %s {HOME}/state) + 10))
until [ $(stat -c %s {HOME}/state) -ge $goal ]; do usleep 250000; done
"""

CRASH = """
crash() {
    until [ -e $T/stats ] && count_hits && [ "$hits" -gt 5 ]; do usleep 100000; done
    kill -SEGV $(pidof myapp)
}
spawn crash
"""


def repeatedly(setup, command):
    return f"{setup}\ntrouble() {{ while :; do {command}; usleep 200000; done; }}\nspawn trouble"


# What else goes on while a section's commands run.
TROUBLE = {
    GLITCH: CRASH,
    "Who sent SIGKILL?": repeatedly(
        "", "sh -c 'printf victim >/proc/self/comm; kill -KILL $$' 2>/dev/null || :"),
    "Which calls are slow, or fail?": repeatedly(
        "insmod /root/driver.ko; io 0 20 0 x", "sync /sys/kernel/debug/driver/io"),
    "Which driver leaks?": repeatedly(
        "insmod /root/fixture.ko", "echo 1 >/sys/kernel/debug/fixture/leak"),
    "Who keeps interrupts off?": repeatedly(
        "insmod /root/fixture.ko", "echo 8 >/sys/kernel/debug/fixture/irqs_off"),
}


def case(heading):
    config = "CONFIG_KPROBES" if re.search("probe:|kmem", " ".join(SECTIONS[heading])) else ()
    marks = [pytest.mark.needs(arch="arm", config=config)]
    marks += [pytest.mark.nightly] * (heading not in FIRST_STEPS)
    return pytest.param(heading, id="-".join(re.findall(r"\w+", heading)), marks=marks)


def test_every_section_has_a_test():
    assert set(SECTIONS) == {*ANSWERS, "stacktap", "On your own board"}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    page = host.CHECKOUT / page
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert links and [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("heading", [case(heading) for heading in ANSWERS])
def test_commands_answer_the_question(tap, programs, report, tmp_path, heading):
    myapp = programs.add(MYAPP)
    (tmp_path / "rootfs").symlink_to(programs.sysroot)
    tap.run("cat >/tmp/rounds; chmod +x /tmp/rounds", stdin=ROUNDS.encode())
    tap.run(f"{INSTALL}mkdir {HOME}; cd {HOME}; spawn {myapp}\n"
            "until [ -s state ]; do usleep 10000; done\n"
            + TROUBLE.get(heading, "") + "\n"
            + ("ln -s /root/stacktap.ko" if "insmod" in SECTIONS[heading][0] else ""))

    desk = Desk(tap.guest, tmp_path, PATH=f"{report.program.parent}:{os.environ['PATH']}")
    output = "".join(desk.follow(SECTIONS[heading], sleep="/tmp/rounds"))
    for answer in ANSWERS[heading]:
        assert re.search(answer, output), f"no {answer} in:\n{output}"
    for timeline in re.findall(r"\S+\.json", " ".join(SECTIONS[heading])):
        assert {"compute", "rest", "off-cpu"} <= {
            event["name"] for event in json.loads((tmp_path / timeline).read_text())["traceEvents"]}
    for svg in re.findall(r"\S+\.svg", " ".join(SECTIONS[heading])):
        assert "<title>compute (" in (tmp_path / svg).read_text()
