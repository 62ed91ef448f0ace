"""Predicted totals over an exposure, read as a rate and an offset."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import FitqError, plural
from ...families import Family, get_link
from ...spec import Design, Matrix, Term
from .auxiliary import Auxiliary
from .columns import column_of
from .encoders import numeric
from .reader import PredictorReader


def check_takes_exposure(family: Family) -> None:
    if family.links[0] != "log":
        raise FitqError(f"`exposure` is for counts and amounts, not the {family.name} family. Use `weights`.")


def refuse_exposure(rows: float, name: str) -> None:
    """Given the number of rows that have none."""
    if rows:
        raise FitqError(
            f"There is no exposure in {plural(rows, 'row')}: {name!r} is zero or negative, so they have no rate. "
            "Leave those rows out."
        )


def rate_reader(predict: Callable[[pd.DataFrame], Array], exposure: str) -> PredictorReader:
    """A predictor whose one column is the log of the predicted rate, to be given a coefficient of 1."""
    term = Term("log rate", (0,), frozenset(["log rate"]), (exposure,))
    design = Design(Matrix.of(np.empty((0, 1))), (term.name,), (term,))
    offset = Auxiliary("exposure", 0.0, {exposure: "log"}, named=True)
    return PredictorReader(design, get_link("log"), _LogRate(predict, exposure), [offset])


@dataclass(frozen=True)
class _LogRate:
    predict: Callable[[pd.DataFrame], Array]
    exposure: str

    def __call__(self, table: pd.DataFrame) -> Array:
        exposure = numeric(column_of(table, self.exposure), self.exposure)
        refuse_exposure((exposure <= 0).sum(), self.exposure)
        return np.log(np.maximum(self.predict(table) / exposure, 1e-300))[:, None]
