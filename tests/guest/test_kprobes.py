# SPDX-License-Identifier: GPL-2.0
"""kprobe:FUNCTION gives the function and then its true callers."""

from errno import EINVAL, ENOENT, EPERM

import pytest

from programs import assert_chain
from samples import delivered, lost
from stacks import assert_sound, assert_whole
from tap import HIT, TRACING, insmod, writes

pytestmark = [pytest.mark.needs(config="CONFIG_KPROBES"), pytest.mark.nightly(on="CONFIG_KASAN")]

CHAIN = ("fixture_leaf", "fixture_inner", "fixture_middle", "fixture_outer", "fixture_repeat")


def hides_returns(tap):
    return tap.guest.kernel.release.startswith("5.10.")


def test_a_functions_entry_has_the_callers_that_a_tracepoint_in_it_has(tap):
    samples = tap.sample(f"kprobe:fixture_leaf,{HIT},kprobe:fixture_middle",
                         "for context in task softirq hardirq; do fire plain $context 1; done")
    assert_whole(tap.guest, samples)
    assert [sample.event for sample in samples] == [
        "kprobe:fixture_middle", "kprobe:fixture_leaf", HIT] * 3
    for middle, leaf, hit in zip(samples[0::3], samples[1::3], samples[2::3]):
        assert leaf.names[:5] == CHAIN
        assert leaf.frames[1:] == hit.frames[1:]
        assert middle.names == leaf.names[2:]
        assert middle.user[:1] == hit.user[:1]


def test_a_function_of_the_kernel_is_sampled_once_for_each_call(tap):
    samples = tap.sample("kprobe:vfs_read", "dd if=/dev/zero of=/dev/null count=7 status=none",
                         comm="dd")
    assert_whole(tap.guest, samples)
    assert [sample.names[:2] for sample in samples] == [("vfs_read", "ksys_read")] * 7


@pytest.mark.slow
@pytest.mark.needs(config=("CONFIG_KRETPROBES", "CONFIG_KPROBE_EVENTS"))
def test_a_kretprobe_on_the_same_function_gives_the_same_caller_or_a_marker(tap):
    samples = tap.sample("kprobe:vfs_read", f"""
        echo 'echo 0 >{TRACING}/events/enable; : >{TRACING}/kprobe_events' >/tmp/undo
        echo r:hook vfs_read >{TRACING}/kprobe_events
        echo 1 >{TRACING}/events/kprobes/hook/enable
        dd if=/dev/zero of=/dev/null count=1 status=none""", comm="dd")
    assert_sound(tap.guest, samples)
    assert samples[0].names[:2] == ("vfs_read", "ksys_read") or (
        samples[0].names == ("vfs_read", "[stopped:trampoline]") and hides_returns(tap))


def is_cut_short(sample, whole):
    return sample.names == (*whole.names[:len(sample.names) - 1], "[stopped:trampoline]")


def test_every_call_that_returned_an_error_has_its_arguments_and_its_callers(tap):
    entries, _ = tap.record(f"""
        insmod driver.ko; {insmod()}
        echo 'kprobe:driver_transfer/fields,filter=arg3==3/' >$T/events
        echo 'kretprobe:driver_transfer/fields,filter=ret<0/' >>$T/events
        io 0 0 1 x; io 4 0 2 x; io -5 0 3 x; io 0 0 4 x; io -110 0 5 x""")
    entry, first, second = entries
    assert_whole(tap.guest, [first, second])
    arguments = {"arg2": "0", "arg3": "3", "arg4": "40", "arg5": "50", "arg6": "90"}
    assert arguments.items() < entry.values.items() < first.values.items()
    assert [(sample.values["ret"], sample.values["arg3"]) for sample in (first, second)] == [
        ("-5", "3"), ("-110", "5")]
    assert first.names[:2] == ("driver_request", "driver_write") and first.frames == second.frames
    # The kretprobe may have taken the return address before the kprobe sees it.
    assert entry.frames[1:] == first.frames or hides_returns(tap)


@pytest.mark.icount
def test_a_return_has_the_calls_duration_and_its_user_stack(tap, programs):
    entries, _ = tap.record(f"""
        insmod driver.ko; {insmod(events="kretprobe:driver_fsync/weight=duration_us/")}
        {programs.add("suspect")} fsyncs /sys/kernel/debug/driver/io""")
    assert [sample.weight // 1000 for sample in entries] == [0, 12, 9, 0, 30, 1]
    for sample in entries:
        names = programs.names(sample)
        assert_chain(names[names.index("flush"):], "flush", "fsyncs", "main")


@pytest.mark.needs(config="CONFIG_KPROBE_EVENTS", since=(5, 11))
def test_stacks_are_whole_through_our_trampolines_and_other_peoples(tap):
    """Two probes share a frame, and an interrupt's stack has trampolines of its own."""
    hooked = ("fixture_leaf", "fixture_middle", "fixture_outer", "fixture_write")
    work = "for context in task softirq hardirq; do fire plain $context 1; done"
    samples = tap.sample(HIT, f"""
        {work}
        echo 'echo 0 >{TRACING}/events/enable; : >{TRACING}/kprobe_events' >/tmp/undo
        for name in vfs_write fixture_middle; do
            # Where functions have descriptors, tracefs wants the dot before the name.
            echo r:$name $(grep -o " \\.$name\\b" /proc/kallsyms || echo $name) \\
                >>{TRACING}/kprobe_events
        done
        echo 1 >{TRACING}/events/kprobes/enable
        echo {" ".join(f"kretprobe:{name}" for name in hooked)} >>$T/events
        {work}""")
    assert_whole(tap.guest, samples)
    hits = [sample for sample in samples if sample.event == HIT]
    assert [hit.names[:6] for hit in hits[3:]] == [hit.names[:6] for hit in hits[:3]]
    assert hits[3].frames == hits[0].frames
    returns = samples[samples.index(hits[3]) + 1:][:4]
    assert [(sample.event, sample.frames) for sample in returns] == [
        (f"kretprobe:{name}", hits[0].frames[hits[0].names.index(name) + 1:]) for name in hooked]


def test_a_walk_that_cannot_vouch_for_its_trampolines_stops_at_the_first(tap):
    whole, cut, _ = tap.sample(HIT, """
        fire plain task 1; echo kretprobe:fixture_inner >>$T/events; echo 3 >$T/depth
        fire plain task 1""")
    assert is_cut_short(cut, whole) and cut.names[:2] == CHAIN[:2]


@pytest.mark.slow
@pytest.mark.needs(arch="arm")
@pytest.mark.parametrize("stop, samples", [(":", 512), ("fire plain task 1", 1)],
                         ids=["running", "stopped"])
def test_calls_past_the_room_of_a_return_probe_are_counted_as_lost(tap, programs, stop, samples):
    entries, stats = tap.record(f"""insmod fixture.ko
        {insmod(events="kretprobe:hrtimer_nanosleep", stop_on=HIT, comm="crowd,sh", user_stack=0,
                depth=4)}
        spawn {programs.add("suspect")} crowd; crowd=$!
        until [ $(grep -ls ' S ' /proc/$crowd/task/*/stat | wc -l) = 520 ]; do :; done
        {stop}; kill -KILL $crowd; wait $crowd || :""")
    assert len(delivered(entries)) == samples and stats["lost"] == lost(entries) == 8


@pytest.mark.slow
@pytest.mark.nightly
def test_functions_are_listed_with_their_fields_and_each_can_be_probed(tap):
    listed, verbose = tap.texts(f"""
        insmod driver.ko; {insmod(enable=0)}
        stacktap list 'kprobe:*driver_[rt][er][qa]*'; next; stacktap list -v kretprobe:vfs_read
        stacktap list 'kprobe:vfs_read*' >$T/events
        ! stacktap list 'kprobe:st_probe*' && ! stacktap list kprobe:get_kprobe &&
            ! stacktap list kprobe:start_kernel""")
    assert listed == "kprobe:driver_request\nkprobe:driver_transfer\n"
    assert verbose == "\n\t".join(("kretprobe:vfs_read",
                                   *(f"unsigned long arg{nr}" for nr in range(1, 7)),
                                   "long ret", "u64 duration_us\n"))


@pytest.mark.slow
def test_a_probe_comes_back_with_its_module(tap):
    samples = tap.sample("kprobe:fixture_leaf", """
        fire plain task 1; rmmod fixture; insmod fixture.ko; fire slim task 1""")
    assert [sample.names[:2] for sample in samples] == [
        CHAIN[:2], ("fixture_leaf", "fixture_slim_inner")]


@pytest.mark.slow
def test_a_probe_is_back_for_its_modules_init_function(tap):
    samples, _ = tap.record(f"""
        insmod castor.ko; {insmod(events="kprobe:castor_leaf")}; rmmod castor; insmod castor.ko""")
    assert [sample.names[1] for sample in samples] == ["castor_leave", "castor_arrive"]


@pytest.mark.slow
def test_what_cannot_be_probed_is_refused_with_the_reason(tap):
    tap.load(events=HIT)
    refusals = [("kprobe:no_such_function", ENOENT, "kallsyms"), ("kprobe:", EINVAL, "vfs_read"),
                ("kprobe:vfs_*", EINVAL, "full name"), ("kprobe:st_probe", EPERM, "st_probe"),
                ("kprobe:get_kprobe", EPERM, "callers"), ("kprobe:memset", EPERM, "memset")]
    outcomes = tap.attempt(writes("events", f"{event}\n") for event, _, _ in refusals)
    for (_, code, words), outcome in zip(refusals, outcomes, strict=True):
        assert outcome.refuses(code, words, f"{HIT}\n"), outcome


@pytest.mark.slow
@pytest.mark.needs(bits=64, config="CONFIG_BPF_JIT_DEFAULT_ON", since=(6, 12))
@pytest.mark.nightly
def test_a_bpf_program_never_has_the_name_of_one_that_took_its_address(tap, programs):
    first, second = tap.sample("kprobe:bpf_user_rnd_u32", f"""
        mkfifo /tmp/done; spawn sh -c 'exec {programs.add("filter")} >/tmp/done'; cat /tmp/done
        grep -q bpf_prog_.*_pollux /proc/kallsyms""", user_stack=0)
    for sample in (first, second):
        assert sample.names[:2] == ("bpf_user_rnd_u32", "[unknown]")
        assert_sound(tap.guest, [sample._replace(frames=sample.frames[2:])])
