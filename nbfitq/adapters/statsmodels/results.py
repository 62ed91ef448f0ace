"""What all of statsmodels' results share."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array, Values
from ...model import Model
from ...spec import Spec
from ..shared.adoption import PENALISED, Caveats, adopted, confirmed, with_estimate
from .covariance import requested, with_their_covariance
from .inputs import Inputs

_CONSTRAINED = Caveats.of("The coefficients were fitted under constraints", "Build them into the formula.", "refit")


def source_of(results: Any) -> str:
    return f"statsmodels {type(results.model).__name__}"


def is_penalised(results: Any) -> bool:
    kind = type(results).__name__
    mixed_in = hasattr(results.model, "penal") and type(results.model).__name__ != "GLMGam"
    return kind.startswith(("Regularized", "L1")) or getattr(results, "regularized", False) or mixed_in


def departures(results: Any) -> Caveats:
    """How the way of fitting, which any kind of model may have had, departs from maximum likelihood."""
    if is_penalised(results):
        return PENALISED
    return _CONSTRAINED if hasattr(results, "k_constr") else Caveats()


def read(
    results: Any,
    inputs: Inputs,
    spec: Spec,
    shape: Values | None = None,
    caveats: Caveats | None = None,
    cov_type: str = "model",
    places: Array | None = None,
) -> Model:
    """The model, once its means are seen to be statsmodels' own."""
    model = unconfirmed(results, spec, shape, caveats, cov_type, places)
    return confirmed(model, inputs.own(results.model.predict(np.array(results.params, dtype=float))))


def unconfirmed(
    results: Any, spec: Spec, shape: Values | None, caveats: Caveats | None, cov_type: str, places: Array | None
) -> Model:
    """`cov_type` names statsmodels' default covariance, if that is not ours.

    `places` are where the coefficients lie among its parameters, if they are not the first.
    """
    places = np.arange(sum(len(each.design.names) for each in spec.predictors)) if places is None else places
    params, constraints = np.array(results.params, dtype=float), getattr(results, "k_constr", 0)
    caveats = (caveats or Caveats()) | departures(results)
    model = adopted(spec, params[places], source_of(results), caveats, shape=shape or {})
    if (requested(results) or cov_type != "model" or constraints) and not is_penalised(results):
        model = with_their_covariance(model, results, cov_type, places)
    if constraints:
        model = with_estimate(model, rank=model.estimated.rank - constraints, df=model.estimated.df - constraints)
    if model.problems and not model.estimated.separated and claims_convergence(results):
        changed = "statsmodels reported convergence, so check also that its arrays were not changed after the fit."
        model = replace(model, remarks=(*model.remarks, changed))
    return model


def claims_convergence(results: Any) -> bool:
    return bool(np.all((getattr(results, "mle_retvals", None) or vars(results)).get("converged", True)))
