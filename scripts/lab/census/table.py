# SPDX-License-Identifier: GPL-2.0
"""Print a census: a table of figures, and then the places behind them."""

from collections import Counter
from collections.abc import Sequence

from .judge import Place
from .record import EVENTS
from .tally import Tally

HEADS = ("Program", "Stacks", "Frames", "Whole", "Timer", "Calls", "Lost", "Named", "Judged",
         "Wrong", "Reached", "Probe", "Threads", "Longest", "Over")
COMMONEST = 6


def share(part: int, total: int) -> str:
    """Round down, so that only all is 100%."""
    return f"{10000 * part // total / 100:.2f}%" if total else "-"


def mean(total: int, count: int) -> str:
    return f"{total / count:,.0f}" if count else "-"


def row(name: str, tallies: Sequence[Tally]) -> list[str]:
    stacks: Counter[str] = sum((each.stacks for each in tallies), Counter())
    whole: Counter[str] = sum((each.whole for each in tallies), Counter())
    judged = sum(each.judged for each in tallies)
    wrong = sum(each.wrong.total() for each in tallies)
    hits = sum(each.timed.get("hits", 0) for each in tallies)
    return [
        name, f"{stacks.total():,}", mean(sum(each.frames for each in tallies), stacks.total()),
        share(whole.total(), stacks.total()), *(share(whole[event], stacks[event])
                                                for event in EVENTS),
        f"{sum(each.counters.get('lost', 0) for each in tallies):,}",
        share(sum(each.named[True] for each in tallies),
              sum(each.named.total() for each in tallies)), f"{judged:,}",
        f"{wrong:,} ({wrong / judged:.2%})" if wrong else "0" if judged else "-",
        share(sum(each.reached for each in tallies), sum(each.claims for each in tallies)),
        mean(sum(each.timed.get("total", 0) for each in tallies), hits),
        mean(sum(each.timed.get("threads", 0) for each in tallies), hits),
        f"{max(each.timed.get('longest', 0) for each in tallies):,}" if hits else "-",
        f"{sum(each.timed.get('over', 0) for each in tallies) / hits:.2%}" if hits else "-",
    ]


def figures(tallies: Sequence[Tally]) -> list[str]:
    rows = [list(HEADS), *(row(each.program.name, [each]) for each in tallies), row("All", tallies)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    return ["| " + " | ".join((name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]))) + " |"
            for name, *cells in rows]


def memory(tallies: Sequence[Tally]) -> list[str]:
    """The module stays loaded through a pass, so the most that it held covers every program."""
    names = [name for name in ("unwind_rule_bytes", "stack_copy_bytes")
             if name in tallies[-1].counters]
    lines = [f"{name}: at most {max(each.counters.get(name, 0) for each in tallies):,}"
             for name in names]
    if "deferred" in tallies[-1].counters:
        deferred, taken = (sum(each.counters.get(name, 0) for each in tallies)
                           for name in ("deferred", "samples"))
        lines.append(f"deferred: {deferred:,} of {taken:,} samples")
    return lines


def commonest(title: str, places: Counter[tuple[str, Place]]) -> list[str]:
    """Sum the places by function, and show the commonest offset of each."""
    functions: Counter[tuple[str, str, str]] = Counter()
    examples = {}
    for (reason, place), count in reversed(places.most_common()):
        functions[reason, place.path, place.function] += count
        examples[reason, place.path, place.function] = place
    lines = [f"  {count:6}  {examples[key]}: {key[0]}"
             for key, count in functions.most_common(COMMONEST)]
    return [f"{title}, {places.total():,} in all:", *lines] if lines else []


def findings(tally: Tally) -> list[str]:
    name = tally.program.name
    wrong = [f"  {count:6}  {each.callee}: {each.kind}; ours {each.ours or 'none'}, "
             f"the judge's {each.judges or 'none'}" for each, count in tally.wrong.most_common()]
    return [*commonest(f"{name}: walks stopped", tally.stops),
            *([f"{name}: wrong stacks:", *wrong] if wrong else []),
            *commonest(f"{name}: frames not reached", tally.gaps)]


def text(title: str, tallies: Sequence[Tally]) -> str:
    return "\n".join((f"## {title}", "", *(line for each in tallies for line in findings(each)), "",
                      *figures(tallies), "", *memory(tallies), ""))
