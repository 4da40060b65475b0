# SPDX-License-Identifier: GPL-2.0
"""cpu-clock: where the time goes, whatever the code that it lands in."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from errno import EOPNOTSUPP

import pytest

from image import image_of
from lab import qemu
from lab.guest import Guest
from programs import assert_chain, of_case
from samples import KERNEL, MARKERS, delivered, parse
from stacks import WrongFrame, assert_sound, assert_whole, is_entry, is_exception
from tap import Tap, insmod, writes
from test_census import WORK, figure
from views import without

pytestmark = pytest.mark.traceless

BASE = ("middle", "outer", "main")
STRAYS = ("wild", "misaligned", "at-top", "other-task", "cycle")


@pytest.mark.icount
def test_three_parts_in_one_function_and_one_in_another_give_three_to_one(
        tap, programs, record_property):
    path = programs.add("chains")
    samples = tap.sample("cpu-clock", f"{path} shares", frequency=10000, comm="shares")
    stacks = Counter(map(programs.names, samples))
    shares = {name: sum(count for names, count in stacks.items() if names[:2] == ("burn", name))
              for name in ("three_parts", "one_part")}
    ratio = shares["three_parts"] / shares["one_part"]
    record_property("figure", f"3:1 on {tap.target.name}: {ratio:.2f} in {len(samples)} samples")

    assert 2.8 <= ratio <= 3.2
    for names in stacks:
        if names[0] == "burn":
            assert_chain(names, *names[:2], "share_out", *BASE)
    assert {(sample.weight, sample.cpu) for sample in samples if not sample.frames} == {(1, 0)}


@pytest.mark.icount
def test_a_late_tick_finds_the_driver_that_kept_interrupts_off(tap):
    samples = tap.sample("cpu-clock/filter=late_us>1000,weight=late_us,period=1000000/", """
        printf caller >/proc/$$/comm
        for _ in 1 2 3; do echo 8 >/sys/kernel/debug/fixture/irqs_off; usleep 20000; done
        printf sh >/proc/$$/comm""", comm="caller")
    assert_whole(tap.guest, samples)
    # 64-bit PowerPC replays the tick from the function that turns interrupts on.
    assert [without(r"\w*replay_soft\w+|arch_local_irq_restore", sample.names)[0]
            for sample in samples] == ["fixture_irqs_off"] * 3
    assert all(7000 <= sample.weight <= 8010 for sample in samples)


def test_a_spinning_leaf_and_its_parent_have_their_true_callers(tap, programs):
    path = programs.add("chains")
    samples = tap.sample("cpu-clock", f"until_hits 200 {path} spin", frequency=2000, comm="spin")
    chain = ("spin_leaf", "spin_parent", "spin", *BASE)
    spinning = {names for names in map(programs.names, of_case(samples, "spin"))
                if names[0] in chain[:3]}
    assert {names[0] for names in spinning} >= {"spin_leaf", "spin_parent"}
    for names in spinning:
        assert_chain(names, *chain[chain.index(names[0]):])


def calls_in(target, sample):
    """Yield each frame that claims to be a return address in the kernel, with its callee."""
    for callee, frame in zip(sample.frames, sample.frames[1:-1]):
        exempt = is_entry(target, frame.name, "syscall", "user", "thread", "irq")
        # The tracepoint's own frame, which leads to a probe of ours, is left out of stacks.
        exempt |= callee.owner == "[stacktap]"
        if frame.owner == KERNEL and not is_exception(target, callee.name) and not exempt:
            yield frame, callee


@pytest.mark.needs(disk=True)
@pytest.mark.parallel
@pytest.mark.nightly(on="CONFIG_KASAN")
def test_the_timers_stacks_are_whole_and_disassembly_bears_them_out(tap, record_property):
    """A timer lands in prologues, epilogues and assembly, where no tracepoint stands."""
    samples = tap.sample("cpu-clock", f"{WORK}\nuntil_hits 2500 work", frequency=1000,
                         buffer_kb=4096)
    samples = [sample for sample in samples if sample.frames]
    calls = {call for sample in samples for call in calls_in(tap.target, sample)}
    record_property("figure", f"{figure('timer census', tap.target, samples)},"
                              f" {len(calls)} distinct calls disassembled")
    assert_whole(tap.guest, samples, share=0.99)

    image = image_of(tap.guest)
    objections = {(frame, callee): image.objection(frame.address, callee.address - callee.offset)
                  for frame, callee in calls}
    if wrong := {call: why for call, why in objections.items() if why}:
        raise WrongFrame(wrong)
    assert len(calls) > 200
    # The witness can say no.
    assert sum(bool(image.objection(frame.address + 4, image.starts[0]))
               for frame, _ in calls) > len(calls) / 2


def test_a_stray_frame_pointer_keeps_the_pc_and_ends_in_a_marker(tap):
    samples = tap.sample("cpu-clock", f"""
        for stray in {" ".join(STRAYS)}; do
            printf $stray >/proc/$$/comm
            count_hits; fire $stray task 8; until_hits $((hits + 30)) fire $stray task 8
        done""", frequency=2000, user_stack=0, comm=",".join(STRAYS))
    for stray in STRAYS:
        stacks = Counter(sample.names for sample in samples
                         if sample.comm == stray and sample.names[:1] == ("fixture_spin_astray",))
        (commonest, _), = stacks.most_common(1)
        assert commonest[1:-1] in ((), ("fixture_in_cycle",)) and commonest[-1] in MARKERS, stray
        # The others are from just before the pointer went astray, or just after.
        assert all(names == commonest or names[1] in MARKERS or "fixture_write" in names
                   for names in stacks), stray


@pytest.mark.slow
@pytest.mark.needs(cpus=2, config="CONFIG_HOTPLUG_CPU")
@pytest.mark.nightly
def test_a_cpu_is_sampled_whenever_it_is_online_and_no_timer_is_doubled(tap):
    """With cpus at 1, a round ends only once that CPU has been hit."""
    entries, _ = tap.record(f"""
        echo 'online 1 1' >/tmp/undo
        online 1 0
        {insmod(events="cpu-clock", frequency=100, buffer_kb=4096, user_stack=0, cpus=1)}
        spawn sh -c 'while :; do usleep 1000; done'
        for round in $(seq 100); do
            count_hits; online 1 1; until_hits $((hits + 1)) :; online 1 0
            [ $round != 50 ] || echo 0-1 >$T/cpus
        done
        online 1 1; count_hits; until_hits $((hits + 100)) usleep 100000""", timeout=600)
    samples = delivered(entries)
    assert_sound(tap.guest, [sample for sample in samples if sample.frames])
    for cpu in (0, 1):
        times = [sample.time_us for sample in samples if sample.cpu == cpu]
        assert len(times) > 30
        assert min(late - early for early, late in zip(times, times[10:])) > 8 * 10000


@pytest.mark.icount
def test_the_timer_follows_its_settings_and_stops_with_sampling(tap):
    running, fast, slow, stopped = tap.texts(f"""
        {insmod(events="cpu-clock", frequency=500)}
        cat /proc/timer_list; next; usleep 200000; drain; next
        echo 50 >$T/frequency; echo 1 >$T/clear; echo 1 >$T/enable
        usleep 1000000; drain; next
        cat /proc/timer_list""")

    for text, period_us, least in ((fast, 2000, 100), (slow, 20000, 50)):
        times = [sample.time_us for sample in parse(text.encode())]
        assert len(times) >= least
        assert (times[-1] - times[0]) / (len(times) - 1) == pytest.approx(period_us, rel=0.01)
    assert "timer_expires" in running and "timer_expires" not in stopped


@pytest.mark.icount
def test_ticks_that_masked_interrupts_cost_are_counted_and_the_next_ones_come(tap):
    """Each of the two spins lasts for 16 ticks."""
    entries, stats = tap.record(f"""
        insmod fixture.ko; {insmod(events="cpu-clock", frequency=2000, user_stack=0, enable=0)}
        cd /sys/kernel/debug/fixture
        echo 1 >$T/enable; echo 8 >irqs_off; echo 8 >preempt_off; echo 0 >$T/enable""")
    masked, unmasked = (sum(name in entry.names for entry in entries)
                        for name in ("fixture_irqs_off", "fixture_preempt_off"))
    assert 15 <= unmasked <= 17
    assert 15 <= masked + stats["skipped_ticks"] <= 17


@pytest.mark.slow
@pytest.mark.needs(arch="arm")
@pytest.mark.nightly
def test_a_coarse_timer_keeps_the_rate_that_was_asked_for(built, guest):
    """Without high resolution, a timer fires at the kernel's next tick, up to 4 ms late."""
    assert guest.config("CONFIG_HZ") == "250"
    lone = replace(built, target=replace(built.target, cpus=1))
    with closing(Guest(lone, qemu.Options(icount=True, parameters=("highres=off",)))) as coarse:
        entries, stats = Tap(coarse).record(
            f"{insmod(events='cpu-clock', frequency=247, user_stack=0)}; sleep 2")
        assert "4000000 nsecs" in coarse.run("grep resolution /proc/timer_list").text
    times = [entry.time_us for entry in entries]
    assert 1e6 * (len(times) - 1) / (times[-1] - times[0]) == pytest.approx(247, rel=0.01)
    assert stats["skipped_ticks"] == 0


@pytest.mark.unwindless
def test_with_no_unwinder_the_timer_still_gives_the_pc(tap):
    samples = tap.sample("cpu-clock", "until_hits 50 ls /proc >/dev/null", frequency=1000)
    stacks = [sample.names for sample in samples if sample.frames]
    assert stacks and {names[1:] for names in stacks} == {("[stopped:no-unwind-info]",)}


@pytest.mark.needs(traces=False)
def test_a_kernel_without_tracing_names_the_option_for_each_other_source(tap):
    tap.load()
    outcomes = tap.attempt(writes("events", event)
                           for event in ("sched_switch", "*", "off-cpu", "kprobe:vfs_read"))
    for outcome, option in zip(outcomes, ["CONFIG_FTRACE"] * 3 + ["CONFIG_KPROBES"], strict=True):
        assert outcome.refuses(EOPNOTSUPP, option, "")
    available, selftest = tap.texts("cat $T/available_events; next; cat $T/selftest")
    assert available == "cpu-clock\n"
    assert selftest.endswith("result: ok\n")
