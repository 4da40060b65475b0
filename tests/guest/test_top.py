# SPDX-License-Identifier: GPL-2.0
"""stacktap top, and the names that it shares with stacktap dump."""

import re
from contextlib import closing
from dataclasses import replace

import pytest

from lab import demo, peers, qemu
from lab.census import disk, programs as census, record
from lab.guest import Guest
from programs import architecture, user_toolchain
from tap import HIT, Tap, insmod
from test_command import firing, on_one_target, play
from test_threads import HANG, started


def table(screen, kind):
    """Return the rows under a head, each as its words."""
    rows = re.search(rf" {kind}\n((?: +\d.*\n)+)", screen)[1]
    return [row.split() for row in rows.splitlines()]


@pytest.mark.traceless
@pytest.mark.slow(also="CONFIG_PPC32")
@pytest.mark.parallel
def test_top_names_the_function_that_spins_and_leaves_nothing_behind(tap, programs):
    path = programs.add("chains", link="pie")
    screen, left = tap.texts(f"""
        spawn {path} $(yes spin | head -n 1000)
        until read -r name </proc/$!/comm; [ $name = spin ]; do usleep 5000; done
        STACKTAP_MODULE=stacktap.ko stacktap top -n 1 -d 0.5 -g -F 499 -p $!; next
        cat $T/instances""")
    assert screen.count("\n") < 24 and left == ""
    # The program has another name between two cases.
    first, *others = table(screen, "thread")
    assert first[2] == "spin" and len(others) <= 1
    assert re.fullmatch(r"spin\w* \(chains\)", " ".join(table(screen, "function")[0][3:]))
    assert re.search(r" stack\n.*%  spin: (spin_\w+ < )*spin < middle < outer < main\b", screen)


@pytest.mark.slow
def test_dump_names_where_a_deadlock_waits(tap, programs):
    path = programs.add("waits", "-fomit-frame-pointer", link="pie")
    text = tap.run(f"{started(f'{path} deadlock')}; stacktap dump -p $!").text
    for side in ("left", "right"):
        assert re.search(rf"\t\w+ take_both\+0x\w+ \({path}\)\n\t\w+ {side}_first\+0x", text)


@pytest.mark.slow
@pytest.mark.parametrize("change", ["cp {} new; mv new waits", "mount -o bind {} waits"],
                         ids=["upgraded", "mounted-over"])
def test_dump_names_the_program_that_runs_and_not_the_one_at_its_path(tap, programs, change):
    """The first dump's snapshot lasts into the second, since another instance samples."""
    path = programs.add("waits", "-fomit-frame-pointer", link="pie")
    before, after = tap.texts(f"""{insmod(events="cpu-clock", comm="nobody")}
        cd /tmp; cp {path} waits; echo 'umount /tmp/waits; rm /tmp/waits' >/tmp/undo
        {started("/tmp/waits deadlock")}; stacktap dump -p $!; next
        {change.format(programs.add("chains", link="pie"))}; stacktap dump -p $!""")
    assert " take_both+" in before and after == before


@pytest.mark.slow
def test_dump_does_not_wait_for_ever_for_a_stuck_mmap_lock(tap):
    """Its frames have their file from a snapshot that was taken before it was stuck."""
    text = tap.run(f"""insmod fixture.ko; {insmod(events="raw_syscalls:sys_enter", comm="sh")}
        {HANG.format(lock=1)}; stacktap dump -p $!""").text
    assert re.search(r"(?s) fixture_hang\+.*\[unknown\] \(/bin/", text)


DEADLOCK = """
import threading
one, other, both = threading.Lock(), threading.Lock(), threading.Barrier(3)
def take(first, second):
    with first:
        both.wait()
        second.acquire()
for locks in (one, other), (other, one):
    threading.Thread(target=take, args=locks).start()
both.wait()
print(flush=True)
"""


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.needs(arch=("arm", "arm64", "powerpc"))
def test_dump_shows_a_deadlock_in_debians_python(built, guest):
    made = disk.prepare(disk.debians(architecture(user_toolchain(built.target))),
                        [each for each in census.DEBIAN if each.short])
    with closing(Guest(built, qemu.Options(cpus=1, disk=made / "disk.img"))) as board:
        board.put("/tmp/deadlock.py", DEADLOCK.encode())
        text = Tap(board).run(f"""{record.SET_UP}
            {started("/usr/bin/python3.11 -B /tmp/deadlock.py")}; stacktap dump -p $!""",
                              timeout=240).text
        board.check_kernel()
    main, pair = text.split("\n\n")[:-1]
    assert pair.startswith("2 in state S: python3.11") and "[stopped:" not in text
    assert re.search(r"(?s)futex.* PyThread_acquire_lock_timed\+.* _PyEval_EvalFrame", pair)
    assert " Py_FinalizeEx+" in main


@on_one_target
def test_each_hit_is_in_one_screen_and_the_command_decides_the_end(tap):
    whole, spread, paced, status, ended = play(
        tap, f"stacktap top -e '{HIT}/key=COMM/' -d 100 -- {firing(70)}",
        f"stacktap top -e {HIT} -d .05 -- sh -c 'for i in $(seq 99); do echo plain task 1 >$FIRE; "
        "usleep 3000; done'",
        "stacktap top -d .2 -n 3 -- sleep 1000",
        "status stacktap top -d 100 -- sh -c 'exit 3'",
        "until grep -qs cpu-clock $T/instance/*/events && grep -q 1 $T/instance/*/enable; do "
        "usleep 20000; done & status stacktap top -d 100 -p $!")
    assert f"{HIT}: 70 hits\n" in whole and table(whole, "thread") == [
        ["100.0%", "70", "sh", "COMM=sh"]]
    assert len(paced.split("\n\n")) == 3
    assert sum(map(int, re.findall(r": (\d+) hits", spread))) == 99 < 50 * spread.count(" lost")
    assert status.endswith("status 3\n") and ended.endswith("status 0\n")


@on_one_target
@pytest.mark.icount
def test_a_wait_that_outlasts_a_screen_shows_whole(tap):
    screens, = play(tap, "stacktap top -e off-cpu -s comm=usleep -d 0.2 -- usleep 700000")
    waited = sum(map(int, re.findall(r"off-cpu: (\d+) microseconds", screens)))
    assert screens.count(" lost") > 3 and 700000 <= waited <= 710000


@on_one_target
def test_top_refuses_what_it_cannot_do(tap):
    causes = {"top -d 0": "above 0", "top -d 1,5": "such as 2", "top -n x": "number of screens",
              "top -n": "needs a value", "record -n 1": "for top alone",
              "top -s mode=flight": "count mode", "top -n 1 -d 0.1 -o /dev/full": "cannot write"}
    *said, lacking = play(tap, *(f"status stacktap {words}" for words in causes),
                          "mv /bin/stacktap-top .hidden; status stacktap top\n"
                          "mv .hidden /bin/stacktap-top")
    for text, cause in zip((*said, lacking), (*causes.values(), "'make top' builds it")):
        assert cause in text and re.search(r"status [12]\n$", text)


WORK = """/mnt/usr/bin/perl -e '$_ = "ab" x 9999; $n += tr/a-z// while 1'"""


@on_one_target
def test_top_names_the_hot_function_of_a_stock_program_at_once(built, guest, record_property):
    """Under --icount a second is 1,000,000,000 instructions, so this counts and does not time."""
    lone = replace(built, target=replace(built.target, cpus=1))
    with closing(Guest(lone, qemu.Options(icount=True, disk=peers.disk(*demo.DEBIAN)))) as board:
        screen, times = Tap(board).texts(f"""
            ln -s /mnt/lib/* /lib/; insmod stacktap.ko; spawn {WORK}
            cat /mnt/usr/bin/perl /lib/*/libc.so.6 >/dev/null   # the host decides the disk's speed
            (until grep -qs cpu-clock $T/instance/*/events; do usleep 20000; done
             until grep -q 0 $T/instance/*/enable; do usleep 20000; done
             cat /proc/uptime >/tmp/times) &
            stacktap top -n 1 -d 1 | (read -r head; cat /proc/uptime >/tmp/shown; echo $head; cat)
            next; cat /tmp/times /tmp/shown""", timeout=240)
        board.check_kernel()
    stopped, shown = (float(line.split()[0]) for line in times.splitlines())
    record_property("figure", f"top's screen came {shown - stopped:.2f} s after the sampling")
    assert screen.count("\n") < 24 and shown - stopped < 2
    assert table(screen, "thread")[0][2] == "perl"
    assert table(screen, "function")[0][3:] == ["Perl_do_trans", "(perl)"]
