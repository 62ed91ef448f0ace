"""statsmodels' OLS, WLS and GLS, and the other models whose mean is linear."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import PerRow
from ...families import get_family, get_link
from ...model import Model
from ..shared.adoption import Caveats, with_estimate
from .inputs import Inputs
from .results import is_penalised, read

_REMEDY = "Use error sizes and binned residuals."
_CORRELATED = Caveats.of("The errors of this model are correlated", _REMEDY, "likelihood", "distribution", "refit")
_ROBUST = Caveats.of("A robust regression assumes no distribution", _REMEDY, "likelihood", "distribution", "refit")


def read_least_squares(results: Any) -> Model:
    return _read(results, results.model.weights)


def read_gls(results: Any) -> Model:
    sigma = results.model.sigma
    if sigma is None or sigma.ndim == 1:
        return _read(results, 1.0 if sigma is None else 1 / sigma)
    if np.count_nonzero(sigma) == len(sigma):
        return _read(results, 1 / sigma.diagonal())
    model = _read(results, 1 / sigma.diagonal(), _CORRELATED, "correlated errors")
    if is_penalised(results):
        return model
    # The rows' densities do not multiply, but the whitened residuals give the likelihood of them all.
    whitening = results.model.cholsigmainv
    variance = np.mean((whitening @ (model.observed.y - model.distribution.mean)) ** 2)
    loglik = np.log(whitening.diagonal()).sum() - len(sigma) * (np.log(2 * np.pi * variance) + 1) / 2
    model = with_estimate(model, loglik=float(loglik))
    return replace(model, lacks={each: why for each, why in model.lacks.items() if each != "likelihood"})


def read_glsar(results: Any) -> Model:
    return _read(results, 1.0, _CORRELATED, "correlated errors")


def read_robust(results: Any) -> Model:
    return _read(results, 1.0, _ROBUST, "robust regression")


def _read(results: Any, weights: PerRow, caveats: Caveats | None = None, cov_type: str = "model") -> Model:
    inputs = Inputs(results.model, weights)
    # OLS accepts an offset, and then fits without it.
    spec = inputs.spec(get_family("gaussian"), inputs.predictor(get_link("identity"), offset=False))
    observed = spec.observed
    residuals = observed.y - inputs.design.matrix @ np.asarray(results.params, dtype=float)
    spread = np.sqrt(observed.total(observed.weights * residuals * residuals) / observed.nobs)
    shape = {"phi": max(spread, 1e-14 * np.abs(observed.y).max())}
    return read(results, inputs, spec, shape, caveats, cov_type)
