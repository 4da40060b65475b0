# SPDX-License-Identifier: GPL-2.0
"""The ring and trace_pipe: order, loss, and the manners of a pipe."""

import errno
import select

import pytest

from samples import LOST, delivered, lost, missed, parse, parse_stats
from stacks import assert_sound, assert_whole
from tap import HIT, OTHER, PATCHING_SECONDS, insmod, printf

SMALLEST_KB = 16

# An idle guest makes up to 400.
IDLE_HITS_A_SECOND = 1000

ESCAPED_NAMES = {
    b"two words": "two words",
    b"line\nbreak": r"line\x0abreak",
    b"tab\tand\rreturn": r"tab\x09and\x0dreturn",
    b"semi;colon": r"semi\x3bcolon",
    b"back\\x41": r"back\x5cx41",
    b"#comment#": r"\x23comment#",
    b" indented": r"\x20indented",
    b"\x1b[2J\x7f": r"\x1b[2J\x7f",
    b"\xff" * 15: r"\xff" * 15,
    b"%s%n 1/1 [000]": "%s%n 1/1 [000]",
}


def numbers(text):
    return [int(word) for word in text.split()]


@pytest.mark.slow
@pytest.mark.parallel
def test_every_hit_is_delivered_or_counted_lost_by_a_slow_reader(tap):
    entries, stats = tap.record(f"""
        insmod fixture.ko; {insmod(events=HIT, buffer_kb=SMALLEST_KB)}
        read_slowly() {{ exec sip 1 7 4096 <$T/trace_pipe >/tmp/read; }}
        bursts() {{ for burst in $(seq 10); do fire $1 task 5000; usleep 50000; done; }}
        spawn read_slowly; reader=$!
        spawn bursts slim; bursts plain; wait $!
        echo 0 >$T/enable; wait $reader; cat /tmp/read""")
    samples = delivered(entries)
    assert len(samples) + lost(entries) == 100000
    assert (stats["hits"], stats["samples"], stats["lost"]) == (100000, len(samples), lost(entries))
    assert lost(entries) > 0
    assert_whole(tap.guest, samples)
    assert {sample.names[:4] for sample in samples} <= {
        ("fixture_leaf", "fixture_inner", "fixture_middle", "fixture_outer"),
        ("fixture_leaf", "fixture_slim_inner", "fixture_slim_middle", "fixture_slim_outer")}
    assert len({sample.names for sample in samples}) <= 2


@pytest.mark.slow
def test_a_full_ring_drops_the_newest_and_reports_the_loss_in_its_place(tap):
    """The first loss has a sample after it, and the second has none."""
    entries, stats = tap.record(f"""
        insmod fixture.ko; {insmod(events="fixture:*", buffer_kb=SMALLEST_KB)}
        taskset -p 1 $$ >/dev/null
        fire slim task 1; fire plain task 999
        exec 3<$T/trace_pipe; dd bs=4k count=8 status=none <&3
        fire other task 1; fire plain task 1000
        echo 0 >$T/enable; cat <&3; exec 3<&-""")
    events = [entry.event for entry in entries]
    middle = events.index(OTHER)
    first, second = entries[:middle], entries[middle + 1:]
    assert first[0].names[1] == "fixture_slim_inner"
    for *kept, loss in (first, second):
        assert {sample.event for sample in kept} == {HIT}
        assert (loss.comm, loss.pid, loss.tid, loss.cpu, loss.event) == ("[lost]", 0, 0, 0, LOST)
        assert loss.frames == ((0, "[lost]", 0, "[stacktap]"),)
        assert loss.weight == 1000 - len(kept)
    assert stats["lost"] == lost(entries)


@pytest.mark.needs(cpus=2)
@pytest.mark.slow
def test_samples_of_all_cpus_are_merged_in_time_order(tap):
    entries, _ = tap.record(f"""
        insmod fixture.ko; {insmod(events=HIT)}
        spawn cat $T/trace_pipe >/tmp/read; reader=$!
        on_cpu() {{
            taskset $1 sh -c 'for i in $(seq 300); do
                echo slim task 2 >/sys/kernel/debug/fixture/fire; done'
        }}
        spawn on_cpu 2; on_cpu 1; wait $!
        on_cpu 2; on_cpu 1
        echo 0 >$T/enable; wait $reader; cat /tmp/read""")
    times = [entry.time_us for entry in entries]
    assert times == sorted(times)
    assert sorted(entry.cpu for entry in entries) == [0] * 1200 + [1] * 1200


@pytest.mark.parallel
def test_the_head_names_the_task_the_cpu_and_the_time(tap):
    last_cpu = tap.target.cpus - 1
    sample, = tap.sample(HIT, f"""
        taskset -p {1 << last_cpu} $$ >/dev/null
        read before _ </proc/uptime; fire plain task 1; read after _ </proc/uptime
        echo $$ $before $after >/tmp/facts""")
    pid, before, after = map(float, tap.guest.read("/tmp/facts").split())
    assert (sample.comm, sample.pid, sample.tid, sample.cpu) == ("sh", pid, pid, last_cpu)
    assert (sample.weight, sample.event) == (1, HIT)
    assert before - 0.01 <= sample.time_us / 1e6 <= after + 0.02


@pytest.mark.slow
def test_a_hostile_task_name_breaks_no_line_and_adds_no_field(tap):
    samples = tap.sample(HIT, "\n".join(
        f'echo -n "$({printf(name)})" >/proc/self/comm; fire slim task 1'
        for name in ESCAPED_NAMES))
    assert [sample.comm for sample in samples] == list(ESCAPED_NAMES.values())


def test_a_reader_blocks_holds_the_pipe_and_ends_when_sampling_stops(tap):
    second_open, unloading, early, status, everything = tap.parts(f"""
        insmod fixture.ko; {insmod(events="fixture:*")}; fire other task 1
        spawn cat $T/trace_pipe >/tmp/read; reader=$!
        until grep -q other /tmp/read; do usleep 20000; done
        calls open=$T/trace_pipe; next
        rmmod stacktap 2>/dev/null || echo refused; next
        fire slim task 1
        until grep -q slim /tmp/read; do usleep 20000; done
        kill -0 $reader; cat /tmp/read; next
        fire wide task 1; echo 0 >$T/enable; fire plain task 1
        wait $reader; echo $?; next
        cat /tmp/read $T/trace_pipe""")
    assert numbers(second_open) == [-errno.EBUSY]
    assert unloading == b"refused\n"
    assert len(parse(early)) == 2
    assert numbers(status) == [0]
    assert [sample.names[1] for sample in parse(everything)] == [
        "fixture_repeat", "fixture_slim_inner", "fixture_wide"]


@pytest.mark.slow
def test_a_sample_that_was_half_read_goes_whole_to_the_next_reader(tap):
    samples = tap.sample(HIT, "fire plain task 2; calls open=$T/trace_pipe read=50 >/tmp/results")
    assert numbers(tap.guest.read("/tmp/results")) == [0, 50]
    assert len(samples) == 2


@pytest.mark.slow
def test_a_read_that_faults_takes_no_sample(tap):
    samples = tap.sample(HIT, """fire plain task 40; echo 0 >$T/enable
        calls open=$T/trace_pipe fault=32768 >/tmp/results""")
    assert numbers(tap.guest.read("/tmp/results")) == [0, -errno.EFAULT]
    assert len(samples) == 40


@pytest.mark.slow
def test_a_snapshot_gives_what_the_pipe_would_and_takes_nothing(tap):
    first, second, piped, rest = tap.run(f"""
        insmod fixture.ko; {insmod(events=HIT, buffer_kb=SMALLEST_KB)}
        fire plain task 300; fire slim task 1; echo 0 >$T/enable
        for file in snapshot.data snapshot.data perf.data snapshot.data; do
            wc -c <$T/$file
        done""").text.split()
    assert first == second == piped and int(rest) < 100 < int(first)

    results = numbers(tap.run("""echo 1 >$T/enable; fire plain task 300; echo 0 >$T/enable
        calls open=$T/snapshot.data read=4096 read=4096 "sh=echo 1 >$T/clear" \\
            read=4096 read=4096""").text)
    assert results[-1] == -errno.ESTALE


@pytest.mark.slow
def test_a_killed_reader_frees_the_pipe(tap):
    samples = tap.sample(HIT, """
        spawn cat $T/trace_pipe; reader=$!
        until_asleep $reader cat; kill -KILL $reader; wait $reader || :
        fire plain task 1""")
    assert len(samples) == 1


@pytest.mark.slow
def test_poll_and_nonblocking_reads_follow_the_ring(tap):
    tap.load(events=HIT)
    fire = "echo slim task 1 >/sys/kernel/debug/fixture/fire"
    steps = [
        ("nonblock=$T/trace_pipe", 0),
        ("poll=0", 0),
        ("read=100", -errno.EAGAIN),
        (f"'sh=(usleep 100000; {fire}) &'", 0),
        ("poll=30000", select.POLLIN),
        ("read=0", 0),
        ("read=10", 10),
        ("poll=0", select.POLLIN),      # the rest of that sample
        ("read=4096", None),
        ("poll=0", 0),
        ("read=100", -errno.EAGAIN),
        ('"sh=(usleep 100000; echo 0 >$T/enable) &"', 0),
        ("poll=30000", None),
        ("read=100", 0),
    ]
    results = numbers(tap.run("calls " + " ".join(step for step, _ in steps)).text)
    assert len(results) == len(steps)
    for (step, wanted), result in zip(steps, results):
        result &= ~select.POLLRDNORM if step.startswith("poll") else ~0
        assert result > 0 if wanted is None else result == wanted, (step, results)


@pytest.mark.slow
def test_the_readers_own_hits_are_sampled_only_on_request(tap):
    def reader_fires(context):
        return (f"echo {context} 1 >/tmp/order; calls nonblock=$T/trace_pipe read=1"
                " replace=/sys/kernel/debug/fixture/fire write=/tmp/order >/dev/null")

    samples = tap.sample(HIT, f"""
        {reader_fires("plain task")}
        {reader_fires("slim hardirq")}
        echo 1 >$T/self
        {reader_fires("wide task")}""")
    assert [(sample.comm, sample.names[1]) for sample in samples] == [
        ("calls", "fixture_slim_inner"), ("calls", "fixture_wide")]


@pytest.mark.icount
def test_sampling_does_not_feed_itself_on_an_idle_guest(tap):
    events = "ipi:*,irq:*,sched:sched_wakeup,sched:sched_switch,workqueue:*,*fault*"
    *rounds, text = tap.parts(f"""
        {insmod(events=events)}
        spawn cat $T/trace_pipe >/tmp/read; reader=$!
        for self in 0 1; do
            echo $self >$T/self
            show $T/stats; next; show /proc/uptime; next; usleep 700000
        done
        show $T/stats; next; show /proc/uptime; next
        echo 0 >$T/enable; wait $reader; cat /tmp/read""")
    hits = [parse_stats(stats.decode())["hits"] for stats in rounds[0::2]]
    seconds = [float(uptime.split()[0]) for uptime in rounds[1::2]]
    for start in (0, 1):
        rate = (hits[start + 1] - hits[start]) / (seconds[start + 1] - seconds[start])
        assert 0 < rate < IDLE_HITS_A_SECOND
    assert_sound(tap.guest, delivered(parse(text)))


@pytest.mark.slow
@pytest.mark.parallel
def test_every_tracepoint_can_be_sampled_at_once(tap):
    entries, stats = tap.record(f"""
        {insmod(enable=0, buffer_kb=8192)}
        {tap.select_many("*")}
        insmod fixture.ko
        echo 1 >$T/enable; fire plain softirq 1; calls; usleep 1000""", timeout=PATCHING_SECONDS)
    samples = delivered(entries)
    assert_sound(tap.guest, samples)
    # In the middle of a switch, ARM's registers belong to neither task's callers.
    assert_whole(tap.guest, [sample for sample in samples if "__switch_to" not in sample.names],
                 share=0.99)
    assert (stats["samples"], missed(stats)) == (len(samples), lost(entries))
    assert {HIT, "sched:sched_switch", "irq:softirq_entry", "timer:hrtimer_start",
            "sched:sched_process_exec"} <= {sample.event for sample in samples}
