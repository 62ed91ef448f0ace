"""The Tweedie distribution for 1 < p < 2: a Poisson number of gamma amounts, with variance phi mu^p."""

import numpy as np
from scipy import special

from ..arrays import Array, PerRow, Values, blocks, take
from .base import Etas, Family, Parameter
from .functions import exp, gammaln, log
from .taylor import Smooth, mapped, on_rows, piecewise, value_of

_MOST_TERMS = 48  # a wider series is so smooth that evenly spaced terms give its sum to rounding
_GRID = 8192


class Tweedie(Family):
    name = "tweedie"
    shapes = (
        Parameter("phi", "dispersion: variance phi mu^p", max_step=4.0),
        Parameter(
            "p",
            "power",
            links=("identity",),
            lower=1.01,
            upper=1.999,
            max_step=0.15,
            at_lower="the response behaves like a count, so try family='poisson' or 'nbinom1'",
            at_upper="the response behaves like a gamma variable, so try family='gamma' or 'delta_gamma'",
        ),
    )
    deviance_depends_on = ("p",)
    measure = "mixed"
    atoms = (0.0,)
    averages = True
    exponential = True
    default_cov = "robust"
    support = "numbers from zero up"

    def outside(self, y: Array, w: PerRow) -> Array:
        return y < 0

    def kernel(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        a, b = 1 - eta["p"], 2 - eta["p"]
        return exp(eta["mu"] * a - eta["phi"]) * (y / a - exp(eta["mu"]) / b) * w

    def constant(self, y: Array, eta: Etas, w: PerRow) -> Smooth:
        positive, log_phi = np.flatnonzero(y > 0), eta["phi"] - np.log(w)
        chunks = (positive[block] for block in blocks(len(positive), 2048))
        pieces = ((rows, _log_series(np.log(y[rows]), on_rows(log_phi, rows), eta["p"])) for rows in chunks)
        return piecewise(len(y), pieces)

    def condense(self, y: Array, counts: PerRow) -> tuple[Array, PerRow]:
        """The constant is smooth in log y, so each row can pass its count to a fine grid, by cubic interpolation."""
        positive = y > 0
        if np.count_nonzero(positive) < 2 * _GRID or not 0 < (span := np.ptp(logs := np.log(y[positive]))) < 40:
            return y, counts
        t, cell = np.modf((logs - logs.min()) * (_GRID / span))
        cell, own = cell.astype(int), take(counts, positive) / 6
        shares = -t * (t - 1) * (t - 2), 3 * (t * t - 1) * (t - 2), -3 * t * (t + 1) * (t - 2), t * (t * t - 1)
        gathered = sum(np.bincount(cell + k, own * share, _GRID + 4) for k, share in enumerate(shares))
        return np.exp(logs.min() + np.arange(-1, _GRID + 3) * (span / _GRID)), gathered

    def start(self, y: Array, mu: Array, w: PerRow) -> dict[str, float]:
        return {"phi": max(0.9 * np.mean(self.deviance(y, {"mu": mu, "p": 1.55}, w)), 1e-100), "p": 1.55}

    def deviance(self, y: Array, at: Values, w: PerRow) -> Array:
        a, b, mu = 1 - at["p"], 2 - at["p"], np.maximum(at["mu"], 1e-300)
        return 2 * w * np.maximum(y**b / (a * b) + mu**a * (mu / b - y / a), 0)

    def variance(self, at: Values, w: PerRow) -> PerRow:
        return at["phi"] * at["mu"] ** at["p"] / w

    def cdf(self, y: Array, at: Values, w: PerRow) -> Array:
        rate, size, scale = _compound(at, w)
        total = np.where(y < 0, 0.0, np.exp(-rate))
        rows = np.flatnonzero(y > 0)
        total[rows] += _some_amounts_below(y[rows] / scale[rows], rate[rows], size)
        return np.minimum(total, 1)

    def sample(self, rng: np.random.Generator, at: Values, w: PerRow) -> Array:
        rate, size, scale = _compound(at, w)
        return rng.gamma(rng.poisson(rate) * size, scale)


def _compound(at: Values, w: PerRow) -> tuple[Array, float, Array]:
    """The mean number of amounts, and the gamma shape and scale of each."""
    p, phi, mu = at["p"], at["phi"] / w, np.maximum(at["mu"], 1e-300)
    return mu ** (2 - p) / (phi * (2 - p)), (2 - p) / (p - 1), phi * (p - 1) * mu ** (p - 1)


def _log_series(log_y: Array, log_phi: Smooth, p: Smooth) -> Smooth:
    """The log of sum_j z^j / (j! gamma(j size)) / y (Dunn and Smyth 2005)."""
    size, power = (2 - p) / (p - 1), value_of(p)
    log_z = size * (log_y - (log_phi + log(p - 1))) - (log_phi + log(2 - p))
    largest = np.exp(np.minimum((2 - power) * log_y - value_of(log_phi), 30)) / (2 - power)
    j, stride = _terms_that_matter(largest, power)
    # The gamma functions are needed at few distinct j, unless the series peaks far out.
    distinct, which = (np.arange(1.0, j.max() + 1), j.astype(int) - 1) if j.max() < j.size else (j, ...)
    divisors = gammaln(size * distinct) + special.gammaln(distinct + 1)
    terms = log_z * j - mapped(divisors, lambda each: each[which])
    peak = value_of(terms).max(0)
    total = mapped(exp(terms - peak), lambda each: each.sum(0))
    return log(total) + (peak + np.log(stride) - log_y)


def _terms_that_matter(peak: Array, p: float) -> tuple[Array, PerRow]:
    """For each row (a column here) the j around the largest term, and the spacing between them."""
    reach = 7.5 * np.sqrt(peak * (p - 1)) + 1
    last = peak + reach + 12 * (p - 1)
    if last.max() <= _MOST_TERMS:  # the usual case: every row can share one set of terms
        return np.arange(1.0, last.max() + 1)[:, None], 1.0
    first = np.maximum(np.floor(peak - reach), 1)
    stride = np.ceil((last - first) / _MOST_TERMS)
    return first + stride * np.arange(np.max((last - first) / stride) + 1)[:, None], stride


def _some_amounts_below(x: Array, rate: Array, size: float) -> Array:
    """The chance that there is at least one amount and that their sum, in units of their scale, is below x."""
    total, rows, log_rate = np.zeros(len(x)), np.arange(len(x)), np.log(rate)
    j = np.maximum(np.floor(rate - 8 * np.sqrt(rate)), 1)
    stride = np.where(rate > 80, np.maximum(np.floor(np.sqrt(rate / (1 + size)) / 1.5), 1), 1)
    while len(rows):
        chance = stride * np.exp(j * log_rate - rate - special.gammaln(j + 1))
        below = special.gammainc(j * size, x)
        total[rows] += chance * below
        going = np.where(j > rate, chance * below, below) > 1e-12 * total[rows] + 1e-300
        rows, j, stride, x, rate, log_rate = (each[going] for each in (rows, j + stride, stride, x, rate, log_rate))
    return total
