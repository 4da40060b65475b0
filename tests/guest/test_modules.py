# SPDX-License-Identifier: GPL-2.0
"""Modules that come and go while their tracepoints are selected, and the names of their code."""

import re

import pytest

from lab import host
from samples import UNKNOWN, delivered, parse
from stacks import after, assert_whole
from tap import HIT, OTHER, insmod

PAGE = 4096


def assert_named_for_their_twins(guest, samples):
    assert_whole(guest, samples)
    for sample in samples:
        twin = sample.event.partition(":")[0]
        assert sample.event == f"{twin}:{twin}_hit"
        assert sample.names[:2] in ((f"{twin}_leaf", f"{twin}_arrive"),
                                    (f"{twin}_leaf", f"{twin}_leave"))
        assert {frame.owner for frame in sample.frames[:3]} == {f"[{twin}]"}


def test_a_name_stays_selected_while_its_module_is_reloaded(tap):
    samples = tap.sample(HIT, """
        fire slim task 1; rmmod fixture; show $T/events >/tmp/meanwhile
        insmod fixture.ko; fire wide task 1; fire other task 1""")
    assert_whole(tap.guest, samples)
    assert [(sample.event, sample.names[1]) for sample in samples] == [
        (HIT, "fixture_slim_inner"), (HIT, "fixture_wide")]
    assert tap.guest.read("/tmp/meanwhile").decode() == f"{HIT}\n"


@pytest.mark.slow
def test_a_glob_waits_for_its_module_and_keeps_its_exceptions(tap):
    samples, _ = tap.record(f"""
        {insmod()}; echo 'fixture:*' >$T/events; show $T/last_error >/tmp/word
        insmod fixture.ko; fire plain task 1; fire other task 1
        echo '!{HIT}' >>$T/events
        rmmod fixture; insmod fixture.ko; fire plain task 1; fire other task 1""")
    assert [sample.event for sample in samples] == [HIT, OTHER, OTHER]
    assert b"fixture:*" in tap.guest.read("/tmp/word")


@pytest.mark.portable
def test_a_glob_that_matches_nothing_warns_each_time(tap):
    warnings = tap.parts(f"""{insmod()}
        echo 'shced:*' >$T/events; show $T/last_error; next
        echo 'fixtrue:*' >>$T/events; echo 'shced:*' >>$T/events; show $T/last_error""")
    assert [b"'shced:*' matches no event yet" in warning for warning in warnings] == [True, True]


def test_unread_samples_keep_their_names_when_another_module_takes_the_address(tap):
    """A kernel that frees lazily takes turns between two addresses, so the twins must not."""
    twins = ("castor", "pollux", "pollux") * 2
    samples = tap.sample("castor:*,pollux:*", f"""
        for twin in {" ".join(twins)}; do insmod $twin.ko; rmmod $twin; done
        insmod pollux.ko""")
    assert [sample.names[1] for sample in samples] == [
        *(f"{twin}_{verb}" for twin in twins for verb in ("arrive", "leave")), "pollux_arrive"]
    assert_named_for_their_twins(tap.guest, samples)

    castor, pollux = ({sample.frames[0].address // PAGE for sample in samples
                       if sample.event.startswith(twin)} for twin in twins[:2])
    assert castor & pollux, "the twins never lay at one address"


def test_a_stripped_function_does_not_take_the_name_of_the_one_before(tap, built, tmp_path):
    """The module comes before ours and after it, and is read while loaded and once gone."""
    prefix = built.target.toolchain.prepare().prefix
    module, stripped = built.build / "tests/fixtures/fixture.ko", tmp_path / "lean.ko"
    host.run(f"{prefix}strip", "--strip-unneeded", "-o", stripped, module)
    tap.guest.put("/tmp/fixture.ko", stripped.read_bytes())
    text = tap.run(f"""
        insmod fixture.ko; {insmod(events=HIT)}; fire plain task 1; drain; rmmod stacktap fixture
        insmod /tmp/fixture.ko; {insmod(events=HIT)}; fire plain task 1; drain
        for after in : 'rmmod fixture'; do
            rmmod fixture; insmod /tmp/fixture.ko
            echo 1 >$T/enable; fire plain task 1; $after; drain
        done""").stdout
    # Under CFI the event's own probe comes first, and only its name would hide it.
    whole, *lean = (after(sample.names, "fixture_leaf") for sample in parse(text))
    every, kept = (set(re.findall(r" [tT] \.?(\w+)", host.run(f"{prefix}nm", file)))
                   for file in (module, stripped))
    assert (every - kept) & set(whole)
    assert lean == 3 * [tuple(UNKNOWN if name in every - kept else name for name in whole)]


@pytest.mark.needs(arch="powerpc", lacks="CONFIG_PPC_BOOK3S_32")
def test_a_stub_of_the_plt_does_not_take_the_name_of_the_last_function(tap):
    """A module calls the kernel through a stub, except where it lies just below the kernel."""
    samples = tap.sample("cpu-clock", """
        cat /sys/module/fixture/sections/.plt /sys/module/fixture/sections/.stubs >/tmp/stubs || :
        spin() { echo 1000000 >/sys/kernel/debug/fixture/far_calls; }
        until_hits 1000 spin""", frequency=2000, user_stack=0)
    stubs = int(tap.guest.read("/tmp/stubs"), 16)
    in_stub = [sample for sample in samples if sample.names[1:2] == ("fixture_far_calls",)
               and stubs <= sample.frames[0].address < stubs + 4 * PAGE]
    assert {sample.names[0] for sample in in_stub} == {UNKNOWN}
    assert_whole(tap.guest, in_stub)


@pytest.mark.needs(config=("CONFIG_KPROBES", "CONFIG_KALLSYMS_ALL"), lacks="CONFIG_LOCKDEP")
def test_a_sample_keeps_its_names_if_it_comes_just_after_the_rings_were_found_empty(tap):
    """The notifier of a module's arrival looks at the rings, and then takes ksym_lock."""
    entries, _ = tap.record(f"""
        {insmod()}; lock=$(grep -w ksym_lock /proc/kallsyms | cut -d ' ' -f 1)
        echo "kprobe:mutex_lock/filter=arg1==0x$lock/" >$T/events; insmod fixture.ko""")
    assert [sample.names[:3] for sample in delivered(entries)] == 2 * [
        ("mutex_lock", "st_ksym_module_changed", "module_changed")]


@pytest.mark.parallel
@pytest.mark.nightly(but="arm64-debug")
def test_a_module_may_come_and_go_while_probes_attach_and_samples_are_read(tap):
    entries, _ = tap.record(f"""
        {insmod()}
        spawn cat $T/trace_pipe >/tmp/read; reader=$!
        toggle() {{
            until [ -e /tmp/done ]; do echo >$T/events; echo '*_hit' >$T/events; usleep 2000; done
        }}
        spawn toggle; toggler=$!
        for twin in castor pollux castor pollux castor pollux castor pollux; do
            insmod $twin.ko; rmmod $twin
        done
        : >/tmp/done; wait $toggler
        insmod castor.ko
        echo 0 >$T/enable; wait $reader; cat /tmp/read""")
    samples = [sample for sample in delivered(entries)
               if sample.event.startswith(("castor", "pollux"))]
    assert_named_for_their_twins(tap.guest, samples)
    assert samples[-1].names[1] == "castor_arrive"


@pytest.mark.parallel
def test_stacktap_unloads_while_its_probes_are_being_hit(tap):
    samples, _ = tap.record(f"""
        insmod fixture.ko; tick 1000
        for round in 1 2; do
            {insmod(events="fixture:*,sched:sched_switch", buffer_kb=16)}
            until_hits 5 :; rmmod stacktap
        done
        [ ! -e $T ]
        tick 0; {insmod(events=HIT)}; fire plain task 1""")
    assert [sample.event for sample in samples] == [HIT]
