"""Which column ranks the models, and in what order."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ....display.formats import number, percent
from ....model import Model
from .cells import Cells
from .likelihoods import rivals

HELD_OUT = ("loglik", "deviance_explained", "rmse")  # from the measure that uses the most information to the least
BEST_LABELS = {
    "aic": "lowest AIC",
    "loglik": "highest log-likelihood",
    "deviance_explained": "highest share explained",
    "rmse": "lowest RMSE",
    "": "",
}


class Ranking(NamedTuple):
    criterion: str  # a column, or "" if none ranks any two models
    orders: tuple[tuple[str, ...], ...]  # the sets that it ranks among themselves, each with its best first

    @property
    def best(self) -> str | None:
        return self.orders[0][0] if len(self.orders) == 1 else None


def measure_text(column: str, value: float) -> str:
    return percent(value) if column == "deviance_explained" else number(value, None if column == "rmse" else 1)


def deviance_digits(size: float) -> int | None:
    """Two decimals, unless the response's units make deviances tiny or huge."""
    return 2 if 1 <= size < 1e7 else None


def comparable(
    cells: Cells, column: str, models: Mapping[str, Model], groups: Sequence[Sequence[str]]
) -> list[list[str]]:
    """The sets of models whose values in that column are on one scale. `groups` are those for deviance."""
    values = cells.column(column)
    if column in ("aic", "loglik"):
        return rivals(values, models)
    sets = [[name for name in names if name in values] for names in ([list(models)] if column == "rmse" else groups)]
    return [names for names in sets if names]


def in_order(cells: Cells, column: str, names: Sequence[str]) -> tuple[str, ...]:
    """The best first."""
    sign = 1 if column in ("aic", "rmse") else -1
    return tuple(sorted(names, key=lambda name: (sign * cells.values[column][name], name)))


def rank(cells: Cells, columns: Sequence[str], models: Mapping[str, Model], groups: Sequence[Sequence[str]]) -> Ranking:
    """By the first of the columns that ranks as many models as any does."""
    options = {column: comparable(cells, column, models, groups) for column in columns}
    criterion = max(options, key=lambda column: max(map(len, options[column]), default=0))
    orders = tuple(in_order(cells, criterion, names) for names in options[criterion] if len(names) > 1)
    return Ranking(criterion if orders else "", orders)
