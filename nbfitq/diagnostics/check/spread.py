"""Whether the spread changes with the mean as the family says."""

from collections.abc import Iterator

import numpy as np

from ...display.formats import number
from ...display.parts import Text
from ...families import FAMILIES
from ..shared.family_traits import limits
from ..shared.residuals.pictures import fitted_plot
from .advice import refit
from .dispersion import TINY_RATIO
from .finding import Finding, Outcome, Skipped
from .moments import YES_OR_NO, mean_square
from .submodel import Submodel


def spread(sub: Submodel) -> Iterator[Outcome]:
    if sub.binary:
        yield Skipped("spread", YES_OR_NO)
        return
    if sub.by_mean.size < 2 or (test := sub.moments.test("trend")) is None:
        yield Skipped("spread", "the model has too few distinct predictions")
        return
    low, high = _ratios(sub)
    yield Finding(
        "spread",
        "",
        test.p_value,
        f"the spread {'grows' if test.z > 0 else 'shrinks'} with the mean in a way that the model does not",
        f"The residuals' SD is {number(low, 2)} times the model's among the lowest predictions, and {number(high, 2)} "
        "times among the highest.",
        brief=f"SD × {number(low, 2)} at low means, × {number(high, 2)} at high",
        tiny=bool(low / TINY_RATIO < high < low * TINY_RATIO),
        weight=0.5,
        advice=[_mend(sub, test.z > 0)],
        figure=fitted_plot(sub.residuals),
    )


def _ratios(sub: Submodel) -> list[float]:
    """The root mean square of the standardised residuals in the outer thirds of the predictions."""
    groups, counts, ranks = sub.by_mean, sub.observed.counts, sub.moments.ranks
    # Quantile residuals resist a few wild rows, but understate the spread of small counts.
    each = sub.standardised**2 if sub.family.measure == "counts" else mean_square(*sub.residuals.range)
    squares, sizes = groups.sum(counts * each), groups.sum(counts) * sub.df_resid / sub.size
    thirds = ranks <= max(-1 / 3, ranks[0]), ranks >= min(1 / 3, ranks[-1])
    return [np.sqrt(squares[third].sum() / sizes[third].sum()) for third in thirds]


def _mend(sub: Submodel, grows: bool) -> Text:
    y, (least, greatest) = sub.observed.y, limits(sub.family)
    family = None
    if grows and least < 0 <= y.min():
        family = "gamma" if y.min() > 0 else "tweedie" if np.any(y % 1) else "nbinom2"
    elif not grows and sub.family.measure == "continuous" and (least, greatest) == (0, np.inf):
        family = "tweedie"
    elif sub.plain_counts:
        family = "nbinom2" if grows else "nbinom1"
    if family is None or FAMILIES[family] == sub.family:
        return Text("Look for a missing predictor that matters more at one end, or give the noisier rows less weight.")
    return refit(sub, "Try a family whose variance follows the mean in that way:", family=family)
