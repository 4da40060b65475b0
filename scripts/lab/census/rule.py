# SPDX-License-Identifier: GPL-2.0
"""What a compiler's tables say about one address, whichever kind of table they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Rule:
    """The CFA is the caller's SP. A register that is not listed keeps its value."""

    function: range
    since: int      # the first address for which the rule holds
    base: int       # the CFA is this register plus the offset
    offset: int
    returns: int    # the register that holds the return address, once all are restored
    saved: Mapping[int, int] = field(default_factory=dict)  # on the stack, at the CFA plus this
    moved: Mapping[int, int] = field(default_factory=dict)  # in this other register
    keeps_others: bool = True   # Go's table says nothing of the registers that it does not list
    calls_only: bool = False    # the table is not meant for prologues and epilogues
