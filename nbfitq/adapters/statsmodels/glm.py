"""statsmodels' GLM, and GEE, which is built on it."""

from typing import Any

import numpy as np

from ...errors import FitqError
from ...families import Family, Link, get_family, get_link
from ...families.power_variance import PowerVariance
from ...model import Model
from ..shared.adoption import QUASI, Caveats
from ..shared.families import power_family
from .covariance import QUASI_LIKELIHOOD, has_fixed_scale, has_trials
from .inputs import Inputs
from .results import read

_LINKS = {
    "Logit": "logit",
    "Probit": "probit",
    "CLogLog": "cloglog",
    "LogLog": "loglog",
    "Cauchy": "cauchit",
    "Log": "log",
    "LogC": "logc",
}
_POWER_LINKS = {1: "identity", 0.5: "sqrt", -1: "inverse", -2: "inverse_squared"}
_POWERS = {"Gaussian": 0, "Gamma": 2, "InverseGaussian": 3}
_USE_PREDICTIONS = "Pass the model's predictions to nbfitq.from_predictions."
_GEE = Caveats.of(
    "GEE gives only the mean of rows that are correlated within groups",
    "For those, fit a random effect for the groups with nbfitq.fit.",
    "likelihood",
    "distribution",
    "refit",
)


def read_glm(results: Any) -> Model:
    model = results.model
    return read_family(results, Inputs(model, model.var_weights, model.freq_weights))


def read_gee(results: Any) -> Model:
    model = results.model
    if model.constraint is not None:
        raise FitqError(f"nbfitq cannot read a GEE that has constraints. {_USE_PREDICTIONS}")
    inputs = Inputs(model, model.weights)
    if has_trials(results) and model.weights is None:
        inputs.notes.append("statsmodels' GEE fits the proportions without their trials. Give it those as `weights`.")
    return read_family(results, inputs, _GEE)


def read_family(results: Any, inputs: Inputs, caveats: Caveats | None = None, cov_type: str = "model") -> Model:
    """Any model with a statsmodels family."""
    theirs, scale = results.model.family, float(getattr(results, "scale", 1.0))
    family, hold, remarks = family_of(theirs)
    found = (caveats or Caveats()) | Caveats(remarks=remarks)
    is_quasi = (family.measure == "counts" and scale != 1) or isinstance(family, PowerVariance)
    if isinstance(family, PowerVariance) or (family.measure != "counts" and has_fixed_scale(results)):
        hold["phi"] = {"gaussian": np.sqrt(scale), "gamma": 1 / scale}.get(family.name, scale)
    spec = inputs.spec(family, inputs.predictor(link_of(theirs.link)), hold=hold)
    if is_quasi:
        found, cov_type = found | QUASI, QUASI_LIKELIHOOD if cov_type == "model" else cov_type
    return read(results, inputs, spec, None, found, cov_type)


def family_of(theirs: Any) -> tuple[Family, dict[str, float], tuple[str, ...]]:
    """Our family for one of statsmodels', the shape that it fixes, and what to say about that."""
    name = type(theirs).__name__
    if name in ("Binomial", "Poisson"):
        return get_family(name), {}, ()
    if name == "NegativeBinomial":
        note = (
            f"statsmodels' GLM fixes alpha at {theirs.alpha:g} (phi = {1 / theirs.alpha:g}); it was not estimated. "
            "nbfitq.fit with family='nbinom2' estimates it."
        )
        return get_family("nbinom2"), {"phi": 1 / theirs.alpha}, (note,)
    if name not in (*_POWERS, "Tweedie"):
        raise FitqError(f"nbfitq does not know the {name} family. {_USE_PREDICTIONS}")
    family, hold = power_family(theirs.var_power if name == "Tweedie" else _POWERS[name])
    return family, hold, (f"The Tweedie power was fixed at {hold['p']:g}; it was not estimated.",) if hold else ()


def link_of(theirs: Any) -> Link:
    kinds = [kind.__name__ for kind in type(theirs).__mro__]
    if "Power" in kinds and theirs.power in _POWER_LINKS:
        return get_link(_POWER_LINKS[theirs.power])
    if kinds[0] == "CDFLink":  # a subclass of Logit, like the named links built on it
        kinds = [{"norm": "Probit", "cauchy": "Cauchy", "logistic": "Logit"}.get(getattr(theirs.dbn, "name", ""), "")]
    if name := next((_LINKS[kind] for kind in kinds if kind in _LINKS), None):
        return get_link(name)
    raise FitqError(f"nbfitq does not know this {type(theirs).__name__} link. {_USE_PREDICTIONS}")
