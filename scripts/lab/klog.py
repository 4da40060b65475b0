# SPDX-License-Identifier: GPL-2.0
"""Recognise a kernel's complaints in its log."""

import re

COMPLAINT = re.compile("|".join((
    r"\bWARNING:(?! nvram)",    # WARN(), lockdep and RCU, but not the blank NVRAM of pseries
    r"\bBUG\b",                 # also KASAN, soft lock-ups and sleeping while atomic
    r"\bUBSAN:",
    r"\bOops\b",
    r"Internal error:",
    r"Unable to handle kernel",
    r"Unhandled fault:",
    r"Kernel panic",
    r"\bINFO: ",                # RCU stalls, hung tasks and lockdep
    r"suspected memory leak",
    r"invoked oom-killer",
    r"\b(Call [Tt]race|Backtrace):",
    r"unwind_backtrace from show_stack",
)))


def complaints(log: str) -> list[str]:
    return [line for line in log.splitlines() if COMPLAINT.search(line)]
