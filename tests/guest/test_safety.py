# SPDX-License-Identifier: GPL-2.0
"""Memory that fails, probes on our own path, and who may see what."""

from contextlib import closing
from errno import ENOMEM, EPERM

import pytest

from dumps import CAPTURE
from lab.guest import Guest
from programs import SIGNAL
from samples import delivered
from stacks import assert_sound
from tap import HIT, PATCHING_SECONDS, Tap, insmod, is_one_sentence
from test_imports import imports

FAIL_ALLOCATIONS = """
    cd /sys/kernel/debug/failslab; echo 0 >verbose; echo 0 >ignore-gfp-wait; cd
"""

# The objects that run when a probe is hit.
SAMPLING_PATH = ("arch/**/*.o", "module/mode/flight.o",
                 *(f"module/core/{name}.o"
                   for name in ("filter", "sample_user", "sampler", "throttle", "ticker", "wake")),
                 *(f"module/user/{name}.o" for name in ("copy", "memory", "mm", "walk", "worker")),
                 "module/source/offcpu.o", "module/source/timer.o")


def fail_each(steps, check, undo, stride=1):
    """Return a script that fails each allocation of some steps, until they need no more."""
    return f"""{FAIL_ALLOCATIONS}
        nth=1 left=0
        while [ $left = 0 ]; do
            set -- $(calls fail=$nth {steps} fail=0)
            eval left=\\$$#; echo "$*"; {check}; next; {undo}
            nth=$((nth + {stride}))
        done"""


def errors(line):
    return {-result for result in map(int, line.split()) if result < 0}


@pytest.mark.needs(config="CONFIG_FAILSLAB")
@pytest.mark.parametrize("name, old, new", [
    ("events", "", f"cpu-clock\noff-cpu\n{HIT}\nkprobe:vfs_write\n"), ("pids", "*\n", "1\n"),
    ("events", "", "cpu-clock/key=CPU/\nkprobe:vfs_write/filter=arg3>1/\n"),
    ("mode", "stream\n", "count\n")], ids=["events", "pids", "terms", "mode"])
@pytest.mark.nightly
def test_a_setting_that_finds_no_memory_leaves_the_old_one(tap, name, old, new):
    tap.load(buffer_kb=16, **({} if name == "events" else {"events": HIT}))
    *tries, _ = tap.texts(fail_each(f"replace=$T/{name} 'say={new}' close", f"show $T/{name}",
                                    f"echo '{old}' >$T/{name}"), timeout=600)
    refused = 0
    for results, setting in (each.split("\n", 1) for each in tries):
        # Without a file, the later calls have nothing to work on.
        first = next((-result for result in map(int, results.split()) if result < 0), 0)
        assert first in (0, ENOMEM)
        assert sorted(setting.split()) == sorted((old if first else new).split()), results
        refused += bool(first)
    assert 1 < refused < len(tries)
    assert tap.leaks() == ""


@pytest.mark.needs(config="CONFIG_FAILSLAB")
@pytest.mark.nightly
def test_a_reader_that_finds_no_memory_loses_nothing(tap):
    entries, stats = tap.record(f"""
        insmod fixture.ko; {insmod(events=HIT)}; fire plain task 3
        {{ {fail_each("open=$T/trace_pipe read=1 close", ":", ":")}
        {fail_each("open=$T/perf.data read=1 close", ":", ":")}
        }} >/tmp/results""")
    assert len(entries) == stats["hits"] == 3
    assert ENOMEM in errors(tap.guest.read("/tmp/results").decode().replace("\0", ""))


@pytest.mark.needs(config="CONFIG_FAILSLAB")
@pytest.mark.nightly
def test_a_load_that_finds_no_memory_leaves_nothing_behind(tap, thorough):
    """Most of its allocations are alike, one for each tracepoint."""
    stride = 1 if thorough else 67
    *tries, _ = tap.texts(fail_each("'load=stacktap.ko events=cpu-clock buffer_kb=16'",
                                    "[ ! -e $T ] || echo loaded", "[ ! -e $T ] || rmmod stacktap",
                                    stride), timeout=3600 // stride + 200)
    outcomes = [(errors(line), rest) for line, rest in (each.split("\n", 1) for each in tries)]
    assert all(bool(failed) == (rest == "") for failed, rest in outcomes)
    assert ({ENOMEM}, "") in outcomes and outcomes[-1] == (set(), "loaded\n")
    assert tap.leaks() == ""


@pytest.mark.slow(also=("CONFIG_KASAN", "CONFIG_PREEMPT_RT", "CONFIG_PPC32"))
@pytest.mark.needs(config="CONFIG_KPROBES")
@pytest.mark.parallel
@pytest.mark.nightly(but="arm-6.12")
def test_kprobes_on_what_the_sampling_path_calls_are_refused_or_counted(tap, built):
    objects = [file for pattern in SAMPLING_PATH for file in built.build.glob(pattern)]
    callees = sorted(name for name in set().union(*map(imports, objects))
                     if not name.startswith(("st_", ".")))
    assert "ktime_get_mono_fast_ns" in callees
    add_kprobes = f"""for name in {" ".join(callees)}; do
        echo kprobe:$name 2>/dev/null >>$T/events || show $T/last_error >>/tmp/refusals
    done"""
    entries, stats = tap.record(f"""
        insmod fixture.ko; {insmod(enable=0, stack_dump=512, buffer_kb=256)}
        {tap.select_many(f"{HIT},cpu-clock,off-cpu", add_kprobes)}
        echo 1 >$T/enable; fire plain task 1; fire plain hardirq 1; env true
        """, timeout=PATCHING_SECONDS)
    assert_sound(tap.guest, [sample for sample in delivered(entries) if sample.frames])
    assert stats["recursion"] and len({sample.event for sample in entries}) > 3
    assert all(map(is_one_sentence, tap.guest.read("/tmp/refusals").decode().splitlines(True)))


@pytest.mark.slow
def test_a_capture_holds_nothing_of_the_one_before(tap):
    """The ring and the reader's buffer are full of one task's name, which is on its stack too."""
    first, second = tap.run(f"""
        {insmod(events=SIGNAL, stack_dump=4096, buffer_kb=16)}
        ln -s /bin/kill_loop /tmp/SECRETSECRETSEC
        /tmp/SECRETSECRETSEC 50 0 >/dev/null; {CAPTURE}; printf ----------------
        echo 1000 >$T/stack_dump; echo 5 >$T/depth
        env -i kill_loop 50 3 >/dev/null; {CAPTURE}""").stdout.split(b"-" * 16)
    assert b"SECRETSECRETSEC" in first and b"kill_loop" in second
    assert b"CRET" not in second


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.needs(arch="arm64", config="CONFIG_SECURITY_LOCKDOWN_LSM")
def test_under_lockdown_for_integrity_the_command_says_what_still_works(built, guest):
    with closing(Guest(built)) as locked:
        *messages, text = Tap(locked).texts(f"""
            {insmod(events="cpu-clock")}
            mount -t securityfs none /sys/kernel/security
            echo integrity >/sys/kernel/security/lockdown
            for words in check 'record true' 'top -n 1' dump 'save /tmp/saved'; do
                ! stacktap $words 2>&1 >/dev/null; next
            done
            head -n 1 $T/trace_pipe""")
    assert all(is_one_sentence(each) and "locked down" in each for each in messages)
    assert len(messages) == 5 and " cpu-clock:" in text


@pytest.mark.slow
@pytest.mark.needs(arch="arm64", config="CONFIG_SECURITY_LOCKDOWN_LSM")
def test_lockdown_closes_the_files_of_a_module_that_was_loaded_before(built, guest):
    """Lockdown lasts until a reboot, so this has a guest of its own."""
    with closing(Guest(built)) as locked:
        results, error = Tap(locked).texts(f"""
            {insmod(events="cpu-clock")}
            mount -t securityfs none /sys/kernel/security
            echo confidentiality >/sys/kernel/security/lockdown
            calls open=$T/trace_pipe open=$T/perf.data open=$T/folded append=$T/events
            next; show $T/last_error""")
    assert results.split() == [str(-EPERM)] * 4
    assert "lockdown=confidentiality" in error
