"""Refusing, or leaving out, what the data cannot tell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array, take
from ..errors import FitqError, plural
from ..latent import Groups
from ..spec import Predictor
from ..spec.basis import independent_columns
from .regression import Regression

_FIRST_ROWS = 5000  # which usually settle it


def refuse_empty(regression: Regression) -> None:
    """A response that does not vary, and parameters that so few values leave no room for."""
    family, observed = regression.family, regression.observed
    if not len(observed.y):
        raise FitqError("There are no rows to fit. Check the filter that made the data.")
    for part, (y, rows) in zip(family.parts, family.split(observed.y), strict=True):
        y = y[rows]
        if y.min() < y.max() or (part.family.measure == "counts" and y[0] % 1):
            continue
        if part.name == "presence" and y[0]:
            raise FitqError(f"{observed.name!r} has no zeros. Use family={family.parts[1].family.name!r}.")
        where = "in every row" if isinstance(rows, slice) else "wherever it is positive"
        raise FitqError(
            f"{observed.name!r} is {y[0]:g} {where}, so there is nothing to model. Check the column and the filter."
        )
    if _is_yes_or_no(regression) and set(family.parameters) - {"mu", *regression.hold}:
        raise FitqError(
            f"{observed.name!r} is one yes or no a row, which shows neither extra zeros nor extra spread. "
            "Use family='binomial' without zi, or give successes out of several trials."
        )
    if len(family.atoms) > 1 and len(np.setdiff1d(observed.y, family.atoms)) < 2:
        raise FitqError(f"{observed.name!r} has hardly any values between 0 and 1. Use family='binomial'.")


def refuse_too_few(regression: Regression) -> None:
    nobs, width = regression.observed.nobs, sum(len(each.design.basis.kept) for each in regression.predictors)
    if nobs < width and np.ndim(regression.observed.counts):
        raise FitqError(
            f"The weights add up to {nobs:g} observations, fewer than the {plural(width, 'coefficient')}. "
            "Frequency weights count repeats of a row: rescale them to the number of observations."
        )
    if nobs < width:
        raise FitqError(f"There are {plural(width, 'coefficient')} for {plural(nobs, 'row')}. Use fewer terms.")


def identified(regression: Regression) -> tuple[Regression, list[str]]:
    """The regression without the random effects that other terms already account for, and a note for each."""
    refuse_too_few(regression)
    predictors, notes = [], []
    for predictor in regression.predictors:
        idle = dict(_redundant(regression, predictor))
        predictors.append(replace(predictor, latent=tuple(term for term in predictor.latent if term not in idle)))
        notes += [
            f"Dropped {term.name}: {reason}, so its variance cannot be estimated." for term, reason in idle.items()
        ]
    return replace(regression, predictors=tuple(predictors)) if notes else regression, notes


def _redundant(regression: Regression, predictor: Predictor) -> Iterator[tuple[Groups, str]]:
    terms = []
    for term in (each for each in predictor.latent if isinstance(each, Groups)):
        if _is_also_fixed(term, predictor):
            yield term, f"the fixed effects already give each level of {term.grouping} its own value"
        else:
            terms.append(term)
    has_residual = predictor.parameter == "mu" and (
        _is_yes_or_no(regression) or (regression.family.normal_noise and "phi" not in regression.hold)
    )
    for term, told in zip(terms, _distinct_parameters(regression, terms, has_residual), strict=True):
        if told == term.free.sum():
            continue
        if has_residual and len(np.unique(term.codes)) >= regression.observed.nobs:
            raise FitqError(
                f"{term.name} has a group for every row, so it cannot be told from the residual. Remove the term."
            )
        if told:
            raise FitqError(
                f"The data can tell only {told} of the {term.free.sum()} variances and correlations of {term.name}. "
                f"A group needs more rows than it has effects, and each slope's variable must vary within groups. "
                f"Use (1 | {term.grouping}), or fewer slopes."
            )
        yield term, "it groups the rows just as another term does"


def _is_yes_or_no(regression: Regression) -> bool:
    return regression.family.trials and bool(np.all(regression.observed.weights == 1))


def _is_also_fixed(term: Groups, predictor: Predictor) -> bool:
    basis = predictor.design.basis
    if len(basis.kept) < np.count_nonzero(np.bincount(term.codes)):
        return False
    return basis.spans(term.design.times(np.random.default_rng(0).normal(size=(term.units, term.width))))


def _distinct_parameters(regression: Regression, terms: Sequence[Groups], has_residual: bool) -> list[int]:
    """How many of each term's variances and covariances add something to those before them.

    The rows' covariance is a sum of one matrix for each. They are independent if their products with noise are.
    """
    sizes = [int(term.free.sum()) for term in terms]
    if sum(sizes) + has_residual < 2:
        return sizes
    observed, total = regression.observed, len(regression.observed.y)
    has_residual = has_residual and bool(
        np.all(observed.counts <= 1)
    )  # repeats of a row show the residual by themselves
    for rows in dict.fromkeys([min(total, _FIRST_ROWS), total]):
        own, weights = [term.take(slice(rows)) for term in terms], take(observed.weights, slice(rows))
        rng, gram = np.random.default_rng(0), 0.0
        for _ in range(max(term.width for term in terms)):
            noise = rng.standard_normal(rows)
            products = np.array(
                [*[noise / weights] * has_residual, *(each for t in own for each in _products(t, noise))]
            )
            gram = gram + products @ products.T
        kept = independent_columns(np.asarray(gram), 1e-10) - has_residual
        told = np.diff(np.searchsorted(kept, np.cumsum([0, *sizes]))).tolist()
        if told == sizes:
            break
    return told


def _products(term: Groups, noise: Array) -> Iterator[Array]:
    covariates = term.design.values[:, 0].T
    sums = [np.bincount(term.codes, column * noise)[term.codes] for column in covariates]
    return (covariates[i] * sums[j] + covariates[j] * sums[i] for i, j in np.argwhere(term.free))
