# SPDX-License-Identifier: GPL-2.0
"""What a true stack looks like, judged by the names of its frames."""

import re
from collections import Counter
from typing import NamedTuple

from image import image_of
from samples import INTERRUPTS, KERNEL, MARKERS, UNKNOWN


class Entries(NamedTuple):
    """An architecture's entry code, as regular expressions for whole names."""

    syscall: str    # the root of a system call
    user: str       # the roots of other entries from user space
    thread: str     # the root of a kernel thread or a new process
    boot: str       # the roots of the idle tasks
    irq: str        # the frame just inside an interrupted kernel function


# 64-bit Book3S has one body for each exception, and 32-bit kernels name the vector.
# Those of Linux 5.10 have only the label that the handler returns to.
POWERPC_EXCEPTION = (r"\w+_common_virt|Decrementer|ExternalInput|Doorbell|Program"
                     "|(Data|Instruction)Storage|FloatingPointUnavailable"
                     "|ret_from_except(_full)?|handle_page_fault")

ENTRIES = {
    "arm": Entries(
        syscall="ret_fast_syscall|__sys_trace_return",
        user="__(irq|dabt|pabt|und)_usr|ret_from_exception|vector_swi|local_restart"
             "|(fast|slow|no)_work_pending|ret_slow_syscall|ret_to_user(_from_irq)?"
             "|__ret_fast_syscall|__sys_trace(_return_nosave)?"
             # Older kernels handle a task's first use of VFP in entry code.
             "|__und_usr_(thumb|fault_(16|32))|call_fpe|do_vfp|vfp_support_entry|vfp_reload_hw"
             "|vfp_hw_state_valid",
        thread="ret_from_fork",
        boot="start_kernel|secondary_start_kernel",
        irq="__irq_svc|svc_preempt"),
    "arm64": Entries(
        # The second name of each is that of Linux 5.10.
        syscall="el0t_(32|64)_sync|el0_sync(_compat)?",
        user="el0t_64_irq|el0_irq_naked|work_pending|(finish_)?ret_to_user",
        thread="ret_from_fork",
        boot="__primary_switched|__secondary_switched|(secondary_)?start_kernel",
        irq="el1h_64_irq|el1_irq"),
    "powerpc": Entries(
        syscall="system_call(_vectored)?_common|transfer_to_syscall|ret_from_syscall"
                "|DoSyscall|syscall_dotrace(_cont)?|syscall_exit_work",
        user=f"{POWERPC_EXCEPTION}|interrupt_return(_h?srr(_user)?)?"
             "|do_resched|recheck|do_user_signal|syscall_exit_cont",
        thread="ret_from_fork(_scv)?|ret_from_kernel(_user)?_thread|start_kernel_thread",
        boot="start_here_common|start_secondary_prolog|set_ivor|__secondary_start",
        irq=POWERPC_EXCEPTION),
    "csky": Entries(
        syscall="csky_systemcall|csky_syscall_trace",
        user="csky_(irq|pagefault|trap|tlb[a-z]+)|ret_from_exception|exit_work|work_resched",
        thread="ret_from_fork|ret_from_kernel_thread",
        boot="csky_start(_secondary)?",
        irq="csky_irq"),
}

SAMPLER = re.compile(r"__traceiter_.*|__probestub_.*|st_probe.*")
RECORDER = re.compile(r".*trace_event_raw_event_.*|trace_event_buffer_commit|ftrace_exports")


class WrongFrame(AssertionError):
    """A stack that misleads, which is worse than one that stops."""


def is_entry(target, name, *kinds):
    # This kernel enters start_kernel() by a return from interrupt, which leaves it no caller.
    if (target.name, name) == ("ppc32-book3s", "start_kernel"):
        return "boot" in kinds
    return any(re.fullmatch(getattr(ENTRIES[target.arch], kind), name) for kind in kinds)


def is_exception(target, name):
    """Whether the next frame out is an interrupted PC, and no return address."""
    return (is_entry(target, name, "irq", "user")
            or bool(re.fullmatch(r"\w+_svc|el1h_64_sync|el1_sync|interrupt_return_\w+", name)))


def is_whole(target, sample):
    return is_entry(target, sample.names[-1], "syscall", "user", "thread", "boot")


def is_syscall(name, call):
    """Whether this is the function of a system call, under any of its aliases."""
    return bool(re.fullmatch(rf"(__\w+_)?sys_{call}", name))


def calls_itself(guest, inner, outer):
    if inner.owner != KERNEL:
        return inner.name.lstrip(".").startswith("fixture_recurse")
    return not image_of(guest).objection(outer.address, inner.function)


def in_stub(guest, sample, index):
    """Whether an interrupt may have found this frame in a module's PLT, which has no symbol.

    After a tail call the next frame is not the module's.
    """
    interrupt = (is_exception(guest.target, sample.names[index - 1]) if index
                 else sample.event in INTERRUPTS)
    return (interrupt and sample.names[index] == UNKNOWN
            and not image_of(guest).holds(sample.frames[index].address))


def flaw(guest, sample):
    """Say what is wrong with a stack, if anything. A marked stop is not wrong."""
    target, names, frames = guest.target, sample.names, sample.frames
    if names[-1] in MARKERS:
        names, frames = names[:-1], frames[:-1]
        # A kprobe runs copies of instructions, which have no name, and may be interrupted there.
        if names[-1:] == (UNKNOWN,) and (len(names) == 1 or is_exception(target, names[-2])):
            names, frames = names[:-1], frames[:-1]
    elif not is_whole(target, sample):
        return "ends in neither a root nor a marker"
    if any((name.startswith(("[", "0x", "$")) or not name) and not in_stub(guest, sample, index)
           for index, name in enumerate(names)):
        return "has an unnamed frame"
    if any(".llvm." in frame.name for frame in frames):
        return "has a linker's suffix in a name"
    # A timer may well land in our reader, or in our thread.
    in_module = sample.event not in INTERRUPTS and frames and (
        frames[0].owner == "[stacktap]" or sample.tail and RECORDER.fullmatch(names[0]))
    if in_module or any(map(SAMPLER.fullmatch, names)):
        return "shows the sampling path"
    # Two static functions may have one name.
    if any(inner.function == outer.function and not calls_itself(guest, inner, outer)
           for inner, outer in zip(frames, frames[1:])):
        return "has a frame twice"
    return None


def commonest(samples, limit=8):
    """Describe the commonest stacks among these."""
    examples = {sample.names: sample for sample in samples}
    counts = Counter(sample.names for sample in samples)
    return "\n".join(f"{count:6} x {examples[names]}"
                     for names, count in counts.most_common(limit))


def assert_sound(guest, samples):
    """There are samples, and none misleads."""
    assert samples, "no samples"
    flawed = {}
    for sample in samples:
        if why := flaw(guest, sample):
            flawed.setdefault(why, []).append(sample)
    if flawed:
        raise WrongFrame("\n".join(f"{len(bad)} of {len(samples)}: {why}\n{commonest(bad)}"
                                   for why, bad in flawed.items()))


def occasions(target, samples):
    """Group the samples of each interrupt, and leave the others single.

    One interrupt can hit dozens of tracepoints. Their walks all cross the same interrupted
    frames, so they are one trial of the walker, and succeed or stop together.
    """
    groups, latest = [], {}
    for sample in samples:
        outside = sample.frames[len(sample.frames) - len(interrupted(target, sample.names)):]
        before, group = latest.get(sample.cpu, (None, None))
        if not outside or outside != before or sample.event == "cpu-clock":
            groups.append(group := [])
        group.append(sample)
        latest[sample.cpu] = outside, group
    return groups


def assert_whole(guest, samples, share=1):
    """The samples are sound, and at least this share of their occasions reaches a root."""
    assert_sound(guest, samples)
    trials = [group[0] for group in occasions(guest.target, samples)]
    stopped = [sample for sample in trials if not is_whole(guest.target, sample)]
    if len(trials) - len(stopped) < share * len(trials):
        raise AssertionError(f"{len(stopped)} of {len(trials)} stopped\n{commonest(stopped)}")


def after(names, name):
    """Return the frames outside the innermost one of this name."""
    assert name in names
    return names[names.index(name) + 1:]


def interrupted(target, names):
    """Return the frames outside the innermost interrupt of kernel code, if there is one."""
    for index, name in enumerate(names):
        if is_entry(target, name, "irq"):
            return names[index + 1:]
    return ()


def in_order(names, *wanted):
    """Whether these functions are in the stack in this order, with any others between."""
    rest = iter(names)
    return all(name in rest for name in wanted)
