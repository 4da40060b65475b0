# SPDX-License-Identifier: GPL-2.0
"""kprobe:FUNCTION gives the function and then its true callers."""

from errno import EINVAL, ENOENT, EPERM

import pytest

from stacks import assert_sound, assert_whole
from tap import HIT, TRACING, insmod, writes

pytestmark = pytest.mark.needs(config="CONFIG_KPROBES")

CHAIN = ("fixture_leaf", "fixture_inner", "fixture_middle", "fixture_outer", "fixture_repeat")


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
    assert samples[0].names[:2] in (("vfs_read", "ksys_read"), ("vfs_read", "[stopped:trampoline]"))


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
def test_a_bpf_program_never_has_the_name_of_one_that_took_its_address(tap, programs):
    first, second = tap.sample("kprobe:bpf_user_rnd_u32", f"""
        mkfifo /tmp/done; spawn sh -c 'exec {programs.add("filter")} >/tmp/done'; cat /tmp/done
        grep -q bpf_prog_.*_pollux /proc/kallsyms""", user_stack=0)
    for sample in (first, second):
        assert sample.names[:2] == ("bpf_user_rnd_u32", "[unknown]")
        assert_sound(tap.guest, [sample._replace(frames=sample.frames[2:])])
