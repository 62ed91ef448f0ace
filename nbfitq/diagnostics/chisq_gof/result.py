"""Pearson's chi-squared test of fit, for a binomial model or for the categories of a vector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...display import charts, formats
from ...display.parts import ChartSpec, Figure, KeyFigures, Part, Reading, Stat
from ...display.result import Result
from ...errors import FitqError
from ...model import Model
from ..shared.arguments import (
    binomial_model_on,
    certainty_notes,
    checked_seed,
    given_draw,
    needs_draw,
    prediction_notes,
    refuse_saturated,
    seeded,
)
from ..shared.grouping import Ordering
from ..shared.vectors import is_vector
from ..shared.wording import expected_and_seen, risk_range, share
from .categories import CategoryTest, against_shares
from .osius_rojek import held_out_p, moments


@dataclass(frozen=True, eq=False)
class PearsonTest(Result):
    """What `chisq_gof` found for a model. `expected` and `sd` are those of `chisq` if the model is right."""

    chisq: float
    expected: float
    sd: float
    rss: float
    z_score: float
    p_value: float
    model: Model
    notes: tuple[str, ...]
    _tested: Model  # with any random effects drawn
    _seed: int | None

    title = "Pearson χ² test (Osius–Rojek)"

    def to_frame(self) -> pd.DataFrame:
        """The test, as one row."""
        names = ("chisq", "expected", "sd", "rss", "z_score", "p_value")
        return pd.DataFrame([{name: getattr(self, name) for name in names}])

    def provenance(self) -> Sequence[Mapping[str, object]]:
        return seeded(self.model, self._seed)

    def describe(self) -> Sequence[Part]:
        stats = [
            Stat("χ²", self.chisq),
            Stat("Expected", self.expected, hint=f"SD {formats.number(self.sd)}"),
            Stat("z", self.z_score, "signed", digits=2),
            Stat("p", self.p_value, "p", hint="two-sided"),
        ]
        caption = (
            "Right of zero, outcomes surprise the model more than they should. A bar is about a tenth of the rows."
        )
        return [
            self._reading(),
            KeyFigures(stats),
            Figure(self._chart, "Where χ² comes from, by predicted risk", caption=caption),
        ]

    def _reading(self) -> Reading:
        if np.isinf(self.chisq):
            return Reading("Outcomes occurred that the model calls impossible.", "bad")
        excess = self.chisq / self.expected - 1
        size = (
            f"Squared Pearson residuals are {share(abs(excess))} {'larger' if excess > 0 else 'smaller'} than expected"
        )
        if self.p_value >= 0.05:
            return Reading(f"{size}, which chance can explain ({formats.p_value(self.p_value)}).", "good")
        worst = self._tenths.loc[(np.sign(excess) * self._tenths["excess"]).idxmax()]
        if excess > 0 and np.max(self.model.observed.weights) > 1:
            detail = "The rows vary more than binomial counts do. Look for a missing term, or add a random effect."
        else:
            advice = "Suspect the link or a missing curve." if self.model.in_sample else "See calibration(model)."
            detail = f"The most comes from {expected_and_seen(worst)}. {advice}"
        return Reading(f"{size}, more than chance explains ({formats.p_value(self.p_value)}).", "warning", detail)

    @cached_property
    def _tenths(self) -> pd.DataFrame:
        """The rows in ten groups by predicted risk, and by how much each group's X² exceeds its number of rows."""
        observed, p, variance = (
            self._tested.observed,
            self._tested.distribution.mean,
            self._tested.distribution.variance,
        )
        excess = np.where(variance > 1e-100, (observed.y - p) ** 2 / np.maximum(variance, 1e-100) - 1, 0)
        ordering = Ordering.of(p, observed.counts)
        groups, (low, high) = ordering.groups(ends := ordering.ends(10, "quantile")), ordering.span(ends)
        per_row = {"observed": observed.weights * observed.y, "expected": observed.weights * p, "excess": excess}
        sums = {name: groups.sum(observed.counts * values) for name, values in per_row.items()}
        return pd.DataFrame({"p_lo": low, "p_hi": high, **sums})

    def _chart(self) -> ChartSpec:
        labels = [risk_range(group) for _, group in self._tenths.iterrows()]
        if len(set(labels)) < len(labels):
            labels = [f"{number}: {label}" for number, label in enumerate(labels, 1)]
        tooltips = {"Predictions": "label", "Observed events": "observed", "Expected events": "expected"}
        frame = self._tenths.assign(label=labels, value=self._tenths["excess"])
        return charts.signed_bars(frame, value_title="χ² less the number of rows", tooltips=tooltips)


def chisq_gof(
    x: Any, prob: Any = None, weights: Any = None, *, new_data: Any = None, seed: int = 0
) -> PearsonTest | CategoryTest:
    """Pearson's test of fit, for a binomial model or for a vector of categories.

    For a model, X² is compared with its own mean and variance (Osius and Rojek), which unlike the chi-squared
    distribution is valid for 0/1 rows. For a vector, `prob` gives each category's expected share, as a mapping or in
    sorted order, and `weights` how many observations each value stands for. `seed` is for the draw of any random
    effects, and for the p-value where unlikely outcomes call for simulation.

    >>> import nbfitq as fq, numpy as np
    >>> result = fq.chisq_gof(["a", "b", "c"], {"a": 0.5, "b": 0.3, "c": 0.2}, weights=[40, 30, 30])
    >>> round(result.chisq, 1), result.df, round(result.p_value, 3)
    (7.0, 2, 0.03)
    >>> rng = np.random.default_rng(1)
    >>> x = rng.normal(size=2000)
    >>> data = {"x": x, "y": rng.random(2000) < 1 / (1 + np.exp(1 - x - x**2 / 2))}
    >>> fq.chisq_gof(fq.fit("y ~ x", data, family="binomial")).z_score > 3
    True
    """
    seed = checked_seed(seed)
    if is_vector(x):
        if new_data is not None:
            raise FitqError("new_data is for models. Leave it out for a vector.")
        return against_shares(x, prob, weights, seed)
    model = binomial_model_on(x, new_data, "chisq_gof")
    if prob is not None or weights is not None:
        raise FitqError("prob and weights are for a vector of categories. A model supplies its own, so leave them out.")
    _check(model)
    tested = given_draw(model, seed, whole_design=True) if needs_draw(model) else model
    found = moments(tested)
    if found.variance < 1e-12 * max(found.mean, 1):
        raise FitqError(
            f"Pearson's χ² is {formats.number(found.chisq)} whether or not this model is right, so the test has no "
            "information. That is so when a model is saturated in its factors, or its predictions hardly vary. "
            "Use binned_resid(model, term) to look along a column that the model leaves out."
        )
    sd = found.variance**0.5
    z = (found.chisq - found.mean) / sd
    notes = [*model.notes, *certainty_notes(model), *prediction_notes(model, seed)]
    if simulated := None if model.in_sample else held_out_p(model, found, seed):
        notes.append(f"Unlikely outcomes make χ² skewed, so p comes from simulation (seed={seed}) and not from z.")
    p, used = simulated or float(2 * special.ndtr(-abs(z))), seed if simulated or needs_draw(model) else None
    return PearsonTest(found.chisq, found.mean, sd, found.rss, z, p, model, tuple(notes), tested, used)


def _check(model: Model) -> None:
    model.require("distribution")
    if not model.in_sample:
        if model.spec.has_latent:
            raise FitqError(
                "On new rows, the error in the predicted random effects adds to Pearson's χ² even if the model is "
                "right. Use chisq_gof on the fitted rows, or hoslem_gof or calibration on the new ones."
            )
        return
    if reason := model.why_not("df", "refit"):
        raise FitqError(
            "Pearson's test allows only for plain maximum likelihood; on held-out rows (new_data=) it needs none. "
            f"{reason}"
        )
    refuse_saturated(model, "Pearson's test")
