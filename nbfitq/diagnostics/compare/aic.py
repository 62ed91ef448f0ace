"""Ranking models on their own rows, where only AIC allows for overfitting."""

from collections.abc import Mapping, Sequence

from ...errors import FitqError
from ...model import Model
from ..shared.comparing.caveats import joined
from ..shared.comparing.cells import Cells
from ..shared.comparing.integration import laplace_doubts
from ..shared.comparing.likelihoods import rivals
from ..shared.comparing.ranking import CLOSE_AIC, Ranking, in_order
from ..shared.comparing.refits import at_maximum
from ..shared.comparing.shapes import fixed_shapes, flat_leader_notes, freed
from ..shared.comparing.smooths import aic_column


def rank_by_aic(cells: Cells, models: Mapping[str, Model]) -> Ranking:
    aic = cells.column(column := aic_column(models))
    orders = tuple(in_order(column, aic, names) for names in rivals(aic, models) if len(names) > 1)
    if len(orders) != 1:
        return Ranking(column if orders else "", orders)
    fair, overruled = _at_free_shapes(aic, models, orders[0])
    best, *others = order = in_order(column, fair, orders[0])
    tied = tuple(name for name in others if fair[name] - fair[best] < CLOSE_AIC)
    cells.notes += [*flat_leader_notes(models, order), *laplace_doubts(fair, models, order)]
    return Ranking(column, (order,), tied, fair[others[0]] - fair[best], overruled=overruled)


def _at_free_shapes(
    aic: dict[str, float], models: Mapping[str, Model], order: Sequence[str]
) -> tuple[dict[str, float], str]:
    """The AICs to rank by. They are the table's, unless the lowest owes its lead to another's fixed shape."""
    leader, fixed = order[0], fixed_shapes(models, order)
    if not fixed:
        return aic, ""
    free = {name: aic[name] - _gain_from_freeing(models[name]) for name in (leader, *fixed)}
    wronged = [name for name in fixed if free[name] - free[leader] < CLOSE_AIC <= aic[name] - aic[leader]]
    if not wronged:
        return aic, ""
    return aic | free, f"{leader!r} owes its margin in AIC to the fixed shape of {joined(wronged)}."


def _gain_from_freeing(model: Model) -> float:
    try:
        refit = freed(model)
        return model.aic - refit.aic if at_maximum(refit) else 0.0
    except FitqError:
        return 0.0
