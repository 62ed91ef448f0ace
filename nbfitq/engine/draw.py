"""A draw of the latent values from their distribution given the data.

The normal approximation at the mode is not enough: with binary rows in small groups that distribution is skewed, and
from some thousands of groups on, tests notice the difference. So the draw follows Hamiltonian dynamics, in which the
normal approximation is an exact rotation and only what it leaves out of the score is applied in steps.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..families.taylor import orders
from .laplace import LaplaceObjective, LaplaceState
from .mode import shifted

_TRAJECTORIES, _STEPS = 3, 3  # each trajectory is a quarter turn, which alone would forget its start
_STIFFEST = 12  # times the curvature at the mode; steps of this length are unstable beyond it


def draw_shift(objective: LaplaceObjective, state: LaplaceState, rng: np.random.Generator, skewed: bool) -> Array:
    """A draw of the standard values, less their mode. Unless `skewed`, it is only normal noise."""
    mode, loadings, owners = state.mode, state.loadings, objective.system.owners
    expand = objective.likelihood.changing_with(owners)

    def noise() -> Array:
        return mode.factor.colour(rng.standard_normal(len(mode.v)))

    def force(shift: Array) -> Array:
        moves, rest = loadings.to_rows(shift), {}
        moved = expand(shifted(mode.etas, moves), orders(owners, 1))
        for a in owners:
            linear = sum(mode.derivatives[a, b] * moves[b] for b in owners)
            most = _STIFFEST * np.abs(linear)
            rest[a] = np.nan_to_num(np.clip(moved[a,] - mode.derivatives[a,] - linear, -most, most))
        return mode.factor.solve(loadings.from_rows(rest))

    return _travel(noise, force) if skewed and not objective.quadratic else noise()


def _travel(noise: Callable[[], Array], force: Callable[[Array], Array]) -> Array:
    step = np.pi / 2 / _STEPS
    half_turn, state = np.exp(-0.5j * step), np.zeros(1, complex)  # position + i velocity
    for _ in range(_TRAJECTORIES):
        state = state.real + 1j * noise()
        for _ in range(_STEPS):
            state *= half_turn
            state += 1j * step * force(state.real)
            state *= half_turn
    return state.real
