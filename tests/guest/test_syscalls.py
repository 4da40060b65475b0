# SPDX-License-Identifier: GPL-2.0
"""syscalls:sys_enter_NAME and sys_exit_NAME, by one name in every ABI."""

import re
from collections import Counter
from errno import ENOENT

import pytest

from lab.toolchain import Toolchain
from programs import assert_chain
from stacks import assert_whole
from tap import TRACING, insmod, writes
from test_command import folded, play

pytestmark = pytest.mark.nightly(on="CONFIG_KASAN")

FAR = 0x123456000
ARM = Toolchain("arm-linux-gnueabihf-")
COMPAT = pytest.mark.needs(arch="arm64", config="CONFIG_COMPAT")
ABIS = [pytest.param(None, id="native"), pytest.param(ARM, id="32-bit", marks=COMPAT)]


def calls_of(samples):
    return [(sample.event.removeprefix("syscalls:sys_"), sample.values) for sample in samples]


@pytest.mark.parametrize("toolchain", ABIS)
def test_failed_opens_are_summed_by_path_and_stack(tap, programs, report, toolchain):
    _, sums = play(tap, f"""
        stacktap record -s mode=count -e 'syscalls:sys_exit_open*/key=filename,filter=ret==-2/' \\
            -s comm=opens -- {programs.add("suspect", toolchain=toolchain)} opens '/no/a b;c'
        """, "cat stacktap.folded stacktap.folded.build_ids")
    found = Counter()
    for stack, weight in folded(report, sums, "--sysroot", programs.sysroot).items():
        parts = re.fullmatch(r"syscalls:sys_exit_openat;opens;(filename=[^;]*);(?!\[stop)"
                             r".*;main;opens;(find_\w+);.*_\[k\]", stack)
        found[parts.groups() if parts else stack] += weight
    assert found == {("filename=/no/config", "find_config"): 3,
                     ("filename=/no/config", "find_plugin"): 1,
                     (r"filename=/no/a\x20b\x3bc", "find_plugin"): 1}


@pytest.mark.parametrize("toolchain", ABIS)
def test_a_call_has_one_name_and_the_same_arguments_in_every_abi(tap, programs, toolchain):
    names = ("openat", "ftruncate", "pread64", "lseek", "fcntl", "mmap")
    samples = tap.sample(",".join(f"syscalls:sys_e*_{name}/fields/" for name in names),
                         f"{programs.add('suspect', toolchain=toolchain)} wide", comm="wide")
    assert_whole(tap.guest, samples)
    for sample in samples:
        names = programs.names(sample)
        assert_chain(names[names.index("wide"):], "wide", "main")
    calls = calls_of(samples)
    fd = calls[1][1]["ret"]
    wanted = {"openat": {"dfd": "-100", "filename": "/tmp/far", "mode": str(0o640)},
              "ftruncate": {"fd": fd, "length": str(FAR + 2), "ret": "0"},
              "pread64": {"fd": fd, "count": "3", "pos": str(FAR), "ret": "2"},
              "lseek": {"fd": fd, "offset": str(-FAR), "whence": "2"},
              "fcntl": {"fd": fd, "cmd": "2", "arg": "1", "ret": "0"},
              "mmap": {"addr": "0x0", "len": "5", "prot": "1", "fd": fd, "off": str(FAR & -65536)}}
    assert [name for name, _ in calls] == [f"{side}_{name}" for name in wanted
                                           for side in ("enter", "exit")]
    for (_, entered), (_, exited), values in zip(calls[0::2], calls[1::2], wanted.values()):
        assert values.items() <= exited.items() and entered.items() < exited.items()
        assert list(exited)[len(entered):] == ["ret", "duration_us"]


def test_a_string_that_cannot_be_had_whole_is_marked(tap, programs):
    samples = tap.sample("syscalls:*_chdir/key=filename/", f"{programs.add('suspect')} strings",
                         comm="strings")
    paths = [re.sub("x{4096,}", "x...", sample.values["filename"]) for sample in samples]
    assert paths == ["[unreadable]", "/no/dir", *["[unreadable]"] * 2, *["[null]"] * 2,
                     *["x...[cut]"] * 2]


@pytest.mark.parametrize("toolchain", ABIS)
def test_an_exec_returns_as_itself_and_not_with_the_new_programs_registers(
        tap, programs, toolchain):
    samples = tap.sample("syscalls:sys_exit_*,syscalls:sys_e*_execve/fields/", f"""
        {programs.add("suspect", toolchain=toolchain)} become /bin/true""", comm="become,true")
    assert [(name, values.get("filename"), values.get("ret"))
            for name, values in calls_of(samples) if "prctl" not in name][:4] == [
        ("enter_execve", "/no/program", None), ("exit_execve", "/no/program", "-2"),
        ("enter_execve", "/bin/true", None), ("exit_execve", "[unreadable]", "0")]


@pytest.mark.parametrize("toolchain", ABIS)
def test_a_return_from_a_signal_handler_does_not_pass_for_the_interrupted_call(
        tap, programs, toolchain):
    samples = tap.sample("syscalls:*,syscalls:sys_exit_close/fields,filter=fd==-1/",
                         f"{programs.add('suspect', toolchain=toolchain)} handled", comm="handled")
    assert [re.sub("_rt", "", name) for name, _ in calls_of(samples)][-7:-1] == [
        "enter_kill", "exit_kill", "enter_sigreturn", "exit_sigreturn", "enter_close", "exit_close"]


@pytest.mark.icount
def test_every_fsync_over_ten_milliseconds_is_found(tap, programs):
    samples = tap.sample("sys_exit_fsync/fields,filter=duration_us>10000/", f"""
        insmod driver.ko; {programs.add("suspect")} fsyncs /sys/kernel/debug/driver/io""")
    assert [int(sample.values["duration_us"]) // 1000 for sample in samples] == [12, 30]
    for sample in samples:
        names = programs.names(sample)
        assert_chain(names[names.index("flush"):], "flush", "fsyncs", "main")


@pytest.mark.portable
def test_a_call_that_began_before_its_probe_has_no_duration(tap):
    """The second time, the call's entry was noted for a probe that has gone since."""
    read = "echo 'sys_exit_read/fields,filter=ret==3/ sys_enter_chroot' >$T/events"
    entries, _ = tap.record(f"""
        {insmod(comm="dd", events="sys_enter_chroot")}; mkfifo /tmp/pipe; exec 5<>/tmp/pipe
        for _ in 1 2; do
            dd if=/tmp/pipe of=/dev/null count=1 status=none & until_asleep $! dd
            echo sys_enter_chroot >$T/events; {read}; echo ab >&5; wait $!
        done""")
    assert [sample.values["duration_us"] for sample in entries] == ["[unknown]"] * 2


@pytest.mark.portable
def test_only_a_glob_with_the_system_matches_and_variants_go_by_their_calls_name(tap):
    tap.run(insmod(enable=0))
    aliases, unknown = tap.attempt([
        writes("events", "sys_enter_mmap2 syscalls:sys_exit_newfstat/fields/\n"),
        writes("events", "syscalls:sys_enter_opnat\n")])
    assert aliases.setting == "syscalls:sys_exit_fstat/fields/\nsyscalls:sys_enter_mmap\n"
    assert unknown.refuses(ENOENT, "did you mean syscalls:sys_enter_openat?", aliases.setting)
    entries, _ = tap.record("echo 'sys_e*' '*:sys_enter_*' >$T/events; echo 1 >$T/enable; sync")
    assert {sample.event for sample in entries} == {"raw_syscalls:sys_enter",
                                                    "raw_syscalls:sys_exit"}


@pytest.mark.slow
@pytest.mark.needs(bits=64, config="CONFIG_FTRACE_SYSCALLS", since=(6, 12))
def test_the_calls_and_their_arguments_have_the_names_of_tracefs(tap):
    done = tap.run(f"""
        {insmod(enable=0)}; cd {TRACING}/events/syscalls
        for name in sys_enter_*; do echo $name >$T/events || show $T/last_error >&2; done
        grep ^syscalls:sys_enter $T/available_fields; next; grep '^print' sys_enter_*/format""")
    assert done.stderr == ""
    ours, theirs = done.text.split("\0")
    ours = {name.partition(":")[2]: [field.split()[-1] for field in fields]
            for name, *fields in (line.split("\t") for line in ours.splitlines())}
    theirs = {line.partition("/")[0]: re.findall(r"REC->(\w+)", line)
              for line in theirs.splitlines()}
    differing = {name: (ours[name], theirs[name]) for name in ours.keys() & theirs.keys()
                 if ours[name] != theirs[name]}
    assert len(ours.keys() & theirs.keys()) > 250
    # The architectures do not agree on the name of mmap's offset.
    assert differing.keys() <= {"sys_enter_mmap"}, str(differing)
