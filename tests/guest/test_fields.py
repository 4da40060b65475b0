# SPDX-License-Identifier: GPL-2.0
"""The fields of tracepoints: their values, their ways out, and the questions that they answer."""

from collections import Counter, defaultdict
from contextlib import closing

import pytest

import tracefs
from dumps import CAPTURE, script_samples
from lab import qemu
from lab.guest import Guest
from programs import SIGNAL, assert_chain
from samples import delivered, lost, parse, parse_folded
from stacks import assert_sound, assert_whole
from tap import IO, PATCHING_SECONDS, TRACING, Tap, insmod
from test_census import WORK
from test_command import folded, play
from test_perf_data import perf  # noqa: F401

pytestmark = pytest.mark.nightly(on="CONFIG_KASAN")


def test_each_kind_of_field_has_its_value_and_the_stack_is_the_plain_one(tap):
    entries, _ = tap.record(f"""
        insmod driver.ko; {insmod(events=IO)}; io 0 0 0 x
        echo {IO}/fields/ >$T/events; io -5 0 2 "$(printf 'a; [\\\\\\033\\377')"
        echo 2 >$T/depth; io 0 0 0 x""")
    plain, full, short = entries
    assert_whole(tap.guest, [plain, full])
    assert (plain.frames, plain.tail) == (full.frames, "")
    assert short.names == (*plain.names[:2], "[stopped:depth]")
    assert full.tail == (rf" result=-5 bytes={2 << 32 | 2} flags={0x8002} cookie=0xc0ffee"
                         r" tag=a\x3b\x20\x5b pair={0x102,0x304}"
                         r" name=a\x3b\x20\x5b\x5c\x1b\xff data={0x7,0x7}")


def test_the_one_sigkill_has_its_senders_whole_stack_and_its_target(tap, programs, report):
    victim, capture = play(
        tap, f"stacktap record -a -e {SIGNAL}/fields/ --filter 'sig == 9' -- "
             f"{programs.add('suspect')} signals", "cat perf.data")
    script = report("--script", "--sysroot", programs.sysroot, "-", stdin=capture).stdout
    # The command kills helpers of its own.
    sample, = (sample for sample in script_samples(script) if sample.comm == "signals")
    assert (sample.values["sig"], sample.values["pid"]) == ("9", victim.strip())
    assert_whole(tap.guest, [sample])
    assert_chain(programs.names(sample), "murder", "signals", "main")


def test_a_sigsegv_freezes_a_flight_recorder_and_a_sigalrm_does_not(tap, programs):
    samples = tap.sample("sched:sched_switch,signal:signal_deliver/fields/", f"""
        {programs.add("suspect")} crash || :; usleep 1000; sh -c 'trap : ALRM; kill -ALRM $$'
        [ $(cat $T/enable) = 0 ]""", mode="flight", stop_on="signal_deliver/filter=sig==11/")
    assert [sample.values["sig"] for sample in samples if sample.comm == "crash" and sample.tail
            ] == ["14", "14", "11"]
    assert [sample for sample in samples if sample.tail][-1].values["sig"] == "11"
    assert len({sample.comm for sample in samples}) > 2


@pytest.mark.needs(disk=True)
def test_bytes_by_stack_add_up_to_the_disks_and_the_buffered_writer_is_named(tap, record_property):
    before, after, text = tap.parts(f"""
        sync; {insmod(mode="count", enable=0)}
        echo 'block:block_rq_issue/weight=bytes,key=dev,filter=rwbs~"*W*"/' \\
            'writeback_dirty_*/filter=index>=0/' >$T/events
        cat /sys/block/{tap.target.disk_name}/stat; next; echo 1 >$T/enable
        head -c 2097152 /dev/zero >/mnt/work1
        dd if=/dev/zero of=/mnt/work2 bs=64k count=8 oflag=direct status=none
        sync; echo 0 >$T/enable; cat /sys/block/{tap.target.disk_name}/stat; next; cat $T/folded""")
    written = 512 * (int(after.split()[6]) - int(before.split()[6]))
    issued, dirtied = Counter(), Counter()
    for (event, comm, *_), weight in parse_folded(text).items():
        (issued if event.startswith("block") else dirtied)[comm] += weight
    record_property("figure", f"{issued.total()} of {written} bytes on {tap.target.name}")
    assert written >= 2560 << 10 and issued.total() == pytest.approx(written, rel=0.01)
    assert dirtied.most_common(1)[0][0] == "head" and issued["head"] < written / 100


@pytest.mark.needs(lacks="CONFIG_CFI_CLANG")
def test_a_hit_whose_record_the_kernel_refuses_is_counted_as_lost(tap):
    entries, stats = tap.record(f"""
        insmod driver.ko; {insmod(events=f"{IO}/key=result/")}
        io 1 0 3000 x; io 2 0 65500 x; io 3 0 1 x""")
    assert [sample.values["result"] for sample in delivered(entries)] == ["1", "3"]
    assert stats["lost"] == lost(entries) == 1


@pytest.mark.slow(also="CONFIG_KASAN")
def test_values_outlast_their_module_and_nothing_stays_in_tracefs(tap):
    samples = tap.sample("driver:*/fields/,castor:*/fields/", """
        for round in 1 2; do insmod driver.ko; io $round 0 0 n$round; rmmod driver; done
        insmod castor.ko; rmmod castor; insmod pollux.ko""")
    assert [(sample.names[0], sample.values.get("name")) for sample in samples] == [
        ("driver_transfer", "n1"), ("driver_transfer", "n2"), *[("castor_leaf", None)] * 2]
    assert tap.run(f"rmmod stacktap; ls {TRACING}/instances").text == ""


@pytest.mark.portable
def test_an_event_that_comes_back_without_its_field_is_not_left_out_in_silence(tap):
    tap.guest.put("/tmp/driver.ko", tap.guest.read("driver.ko").replace(b"cookie", b"wookie"))
    error = tap.run(f"""insmod driver.ko; {insmod(events=f"{IO}/key=cookie/")}; rmmod driver
        insmod /tmp/driver.ko; show $T/last_error""").text
    assert f"{IO} has other fields now" in error and "cookie" in error


@pytest.mark.slow
@pytest.mark.nightly(but="arm-6.12")
def test_tp_printk_prints_no_record_of_ours(built, guest):
    """To print a record of the console's event would take the kernel's lock twice."""
    with closing(Guest(built, qemu.Options(cpus=1, parameters=("tp_printk",)))) as loud:
        samples = Tap(loud).sample("printk:console/fields/", "echo '<1>once' >/dev/kmsg")
        assert "type: " not in loud.dmesg()
    assert "once" in [sample.values["msg"][-4:] for sample in samples]


@pytest.mark.slow(also="CONFIG_PPC32")
def test_every_output_carries_the_values_and_keys(tap, report, perf):  # noqa: F811
    work = "io 1 0 1 'a b;_[k]'; io 2 0 2 'a b;_[k]'; io 3 0 4 /x+0x1; fire plain task 1"
    events = f"{IO}/fields,key=name+CPU,weight=result/,fixture_hit"
    text, sums, capture = tap.run(f"""
        insmod driver.ko; insmod fixture.ko; printf asker >/proc/$$/comm
        {insmod(events=events, user_stack=0, cpus=0)}; taskset -p 1 $$ >/dev/null
        {work}; drain; next; echo count >$T/mode; echo 1 >$T/enable
        {work}; cat $T/folded; next; echo 1 >$T/clear; echo stream >$T/mode
        echo 512 >$T/stack_dump; {work}; {CAPTURE}""").stdout.split(b"\0", 2)
    wanted = {";".join(stack): weight for stack, weight in parse_folded(sums).items()}
    assert sorted((stack.split(";")[2:4], weight) for stack, weight in wanted.items()
                  if stack.startswith(IO)) == [
        (["name=/x+0x1", "CPU=0"], 3), ([r"name=a\x20b\x3b_\x5bk]", "CPU=0"], 3)]
    assert folded(report, text) == folded(report, sums) == wanted
    assert report("--script", "-", stdin=text).stdout == text.decode()

    def heads(script):
        return [line.partition(": ")[2] for line in script.splitlines() if line.startswith("asker")]

    assert heads(report("--script", "-", stdin=capture).stdout) == heads(text.decode())
    assert "\tname=/x+0x1\n" in report("-", stdin=capture).stdout
    assert perf(capture, "script", "--fields", "event,period", "--hide-call-graph").split() == [
        "1", f"{IO}:", "2", f"{IO}:", "3", f"{IO}:", "1", "fixture:fixture_hit:"]


@pytest.mark.slow
def test_fields_are_listed_with_their_types(tap):
    assert tap.run(f"""insmod driver.ko; {insmod()}
        stacktap list -v driver; stacktap list cpu-clock -v; stacktap list -v sys_exit_chdir
        """).text.replace("\n\t", ", ").splitlines() == [
        f"{IO}, s8 result, u64 bytes, u16 flags, void * cookie, char[4] tag, u16[2] pair, "
        "__data_loc char[] name, __data_loc u8[] data",
        "cpu-clock, u64 late_us",
        "syscalls:sys_exit_chdir, const char * filename, long ret, u64 duration_us"]


# Each probe reads the clock for itself, or state that another CPU or an interrupt may change.
# wbt_stat never sets the last two.
MOVING = {"now", "jiffies", "age", "dirtied_when", "rtime", "wtime"}


@pytest.mark.slow(also="CONFIG_KASAN")
@pytest.mark.nightly
@pytest.mark.icount
@pytest.mark.needs(disk=True)
def test_the_values_of_every_tracepoint_are_those_of_tracefs(tap, record_property):
    """By the host's clock, two records of each of lockdep's events make a tick outlast the next."""
    order = "big" if tap.guest.config("CONFIG_CPU_BIG_ENDIAN") else "little"
    text = tap.run(f"""{WORK}
        {insmod(enable=0, user_stack=0, depth=3, buffer_kb=16384)}
        {tap.select_many("*/fields/")}
        cd {TRACING}; echo 0 >tracing_on
        echo 'cd {TRACING}; echo >set_event; echo >set_event_pid; echo 0 >options/event-fork
              echo 1 >tracing_on; echo 1 >options/overwrite; echo 4 >buffer_size_kb' >>/tmp/undo
        echo 0 >options/overwrite   # lockdep's events fill both buffers, and ours keeps the oldest
        echo 32768 >buffer_size_kb; echo 1 >options/event-fork; echo '*:*' >set_event
        (read -r self _ </proc/self/stat; echo $self >set_event_pid; echo $self >$T/pids
         echo 1 >tracing_on; echo 1 >$T/enable; work; echo 0 >$T/enable; echo 0 >tracing_on)
        echo >set_event; cat $T/trace_pipe""", timeout=2 * PATCHING_SECONDS).stdout
    samples = [sample for sample in delivered(parse(text)) if sample.tail]
    assert_sound(tap.guest, samples)
    events = sorted({sample.event for sample in samples})
    *formats, page, raw = tap.run(f"""
        cd {TRACING}/events; for event in {" ".join(events).replace(":", "/")}; do
            cat $event/format; next; done
        sed -n 's/.*char data;.offset:\\(.*\\);.size:\\(.*\\);.signed.*/\\1 \\2/p' header_page; next
        for cpu in ../per_cpu/*; do
            calls nonblock=$cpu/trace_pipe_raw copy=/tmp/raw >/dev/null
        done
        cat /tmp/raw""", timeout=PATCHING_SECONDS).stdout.split(b"\0", len(events) + 1)
    formats = dict(zip(events, map(tracefs.parse_format, map(bytes.decode, formats))))

    theirs = defaultdict(set)
    for record in tracefs.records(raw, sum(map(int, page.split())), tap.target.bits // 8, order):
        theirs[int.from_bytes(record[:2], order), int.from_bytes(record[4:8], order)].add(record)

    def agrees(sample, record):
        values = sample.values
        return all(tracefs.is_shown_as(tracefs.raw_value(field, record, order),
                                       values[field["name"]], field, order)
                   for field in formats[sample.event].fields if field["name"] not in MOVING)

    distinct = {(sample.event, sample.tid, sample.tail): sample for sample in samples}.values()
    assert all(list(sample.values) == [field["name"] for field in formats[sample.event].fields]
               for sample in distinct)
    unmatched = [(sample.event, sample.tail) for sample in distinct if not any(
        agrees(sample, record) for record in theirs[formats[sample.event].id, sample.tid])]
    record_property("figure", f"{len(distinct)} records of {len(events)} events on "
                              f"{tap.target.name} agree with tracefs")
    assert len(events) > 60 and unmatched == []
