"""Whether rows in the same group err in the same direction, in the manner of the score test for a random effect."""

import numpy as np

from ...arrays import Array, PerRow
from .submodel import Submodel
from .tails import upper_tail


def cluster_sums(sub: Submodel, codes: Array, size: int, along: PerRow = 1.0) -> Array:
    """For each group: its information, in average rows, and the sums of the first four powers of its residuals.

    For a random slope, `along` is its predictor, standardised.
    """
    counts, residual = sub.observed.counts, bounded_residuals(sub) * along
    powers = np.cumprod(np.broadcast_to(residual, (4, len(residual))), axis=0) * counts
    information = sub.information * along**2 * (sub.size / sub.information.sum())
    return np.array([np.bincount(codes, each, size)[:size] for each in (information, *powers)])


def bounded_residuals(sub: Submodel) -> Array:
    """For the mean, P(Y < y) - P(Y > y), which no single catch can dominate; less what the predictors explain of it."""
    counts, is_ranked = sub.observed.counts, sub.governs == "mean" and not sub.model.why_not("distribution")
    residual = sum(sub.residuals.range) - 1 if is_ranked else sub.score / counts
    residual = residual - sub.precision * (sub.matrix @ (sub.own.inverse @ sub.matrix.cross(counts * residual)))
    return residual / np.sqrt(sub.observed.total(residual**2) / sub.size)


def cluster_test(sums: Array) -> float | None:
    """The p-value for the products of residuals within groups, or None if no group has two rows.

    Their variance is taken from the residuals themselves, so that overdispersion cannot pass for correlation.
    Fitting makes residuals disagree, which errs on the safe side.
    """
    information, first, second, third, fourth = sums[:, sums[2] > 0]
    weight = 1 / (information + information.mean()) if len(information) else information
    pairs = np.where(second**2 - fourth > 1e-9 * fourth, second**2 - fourth, 0)
    if not (variance := 2 * weight**2 @ pairs) > 0:
        return None
    cumulant = weight**3 @ (pairs * (8 * pairs / second + 4 * (third / second) ** 2))
    return upper_tail(weight @ (first**2 - second) / np.sqrt(variance), cumulant / variance**1.5)


def cluster_sd(sums: Array) -> float:
    """Of the groups' effects, in rows' SDs."""
    _, first, second, _, fourth = sums
    return float(np.sqrt(max(np.sum(first**2 - second) / np.sum(second**2 - fourth), 0)))


def cluster_tiny(sub: Submodel, sums: Array) -> bool:
    """Whether the groups' effects have an SD that is a tiny share both of a row's and of the parameter itself."""
    sd, scale = cluster_sd(sums), sub.link.mean(sub.eta) / sub.link.slopes(sub.eta)[0]
    relative = sd * np.sqrt(sub.size / np.sum(sub.information * scale**2))
    return bool(sd < sub.request.tiny and (sub.family.links[0] == "identity" or relative < sub.request.tiny))
