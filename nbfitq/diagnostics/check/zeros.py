"""Whether there are as many zeros as the model says."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ...display import charts
from ...display.parts import ChartSpec, Figure, Text
from ..shared.family_traits import has_trials
from ..shared.residuals import Residuals
from ..shared.residuals.pictures import qq_plot
from .advice import refit
from .finding import Finding, Outcome, Skipped
from .gaps import TINY_SHARE, count
from .moments import YES_OR_NO
from .submodel import Submodel
from .tails import poisson_tails


def zeros(sub: Submodel) -> Iterator[Outcome]:
    if sub.family.measure == "continuous":
        return
    if sub.binary:
        yield Skipped("zeros", YES_OR_NO)
        return
    seen = sub.observed.total(sub.observed.y == 0)
    expected = max(seen - sub.moments.excess("zeros"), 0.0)
    # Where hardly a zero is expected, the sample has none to learn from, and their number is a Poisson count.
    test = sub.moments.test("zeros") if expected > 0.01 * sub.size else None
    if test is None and expected > 0.01 * sub.size:
        yield Skipped("zeros", "the fit itself settles their number")
        return
    more = test.z > 0 if test else seen > expected
    yield Finding(
        "zeros",
        "",
        test.p_value if test else poisson_tails(seen, expected),
        f"there are too {'many' if more else 'few'} zeros",
        f"The model expected {count(expected)} zeros and saw {seen:,.0f}.",
        brief=f"expected {count(expected)}, saw {seen:,.0f}",
        tiny=(seen - expected if more else expected - seen) < TINY_SHARE * min(expected, sub.size - expected),
        weight=0.5,
        advice=[_mend(sub, more)],
        figure=_figure(sub),
    )


def _mend(sub: Submodel, more: bool) -> Text:
    if sub.family.name == "poisson" and more and not np.ndim(sub.observed.weights):
        return refit(sub, "Counts that vary more also have more zeros:", family="nbinom2")
    if sub.family.measure == "mixed":
        return refit(sub, "Give the zeros a model of their own:", family="delta_gamma")
    response, _, terms = sub.model.formula.partition("~")
    why = "The zeros may come from a process of their own, which a hurdle model allows. See what predicts them"
    if has_trials(sub.family):
        return Text(f"{why}.")
    return refit(sub, f"{why}:", formula=f"I({response.strip()} > 0) ~{terms}", family="binomial")


def _figure(sub: Submodel) -> Figure:
    if sub.family.measure != "counts":
        return qq_plot(sub.residuals)
    caption = "The shaded range holds each count about 19 times in 20."
    return Figure(partial(_small_counts, sub.residuals), "How often each small count occurs", caption=caption)


def _small_counts(residuals: Residuals) -> ChartSpec:
    observed, values = residuals.observed, np.arange(8)
    counts = np.rint(observed.y * observed.weights)
    seen = np.array([observed.total(counts == value) for value in values])
    upto = [
        observed.total(residuals.distribution.cdf(np.full(len(counts), value) / observed.weights)) for value in values
    ]
    expected = np.diff(upto, prepend=0).clip(0)
    reach = 1.96 * np.sqrt(expected * (1 - expected / observed.total(1.0)).clip(0)) + 0.5
    frame = pd.DataFrame({"label": values, "observed": seen, "expected": expected, "upper": expected + reach})
    frame = frame.assign(lower=(expected - reach).clip(0), outside=np.abs(seen - expected) > reach)
    return charts.observed_expected(frame, x_title=observed.name, y_title="Rows")
