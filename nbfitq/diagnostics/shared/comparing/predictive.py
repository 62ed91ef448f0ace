"""The likelihood of held-out rows, allowing for what is not known about their random effects and fields.

Setting the effect of an unseen group to zero would leave its variance out, and so punish the very model that knows of
it. Each row's density is instead averaged over its latent values, given the training rows: their prior for a new
group, and something narrower for a group or place that has data.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from scipy import special

from ....arrays import Array, blocks, take
from ....engine import one_thread
from ....engine.likelihood import Likelihood
from ....engine.system import Loaded, System
from ....families import Family
from ....latent import LatentTerm
from ....model import Estimate, Model
from ....spec import Observations, Predictor

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(25)


def log_densities(model: Model) -> Array:
    """The log of the predictive density of each row of a model on held-out data."""
    if model.training is None or not any(each.posterior for each in model.estimates):
        return model.distribution.log_density(model.observed.y)
    total = np.zeros(len(model.rows))
    with one_thread(), np.errstate(all="ignore"):
        for number, part in enumerate(model.family.parts):
            rows, observed, new, estimate = _part(model, number)
            if len(observed.y):
                sd = np.sqrt(_latent_variance(part.family, *_part(model.training, number)[1:], new))
                total[rows] += _averaged(Likelihood(part.family, new.link, observed, estimate.shape), estimate.eta, sd)
    return total


def held_out_loglik(model: Model) -> float:
    model.require("likelihood")
    return model.observed.total(log_densities(model))


def _part(model: Model, number: int) -> tuple[Array | slice, Observations, Predictor, Estimate]:
    """One of the model's regressions, on the rows that it covers."""
    y, chosen = model.family.split(model.observed.y)[number]
    rows, estimate = slice(None) if chosen is None else chosen, model.estimates[number]
    observed, predictor = replace(model.observed, y=y).take(rows), model.spec.predictors[number].take(rows)
    return rows, observed, predictor, replace(estimate, eta=estimate.eta[rows])


def _latent_variance(family: Family, seen: Observations, old: Predictor, estimate: Estimate, new: Predictor) -> Array:
    """Of each new row's predictor: the diagonal of Z H⁻¹ Z', by factorising H on a pattern that has those rows too."""
    rows, posterior = new.design.matrix.shape[0], estimate.posterior
    if posterior is None:
        return np.zeros(rows)
    layout, parameters = posterior.layout, posterior.parameters
    loadings, tunings = layout.loadings(parameters), [parameters[place] for place in layout.tuning_places]
    system = System(list(map(_with_new_rows, old.latent, new.latent, tunings)))
    loaded = Loaded(system, loadings)
    prior = system.prior([term.precision(tuning) for term, tuning in zip(old.latent, tunings, strict=True)])
    second = Likelihood(family, old.link, seen, estimate.shape).derivatives(estimate.eta, estimate.shape, 2)[1][1]
    weights = np.concatenate([np.broadcast_to(-second, seen.y.shape), np.zeros(rows)])
    inverse = system.plan.factor(loaded.sandwich(system.products_t @ weights) + prior).inverse_entries()
    variance = system.products @ loaded.sandwich(inverse * system.multiplicity, outward=True)
    novel = sum(term.novel_variance(*each) for term, *each in zip(new.latent, loadings, tunings, strict=True))
    return np.maximum(variance[-rows:], 0) + novel


def _with_new_rows(old: LatentTerm, new: LatentTerm, tuning: Array) -> LatentTerm:
    values = new.values * np.reshape(new.carried(tuning), (-1, 1, 1))
    return replace(old, index=np.concatenate([old.index, new.index]), values=np.concatenate([old.values, values]))


def _averaged(likelihood: Likelihood, eta: Array, sd: Array) -> Array:
    """log ∫ p(y | eta + sd z) N(z) dz for each row."""
    family, shape, y, w = likelihood.family, likelihood.hold, likelihood.observed.y, likelihood.observed.weights

    def integrand(rows: slice, z: Array, order: int) -> list[Array]:
        kernels = family.derivatives(y[rows], eta[rows] + sd[rows] * z, likelihood.link, shape, take(w, rows))
        terms = zip(islice(kernels, order + 1), (z * z / 2, z, 1.0), strict=False)
        return [kernel * sd[rows] ** power - prior for power, (kernel, prior) in enumerate(terms)]

    pieces = [_integral(partial(integrand, rows), len(y[rows])) for rows in blocks(len(y))]
    return np.concatenate(pieces) + family.constant(y, shape, w)[0]


def _integral(integrand: Callable[[Array, int], list[Array]], rows: int) -> Array:
    """Gauss-Hermite quadrature about each row's own peak. `integrand` gives its log and then that many derivatives."""
    z, trust = np.zeros(rows), np.full(rows, 2.0)
    for _ in range(100):
        value, slope, curve = integrand(z, 2)
        width = 1 / np.sqrt(np.fmax(-curve, 1.0))
        step = np.nan_to_num(np.clip(slope * width**2, -trust, trust))
        if np.all(np.abs(step) < 1e-3 * width):
            break
        rises = integrand(z + step, 0)[0] >= value
        z, trust = z + step * rises, np.where(rises, 2 * trust, np.abs(step) / 2)
    heights = np.array([integrand(z + width * node, 0)[0] + node * node / 2 for node in _NODES])
    heights[np.isnan(heights)] = -np.inf  # a link can take the mean out of its range
    return special.logsumexp(heights + np.log(_WEIGHTS / _WEIGHTS.sum())[:, None], axis=0) + np.log(width)
