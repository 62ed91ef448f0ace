"""The mean and variance of Pearson's X² for a binomial model that is right, under any link.

For a row of m trials with probability p, X² gains 1 + (1 - 2p)(y - p) / (p q), plus a term of variance 2(1 - 1/m) from
pairs of trials. Fitting absorbs the part of the linear term that the design can explain, and shifts the mean.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...engine import one_thread
from ...model import Model

_CERTAIN = 1e-100
_DRAWS, _SIMULATED_ROWS = 4_999, 300


@dataclass(frozen=True)
class PearsonMoments:
    chisq: float
    mean: float
    rss: float  # the variance of the linear term
    pairs: float  # the variance of the rest

    @property
    def variance(self) -> float:
        return self.rss + self.pairs


def moments(model: Model) -> PearsonMoments:
    observed, p = model.observed, model.distribution.mean
    pq, gap = p * (1 - p), observed.y - p
    # A certain outcome adds nothing. Under separation the predictions stop just short of certainty.
    separated = model.in_sample and bool(model.estimated.separated)
    uncertain = pq > (1e-7 if separated else _CERTAIN)
    precision = np.divide(1, pq, out=np.zeros(len(p)), where=uncertain)
    contradicted = np.any(np.abs(gap[~uncertain]) > 1e-6)
    chisq = np.inf if contradicted else observed.total(observed.weights * gap**2 * precision)
    rows, pairs = observed.total(uncertain), 2 * observed.total(uncertain * (1 - 1 / observed.weights))
    if not model.in_sample:
        return PearsonMoments(chisq, rows, observed.total((1 - 2 * p) ** 2 * precision / observed.weights), pairs)
    with one_thread():
        shift, rss = _after_fitting(model, precision)
    return PearsonMoments(chisq, rows + shift, rss, pairs)


def held_out_p(model: Model, found: PearsonMoments, seed: int) -> float | None:
    """The two-sided p-value for given predictions, if a few unlikely outcomes make X² too skewed for a normal one.

    The rows with the largest part in the skewness are simulated, and the rest taken as normal.
    """
    observed, p = model.observed, model.distribution.mean
    trials, pq = observed.importance, p * (1 - p)
    step = np.divide(1 - 2 * p, pq * observed.weights, out=np.zeros(len(p)), where=pq > _CERTAIN)  # for each event
    variances = trials * pq * step**2
    thirds = variances * step * (1 - 2 * p)
    if thirds.sum() < 0.25 * found.variance**1.5 or np.isinf(found.chisq):
        return None
    rows = np.argpartition(thirds, max(len(p) - _SIMULATED_ROWS, 0))[-_SIMULATED_ROWS:]
    rows, rng = rows[np.lexsort((trials[rows], p[rows]))], np.random.default_rng(seed)
    whole = np.ceil(trials[rows]).astype(np.int64)
    events = rng.binomial(whole, trials[rows] * p[rows] / whole, (_DRAWS, len(rows)))
    rest = np.sqrt(found.pairs + np.delete(variances, rows).sum()) * rng.standard_normal(_DRAWS)
    gaps = (events - trials[rows] * p[rows]) @ step[rows] + rest - (found.chisq - found.mean)
    beyond = min(np.count_nonzero(side * gaps > -1e-9 * found.mean) for side in (1, -1))
    return min(2 * (1 + beyond) / (1 + _DRAWS), 1.0)


def _after_fitting(model: Model, precision: Array) -> tuple[float, float]:
    """The shift in the mean, to second order in the coefficients' error, and the linear term's remaining variance."""
    predictor, eta, observed = model.spec.predictor(), model.estimated.etas["mu"], model.observed
    design, trials, counts = predictor.design.basis.matrix, observed.weights, observed.counts
    slope, bend, _ = predictor.link.slopes(np.clip(eta, *predictor.link.limits))
    tilt, score = 1 - 2 * model.distribution.mean, slope * precision
    covariance, rank = _inverse(design.gram(counts * trials * slope * score))
    explained = design @ (covariance @ design.cross(counts * tilt * score))
    rss = observed.total((tilt - trials * slope * explained) ** 2 * precision / trials)
    per_row = slope * score + bend * (trials * score * explained - tilt * precision) / 2
    return observed.total(design.quadratic(covariance) * per_row) - rank, rss


def _inverse(information: Array) -> tuple[Array, int]:
    """The inverse and the rank. A column that only certain outcomes use has no information."""
    lengths = np.sqrt(np.maximum(np.diag(information), 1e-300))
    values, vectors = np.linalg.eigh(information / np.outer(lengths, lengths))
    kept = values > 1e-12
    directions = vectors[:, kept] / lengths[:, None] * (np.diag(information) > 0)[:, None]
    return directions / values[kept] @ directions.T, int(kept.sum())
