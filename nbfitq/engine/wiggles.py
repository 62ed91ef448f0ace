"""A second maximum in the smoothness.

A curve that turns many times looks like noise to a stiff smooth, so the likelihood can have one maximum at a straight
line and a higher one at the curve.
"""

import numpy as np

from ..arrays import Array
from ..families.taylor import orders
from .laplace import LaplaceObjective
from .maxima import climb, usual
from .search import Optimum, higher

_LOOSE = 30  # times the usual SDs
_SPARE_GAIN = 4  # in deviance, beyond the one for each further df that chance gives


def with_wiggles(objective: LaplaceObjective, optimum: Optimum) -> Optimum:
    """Search again from loose smooths, if they fit the rows much better."""
    if all(term.is_random for term in objective.layout.terms):
        return optimum
    x, state = loosened(objective, optimum.point.x), optimum.point.state
    if not (probe := objective.evaluate_from(x, state.fixed, None, 0.1)):
        return optimum
    likelihood, wanted = objective.likelihood, orders(objective.system.owners, 1)
    loose, stiff = (likelihood.derivatives(each.mode.etas, wanted).value for each in (probe.state, state))
    is_promising = 2 * (loose - stiff) > np.sum(probe.state.effective - state.effective) + _SPARE_GAIN
    other = climb(objective, x) if is_promising else None
    return higher(optimum, other) if other else optimum


def loosened(objective: LaplaceObjective, x: Array) -> Array:
    """Parameters, of which the hyperparameters come last, with each smooth hardly penalised in any direction."""
    layout, loose, x = objective.layout, usual(objective, _LOOSE), x.copy()
    hyperparameters = x[-layout.size :]
    for term, place, others in zip(layout.terms, layout.loading_places, layout.correlation_places, strict=True):
        if not term.is_random:
            hyperparameters[place] = np.maximum(loose[place], np.abs(hyperparameters[place]))
            hyperparameters[others] = loose[others]
    return x
