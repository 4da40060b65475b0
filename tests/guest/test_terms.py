# SPDX-License-Identifier: GPL-2.0
"""EVENT/term,term=value/: what each term does, how a list of them reads, and what is refused."""

import shlex
from errno import E2BIG, EINVAL, ERANGE

import pytest

from samples import delivered, parse_folded, parse_stats
from tap import HIT, IO, assert_adds_up, insmod, writes

pytestmark = pytest.mark.portable

# Each request has its own result. The sizes are 1 to 6.
REQUESTS = ("io 0 0 1 sda1; io -5 0 2 sda2; io 7 0 3 'a b,c/d'; io -2 0 4 mmc; io 1 0 5 sd; "
            "io 9 0 6 x")

FILTERS = {
    "result == -5": [-5],
    "result<0": [-5, -2],
    "result >= -2 && result <= 1": [0, -2, 1],
    "result == 0xfb": [-5],
    "flags & 4": [-2, 1, 9],
    "flags>0x8004": [1, 9],
    "bytes > 0x500000000": [1, 9],
    "result==0 || result==7 && flags==1 || result==9": [0, 9],
    "(result==0 || result==7) && flags!=0x8001": [7],
    "!(result<0 || name~sd*) && !!(result!=9)": [7],
    'name == "a b,c/d"': [7],
    r"name==a\x20b\x2cc\x2fd": [7],
    "name ~ 'sda[2-9]'": [-5],
    'name != "" && tag == sda1': [0],
    "tag ~ *2": [-5],
    "COMM == nobody": [],
    "comm != nobody && pid > 1 && common_pid > 1 && CPU >= 0 && result == 1": [1],
    "result > 0, filter = result < 9": [7, 1],
}


def test_a_filter_keeps_the_hits_that_match_and_the_others_are_no_hits(tap):
    rounds = "\n".join(f"""
        echo {shlex.quote(f"{IO}/fields, filter={text}/")} >$T/events; echo 1 >$T/clear
        echo 1 >$T/enable; {REQUESTS}; drain | sed -n 's/.* result=\\([^ ]*\\).*/\\1/p'
        next; head -n 1 $T/stats; next""" for text in FILTERS)
    parts = tap.texts(f"insmod driver.ko; {insmod(user_stack=0)}\n{rounds}")
    assert {text: list(map(int, results.split()))
            for text, results in zip(FILTERS, parts[0::2])} == FILTERS
    assert parts[1::2] == [f"hits {len(results)}\n" for results in FILTERS.values()]


def test_weight_and_period_multiply_and_leave_other_events_alone(tap):
    samples = tap.sample(f"driver:*/weight=result,period=2,filter=result!=7/,{HIT}",
                         f"insmod driver.ko; {REQUESTS}; io 3 0 1 x; fire plain task 2")
    assert [(sample.event, sample.weight, sample.values) for sample in samples] == [
        (IO, 0, {}), (IO, 2, {}), (IO, 6, {}), (HIT, 1, {}), (HIT, 1, {})]


def test_a_period_of_its_own_overrules_the_setting(tap):
    samples = tap.sample(f"{HIT}/period=5/,fixture:fixture_other",
                         "fire plain task 10; fire other task 4", period=2)
    assert [sample.weight for sample in samples] == [5, 5, 2, 2]


def test_count_mode_sums_by_keys_which_follow_the_threads_name(tap):
    text, counters = tap.parts(f"""
        insmod driver.ko; {insmod(mode="count", user_stack=0)}; printf asker >/proc/$$/comm
        echo '{IO}/fields,key=name+result,weight=flags/' >$T/events
        io 1 0 1 'a;b [c]'; io 1 0 2 'a;b [c]'; io -1 0 4 'a;b [c]'; io 1 0 8 longer_than_that
        echo '{IO}/key=common_pid/' >$T/events; io 1 0 1 x; io 2 0 2 y
        echo 0 >$T/enable; cat $T/folded; echo "pid;common_pid=$$ 1"; next; show $T/stats""")
    *sums, ((_, pid), _) = parse_folded(text).items()
    assert all(stack[-1] == "driver_transfer_[k]" for stack, _ in sums)
    odd = r"name=a\x3bb\x20\x5bc]"
    assert {tuple(name for name in stack if not name.endswith("_[k]")): weight
            for stack, weight in sums} == {
        (IO, "asker", odd, "result=1"): 0x8001 + 0x8002,
        (IO, "asker", odd, "result=-1"): 0x8004,
        (IO, "asker", "name=longer_than_that", "result=1"): 0x8008,
        (IO, "asker", pid): 2}
    assert_adds_up(parse_stats(counters.decode()))


def test_an_event_has_its_own_terms_in_events_and_in_stop_on(tap):
    entries, _ = tap.record(f"""
        insmod driver.ko
        {insmod(events=f"{IO}/fields,filter=result>0/", stop_on=f"{IO}/filter=result<0,period=2/")}
        {REQUESTS}""")
    assert [sample.values["result"] for sample in delivered(entries)] == ["7", "-2"]


def test_the_last_word_that_matches_an_event_gives_its_terms(tap):
    words = {"fixture:*/period=2/": [2], f"fixture:*/period=2/ {HIT}": [1, 1],
             "fixture_hit fixture_h*/period=2/": [2], f"{HIT}/period=2/ fixture_hit//": [1, 1],
             f"{HIT}/period=2/ fixture:* !{HIT}": [], f"{HIT}/period=2/ !{HIT}/period=2/": [],
             f"{HIT}/period=3/ sched_process_hang* fixture_hit/period=2/": [2]}
    parts = tap.texts(f"insmod fixture.ko; {insmod(user_stack=0)}\n" + "\n".join(f"""
        echo '{text}' >$T/events; echo 1 >$T/enable; fire plain task 2
        drain | awk '/{HIT}/ {{ print $5 }}'; next""" for text in words))
    assert {text: list(map(int, part.split())) for text, part in zip(words, parts)} == words


def test_a_match_that_lacks_a_field_is_left_out_with_a_remark(tap):
    remark, text = tap.texts(f"""
        insmod fixture.ko; insmod driver.ko; {insmod(user_stack=0)}
        echo '*r*:*_*i*/key=cookie/' >$T/events; show $T/last_error; next
        fire plain task 1; io 0 0 0 x; drain""")
    assert "are left out" in remark and "has no field 'cookie'" in remark
    assert f"{IO}: cookie=0xc0ffee [key=cookie]\n" in text and HIT not in text


TYPED = (f'{IO}/ fields , filter = name ~ "a b,c/*" || !(tag == \'=x\' && name != ""),'
         f' key = name + CPU /, cpu-clock/period=1000000/\r\n\tfixture_hit/period=3/ sched_wak*//')
READ = (rf'{IO}/fields,filter=name~a\x20b\x2cc\x2f*||!(tag==\x3dx&&name!=""),key=name+CPU/'
        f"\ncpu-clock/period=1000000/\n{HIT}/period=3/\nsched_wak*\n")


def test_a_list_reads_back_as_a_parameter_however_it_was_typed_and_split(tap):
    tap.run(f"insmod fixture.ko; insmod driver.ko; {insmod(enable=0)}")
    cuts = range(1, len(TYPED), 7)
    outcomes = tap.attempt([writes("events", TYPED), writes("events", READ),
                            *(writes("events", TYPED[:cut], TYPED[cut:]) for cut in cuts)])
    assert {(outcome.errno, outcome.setting) for outcome in outcomes} == {(0, READ)}
    assert tap.run("""list=$(tr '\\n' , <$T/events); rmmod stacktap
        insmod stacktap.ko enable=0 events=$list; show $T/events""").text == READ


def test_the_longest_word_and_the_deepest_filter_work(tap):
    tests = "||".join(["result==1"] * 85)
    word = f"{IO}/filter={'(' * 16}{tests}||result==7{')' * 16}||name=="
    word += "x" * (1022 - len(word)) + "/"
    entries, _ = tap.record(f"insmod driver.ko; {insmod()}; echo '{word}' >$T/events; {REQUESTS}")
    assert len(word) == 1023 and len(entries) == 2


REFUSALS = [
    (f"{IO}/filter=sig==9/", EINVAL, "no field 'sig'; it has result, bytes, flags, cookie, tag,"),
    (f"{IO}/weight=size/", EINVAL, "no field 'size'"),
    (f"{IO}/key=name+/", EINVAL, "a field's name at position 27"),
    (f"{IO}/filter=result = 9/", EINVAL, "position 8 of 'result = 9/'"),
    (f"{IO}/filter=result==1 and flags==2/", EINVAL, "position 11"),
    (f"{IO}/filter=(result==1/", EINVAL, "or ) at position 11"),
    (f"{IO}/filter=result&&flags/", EINVAL, "position 7"),
    (f"{IO}/filter=/", EINVAL, "position 1"),
    (f"{IO}/filter=name==/etc/passwd/", EINVAL, "in quotes if it has a slash"),
    (f'{IO}/filter=name=="open/', EINVAL, "closing quote"),
    (f"{IO}/filter=name==\u201cx\u201d/", EINVAL, "not ASCII"),
    (f"{IO}/filter=result==SIGKILL/", EINVAL, "result is a number"),
    (f"{IO}/filter=result~1*/", EINVAL, "~ is for strings"),
    (f"{IO}/filter=name<3/", EINVAL, "name is a string"),
    (f"{IO}/filter=pair==1/", EINVAL, "pair is an array"),
    (f"{IO}/filter=name==a\\x00/", EINVAL, "cannot hold"),
    (f"{IO}/key=name+tag+name/", EINVAL, "name twice"),
    (f"{IO}/weight=name/", EINVAL, "no number"),
    (f"{IO}/field/", EINVAL, "fields, filter=, weight=, key= or period="),
    (f"{IO}/fields", EINVAL, "closing /"),
    (f"{IO}/fields/k", EINVAL, "the word's end"),
    (f"{IO} /fields/", EINVAL, "no space between"),
    (f"{IO}/period=0/", ERANGE, "from 1 to"),
    ("cpu-clock/period=99/", ERANGE, "at least 100000"),
    ("off-cpu/period=2/", EINVAL, "takes no terms"),
    ("no_such:*/filter=a=1/", EINVAL, "position 2"),
    (f"{IO}/key=tag+name+flags+bytes+result/", E2BIG, "at most 4"),
    (f"{IO}/filter={'(' * 17}result==1{')' * 17}/", E2BIG, "16 deep"),
    (f"{IO}/filter=name=={'x' * 256}/", E2BIG, "255 bytes"),
    (f"{IO}/filter={'result==1||' * 92}/", E2BIG, "1023 bytes"),
    (f"driver_io/filter={'result==1||' * 90}name==".ljust(1022, "x") + "/", E2BIG, "full name"),
]


def test_bad_terms_are_refused_with_their_cause_and_change_nothing(tap):
    before = f"{IO}/filter=result==7/\n"
    tap.run(f"insmod driver.ko; {insmod(events=before)}")
    outcomes = tap.attempt(writes("events", f"{word}\n") for word, _, _ in REFUSALS)
    assert [(word, outcome) for (word, code, words), outcome in zip(REFUSALS, outcomes, strict=True)
            if not outcome.refuses(code, words, before)] == []
    entries, _ = tap.record(REQUESTS)
    assert len(entries) == 1
