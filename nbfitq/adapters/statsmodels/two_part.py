"""statsmodels' zero-inflated and hurdle models."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import FitqError
from ...families import Delta, Family, Inflated, get_family, get_link
from ...families.delta import CountHurdle
from ...families.negative_binomial import NegativeBinomial
from ...families.truncated import Truncated
from ...model import Model
from ..shared.adoption import Caveats
from .inputs import Inputs, column_names
from .results import read, unconfirmed

_OTHER_POWER = "The means are those of the fitted likelihood. statsmodels' predict() differs when p is not 2."


def read_zero_inflated(results: Any) -> Model:
    model, params = results.model, np.array(results.params, dtype=float)
    names = column_names(model.model_infl.data.orig_exog, model.exog_infl)
    inputs = Inputs(model, others={name: x for name, x in zip(names, model.exog_infl.T, strict=True) if np.ptp(x)})
    zeros = replace(inputs.second_predictor(model.exog_infl, names, get_link(model.inflation)), parameter="zi")
    count, shape = count_family(model.model_main, params[-1])
    spec = inputs.spec(Inflated(count), zeros, inputs.predictor(get_link("log")))
    spec.family.check(spec.observed.y, 1.0, spec.observed.name)
    return read(results, inputs, spec, shape)


def read_hurdle(results: Any) -> Model:
    model, params = results.model, np.array(results.params, dtype=float)
    inputs = Inputs(model)
    both, width = inputs.predictor(get_link("log")), len(inputs.design.names)
    zero, zero_shape = count_family(model.model1.model_main, params[width])
    count, shape = count_family(model.model2.model_main, params[-1])
    if len(params) != 2 * width + len(zero_shape) + len(shape):
        raise FitqError("This hurdle fit has too many parameters. Before statsmodels 0.15, fit without start_params.")
    places = np.concatenate([np.arange(width), np.arange(width) + width + len(zero_shape)])
    shape = {f"zero_{name}": value for name, value in zero_shape.items()} | shape
    # A Poisson count exceeds zero with the chance that the cloglog link gives.
    family = CountHurdle(zero, Truncated(count)) if zero_shape else Delta(Truncated(count))
    presence = replace(both, link=get_link("log" if zero_shape else "cloglog"), parameter="presence")
    spec = inputs.spec(family, presence, both)
    family.check(spec.observed.y, 1.0, spec.observed.name)
    if count.exponential:
        return read(results, inputs, spec, shape, places=places)
    found = unconfirmed(results, spec, shape, Caveats(remarks=(_OTHER_POWER,)), "model", places)
    if not np.isclose(found.loglik, model.loglike(params), rtol=1e-7):
        raise FitqError("This hurdle fit failed: its likelihood is not the one that its estimates give. Try p=2.")
    return found


def count_family(model: Any, alpha: float) -> tuple[Family, dict[str, float]]:
    """The family and shape of a Poisson or negative binomial model, whose variance is mu + alpha mu^p."""
    power = getattr(model, "parameterization", None) or {"nb1": 1, "nb2": 2}.get(getattr(model, "loglike_method", ""))
    if power is None:
        return get_family("poisson"), {}
    if not alpha > -1e-6:
        raise FitqError(
            f"This negative binomial fit failed: alpha is {alpha:g}, and must be positive. If the counts vary no more "
            "than Poisson counts, fit a Poisson model."
        )
    alpha = max(float(alpha), 1e-8)
    if power == 2:
        return get_family("nbinom2"), {"phi": 1 / alpha}
    return NegativeBinomial(power), {"phi": alpha}
