"""An order of models, and how far the data settle it. It holds only names and numbers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

HELD_OUT = ("loglik", "deviance_explained", "rmse")  # from the measure that uses the most information to the least
AICS = {"aic": "AIC", "caic": "cAIC", "smooth_aic": "smooth AIC"}  # what may rank models on their own rows
CLOSE_AIC = 2  # a difference that the data cannot settle


class Ranking(NamedTuple):
    criterion: str = ""  # a column, or "" if none ranks any two models
    orders: tuple[tuple[str, ...], ...] = ()  # the sets that it ranks among themselves, each with its best first
    tied: tuple[str, ...] = ()  # the models that the best does not clearly beat
    lead: float = np.nan  # the best's value less the rival's; for AIC, the rival's less the best's
    lead_se: float = np.nan
    overruled: str = ""  # why the column's own top score does not decide, if it does not

    @property
    def best(self) -> str | None:
        return self.orders[0][0] if len(self.orders) == 1 else None

    @property
    def rival(self) -> str:
        """The first that the best does not clearly beat, or else the next."""
        return (self.tied or self.orders[0][1:])[0]

    @property
    def winner(self) -> str | None:
        """The best, if it has the top score and a clear lead."""
        return None if self.tied or self.overruled else self.best


def in_order(column: str, values: Mapping[str, float], names: Sequence[str]) -> tuple[str, ...]:
    """The best first. Ties go by name, so the order given decides nothing."""
    sign = 1 if column in (*AICS, "rmse") else -1
    return tuple(sorted(names, key=lambda name: (sign * values[name], name)))
