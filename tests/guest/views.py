# SPDX-License-Identifier: GPL-2.0
"""Run a script under each way of getting user stacks, and list the chains that are wrong."""

import re
from collections import Counter

from dumps import CAPTURE, script_samples
from programs import BARE, SIGNAL, is_chain, of_case
from samples import delivered, parse
from tap import insmod

# What "stacktap record --call-graph dwarf" sets.
DUMP_BYTES = 8192

TRAMPOLINE = re.compile(rf"{BARE}|__default_(rt_)?sa_restorer|__restore(_rt)?")


def without_trampolines(programs, sample):
    """The host shows the code that a signal handler returns to, as a debugger does."""
    names = [programs.name(frame, exact=True) for frame in sample.user]
    return sample._replace(user=tuple(
        frame for frame, name, callee in zip(sample.user, names, ("", *names))
        if not (callee.endswith("handler") and TRAMPOLINE.fullmatch(name))))


def views(tap, programs, report, script, events=SIGNAL):
    """Return the samples of a script by each view's name. The first run finds no rule learnt."""
    text, data = tap.run(f"""
        {insmod(events=events)}
        {script}
        drain; next; echo {DUMP_BYTES} >$T/stack_dump; echo 1 >$T/enable
        {script}
        {CAPTURE}""").stdout.split(b"\0", 1)
    empty = programs.sysroot.with_name("empty")
    empty.mkdir(exist_ok=True)

    def on_host(sysroot):
        script = report("--script", "--sysroot", sysroot, "-", stdin=data).stdout
        return [without_trampolines(programs, sample) for sample in script_samples(script)]

    return {"on the board": delivered(parse(text)),
            "with a dump": on_host(programs.sysroot),
            "with a dump and no files": on_host(empty)}


def describe(programs, sample):
    """Give a stack's names, and where to disassemble its frames."""
    files = {frame.owner: programs.binaries[frame.owner].file for frame in sample.user
             if frame.owner in programs.binaries}
    frames = (name if frame.is_marker else f"{name}@{frame.address:#x}"
              for name, frame in zip(programs.names(sample), sample.user))
    return f"{' < '.join(frames)} in {', '.join(map(str, files.values()))}"


def assert_all(programs, samples, is_right):
    """There are samples, and is_right() accepts the names of each."""
    assert samples, "no samples"
    wrong = [sample for sample in samples if not is_right(programs.names(sample))]
    counts = Counter(f"{sample.comm}: {describe(programs, sample)}" for sample in wrong)
    if wrong:
        raise AssertionError(f"{len(wrong)} of {len(samples)} stacks are wrong or cut:\n" + "".join(
            f"{count:6} x {text}\n" for text, count in counts.most_common(12)))


def assert_cases(programs, seen, cases, is_right=is_chain):
    """In each view, each case's samples are exactly its chains, in order."""
    faults = []
    for view, samples in seen.items():
        for case, chains in cases.items():
            found = of_case(samples, case)
            if len(found) != len(chains):
                faults.append(f"{case}, {view}: {len(found)} samples, and not {len(chains)}")
            faults += [f"{case}, {view}: wanted {' < '.join(chain)}; "
                       f"got {describe(programs, sample)}"
                       for sample, chain in zip(found, chains)
                       if not is_right(programs.names(sample), *chain)]
    if faults:
        raise AssertionError("\n".join(faults))


def without(pattern, names):
    """Drop the innermost frames that match, if any do."""
    while names and re.fullmatch(pattern, names[0]):
        names = names[1:]
    return names
