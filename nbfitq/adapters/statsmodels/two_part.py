"""statsmodels' zero-inflated and hurdle models, and others whose family has only a density."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import FitqError
from ...families import Family, get_family, get_link
from ...families.hurdle import Hurdle
from ...families.nbinomp import NbinomP
from ...families.zero_inflated import ZeroInflated
from ...model import Model
from ...spec import Spec
from ..shared.adoption import Caveats, confirmed, labelled, refuse_failed
from .inputs import Inputs, column_names
from .joint import adopt_jointly
from .results import claims_convergence, departures, is_penalised, source_of

_OTHER_POWER = "The means are those of the fitted likelihood. statsmodels' predict() differs when p is not 2."


def read_zero_inflated(results: Any) -> Model:
    model, params = results.model, np.array(results.params, dtype=float)
    names = column_names(model.model_infl.data.orig_exog, model.exog_infl)
    inputs = Inputs(model, others={name: x for name, x in zip(names, model.exog_infl.T, strict=True) if np.ptp(x)})
    zeros = inputs.second_predictor(model.exog_infl, names, get_link(model.inflation))
    count, shape = count_family(model.model_main, params[-1])
    spec = inputs.spec(ZeroInflated(count), zeros, inputs.predictor(get_link("log")))
    places = np.split(np.arange(len(params)), [len(names), len(names) + len(inputs.design.names)])
    return read_jointly(results, spec, places, shape)


def read_hurdle(results: Any) -> Model:
    model, params = results.model, np.array(results.params, dtype=float)
    inputs = Inputs(model)
    both, width = inputs.predictor(get_link("log")), len(inputs.design.names)
    zero, zero_shape = count_family(model.model1.model_main, params[width])
    count, shape = count_family(model.model2.model_main, params[-1])
    if len(params) != 2 * width + len(zero_shape) + len(shape):
        raise FitqError("This hurdle fit has too many parameters. Before statsmodels 0.15, fit without start_params.")
    places = [np.arange(width), np.arange(width) + width + len(zero_shape)]
    places.append(np.setdiff1d(np.arange(len(params)), places))
    shape = {f"zero_{name}": value for name, value in zero_shape.items()} | shape
    spec = inputs.spec(Hurdle(zero, count), both, both)
    if count.name in ("poisson", "nbinom2"):
        return read_jointly(results, spec, places, shape)
    read = _adopted(results, spec, places, shape, Caveats(remarks=(_OTHER_POWER,)))
    if not np.isclose(read.loglik, model.loglike(params), rtol=1e-7):
        raise FitqError("This hurdle fit failed: its likelihood is not the one that its estimates give. Try p=2.")
    return read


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
    return get_family("nbinom1") if power == 1 else NbinomP(power), {"phi": alpha}


def read_jointly(
    results: Any, spec: Spec, places: Sequence[Array], shape: Mapping[str, float], caveats: Caveats | None = None
) -> Model:
    """`places` are where each predictor's coefficients lie among statsmodels' parameters, and then the alphas."""
    model = _adopted(results, spec, places, shape, caveats or Caveats())
    return confirmed(model, results.model.predict(np.array(results.params)))


def _adopted(results: Any, spec: Spec, places: Sequence[Array], shape: Mapping[str, float], caveats: Caveats) -> Model:
    params, source = np.array(results.params, dtype=float), source_of(results)
    refuse_failed(params, source)
    spec.family.check(spec.observed.y, 1.0, spec.observed.name)
    covariance = None if is_penalised(results) else _covariance(results, spec, places)
    judge = not is_penalised(results) and (covariance is None or not claims_convergence(results))
    model = adopt_jointly(spec, [params[place] for place in places[:-1]], shape, covariance, judge)
    return labelled(model, source, caveats | departures(results, own=False))


def _covariance(results: Any, spec: Spec, places: Sequence[Array]) -> Array | None:
    """statsmodels' own, with each alpha on the log scale, if it is the inverse information of a sound design."""
    bases = [predictor.design.basis for predictor in spec.predictors]
    is_sound = all(basis.transform is None for basis in bases) and not any(p.design.aliased for p in spec.predictors)
    if results.normalized_cov_params is None or results.cov_type != "nonrobust" or not is_sound:
        return None
    order, scale = np.concatenate(places), np.ones(len(results.params))
    scale[places[-1]] = np.asarray(results.params)[places[-1]]
    covariance = (np.asarray(results.normalized_cov_params) / np.outer(scale, scale))[np.ix_(order, order)]
    return covariance if (covariance.diagonal() > 0).all() else None
