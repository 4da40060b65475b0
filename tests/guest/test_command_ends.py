# SPDX-License-Identifier: GPL-2.0
"""However a recording ends, and whatever runs beside it, it stops and nothing is destroyed."""

import pytest

from tap import HIT, OTHER
from test_command import firing, folded, on_one_target, play, weight

FIRE_AND_SLEEP = "sh -c 'echo plain task 5 >$FIRE; echo $$ >ready; exec sleep 1000'"
SMALL_DISK = "mkdir small; mount -t tmpfs -o size=4k none small; echo umount /tmp/small >>undo"


@on_one_target
@pytest.mark.parametrize("signal, status", [("TERM", 143), ("HUP", 129)])
def test_a_signal_to_record_alone_ends_its_command_and_its_capture(tap, report, signal, status):
    _, before, said, capture, after = play(
        tap, "insmod $STACKTAP_MODULE", "settings",
        f"spawn stacktap record -e {HIT} -- {FIRE_AND_SLEEP} 2>said; await test -s ready\n"
        f"kill -{signal} $!; status wait $! >>said; cat said", "cat perf.data", "settings")
    assert said.endswith(f"wrote perf.data\nstatus {status}\n")
    assert weight(folded(report, capture)) == 5
    assert after == before


@on_one_target
def test_sampling_stops_and_the_reader_leaves_when_record_is_killed(tap, report):
    enable, capture, _ = play(
        tap, f"spawn stacktap record -e {HIT} -- {FIRE_AND_SLEEP}; await test -s ready\n"
             "cat ready >>jobs; kill -KILL $!; await sh -c \": <$T/trace_pipe\"; cat $T/enable",
        "cat perf.data", "await rmmod stacktap")
    assert enable == "0\n"
    assert weight(folded(report, capture)) == 5


@on_one_target
@pytest.mark.nightly
def test_a_signal_ends_a_recording_whose_pipe_has_stalled(tap, report):
    said, capture, _ = play(
        tap, f"mkfifo pipe; exec 7<>pipe\nspawn stacktap record -e {HIT} -o pipe -- sh -c "
             "'echo plain task 2000 >$FIRE; echo >ready; exec sleep 1000' 2>said 7<&-\n"
             "await test -s ready; kill $!; status wait $! >>said; cat said",
        "exec 8<pipe 7<&-; cat <&8", "rmmod stacktap")
    assert "cannot write all" in said and said.endswith("status 1\n")
    assert 100 < weight(folded(report, capture)) < 2000


@on_one_target
@pytest.mark.parametrize("mode", ["flight", "count"])
def test_a_recording_outlasts_a_full_disk(tap, report, mode):
    work = "sh -c 'for i in $(seq 50); do printf $i >/proc/$$/comm; echo plain task 2 >$FIRE; done'"
    recorded, saved, again, capture = play(
        tap, f"{SMALL_DISK}\n"
             f"status stacktap record -e {HIT} -s mode={mode} -o small/data -- {work}",
        "status stacktap save small/data", "status stacktap save data", "cat data")
    assert "'stacktap save FILE' still gets all" in recorded and recorded.endswith("status 1\n")
    assert "save it elsewhere" in saved and saved.endswith("status 1\n")
    assert again.endswith("status 0\n")
    assert weight(folded(report, capture)) == 100


@on_one_target
def test_two_recordings_at_once_both_work(tap, report):
    def record(name, other, count):
        return (f"stacktap record -e {HIT} -o {name} -- sh -c ': >{name}.ready; "
                f"until [ -e {other}.ready ]; do usleep 10000; done; "
                f"echo plain task {count} >$FIRE'")

    _, before, _, first, second, after = play(
        tap, "insmod $STACKTAP_MODULE", "settings",
        f"{record('a', 'b', 3)} & {record('b', 'a', 4)}; wait $!", "cat a", "cat b", "settings")
    assert [weight(folded(report, capture)) for capture in (first, second)] == [3, 4]
    assert after == before


@on_one_target
def test_a_second_recording_is_refused_the_file_of_one_under_way(tap, report):
    _, said, capture = play(
        tap, "insmod $STACKTAP_MODULE",
        f"spawn stacktap record -e {HIT} -s mode=flight -- {FIRE_AND_SLEEP}; await test -s ready\n"
        f"status stacktap record -e {HIT} -- true; kill $!; wait $! || :", "cat perf.data")
    assert "another stacktap is writing to perf.data; name another file\nstatus 1\n" in said
    assert weight(folded(report, capture)) == 5


@on_one_target
def test_a_filter_whose_process_has_exited_is_left_alone(tap):
    before, said, after = play(
        tap, "insmod $STACKTAP_MODULE; sh -c 'echo $$ >$0/pids' $T; settings",
        f"status stacktap record -e {HIT} -- {firing(2)}", "settings")
    assert said.startswith("stacktap: 2 samples, 0 lost;") and said.endswith("status 0\n")
    assert after == before and "pids:*" not in before


@on_one_target
def test_record_and_save_take_an_instance_by_name(tap, report):
    _, busy, saved, capture, used, listed, missing = play(
        tap, f"insmod $STACKTAP_MODULE events={OTHER}; echo box >$T/instances\n"
             f"echo {HIT} >$T/instance/box/events; fire plain task 3",
        "status stacktap record -i box -- true", "status stacktap save -i box data", "cat data",
        "stacktap record --instance=box -F 77 -- cat $T/instance/box/frequency\n"
        "stacktap record -i new -- cat $T/instances", "cat $T/instances $T/enable",
        "status stacktap save -inone data")
    assert "'stacktap save -i box FILE' stops and saves it" in busy
    assert saved.endswith("status 0\n") and weight(folded(report, capture)) == 3
    assert (used, listed) == ("77\nbox\nnew\n", "box\n1\n")
    assert "no instance 'none'" in missing
