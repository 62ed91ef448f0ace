"""Whether the effect of one predictor depends on another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from ...arrays import Array
from ...display import charts
from ...display.parts import ChartSpec, Figure
from ..shared.grouping import Ordering, Partition, as_numbers, by_level
from .added import Grouped
from .advice import adding, refit, written
from .finding import Finding, Outcome, Skipped
from .gaps import Gaps
from .submodel import Submodel
from .trend import shown_as, span_in_words

_MOST_PREDICTORS, _MOST_LEVELS = 6, 12
_RANKS = ("lowest", "low", "middle", "high", "highest")


@dataclass(frozen=True, eq=False)
class Margin:
    """A predictor in a few groups, with their names and the contrasts between them."""

    name: str
    groups: Partition
    labels: list[str]
    contrasts: Array
    ranked: bool = False

    @property
    def short(self) -> list[str]:
        return [f"{self.name} {label}" for label in (_RANKS if self.ranked else self.labels)]


def interaction(sub: Submodel) -> Iterator[Outcome]:
    if sub.predictor is None or len(sub.variables) < 2:
        return
    if len(sub.variables) > _MOST_PREDICTORS:
        yield Skipped("interaction", f"it is tried for up to {_MOST_PREDICTORS} predictors")
        return
    margins, joined = filter(None, (_margin(sub, name) for name in sub.variables)), sub.predictor.design.terms
    pairs = [(a, b) for a, b in combinations(margins, 2) if not any({a.name, b.name} <= {*t.variables} for t in joined)]
    tests = [(p, a, b) for a, b in pairs if (p := _test(sub, a, b)) is not None]
    if not tests:
        return
    p, a, b = min(tests, key=lambda test: test[0])
    gaps = Gaps.of(sub, _cells(a, b))
    worst, gap = gaps.worst_group()
    first, second = divmod(worst, b.groups.size)
    yield Finding(
        "interaction",
        f"{a.name}:{b.name}",
        min(len(tests) * p, 1.0),
        f"the effect of {a.name} depends on {b.name}",
        gap.sentence(sub, f"Where {a.name} is {a.labels[first]} and {b.name} is {b.labels[second]}"),
        brief=gap.brief(sub),
        local=True,
        tiny=gap.tiny(sub),
        weight=0.5,
        of_mean=True,
        advice=[refit(sub, "Add their interaction:", formula=adding(sub, f"{_term(sub, a)}:{_term(sub, b)}"))],
        figure=Figure(partial(_chart, gaps, a.short, b.short, sub.observed.name), "The clearest gaps"),
    )


def _margin(sub: Submodel, name: str) -> Margin | None:
    values = sub.variable(name)
    numbers = None if sub.is_factor(name) else as_numbers(values)
    if numbers is None:
        groups, levels = by_level(values)
        few = 1 < groups.size <= _MOST_LEVELS
        return Margin(name, groups, [str(level) for level in levels], np.eye(groups.size)[:, 1:]) if few else None
    ordering = Ordering.of(numbers, sub.observed.counts)
    if len(ends := ordering.ends(len(_RANKS))) < 2:
        return None
    groups, spans = ordering.groups(ends), np.transpose(ordering.span(ends))
    centres = groups.sum(sub.observed.counts * numbers) / groups.sum(sub.observed.counts)
    labels = [span_in_words(shown_as(values)(span), k == 0, k == len(ends) - 1) for k, span in enumerate(spans)]
    return Margin(
        name, groups, labels, ((centres - centres.mean()) / np.ptp(centres))[:, None], len(ends) == len(_RANKS)
    )


def _cells(a: Margin, b: Margin) -> Partition:
    size, known = a.groups.size * b.groups.size, (a.groups.codes < a.groups.size) & (b.groups.codes < b.groups.size)
    return Partition(np.where(known, a.groups.codes * b.groups.size + b.groups.codes, size), size)


def _test(sub: Submodel, a: Margin, b: Margin) -> float | None:
    """The products of the contrasts, less what each predictor explains alone."""
    grouped = Grouped(sub, _cells(a, b))
    alone = np.hstack(
        [np.eye(a.groups.size).repeat(b.groups.size, 0), np.tile(np.eye(b.groups.size), (a.groups.size, 1))]
    )
    _, df, p = grouped.test(grouped.left_by(alone, np.kron(a.contrasts, b.contrasts)))
    return p if df else None


def _chart(gaps: Gaps, first: list[str], second: list[str], response: str) -> ChartSpec:
    cells = gaps.clearest(6)
    labels = [f"{first[cell // len(second)]}, {second[cell % len(second)]}" for cell in cells]
    means = {name: getattr(gaps, name)[cells] / gaps.importance[cells] for name in ("observed", "expected")}
    series = {"Observed": "observed", "Expected": "expected"}
    return charts.paired_bars(pd.DataFrame({"label": labels, **means}), series, value_title=f"Mean {response}")


def _term(sub: Submodel, margin: Margin) -> str:
    term = written(sub, margin.name)
    return f"C({term})" if f"C({term})" in sub.model.formula else term
