"""On rows that a model was not fitted to: whether its predictions are off, overall or along a predictor."""

from collections.abc import Iterator

import numpy as np

from ...display.parts import Text
from ...spec import Matrix
from ..shared.grouping import by_level
from .added import Grouped, p_value
from .finding import Finding, Outcome
from .gaps import worst_level
from .scores import Directions
from .submodel import Submodel, level_and_strength
from .trend import Trend

_REFIT = "Refit the model to rows like these"
_MOST_LEVELS = 200


def level(sub: Submodel) -> Iterator[Outcome]:
    """Too high or low, or too bold or timid."""
    if sub.model.in_sample or not sub.rank:
        return
    line = Directions(sub.scores, {sub.parameter: level_and_strength(sub.eta)})
    change, trend = line.inverse @ line.score, Trend(sub, sub.distribution.mean, fitted=False)
    p = p_value(sub, line.score @ change, line.rank, lambda: line.moves(change), sub.estimation_error)
    whole = trend.gaps.each(lambda values: values.sum())
    yield Finding(
        "calibration",
        "",
        p,
        "the predictions are off on these rows",
        f"{whole.sentence(sub, 'Overall')} {trend.sentence('the prediction')}",
        brief=trend.gap.brief(sub),
        local=True,
        tiny=trend.gap.tiny(sub) and whole.tiny(sub),
        of_mean=True,
        of_new_rows=True,
        advice=[Text(f"{_REFIT}, or rescale it by the slope and intercept from calibration().")],
        figure=trend.figure("the prediction"),
    )


def shifts(sub: Submodel) -> Iterator[Outcome]:
    """Whether the effect of each predictor is what it was, whatever has happened to the overall level."""
    if sub.model.in_sample or sub.predictor is None:
        return
    constant = Directions(sub.scores, {sub.parameter: Matrix.of(np.ones((len(sub.eta), 1)))})
    for name in sub.variables:
        if found := _shift(sub, name, constant):
            yield found


def _shift(sub: Submodel, name: str, constant: Directions) -> Finding | None:
    variable = sub.variable(name)
    if variable.numbers is None:
        groups, levels = by_level(variable.values)
        if groups.size > _MOST_LEVELS:
            return None
        patterns, (gap, size, figure) = np.eye(groups.size), worst_level(sub, name, groups, levels)
    else:
        trend = Trend(sub, variable.numbers, False, variable.shown, variable.roundest)
        groups, patterns = trend.groups, trend.line[:, None]
        gap, size, figure = trend.gap, trend.sentence(name), trend.figure(name)
    _, df, p = Grouped(sub, groups, constant).test(patterns, sub.estimation_error)
    found = Finding(
        "shift",
        name,
        p,
        f"the effect of {name} is different in these rows",
        size,
        brief=gap.brief(sub),
        local=True,
        tiny=gap.tiny(sub),
        weight=0.5,
        of_mean=True,
        of_new_rows=True,
        advice=[Text(f"{_REFIT}. Rescaling the predictions would not mend this.")],
        figure=figure,
    )
    return found if df else None
