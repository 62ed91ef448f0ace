"""What all of statsmodels' results share."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Shape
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


def departures(results: Any, own: bool) -> Caveats:
    """How the way of fitting, which any kind of model may have had, departs from maximum likelihood.

    `own` is whether the reader keeps the covariance that was asked for.
    """
    if is_penalised(results):
        return PENALISED
    if hasattr(results, "k_constr"):
        return _CONSTRAINED
    if not own and (kind := requested(results)):
        return Caveats(remarks=(f"Standard errors and tests here rest on the model, not on its {kind} covariance.",))
    return Caveats()


def read(
    results: Any,
    inputs: Inputs,
    spec: Spec,
    shape: Shape | None = None,
    caveats: Caveats | None = None,
    cov_type: str = "model",
) -> Model:
    """A model with one linear predictor. `cov_type` names statsmodels' default covariance, if that is not ours."""
    params, constraints = np.array(results.params, dtype=float), getattr(results, "k_constr", 0)
    caveats = (caveats or Caveats()) | departures(results, own=True)
    model = adopted(spec, params[: len(inputs.design.names)], source_of(results), caveats, shape=shape or {})
    if (requested(results) or cov_type != "model" or constraints) and not is_penalised(results):
        model = with_their_covariance(model, results, cov_type)
    if constraints:
        model = with_estimate(model, rank=model.estimates[0].rank - constraints, df=model.estimates[0].df - constraints)
    if model.problems and not model.estimates[0].separated and claims_convergence(results):
        changed = "statsmodels reported convergence, so check also that its arrays were not changed after the fit."
        model = replace(model, remarks=(*model.remarks, changed))
    return confirmed(model, inputs.own(results.model.predict(params)))


def claims_convergence(results: Any) -> bool:
    return bool(np.all((getattr(results, "mle_retvals", None) or vars(results)).get("converged", True)))
