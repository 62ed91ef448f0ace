"""What a check reports, and the verdict on several."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from ...display.parts import Figure, Text


@dataclass(frozen=True, eq=False)
class Finding:
    """The outcome of one test. `problem` and `advice` are shown only if it is significant."""

    check: str
    term: str
    p_value: float  # NaN for a plain fact, which has `failed` instead
    problem: str  # a clause that names what would be wrong, such as "the effect of x bends"
    size: str  # a sentence that gives what was seen and where, in the user's units
    _: KW_ONLY
    brief: str = ""  # the same in a few words, for the table
    local: bool = False  # the size is that of the worst of many places
    tiny: bool = False
    weight: float = 1.0  # its share of the false alarms allowed. With none, it repeats the test before it
    of_mean: bool = False  # such faults mimic one another, so the clearest is named first
    of_one_row: bool = False  # its p-value is one row's, and so is rounded in a table
    advice: Sequence[Text] = ()
    figure: Figure | None = None
    failed: bool = False
    part: str = ""
    adjusted: float = np.nan

    @property
    def label(self) -> str:
        name = f"{self.check} ({self.term})" if self.term else self.check
        return f"{self.part}: {name}" if self.part else name

    def significant(self, level: float) -> bool:
        return self.failed or self.adjusted < level

    def flagged(self, level: float) -> bool:
        return self.significant(level) and not self.tiny


class Skipped(NamedTuple):
    check: str
    reason: str  # a clause


Outcome: TypeAlias = Finding | Skipped


def adjust(findings: Sequence[Finding]) -> list[Finding]:
    """Allow for the number of tests, by Holm's weighted method, which holds however they are correlated."""
    tests = [each for each in findings if each.weight and not np.isnan(each.p_value)]
    left, reached, adjusted = sum(each.weight for each in tests), 0.0, {}
    for each in sorted(tests, key=lambda each: each.p_value / each.weight):
        adjusted[each] = reached = min(max(reached, each.p_value * left / each.weight), 1.0)
        left -= each.weight
    for before, each in pairwise(findings):
        if not each.weight:
            adjusted[each] = adjusted[before]
    return [replace(each, adjusted=adjusted.get(each, np.nan)) for each in findings]
