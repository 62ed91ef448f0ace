"""What fitting one regression found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, PerRow
from ..latent import LatentTerm, Layout
from ..linalg import Factor
from ..spec import Predictor


@dataclass(frozen=True, eq=False)
class Posterior:
    """The latent terms' parameters, and the normal approximation to their values given the data."""

    layout: Layout
    parameters: Array
    covariance: Array
    values: Array  # the mode, or a draw
    factor: Factor
    effective_df: float

    @property
    def effects(self) -> list[Array]:
        """Each term's effects, as a units × width matrix."""
        ends = np.cumsum([term.units * term.width for term in self.layout.terms])
        pairs = zip(np.split(self.values, ends[:-1]), self.layout.loadings(self.parameters), strict=True)
        return [values.reshape(-1, len(loading)) @ loading.T for values, loading in pairs]

    def contribution(self, terms: Sequence[LatentTerm]) -> PerRow:
        """What the terms, set on any rows, add to the linear predictor."""
        each = zip(terms, self.effects, self.layout.tuning_places, strict=True)
        return sum(term.contribution(effects, self.parameters[place]) for term, effects, place in each)


@dataclass(frozen=True, eq=False)
class Estimate:
    coefficients: Array  # one for each column of the design; NaN where it is aliased
    covariance: Array
    shape: Mapping[str, float]
    shape_sd: Mapping[str, float]  # of the estimated ones, on the scale of the search
    eta: Array  # the linear predictor, with the offset and the latent terms
    loglik: float
    rank: float  # the number of coefficients
    df: float  # the number of all estimated parameters
    exact: bool = False  # the fit passes through every point, so the likelihood has no maximum
    problem: str = ""  # why it did not converge
    separated: tuple[str, ...] = ()  # the terms that have no finite estimate
    notes: tuple[str, ...] = ()
    posterior: Posterior | None = None
    cov_type: str = "model"  # or what replaced the inverse information: "robust", "clustered by site", ...

    def predict(self, predictor: Predictor, latent: bool = True) -> Array:
        """The linear predictor on any rows."""
        eta = predictor.design.matrix @ np.nan_to_num(self.coefficients) + predictor.offset
        return eta + self.posterior.contribution(predictor.latent) if latent and self.posterior else eta
