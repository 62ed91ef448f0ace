"""The inner search: the most likely latent values, given every other parameter."""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ..arrays import Array, PerRow
from ..families.taylor import orders
from ..latent import Loadings
from ..linalg import Factor
from .likelihood import Derivatives, Likelihood


class Mode(NamedTuple):
    v: Array
    etas: list[PerRow]
    penalty: float  # v'Qv / 2
    derivatives: Derivatives  # of the log-likelihood there
    cross: Array  # the entries of Z'WZ
    factor: Factor  # of H, from just before the last step
    step: Array  # that step


class Guess(NamedTuple):
    v: Array
    factor: None = None


def find_mode(
    likelihood: Likelihood,
    fixed: Sequence[PerRow],
    loadings: Loadings,
    prior: Array,
    others: tuple[int, ...],
    near: Mode | Guess | None,
    tolerance: float,
) -> Mode | None:
    """Newton's method from a nearby mode. An old factorisation is used for as long as it still converges quickly.

    The derivatives that it leaves are those that the gradient needs, in the latent predictors and the `others`.
    """
    system = loadings.system
    owners, quadratic = system.owners, likelihood.is_quadratic(system.owners)
    expand, wanted = likelihood.changing_with(owners), orders(owners, 2)
    v = near.v if near else np.zeros(system.size)
    factor, step = near.factor if near else None, 0 * v
    best, previous = -np.inf, np.inf
    for _ in range(200):
        etas = shifted(fixed, loadings.to_rows(v))
        found, pull = expand(etas, wanted), system.times_prior(prior, v)
        value = found.value - 0.5 * float(v @ pull)
        if not best - found.noise <= value < np.inf or value == -np.inf:
            if not np.abs(step).max() > 1e-12:
                return None
            step, factor = step / 2, None
            v = v - step
            continue
        best = value
        gradient = loadings.from_rows({a: found[a,] for a in owners}) - pull
        if factor is not None and not quadratic:
            step = factor.solve(gradient)
            decrement = float(step @ gradient)
            if tolerance < decrement < 0.03 * previous:
                v, previous = v + step, decrement
                continue
        cross, factor, is_exact = _factorise(found, loadings, prior)
        if factor is None:
            return None
        step = factor.solve(gradient)
        decrement, v = float(step @ gradient), v + step
        if is_exact and (quadratic or abs(decrement) < 10 * tolerance or 0.5 * previous < decrement < 1e-8):
            etas = shifted(etas, loadings.to_rows(step))
            found = likelihood.derivatives(etas, orders(owners, 3, others))
            return Mode(v, etas, 0.5 * float(v @ system.times_prior(prior, v)), found, cross, factor, step)
        previous = decrement
    return None


def shifted(etas: Sequence[PerRow], shifts: Mapping[int, PerRow]) -> list[PerRow]:
    return [eta + shifts[number] if number in shifts else eta for number, eta in enumerate(etas)]


def _factorise(found: Derivatives, loadings: Loadings, prior: Array) -> tuple[Array, Factor | None, bool]:
    """Z'WZ and the factor of H. Away from the mode some densities are not concave, and a safe W then stands in."""
    system = loadings.system
    weights = {pair: -found[pair] for pair in combinations_with_replacement(system.owners, 2)}
    for is_exact in (True, False):
        cross = system.cross(weights)
        try:
            return cross, system.plan.factor(loadings.sandwich(cross) + prior), is_exact
        except np.linalg.LinAlgError:
            weights = {(a, b): np.abs(each) * (a == b) for (a, b), each in weights.items()}
    return cross, None, False
