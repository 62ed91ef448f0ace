"""Turning another library's estimates into a model, and recording what such a model cannot supply."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...arrays import Array, PerRow
from ...engine import Known, adopt
from ...errors import FitqError
from ...model import Ability, Model
from ...spec import Spec


@dataclass(frozen=True)
class Caveats:
    """How a fit departs from plain maximum likelihood. Where it can be refitted, its refits depart in the same way."""

    lacks: Mapping[Ability, str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()

    def __or__(self, other: "Caveats") -> "Caveats":
        return Caveats({**other.lacks, **self.lacks}, self.remarks + other.remarks)

    @classmethod
    def of(cls, cause: str, remedy: str, *abilities: Ability) -> "Caveats":
        effects = {
            "likelihood": "it has no likelihood or AIC",
            "df": "it has no count of parameters for AIC or for tests",
            "distribution": "tests that rely on the distribution of each response do not apply",
            "refit": "it cannot be fitted again here, or tested as a maximum-likelihood fit",
        }
        return cls({each: f"{cause}, so {effects[each]}. {remedy}" for each in abilities}, (f"{cause}.",))


PENALISED = Caveats.of("The fit is penalised", "Judge it on new data, or fit it without a penalty.", "df", "refit")
QUASI = Caveats.of(
    "The fit is by quasi-likelihood",
    "For those, fit a family with a spread of its own, such as nbinom1, nbinom2 or tweedie.",
    "likelihood",
    "distribution",
)
FRACTIONAL = Caveats.of(
    "The response is not made of whole counts",
    "Give the trials or exposure as weights, or use a family for amounts.",
    "likelihood",
    "distribution",
)


def adopted(spec: Spec, coefficients: Array, source: str, caveats: Caveats, **known: Any) -> Model:
    """The model with each predictor's coefficients in turn, and any `shape` and `loadings`.

    Off the maximum, it has no covariance.
    """
    refuse_failed(coefficients, source)
    if spec.family.outside(spec.observed.y, spec.observed.weights).any():
        caveats |= FRACTIONAL
    at_maximum = "refit" not in caveats.lacks
    ends = np.cumsum([len(each.design.names) for each in spec.predictors])
    by_parameter = dict(zip((each.parameter for each in spec.predictors), np.split(coefficients, ends), strict=False))
    model = Model.of(spec, adopt(spec, Known(by_parameter, **known), at_maximum=at_maximum))
    return labelled(model if at_maximum else with_covariance(model, None), source, caveats)


def refuse_failed(estimates: Array, source: str) -> None:
    if not np.isfinite(estimates).all():
        raise FitqError(
            f"The {source} fit failed: its estimates are not finite. Rescale the predictors, or simplify it."
        )


def labelled(model: Model, source: str, caveats: Caveats) -> Model:
    inherited: dict[Ability, str] = {
        each: why for each, why in caveats.lacks.items() if each in ("likelihood", "distribution")
    }
    return replace(model, source=source, lacks=caveats.lacks, inherited=inherited, remarks=caveats.remarks)


def with_estimate(model: Model, **changes: Any) -> Model:
    return replace(model, estimate=replace(model.estimated, **changes))


def with_covariance(model: Model, covariance: Array | None, cov_type: str = "model", test_df: float = np.inf) -> Model:
    """The model with another covariance of its coefficients, or none. The shape's interval does not outlast that."""
    if covariance is None:
        covariance = np.full_like(model.estimated.covariance, np.nan)
    estimate = model.estimated.with_covariance(covariance, cov_type, test_df)
    return replace(model, estimate=replace(estimate, shape_sd={}))


def confirmed(model: Model, theirs: Array, rounding: PerRow = 0.0) -> Model:
    """The model, once its means are seen to be those that the other library predicts."""
    ours, theirs = model.distribution.mean, np.asarray(theirs, dtype=float)
    if not np.all(np.abs(ours - theirs) <= 1e-5 * np.abs(theirs).max() + rounding):
        raise FitqError(
            f"The predictions of this {model.source} model are not those that its coefficients give, so it has some "
            "feature that nbfitq cannot read. Pass its predictions to nbfitq.from_predictions."
        )
    return model
