"""How often a binomial model calls the outcome wrongly, beside a model that knows nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...arrays import total
from ...display import charts, formats
from ...display.disclosure import FEWEST
from ...display.parts import Figure, KeyFigures, Note, Part, Reading, Section, Stat, Table
from ...display.result import Result
from ...errors import FitqError
from ...model import Model
from ...spec.design import INTERCEPT
from ..shared.arguments import binomial_model_on, certainty_notes, spans_intercept
from ..shared.grouping import headcounts
from ..shared.labels import model_label
from ..shared.wording import counted
from .bartlett import bartlett_factor

_THRESHOLD = 0.5 + 1e-9  # a prediction of one half is not above it, whatever its last bits
_TOO_FEW = Note("One outcome is predicted for fewer than five observations. confusion() has the counts.")


@dataclass(frozen=True, eq=False)
class ErrorRate(Result):
    """What `error_rate` found. The three `lrt_` values are NaN, with a note, where there is no such test."""

    error_model: float
    error_null: float
    lrt_chisq: float
    lrt_df: float
    lrt_p: float
    model: Model
    notes: tuple[str, ...]
    _calls: tuple[tuple[float, float], ...]  # for each predicted outcome, the observed events and non-events
    _few_calls: bool  # one of the outcomes is predicted too seldom to show

    @property
    def title(self) -> str:
        return f"Error rate of {model_label(self.model)}"

    def to_frame(self) -> pd.DataFrame:
        """The error rates and the test, as one row."""
        names = ("error_model", "error_null", "lrt_chisq", "lrt_df", "lrt_p")
        return pd.DataFrame([{name: getattr(self, name) for name in names}])

    def confusion(self) -> pd.DataFrame:
        """The number of outcomes of each kind, by what the model predicted."""
        predicted = pd.Index(["event", "no event"], name="predicted")
        return counted(pd.DataFrame(list(self._calls), predicted, ["observed event", "observed no event"]))

    def provenance(self) -> Sequence[Mapping[str, object]]:
        return self.model.provenance()

    def describe(self) -> Sequence[Part]:
        stats = [
            Stat("Model", self.error_model, "percent", hint="called wrongly"),
            Stat("Null model", self.error_null, "percent", hint="called wrongly"),
        ]
        if not np.isnan(self.lrt_p):
            test = Stat("Likelihood ratio χ²", self.lrt_chisq, hint=f"on {self.lrt_df:g} df")
            stats += [test, Stat("p", self.lrt_p, "p")]
        calls = self.confusion().rename(columns=str.capitalize, index=str.capitalize)
        table = _TOO_FEW if self._few_calls else Table(calls, index="Predicted")
        return [
            self._reading(),
            KeyFigures(stats),
            Figure(self._chart, "Outcomes called wrongly", caption="An event is predicted above a probability of 0.5."),
            Section("Predicted against observed", [table], collapsed=True),
        ]

    def _reading(self) -> Reading:
        own, null = formats.percent(self.error_model), formats.percent(self.error_null)
        against = "the same as" if own == null else f"against {null} for"
        text = f"The model calls {own} of outcomes wrongly, {against} the null model."
        detail = []
        if not np.isnan(self.lrt_p):
            verdict = "explain more than chance would" if self.lrt_p < 0.05 else "explain no more than chance could"
            detail.append(f"Its predictors {verdict} ({formats.p_value(self.lrt_p)}).")
        if not all(map(sum, self._calls)):
            side = "above" if sum(self._calls[0]) else "at or below"
            detail.append(f"Every prediction is {side} 0.5, so the error rate says little: see calibration(model).")
        better = self.error_model < self.error_null and self.lrt_p < 0.05
        return Reading(text, "good" if better else "neutral", " ".join(detail))

    def _chart(self) -> dict[str, Any]:
        frame = pd.DataFrame({"label": ["Called wrongly"], "model": self.error_model, "null": self.error_null})
        return charts.paired_bars(
            frame, {"Model": "model", "Null model": "null"}, value_title="Share of outcomes", percent=True
        )


def error_rate(model: Any, *, new_data: Any = None) -> ErrorRate:
    """The share of outcomes called wrongly by predicting an event above 0.5, for the model and for the null model.

    The null model has only an intercept and the offset. The likelihood-ratio test is of all the fixed predictors.

    >>> import nbfitq as fq
    >>> data = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [0, 0, 0, 1, 0, 1, 1, 1]}
    >>> result = fq.error_rate(fq.fit("y ~ x", data, family="binomial"))
    >>> result.error_model, result.error_null, result.lrt_df
    (0.25, 0.5, 1)
    """
    model = binomial_model_on(model, new_data, "error_rate")
    null, notes = model.baseline(), [*model.notes, *certainty_notes(model)]
    try:
        chisq, df = _likelihood_ratio(model, null)
        factor = bartlett_factor(model, null, df)
    except FitqError as error:
        chisq, df, factor = nan, nan, 1.0
        notes.append(f"There is no likelihood-ratio test. {error}")
    if factor > 1:
        notes.append(f"Events are few for so many predictors, so p is for χ² over Bartlett's factor, {factor:.3g}.")
    if model.has_latent and model.in_sample:
        notes.append(
            "The model's error rate uses random effects predicted from these same rows, which flatters it. "
            "The test keeps the random effects in both models."
        )
    calls = _calls(model)
    p = float(special.chdtrc(df, chisq / factor))
    return ErrorRate(_wrong(calls), _wrong(_calls(null)), chisq, df, p, model, tuple(notes), calls, _few_calls(model))


def _calls(model: Model) -> tuple[tuple[float, float], ...]:
    observed, called = model.observed, model.distribution.mean > _THRESHOLD
    events = observed.weights * observed.y
    return tuple(
        (round(observed.total(events * side), 6), round(observed.total((observed.weights - events) * side), 6))
        for side in (called, ~called)
    )


def _few_calls(model: Model) -> bool:
    called, heads = model.distribution.mean > _THRESHOLD, headcounts(model.observed, model.family)
    events = total(called, heads, len(called))
    return any(0 < size < FEWEST for size in (events, total(1.0, heads, len(called)) - events))


def _wrong(calls: Sequence[tuple[float, float]]) -> float:
    return (calls[0][1] + calls[1][0]) / sum(map(sum, calls))


def _likelihood_ratio(model: Model, null: Model) -> tuple[float, float]:
    if not model.in_sample:
        raise FitqError("It is for the rows that a model was fitted to.")
    model.require("likelihood", "df")
    if not spans_intercept(model):
        raise FitqError("The model has no intercept, so the null model is not a special case of it.")
    if model.has_latent:
        latent = [term.name for term in model.spec.predictors[0].latent]
        null = model.refit(model.spec.keeping([INTERCEPT, *latent]), errors=False)
        if not null.converged:
            raise FitqError(f"The model without fixed predictors failed. {null.problems[0]}")
    if (df := model.df - null.df) <= 0:
        raise FitqError("The model has no fixed predictors to test.")
    observed = model.observed
    if min(observed.total(observed.weights * side) for side in (observed.y, 1 - observed.y)) <= df:
        raise FitqError("It needs more events, and more non-events, than the predictors have coefficients.")
    return max(2 * (model.loglik - null.loglik), 0.0), df
