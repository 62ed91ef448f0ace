"""What each model loses on each row, in the one measure that compares the most of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Array, PerRow
from ...errors import FitqError
from ...model import Model
from ..shared.comparing.lineup import Lineup
from ..shared.comparing.ranking import AICS, Ranking
from ..shared.comparing.shares import TRANSFORMED, at_shape_of, ranked_by_likelihood
from ..shared.contenders import Contenders, contenders_of
from ..shared.rates import Rates

LABELS = {"loglik": "log-likelihood", "deviance_explained": "deviance", "rmse": "squared error"}


@dataclass(frozen=True, eq=False)
class Losses:
    """Less is better, so a log-likelihood is negated. Each row's is times its count."""

    column: str  # of the comparison, that these add up to
    by_model: Mapping[str, PerRow]
    contenders: Contenders
    clusters: Array | None = None  # rows with one code may be dependent

    def spread(self, name: str, other: str) -> PerRow:
        """To a constant, the variance that the models themselves expect of the difference in a row's loss."""
        if not self.contenders.paired:
            return 0.0
        a, b = (self.contenders.rates[each] for each in (name, other))
        variance, gap = (_variance(a) + _variance(b)) / 2 + 1e-300, a.expected - b.expected
        return gap**2 * (variance / a.model.observed.importance**2 if self.column == "rmse" else 1 / variance)


def losses_of(lineup: Lineup, ranking: Ranking, groups: Sequence[Sequence[str]], clusters: Array | None) -> Losses:
    """In the measure that ranks the models. On their own rows that is the likelihood, given any latent values."""
    if not lineup.paired:
        raise FitqError("by= needs models of the same rows, and these group the data differently. Use one table.")
    names = ranking.orders[0] if ranking.best else list(lineup.models)
    unranked = "deviance_explained" if len(groups) == 1 else "rmse"
    column = unranked if not ranking.best else "loglik" if ranking.criterion in AICS else ranking.criterion
    models = {name: lineup.models[name] for name in names}
    with np.errstate(all="ignore"):
        losses = {name: _loss(column, name, lineup, models) * lineup.base.observed.counts for name in names}
    return Losses(column, losses, contenders_of(models), clusters)


def _loss(column: str, name: str, lineup: Lineup, models: Mapping[str, Model]) -> Array:
    model, scale, base = models[name], lineup.scales[name], lineup.base
    if column == "loglik":
        return -model.log_predictive() - scale.jacobian(model, base)
    if column == "deviance_explained":
        return at_shape_of(models[ranked_by_likelihood(models)[0]], model).deviances()
    if (restated := scale.restated(model, base)) is None:
        raise FitqError(f"by= has no measure that covers {name!r} and the rest. {TRANSFORMED}")
    return base.observed.weights * (base.observed.y - restated.distribution.mean) ** 2


def _variance(rates: Rates) -> PerRow:
    """Of a row's total."""
    observed = rates.model.observed
    return rates.model.distribution.variance * observed.weights**2 * observed.counts
