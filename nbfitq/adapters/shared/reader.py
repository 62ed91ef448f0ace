"""Reading new data as another library read the data that it fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...arrays import Array, take
from ...errors import FitqError, plural
from ...families import Link
from ...formula.columns import refuse_infinite
from ...latent import LatentTerm
from ...spec import Design, Matrix, Observations, Predictor, Rows, Spec
from .auxiliary import Auxiliary
from .encoders import Encoder, numeric
from .response import Response


@dataclass(frozen=True, eq=False)
class PredictorReader:
    """How to make one linear predictor. Each of `latent` gives its term on a table, and the rows that lack a value."""

    design: Design
    link: Link
    encoder: Encoder
    offsets: Sequence[Auxiliary] = ()
    latent: Sequence[Callable[[pd.DataFrame], tuple[LatentTerm, Array]]] = ()
    parameter: str = "mu"

    def fitted(self, latent: Sequence[LatentTerm] = ()) -> Predictor:
        offset = sum((each.values for each in self.offsets), 0.0)
        return Predictor(self.design, self.link, offset, tuple(latent), self.parameter)

    def on(self, table: pd.DataFrame) -> tuple[Predictor, Array]:
        """The predictor on all of a table's rows, and which of them are incomplete."""
        dense, offset = self.encoder(table), sum((_numbers(each, table) for each in self.offsets), 0.0)
        latent = [read(table) for read in self.latent]
        total = dense.sum(1) + offset
        missing = np.logical_or.reduce([np.isnan(total), *(gaps for _, gaps in latent)])
        refuse_infinite(total[~missing], "A term or the offset")
        design = replace(self.design, matrix=Matrix.of(dense))
        return Predictor(design, self.link, offset, tuple(term for term, _ in latent), self.parameter), missing


@dataclass(frozen=True, eq=False)
class TableReader:
    """A `Spec.reader`. A model that is known only by its predictions has `predict` in place of `readers`."""

    fitted: Spec
    response: Response
    weights: Auxiliary
    frequencies: Auxiliary
    readers: Sequence[PredictorReader] = ()
    predict: Callable[[pd.DataFrame], Array] | None = None
    strict: bool = True

    def __call__(self, table: pd.DataFrame, observed: bool) -> Spec:
        if not len(table):
            raise FitqError("The new data have no rows. Check the filter that made them.")
        made, given = [reader.on(table) for reader in self.readers], self.predict(table) if self.predict else None
        missing = np.logical_or.reduce([gaps for _, gaps in made]) if given is None else np.isnan(given)
        blank, predictors = Observations(np.full(len(table), np.nan)), tuple(predictor for predictor, _ in made)
        spec = replace(self.fitted, observed=blank, rows=Rows.all_of(table), predictors=predictors, given=given)
        spec = replace(spec, reader=self, notes=())
        return self._observed(spec, missing) if observed else _complete(spec, ~missing)

    def _observed(self, spec: Spec, missing: Array) -> Spec:
        self._refuse_relative_response()
        table = spec.rows.table
        values, weights, counts = self.response(table), _numbers(self.weights, table), _numbers(self.frequencies, table)
        if np.any(weights < 0) or np.any(counts < 0):
            raise FitqError("Some weights in the new data are negative. Weights must be zero or more.")
        trials = values.sum(1) if values.shape[1] == 2 else 1.0
        spec = _complete(spec, ~missing & ~np.isnan(values[:, 0]) & (weights * counts * trials > 0))
        rows = spec.rows.positions
        observed, notes = self.response.observe(
            values[rows], spec.family, take(weights, rows), take(counts, rows), self.strict
        )
        return replace(spec, observed=observed, notes=(*spec.notes, *notes))

    def _refuse_relative_response(self) -> None:
        name = self.response.name
        if len(self.response.expressions) > 1 or name in map(str, self.fitted.rows.table.columns):
            return
        few = self.fitted.take(slice(5))
        rounding = 1e-3 * (few.family.measure == "counts")
        if not np.allclose(self.response(few.rows.frame())[:, 0], few.observed.y, 1e-6, rounding):
            raise FitqError(
                f"The value of {name!r} depends on the other rows, so it would be wrong on new data. "
                "Compute the response as a column beforehand."
            )


@dataclass(frozen=True)
class Refusal:
    """A `Spec.reader` for a model that cannot take new data."""

    reason: str

    def __call__(self, table: pd.DataFrame, observed: bool) -> Spec:
        raise FitqError(self.reason)


def _numbers(auxiliary: Auxiliary, table: pd.DataFrame) -> Array:
    values = auxiliary.on(table)
    return numeric(pd.Series(values), f"the {auxiliary.what}") if np.ndim(values) else values


def _complete(spec: Spec, usable: Array) -> Spec:
    if usable.all():
        return spec
    if not usable.any():
        raise FitqError("Every row has a missing value or no weight, so there are no rows to use. Check the data.")
    note = f"Dropped {plural((~usable).sum(), 'row')} with a missing value or no weight."
    return replace(spec.take(np.flatnonzero(usable)), notes=(note,))
