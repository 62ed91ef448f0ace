"""Whether the mean is right along each predictor, and along each further column that the user names."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...arrays import Array
from ...display.parts import Text
from ..shared.grouping import Partition, by_level
from ..shared.labels import level_labels
from ..shared.variable import Variable, made_a_factor
from .added import Grouped
from .advice import adding, refit, written
from .clusters import cluster_sums, cluster_test, cluster_tiny
from .finding import Finding, Outcome, Skipped
from .gaps import Gaps
from .link import same_bend_from_link, sole_predictor
from .submodel import Submodel
from .trend import Trend

_MOST_FIXED = 12  # a factor with more levels is tested, and suggested, as a random effect
_MOST_SHOWN = 60
_FITTED = "each value already has an effect of its own"


def mean(sub: Submodel) -> Iterator[Outcome]:
    for name in dict.fromkeys([*sub.variables, *sub.columns]):
        variable = sub.variable(name)
        if variable.numbers is not None:
            yield from _by_number(sub, name, variable.numbers, variable)
        elif _has_own_term(sub, name):
            yield Skipped(f"mean ({name})", _FITTED)
        else:
            yield _by_level(sub, name, variable.values)


def _has_own_term(sub: Submodel, name: str) -> bool:
    """Whether a factor is a term by itself, and not only part of others."""
    alone = [term for term in sub.predictor.design.terms if len(term.factors) == 1] if sub.predictor else []
    return any(name == term.name.replace("`", "") for term in alone) or made_a_factor(name, alone)


def _by_number(sub: Submodel, name: str, numbers: Array, variable: Variable) -> Iterator[Outcome]:
    if not np.isfinite(numbers).any():
        yield Skipped(f"mean ({name})", "it has no values")
        return
    fitted = name in sub.variables and (sub.predictor is not None or sub.model.in_sample)
    trend = Trend(sub, numbers, fitted, variable.shown, variable.roundest)
    if not trend.testable:
        yield Skipped(f"mean ({name})", _FITTED)
        return
    yield Finding(
        "mean",
        name,
        trend.p_value,
        f"the effect of {name} has the wrong shape" if fitted else f"{name} has an effect that the model leaves out",
        trend.sentence(name),
        brief=trend.gap.brief(sub),
        local=True,
        tiny=trend.gap.tiny(sub),
        of_mean=True,
        advice=[_mend(sub, trend, name, fitted)],
        figure=trend.figure(name),
    )
    if fitted and sole_predictor(sub):
        yield from same_bend_from_link(sub, trend.p_value)


def _mend(sub: Submodel, trend: Trend, name: str, fitted: bool) -> Text:
    term = written(sub, name)
    own = [each for each in sub.predictor.design.terms if each.variables == (name,)] if sub.predictor else []
    old, columns = [each.name for each in own], sum(len(each.columns) for each in own)
    if trend.mended_by(trend.simple[0]) and columns <= 1:
        why, added = (f"Let the effect of {name} bend:", f"I({term}**2)") if fitted else (f"Add {name}:", term)
        return refit(sub, why, formula=adding(sub, added))
    if trend.groups.size <= _MOST_FIXED and np.array_equal(*trend.span):
        return refit(sub, f"Give each value of {name} its own effect:", formula=adding(sub, f"C({term})", old))
    curve = f"bs({term}, df={max(6, columns + 3)})"
    return refit(sub, f"Give {name} a {'freer' if columns > 1 else 'smooth'} curve:", formula=adding(sub, curve, old))


def _by_level(sub: Submodel, name: str, values: pd.Series) -> Outcome:
    groups, levels = by_level(values)
    p, tiny, term = (_few_levels if groups.size <= _MOST_FIXED else _many_levels)(sub, groups, written(sub, name))
    if p is None:
        return Skipped(f"mean ({name})", "its levels leave nothing to compare")
    gaps = Gaps.of(sub, groups)
    worst, gap = gaps.worst_group()
    shown = np.sort(gaps.clearest(_MOST_SHOWN))
    title = name if len(shown) == groups.size else f"{name} (the clearest {len(shown)} of {groups.size:,} levels)"
    return Finding(
        "mean",
        name,
        p,
        f"the levels of {name} differ in a way that the model leaves out",
        gap.sentence(sub, f"Where {name} is {level_labels([levels[worst]])[0]!r}"),
        brief=gap.brief(sub),
        local=True,
        tiny=tiny and gap.tiny(sub),
        of_mean=True,
        advice=[refit(sub, f"Add {name}:", formula=adding(sub, term))],
        figure=gaps.each(lambda each: each[shown]).figure(sub, pd.Index(level_labels(levels[shown])), title),
    )


def _few_levels(sub: Submodel, groups: Partition, term: str) -> tuple[float | None, bool, str]:
    _, df, p = Grouped(sub, groups).test(np.eye(groups.size)) if groups.size else (0, 0, 1)
    return p if df else None, True, term


def _many_levels(sub: Submodel, groups: Partition, term: str) -> tuple[float | None, bool, str]:
    sums = cluster_sums(sub, groups.codes, groups.size)
    return cluster_test(sums), cluster_tiny(sub, sums), f"(1 | {term})"
