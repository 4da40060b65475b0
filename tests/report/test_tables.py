# SPDX-License-Identifier: GPL-2.0
"""Tables, differences, units, and the choice of a stretch of time."""

import re
from xml.etree import ElementTree

import pytest

from capture_writer import FIXED_FIELDS, RAW, Story

pytestmark = pytest.mark.xdist_group("report")

SVG = "{http://www.w3.org/2000/svg}"
TIMER, WAIT = "cpu-clock", "off-cpu"
KERNEL = "([kernel.kallsyms])"


def rows(report, story, *args):
    text = report(*args, "-", stdin=bytes(story)).stdout
    return [" ".join(line.split()) for line in text.splitlines()
            if line and not line.startswith("#  ")]


def mixed():
    story = Story(TIMER, WAIT)
    story.comm("helper", pid=7, tid=8)
    story.tell(TIMER, "main sort sort compare", 5)
    story.tell(TIMER, "main sort", 2)
    story.tell(TIMER, "main parse", 3, tid=8)
    story.tell(WAIT, "main read", weight=4000)
    return story


def test_a_function_counts_once_in_a_stack_and_each_event_has_its_unit(report):
    assert rows(report, mixed(), "--functions") == [
        "# cpu-clock: 10 samples",
        f"50.00% 50.00% 5 5 compare {KERNEL}",
        f"30.00% 30.00% 3 3 parse {KERNEL}",
        f"20.00% 70.00% 2 7 sort {KERNEL}",
        f"0.00% 100.00% 0 10 main {KERNEL}",
        "# off-cpu: 4000 microseconds",
        f"100.00% 100.00% 4000 4000 read {KERNEL}",
        f"0.00% 100.00% 0 4000 main {KERNEL}"]
    assert len(rows(report, mixed(), "--functions", "--top", "1")) == 4


def test_threads_of_one_name_have_a_row_each(report):
    story = mixed()
    story.comm("helper", pid=7, tid=9)
    story.tell(TIMER, "main", 10, tid=9)
    assert rows(report, story, "--threads", "--event", TIMER) == [
        "# cpu-clock: 20 samples", "50.00% 10 7/9 helper", "35.00% 7 7/7 prog",
        "15.00% 3 7/8 helper"]


def test_a_weight_from_a_field_has_that_unit_and_is_not_added_to_hits(report):
    story = Story("block:issue", "cycles", "kmem-live")
    story.event(4, "block:issue", fields=FIXED_FIELDS | RAW)
    for event in story.events:
        story.tell(event, "f", weight=3)
    for values in (" [weight=bytes]", " dev=8 [key=dev] [weight=bytes]", " [weight=late_us]",
                   " [weight=ret]", " [weight=<&>]"):
        story.sample([], event=4, weight=512, values=values)
    assert [row for row in rows(report, story, "--threads") if row[0] == "#"] == [
        "# block:issue: 1024 bytes", "# block:issue: 3 hits", "# block:issue: 512 microseconds",
        "# block:issue: 512 ret", "# block:issue: 512 units", "# cycles: 3 cycles",
        "# kmem-live: 3 bytes"]
    assert "weight=" not in report("--script", "-", stdin=bytes(story)).stdout


def test_a_tracepoint_with_no_system_is_no_hardware_counter(report):
    story = Story("cache-misses", "pelt_se_tp", "r1b", "rcu_dead")
    for event in story.events:
        story.tell(event, "f")
    assert [row for row in rows(report, story, "--threads") if row[0] == "#"] == [
        "# cache-misses: 1 cache-misses", "# pelt_se_tp: 1 hits", "# r1b: 1 r1b",
        "# rcu_dead: 1 hits"]


def test_the_heaviest_stacks_name_a_unit_that_is_no_count(report):
    assert [row for row in rows(report, mixed(), "--top", "1") if row[0] == "#"] == [
        "# cpu-clock: 10 samples, weight 10, the heaviest 1 of 3 stacks",
        "# off-cpu: 1 samples, weight 4000, the heaviest 1 of 1 stacks",
        "# weights are in microseconds"]


def test_a_flame_graph_has_one_unit_and_says_what_it_leaves_out(report):
    done = report("--flamegraph=-", "-", stdin=bytes(mixed()))
    assert "<title>all (10 samples, 100%)" in done.stdout and "read" not in re.findall(
        r"<title>(\w+)", done.stdout)
    assert "off-cpu is left out, as it weighs microseconds and not samples" in done.stderr
    done = report("--flamegraph=-", "--event", WAIT, "-", stdin=bytes(mixed()))
    assert "<title>all (4,000 microseconds, 100%)" in done.stdout and not done.stderr


def profile(scale, **changes):
    story = Story(TIMER)
    for name, count in {"hot": 60, "warm": 25, "slowed": 10, "cool": 5, **changes}.items():
        story.tell(TIMER, f"main {name}_caller {name}", count * scale)
    return story


@pytest.mark.parametrize("scale", [1, 3], ids=["as-long", "longer"])
def test_a_slowdown_is_the_first_row_and_the_reddest_tower(report, tmp_path, scale):
    (tmp_path / "base").write_bytes(bytes(profile(1)))
    now, diff = profile(scale, slowed=35), ("--diff", tmp_path / "base")
    head, first, *_, last = rows(report, now, *diff)
    assert head == f"# cpu-clock: {125 * scale} samples, and 100 in the base"
    assert first == f"+18.00% +18.00% 10 {35 * scale} slowed ([kernel])"
    assert last == f"-12.00% -12.00% 60 {60 * scale} hot ([kernel])"

    svg = ElementTree.fromstring(report("--flamegraph=-", *diff, "-", stdin=bytes(now)).stdout)
    colours = {}
    for group in svg.iter(f"{SVG}g"):
        red, _, blue = map(int, re.findall(r"\d+", group.find(f"{SVG}rect").get("fill")))
        colours[group.findtext(f"{SVG}title").split()[0].removesuffix("_[k]")] = red - blue
    assert max(colours, key=colours.get) == "slowed" and colours["hot"] < 0


def test_a_base_may_be_text_and_may_have_other_threads(report, tmp_path):
    (tmp_path / "base").write_text("cpu-clock;prog;main_[k] 3\ncpu-clock;gone;main_[k] 1\n")
    assert rows(report, mixed(), "--threads", "--event", TIMER, "--diff", tmp_path / "base") == [
        "# cpu-clock: 10 samples, and 4 in the base", "+30.00% 0 3 helper", "-5.00% 3 7 prog",
        "-25.00% 1 0 gone"]


def test_counts_of_text_compare_with_hits_and_are_added_only_with_a_warning(report, tmp_path):
    (tmp_path / "base").write_text("a:b;prog;f_[k] 3\na:c;prog;f_[k] 4096\n")
    story = Story("a:b")
    story.tell("a:b", "f")
    assert rows(report, story, "--threads", "--event=b", "--diff", tmp_path / "base") == [
        "# a:b: 1 counts, and 3 in the base", "+0.00% 3 1 prog"]
    assert "text has no units" in report("--flamegraph=-", tmp_path / "base").stderr


def test_nothing_of_the_base_names_a_frame_of_the_capture(report, tmp_path):
    base, now = Story(TIMER), Story(TIMER)
    base.tell(TIMER, "old")
    now.functions = base.functions
    now.tell(TIMER, "old")
    (tmp_path / "base").write_bytes(bytes(base))
    assert [row.split()[-2] for row in rows(report, now, "--diff", tmp_path / "base")[1:]] == [
        "[unknown]", "old"]


def timed():
    story = Story(TIMER, WAIT)
    for second in range(10, 15):
        story.tell(TIMER, f"at_{second}", seconds=second + 5e-7)
    story.lost(9, time=10**10)
    story.tell(WAIT, "waits", weight=3 * 10**6, seconds=14)
    return story


@pytest.mark.parametrize("args, ticks, waited", [
    (["--time", "11,13"], [11, 12, 13], 2 * 10**6),
    (["--time", " 11.000000:, 13s"], [11, 12, 13], 2 * 10**6),
    (["--time", "12.5,"], [13, 14], 1500000),
    (["--time", ",10.9"], [10], 0),
    (["--last", "1.5"], [13, 14], 1499999),
    (["--last", "1000"], [10, 11, 12, 13, 14], 3 * 10**6),
])
def test_a_stretch_of_time_has_its_samples_and_its_part_of_a_wait(report, tmp_path, args, ticks,
                                                                  waited):
    (tmp_path / "file").write_bytes(bytes(timed()))
    for source in ("-", tmp_path / "file"):
        done = report("--folded", *args, source, stdin=bytes(timed()))
        assert done.stdout == "".join(f"{TIMER};prog;at_{tick}_[k] 1\n" for tick in ticks) + (
            f"{WAIT};prog;waits_[k] {waited}\n" if waited else "")
        assert done.stderr.count("9 samples were lost") == (10 in ticks)


def test_a_loss_that_is_told_after_a_stretch_may_belong_to_it(report):
    story = timed()
    story.lost(400, time=15 * 10**9)
    done = report("--time", "11,14", "-", stdin=bytes(story))
    assert "up to 400 samples were lost" in done.stderr


@pytest.mark.parametrize("option", ["--last=1", "--time=1,", "--timeline=-"])
def test_folded_stacks_have_no_times(report, option):
    done = report(option, "-", stdin=b"cpu-clock;prog;main_[k] 3\n", check=False)
    assert (done.returncode, done.stdout) == (1, "") and "have no times" in done.stderr


IDLE = ("ret_from_fork kthread worker_thread schedule __schedule",
        "ret_from_fork kthread rcu_gp_kthread rcu_gp_fqs_loop schedule_timeout schedule __schedule",
        "ret_from_fork .kthread .smpboot_thread_fn.isra.0 .schedule .__schedule",
        "ret_from_fork kthreadd schedule __schedule __switch_to")
BUSY = ("ret_from_fork kthread worker_thread process_one_work msleep schedule __schedule",
        "ret_from_fork kthread kjournald2 commit_transaction schedule __schedule",
        "ret_from_fork kthread worker_thread", "sys_pause schedule __schedule")


def test_no_idle_leaves_out_only_what_has_nothing_to_do(report):
    story = Story(WAIT)
    story.comm("swapper/1", pid=0)
    story.tell(WAIT, "do_idle", pid=0, weight=1000)
    story.tell(WAIT, "", weight=0)
    for stack in IDLE + BUSY:
        story.tell(WAIT, stack, weight=100 if stack in IDLE else 1)
    folded = report("--folded", "-", stdin=bytes(story)).stdout.encode()
    for capture in (story, folded):
        assert rows(report, capture, "--threads", "--no-idle")[0] == "# off-cpu: 4 microseconds"
