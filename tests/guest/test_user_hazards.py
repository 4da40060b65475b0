# SPDX-License-Identifier: GPL-2.0
"""User memory that misleads, vanishes or is another's, and tasks whose user side is in flux."""

import pytest

from dumps import CAPTURE, parse_states
from powerpc import hazards
from programs import SIGNAL, assert_chain, assert_chain_or_cut, is_chain, of_case
from samples import MARKERS, UNKNOWN, delivered, parse
from stacks import WrongFrame, after, assert_whole, in_order
from tap import PATCHING_SECONDS, insmod

DEVICE = "/sys/kernel/debug/fixture/device"
MARK = b"not for a dump"

# Where astray.c sends a walk, and the fewest and most frames of lure() that it then has.
# The first of them is the interrupted one, which is true.
READABLE = {"moved": (3, 64), "cycle": (1, 2), "misaligned": (1, 1)}
CLOSED = {place: (1, 1) for place in ("forbidden", "kernel", "device", "untouched")}

LIFE_EVENTS = ("sched:sched_process_fork,sched:sched_process_exec,sched:sched_process_exit,"
               "sched:sched_switch,sched:sched_waking,task:task_rename,kmem:mm_page_alloc,"
               "kmem:mm_page_free")

VFORK_WAKERS = ("mm_release", "exec_mm_release", "mm_exit_exec_release")

# Those that fire while one task's page tables give way to another's.
SWITCH_EVENTS = "sched:sched_switch,notifier:*,rcu:rcu_utilization,tlb:*,preemptirq:*"


def test_a_damaged_chain_ends_in_a_marker_and_no_closed_page_is_read(tap, programs):
    """The readable places show that both a walk and a dump do come to the page.

    The first run teaches the rules, without which the probe itself would not get that far.
    """
    path = programs.add("astray")
    text, page, capture = tap.run(f"""
        insmod fixture.ko; {insmod(events=SIGNAL, stack_dump=16384)}
        {path} {DEVICE} >/tmp/page; drain >/dev/null; echo 1 >$T/enable
        {path} {DEVICE} >>/tmp/page; drain; next; echo 1 >$T/enable
        {path} {DEVICE} >>/tmp/page; show /tmp/page; next; {CAPTURE}""").stdout.split(b"\0", 2)
    assert page.split() == [b"absent"] * 3

    states = parse_states(capture)
    for place, (least, most) in {**READABLE, **CLOSED}.items():
        if (place, tap.target.arch) == ("forbidden", "csky"):
            continue
        sample, = of_case(parse(text), place)
        assert_whole(tap.guest, [sample])
        *names, end = programs.names(sample)
        assert names[:2] == ["leaf", "handler"] and set(names[2:]) == {"lure"}, place
        assert least <= names.count("lure") <= most, (place, end)
        assert end in MARKERS - {"[stopped:depth]"}, place

        state, = (state for state in states if state.comm == place)
        assert state.dump
        assert (MARK in state.dump) == (place in READABLE), place


def test_a_link_register_of_zero_is_no_root(tap, programs):
    """The worker walks the first sample, and the probe the others, from its cache."""
    stacks = map(programs.names, tap.sample(SIGNAL, programs.add("orphan"), comm="orphan"))
    assert [names for names in stacks if "leaf" in names] == [
        ("leaf", "[stopped:no-unwind-info]")] * 3


def is_junk(names):
    return any(name.startswith("?") or name == "[anon]" for name in names[1:])


def wakes_vfork_parent(sample):
    """An interrupt may complete something else in the middle of any execve()."""
    return (in_order(sample.names, "complete", "load_elf_binary")
            and after(sample.names, "complete")[0] in VFORK_WAKERS)


def has_begun(sample, programs, path):
    """Whether this is the new program at its entry point, in the last lines of bprm_execve()."""
    file = programs.binaries[path]
    frames = [(frame.owner, file.address(frame.address)) for frame in sample.user
              if not frame.is_marker]
    return frames == [(path, file.entry)] and "load_elf_binary" not in sample.names


@pytest.mark.needs(config=("CONFIG_KPROBES", "CONFIG_TASK_XACCT"))
def test_at_the_end_of_execve_the_new_program_is_at_its_entry_point(tap, programs):
    once = programs.add("once")
    entries, _ = tap.record(f"""
        {insmod(events="kprobe:acct_update_integrals", comm="once")}; {once}""")
    sample, = (sample for sample in delivered(entries) if "do_exit" not in sample.names)
    assert has_begun(sample, programs, once)
    # With the hash MMU, a kprobe reads no user memory.
    assert programs.names(sample)[1:] == (("[stopped:fault]",) if hazards(tap) else ())


def test_exec_exit_vfork_and_kernel_threads_give_no_junk(tap, programs):
    """The kernel starts a helper to load the module of a file system that does not exist."""
    lives, once = programs.add("lives"), programs.add("once")
    programs.know("/bin/busybox", tap.target.busybox.prepare())
    entries, stats = tap.record(f"""
        helper=/proc/sys/kernel/modprobe
        echo "echo $(cat $helper) >$helper" >/tmp/undo; echo {once} >$helper
        {insmod(events=LIFE_EVENTS, stack_dump=256, buffer_kb=4096)}
        {lives} spawn {once}
        mount -t no-such-fs none /tmp 2>/dev/null || :""", timeout=PATCHING_SECONDS)
    samples = delivered(entries)
    assert_whole(tap.guest, samples, share=0.99)
    assert stats["lost"] == 0
    named = [(sample, programs.names(sample)) for sample in samples]
    # Under the shell's signal handler lies an interrupted PC, which no call stands before.
    pcs = {f"?{pc.owner}+{pc.address:#x}" for sample in samples for pc in sample.user[:1]
           if pc.owner == "/bin/busybox"}
    if junk := [(sample, names) for sample, names in named
                if is_junk([name for name in names if name not in pcs])]:
        raise WrongFrame(junk)
    assert [sample for sample, names in named if UNKNOWN in names[1:]] == []

    def stacks(*functions, event=""):
        found = [(sample, names) for sample, names in named if sample.event.endswith(event)
                 and (not functions or set(functions) & set(sample.names))]
        assert found
        return found

    assert {names for _, names in stacks("kthread", "do_idle")} == {()}
    assert {names for sample, names in stacks("exit_mmap") if "do_exit" in sample.names} == {()}

    # A new program has no user side until it is ready to run.
    starts = [names for sample, names in stacks(event="process_exec") if sample.comm == "once"]
    assert len(starts) >= 4 and set(starts) == {()}

    # Until the old one has gone, a task has its chain.
    chain = ("execve", "become", "spawn", "main")
    during = {names for sample, names in stacks("bprm_execve", "load_elf_binary")
              if names and sample.user[0].owner != "/bin/busybox"
              and not any(has_begun(sample, programs, path) for path in (lives, once))}
    for names in during:
        assert_chain(tuple(name for name in names if name != "execv"), *chain)

    # From the moment that it wakes its parent, a child of vfork() has no stack of its own.
    if late := [sample for sample, names in named if names and wakes_vfork_parent(sample)]:
        raise WrongFrame(late)
    # The vfork() of C-SKY's libc does not make the parent wait.
    assert any(map(wakes_vfork_parent, samples)) or tap.target.arch == "csky"

    waits = {names for sample, names in stacks(event="process_fork") if sample.comm == "lives"}
    chain = ("vfork", "spawn", "main")
    assert any(is_chain(names, *chain) for names in waits), waits


@pytest.mark.parallel
def test_a_stack_may_be_unmapped_under_its_thread(tap, programs):
    path = programs.add("lives")
    entries, _ = tap.record(f"{insmod(events=SIGNAL, stack_dump=1024)}; {path} unmap")
    samples = of_case(entries, "victim")
    assert_whole(tap.guest, samples)

    chain = ("keep_hitting", "victim", "thread_main")
    stacks = [programs.names(sample) for sample in samples]
    for names in set(stacks):
        assert_chain_or_cut(names, *chain)
    assert is_chain(stacks[0], *chain)
    assert any(names[-1] == "[stopped:fault]" and "thread_main" not in names for names in stacks)


@pytest.mark.parametrize("events", [SWITCH_EVENTS, pytest.param("*", marks=pytest.mark.slow)],
                         ids=["switch", "all"])
@pytest.mark.parallel
def test_no_dump_holds_the_memory_of_another_process(tap, programs, events):
    path = programs.add("lives")
    capture = tap.run(f"""
        {insmod(stack_dump=512, depth=1, buffer_kb=4096, enable=0)}
        {tap.select_many(events)}
        taskset 1 {path} turns $T/enable; cat $T/perf.data""", timeout=PATCHING_SECONDS).stdout
    states = parse_states(capture)
    for own, other in ("AB", "BA"):
        dumps = [state.dump for state in states if state.comm == own]
        assert sum(own.encode() * 64 in dump for dump in dumps) >= 10
        assert sum(other.encode() * 64 in dump for dump in dumps) == 0
