"""How much better one model is than another of the same responses, even where one is for amounts and one for counts."""

from dataclasses import replace

import numpy as np

from ...arrays import Array
from ...families import Family
from ...model import Model
from .families import coarser
from .submodel import effective_counts


def gain(old: Model, new: Model) -> float:
    """The fall in AIC or, on held-out rows, in twice the negative log-likelihood."""
    family, counts = coarser(old.family, new.family), old.observed.counts
    alike = len({old.integration, new.integration} - {""}) < 2
    before, after = (_loglik(each, family, alike) for each in (old, new))
    return float(2 * (after - before) * np.sum(effective_counts(counts)) / np.sum(counts) - 2 * (new.df - old.df))


def coarsening(model: Model, family: Family) -> Array:
    """What each row's log density gains as a log chance, where that family has a mass and the model has none.

    A count takes all that would round to it. The least and the greatest response take all that lies beyond them.
    """
    y, distribution = model.observed.y, model.distribution
    if family.measure == model.family.measure:
        return np.zeros(len(y))
    is_count = family.measure == "counts"
    reach = 0.5 if is_count else np.diff(np.unique(y))[[0, -1]].min() / 2
    greatest = 1.0 if family.outside(np.array([2.0]), 1.0)[0] else np.inf
    below = np.where(y > 0, distribution.cdf(y - reach), 0)
    upto = np.where(y < greatest, distribution.cdf(y + reach), 1)
    density = distribution.log_density(y)
    is_far_out = upto - below < 1e-12  # where the difference is lost to rounding
    chance = np.where(is_far_out, density + np.log(2 * reach), np.log(np.maximum(upto - below, 1e-12)))
    return np.where(is_count | np.isin(y, family.atoms), chance - density, 0)


def _loglik(model: Model, family: Family, alike: bool) -> float:
    """By maximum likelihood, and by Laplace's approximation if only one of the two can do better."""
    if model.in_sample and (model.spec.reml or (not alike and model.integration == "quadrature")):
        model = model.related(replace(model.spec, reml=False, integration="laplace"), errors=False)
    return model.loglik + model.observed.total(coarsening(model, family))
