"""The null distribution of the likelihood ratio for adding smooths (Crainiceanu and Ruppert 2004).

The ratio is a chi-squared for the fixed coefficients that are added, plus what the best smoothness of each curved part
gains from noise. That is mostly nothing, and is drawn here from the curved part's own design.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ...arrays import Array, blocks
from ...latent import Smooth
from ...spec import Predictor, Spec

_DRAWS = 4000
_RELIABLE = 20  # draws beyond a value, for their share to be its chance
_VARIANCES = np.geomspace(1e-2, 1e5, 36)  # times the largest information
_BALANCES = np.pi * np.array([0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1])  # between the two penalties of a surface


def added_smooths(larger: Spec, smaller: Spec) -> list[tuple[Predictor, Smooth]]:
    had = {(each.parameter, term.name) for each in smaller.predictors for term in each.latent}
    terms = ((each, term) for each in larger.predictors for term in each.latent if isinstance(term, Smooth))
    return [(each, term) for each, term in terms if (each.parameter, term.name) not in had]


def smooth_p_value(ratio: float, df: float, larger: Spec, smaller: Spec, excess: float = 1.0) -> float:
    """`df` counts all the parameters that are added. The noise has `excess` times the variance that the fit assumed."""
    rng, added, weights = np.random.default_rng(0), added_smooths(larger, smaller), larger.observed.importance
    gains = np.sum([_gains(predictor, term, weights, excess, rng) for predictor, term in added], axis=0)
    ratio, gains = ratio / excess, gains / excess
    fixed_df = df - sum(1 + len(term.structure.correlations) for _, term in added)
    # Further out the draws are too few, and the tail falls as the chi-squared one that bounds it.
    reach = min(ratio, np.sort(gains)[-_RELIABLE] + max(fixed_df, 0))
    left = np.maximum(reach - gains, 0)
    chance = np.mean(special.chdtrc(fixed_df, left) if fixed_df > 0 else left < 1e-4)
    return float(chance * special.chdtrc(df, ratio) / special.chdtrc(df, reach))


def _gains(predictor: Predictor, term: Smooth, weights: Array, excess: float, rng: np.random.Generator) -> Array:
    """Draws of twice the log-likelihood that the curved part gains where the truth has none."""
    whole, free = _information(predictor, term, weights)
    values, axes = np.linalg.eigh(free)
    scores = rng.standard_normal((_DRAWS, len(free))) @ (axes * np.sqrt(excess * np.maximum(values, 0))).T
    best = np.zeros(_DRAWS)
    for spreads in _prior_spreads(term):
        scale = np.outer(spreads, spreads)
        costs, (values, axes) = np.linalg.eigvalsh(whole * scale), np.linalg.eigh(free * scale)
        variances = _VARIANCES[:, None] / (costs[-1] + 1e-300)
        fits = (scores * spreads @ axes) ** 2 @ (variances / (1 + variances * np.maximum(values, 0))).T
        best = np.maximum(best, (fits - np.log1p(variances * np.maximum(costs, 0)).sum(1)).max(1))
    return best


def _information(predictor: Predictor, term: Smooth, weights: Array) -> tuple[Array, Array]:
    """About the curved part's coefficients: with the fixed ones known, and with them estimated."""
    curved, fixed = term.design.values, predictor.design.basis.matrix
    whole = np.sum([curved[rows].T @ (curved[rows] * weights[rows, None]) for rows in blocks(len(curved))], axis=0)
    cross = np.transpose([fixed.cross(column * weights) for column in curved.T])
    return whole, whole - cross.T @ np.linalg.solve(fixed.gram(weights), cross)


def _prior_spreads(term: Smooth) -> Iterator[Array]:
    for balance in _BALANCES[:, None] if term.structure.correlations else [np.zeros(0)]:
        yield term.structure.at(balance).entries ** -0.5
