# SPDX-License-Identifier: GPL-2.0
"""Stacks of the kernel's own events that other tools get wrong."""

import pytest

from stacks import after, assert_sound, assert_whole, interrupted, is_entry, is_syscall
from tap import TRACING

pytestmark = pytest.mark.nightly(on="CONFIG_KASAN")

SCHEDULERS = ("schedule", "preempt_schedule", "do_task_dead", "__cond_resched", "_cond_resched",
              "rt_mutex_schedule")

BLOCKED_READ = "dd of=/dev/null count=1 status=none <&3 & until_asleep $! dd; echo >&3; wait $!"

# How to start a tracer of returns, how to stop it, and the option that it needs.
RETURN_TRACERS = {
    # Where functions have descriptors, the code's own name starts with a dot.
    "kretprobe": ("echo 'r:returns vfs_read' >kprobe_events ||"
                  "echo 'r:returns .vfs_read' >kprobe_events; echo 1 >events/kprobes/enable",
                  "echo 0 >events/kprobes/enable; echo >kprobe_events",
                  ("CONFIG_KRETPROBES", "CONFIG_KPROBE_EVENTS")),
    "function_graph": ("echo vfs_read >set_ftrace_filter; echo function_graph >current_tracer",
                       "echo nop >current_tracer; echo >set_ftrace_filter",
                       ("CONFIG_FUNCTION_GRAPH_TRACER", "CONFIG_DYNAMIC_FTRACE")),
}


def from_site(sample):
    """A compiler may make a function of trace_NAME(), which is then a true frame."""
    name = sample.event.partition(":")[2]
    return sample.names[sample.names[0] in (f"trace_{name}", f"__do_trace_{name}"):]


def test_a_context_switch_shows_the_scheduler_once_and_then_its_callers(tap):
    samples = tap.sample("sched:sched_switch", "spawn sleep 1000; until_asleep $! sleep")
    assert_whole(tap.guest, samples)
    for sample in samples:
        assert from_site(sample)[0] == "__schedule"
        assert from_site(sample)[1].startswith(SCHEDULERS)

    sleep, = {sample.names for sample in samples
              if sample.comm == "sleep" and sample.names[1:3] == ("schedule", "do_nanosleep")}
    assert sleep[:4] == ("__schedule", "schedule", "do_nanosleep", "hrtimer_nanosleep")
    assert is_entry(tap.target, sleep[-1], "syscall")


def test_callers_of_functions_that_never_return_are_the_true_ones(tap):
    samples = tap.sample("sched:sched_process_exit,sched:sched_switch", """
        read -r _ idled </proc/uptime; taskset 1 usleep 100000
        while read -r _ now </proc/uptime; [ $now = $idled ]; do sleep 1; done""")
    assert_whole(tap.guest, samples)

    exits = [from_site(sample) for sample in samples
             if sample.event == "sched:sched_process_exit" and sample.comm == "usleep"]
    assert len(exits) == 1
    assert exits[0][:2] == ("do_exit", "do_group_exit")
    assert is_syscall(exits[0][2], "exit_group")

    idle = [sample.names for sample in samples if (sample.tid, sample.cpu) == (0, 0)]
    # Linux 5.10 does not declare this one so, and without frame pointers it is a tail call.
    jumps = tap.guest.kernel.release.startswith("5.10.") and (
        tap.target.arch == "powerpc" or tap.guest.config("CONFIG_ARM_UNWIND"))
    assert {after(names, "cpu_startup_entry")[0] for names in idle} == {
        "start_kernel" if jumps else "rest_init"}
    assert all("start_kernel" in after(names, "cpu_startup_entry") for names in idle)


@pytest.mark.needs(disk=True)
def test_a_disk_write_is_whole_from_the_system_call_to_the_interrupt(tap):
    samples = tap.sample("ext4:ext4_da_write_begin,block:block_rq_complete", """
        dd if=/dev/zero of=/mnt/work bs=4k count=8 conv=fsync status=none
        dd if=/mnt/work of=/dev/null bs=4k iflag=direct status=none""")
    assert_whole(tap.guest, samples)

    writes = [sample for sample in samples if sample.event.startswith("ext4:")]
    assert len(writes) == 8
    for sample in writes:
        assert from_site(sample)[:3] == (
            "ext4_da_write_begin", "generic_perform_write", "ext4_buffered_write_iter")
        assert "vfs_write" in sample.names
        assert is_entry(tap.target, sample.names[-1], "syscall")
        as_module = tap.guest.config("CONFIG_EXT4_FS") == "m"
        assert sample.frames[0].owner == ("[ext4]" if as_module else "[kernel.kallsyms]")

    completions = [from_site(sample) for sample in samples if sample not in writes]
    assert {names[0] for names in completions} <= {"blk_update_request",
                                                   "blk_mq_end_request_batch"}
    # An SD card's requests end in a thread, as all do under PREEMPT_RT.
    if tap.target.virtio and not tap.guest.config("CONFIG_PREEMPT_RT"):
        assert any(interrupted(tap.target, names) for names in completions)


@pytest.mark.needs(cpus=2)
def test_a_call_from_another_cpu_is_whole(tap):
    if tap.run(f"[ -d {TRACING}/events/csd ]", check=False).status:
        pytest.skip("this kernel has no csd events")
    samples = tap.sample("csd:csd_function_entry", "tick 1; tick 0")
    assert_whole(tap.guest, samples)
    assert any("set_rate" in sample.names and "vfs_write" in sample.names for sample in samples)
    assert any("__flush_smp_call_function_queue" in sample.names for sample in samples)


@pytest.mark.parametrize("start, stop", [
    pytest.param(start, stop, id=name, marks=pytest.mark.needs(config=options))
    for name, (start, stop, options) in RETURN_TRACERS.items()])
def test_a_replaced_return_address_gives_the_same_chain_or_a_marker(tap, start, stop):
    samples = tap.sample("sched:sched_switch", f"""
        mkfifo /tmp/pipe; exec 3<>/tmp/pipe
        {BLOCKED_READ}
        cd {TRACING}
        echo 'cd {TRACING}; {stop}; echo >trace' >/tmp/undo
        {start}
        {BLOCKED_READ}
        echo 0 >$T/enable
        grep -q vfs_read trace""")
    assert_sound(tap.guest, samples)

    # A reader may also be preempted there, on its way to sleep.
    reads = [sample for sample in samples if sample.comm == "dd"
             and sample.names[1] == "schedule" and sample.names[2].endswith("pipe_read")]
    plain, traced = reads[0], reads[-1]
    assert plain.pid != traced.pid
    assert_whole(tap.guest, [plain])
    cut = (*plain.names[:plain.names.index("vfs_read") + 1], "[stopped:trampoline]")
    assert traced.names in (plain.names, cut)


@pytest.mark.needs(config="CONFIG_HAVE_SYSCALL_TRACEPOINTS")
def test_system_calls_that_take_turns_on_a_cpu_give_intact_records(tap):
    """From Linux 6.13 on, their tracepoints can be preempted. The pipe makes them take turns."""
    samples = tap.sample("raw_syscalls:*", """
        copy() { taskset 1 dd if=$1 of=$2 bs=1 count=250 status=none; }
        mkfifo /tmp/pipe; copy /dev/zero /tmp/pipe & copy /tmp/pipe /dev/null; wait""",
                         comm="dd", buffer_kb=4096)
    assert_whole(tap.guest, samples)
    assert sum(first.pid != second.pid for first, second in zip(samples, samples[1:])) >= 2
    for pid in {sample.pid for sample in samples}:
        events = [sample.event for sample in samples if sample.pid == pid]
        assert len(events) > 1000
        assert all(first != second for first, second in zip(events, events[1:]))
