# SPDX-License-Identifier: GPL-2.0
"""The fixture module's known chains come out frame for frame."""

import pytest

from samples import KERNEL, parse
from stacks import after, assert_whole, in_order, interrupted, is_entry, is_syscall
from tap import HIT, insmod

CHAINS = {
    "plain": ("fixture_leaf", "fixture_inner", "fixture_middle", "fixture_outer"),
    "slim": ("fixture_leaf", "fixture_slim_inner", "fixture_slim_middle", "fixture_slim_outer"),
    "wide": ("fixture_leaf", "fixture_wide", "fixture_wide_outer"),
}
DEEP = ("fixture_leaf", *["fixture_recurse"] * 60, "fixture_deep", "fixture_repeat",
        "fixture_write")
SPINNER = ("fixture_spin", "fixture_interrupt", "fixture_write")

# A walker with a cache takes another path the second time.
REPEATS = 3


def fire_chains(tap, context):
    """Return each sample's frames outside its chain, having checked the chain."""
    samples = tap.sample(HIT, "\n".join(f"fire {name} {context} {REPEATS}" for name in CHAINS))
    chains = [(*chain, "fixture_repeat") for chain in CHAINS.values() for _ in range(REPEATS)]
    assert [sample.names[:len(chain)] for sample, chain in zip(samples, chains)] == chains
    assert len(samples) == len(chains)
    assert_whole(tap.guest, samples)
    for sample in samples:
        for frame in sample.frames:
            assert frame.owner == ("[fixture]" if frame.name.startswith("fixture_") else KERNEL)
    return [sample.names[len(chain):] for sample, chain in zip(samples, chains)]


def assert_in_write(target, names, *inner):
    """These frames are exactly the given ones, and then a write system call."""
    assert names[:len(inner) + 2] == (*inner, "full_proxy_write", "vfs_write")
    assert after(names, "vfs_write")[0] == "ksys_write" or is_syscall(
        after(names, "vfs_write")[0], "write")
    assert is_entry(target, names[-1], "syscall")


def test_chains_in_task_context_reach_the_system_call(tap):
    for names in fire_chains(tap, "task"):
        assert_in_write(tap.target, names, "fixture_write")


def test_chains_in_a_hardirq_go_on_into_the_interrupted_task(tap):
    precise = tap.guest.config("CONFIG_HIGH_RES_TIMERS")
    tick = "hrtimer_interrupt" if precise else "hrtimer_run_queues"
    for names in fire_chains(tap, "hardirq"):
        assert names[0] == "fixture_in_hardirq"
        assert in_order(names, "__hrtimer_run_queues", tick)
        assert_in_write(tap.target, interrupted(tap.target, names), *SPINNER)


def test_chains_in_a_softirq_go_on_into_the_interrupted_task(tap):
    for names in fire_chains(tap, "softirq"):
        assert names[:2] == ("fixture_in_softirq", "tasklet_action_common")
        assert {"__do_softirq", "handle_softirqs"} & set(names)
        if tap.guest.config("CONFIG_PREEMPT_RT"):
            assert in_order(names, "smpboot_thread_fn", "kthread")
        else:
            assert_in_write(tap.target, interrupted(tap.target, names), *SPINNER)


def test_an_interrupted_function_without_a_frame_keeps_its_caller(tap):
    for names in fire_chains(tap, "over-leaf"):
        assert_in_write(tap.target, interrupted(tap.target, names), "fixture_spin_leaf", *SPINNER)


def test_a_call_that_never_returns_is_not_credited_to_the_next_function(tap):
    decoy, *samples = tap.sample(HIT, f"fire decoy task 1; fire noreturn task {REPEATS}")
    assert_whole(tap.guest, samples)
    assert [sample.names[:4] for sample in samples] == [
        ("fixture_leaf", "fixture_last_words", "fixture_doomed", "kthread")] * REPEATS

    assert decoy.names[1] == "fixture_decoy"
    start = decoy.frames[1].address - decoy.frames[1].offset
    # On 64-bit PowerPC a call is followed by a slot for the linker, and maybe by a traceback table.
    # C-SKY has such a slot too, and kCFI puts a function's type before it.
    slack = {("powerpc", 64): 16, ("csky", 32): 4}.get((tap.target.arch, tap.target.bits), 0)
    slack += 4 * bool(tap.guest.config("CONFIG_CFI_CLANG"))
    assert 0 <= start - samples[0].frames[2].address <= slack, "the decoy is out of place"


@pytest.mark.slow
def test_addresses_and_offsets_agree_with_kallsyms(tap):
    sample, = tap.sample(HIT, "fire plain task 1")
    frames = sample.frames[:6]
    symbols = tap.run("grep -F '[fixture]' /proc/kallsyms").text.splitlines()
    starts = {name: int(address, 16) & ~1 for address, _, name, _ in map(str.split, symbols)}
    assert [frame.address - frame.offset for frame in frames] == [
        starts[frame.name] for frame in frames]


def test_depth_keeps_the_innermost_frames_and_marks_only_a_real_cut(tap):
    cut, whole = tap.sample(HIT, "fire deep task 1; echo 512 >$T/depth; fire deep task 1", depth=50)
    assert_in_write(tap.target, whole.names, *DEEP)
    assert cut.names == (*DEEP[:50], "[stopped:depth]")
    assert cut.frames[-1] == (0, "[stopped:depth]", 0, "[stacktap]")

    full = len(whole.frames)
    samples, stats = tap.record(f"""
        echo 1 >$T/clear; echo 1 >$T/enable
        for depth in 1 2 {full - 1} {full}; do echo $depth >$T/depth; fire deep task 1; done""")
    assert [sample.names for sample in samples] == [
        *((*whole.names[:depth], "[stopped:depth]") for depth in (1, 2, full - 1)), whole.names]
    assert (stats["kernel_depth"], stats["kernel_root"]) == (3, 1)


def test_depth_can_cut_a_stack_at_every_frame_of_an_interrupt(tap):
    """No two interrupts need take the same path, so another instance has each one whole."""
    cuts, wholes = map(parse, tap.parts(f"""
        insmod fixture.ko; {insmod(events=HIT)}; echo whole >$T/instances
        W=$T/instance/whole; echo {HIT} >$W/events; echo 512 >$W/depth; echo 1 >$W/enable
        for depth in $(seq 40); do echo $depth >$T/depth; fire slim hardirq 1; done
        drain; next; T=$W; drain"""))
    assert_whole(tap.guest, wholes)
    assert [sample.names for sample in cuts] == [
        (*whole.names[:depth], "[stopped:depth]") if depth < len(whole.names) else whole.names
        for depth, whole in zip(range(1, 41), wholes, strict=True)]


def test_chains_through_a_modules_init_and_exit_are_whole(tap):
    """The init code has been freed by the time that its sample is read."""
    first, second = map(parse, tap.parts(f"""
        {insmod(events="castor:*")}; insmod castor.ko; usleep 100000; drain; next
        echo 1 >$T/enable; rmmod castor; drain"""))
    (arrival,), (departure,) = first, second
    assert_whole(tap.guest, [arrival, departure])

    assert arrival.names[:2] == ("castor_leaf", "castor_arrive")
    assert arrival.names[2] in ("twin_init", "init_module")
    assert arrival.names[3:5] == ("do_one_initcall", "do_init_module")

    assert departure.names[:2] == ("castor_leaf", "castor_leave")
    assert departure.names[2] in ("twin_exit", "cleanup_module")
    assert is_syscall(departure.names[3], "delete_module")

    assert {frame.owner for frame in arrival.frames[:3] + departure.frames[:3]} == {"[castor]"}


@pytest.mark.needs(config="CONFIG_ARM64_PTR_AUTH_KERNEL")
def test_signed_return_addresses_keep_their_names(tap):
    samples = tap.sample(HIT, "fire peek task 1; fire plain hardirq 1")
    assert_whole(tap.guest, samples)
    assert [sample.names[:4] for sample in samples] == [CHAINS["plain"]] * 2

    # A signature is short and may by chance change nothing, but each process has its own key.
    saved = tap.run("""
        for _ in 1 2 3 4; do
            (fire peek task 1); show /sys/kernel/debug/fixture/saved_return
        done""")
    plain = samples[0].frames[5].address
    words = {int(word, 16) for word in saved.text.split()}
    assert {word & 0xffffffff for word in words} == {plain & 0xffffffff}
    assert words != {plain}, "this kernel does not sign return addresses"
