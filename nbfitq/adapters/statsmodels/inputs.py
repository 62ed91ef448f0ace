"""The inputs of a statsmodels model, copied, and tied to the user's rows."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array, PerRow
from ...errors import FitqError, plural
from ...families import Family, Link
from ...latent import LatentTerm
from ...spec import Design, Matrix, Rows, Spec, Term
from ..shared.auxiliary import Auxiliary
from ..shared.encoders import ByFormula, ByName, ByValue, Described, plain_terms, variables_in
from ..shared.reader import PredictorReader, Refusal, TableReader
from ..shared.response import Response
from .alignment import columns_agree, encodes_to, placements, snapshot

_CHANGED = (
    "The data frame was changed after this model was fitted, so its rows can no longer be matched and only the columns "
    "of the design are known. Fit the model again to use the others."
)


class Inputs:
    """`others` are further values a row, which join the table that is made for a model fitted to arrays.

    `extend` adds to the encoder any columns that are in the design but not in the formula.
    """

    def __init__(
        self,
        model: Any,
        weights: PerRow = 1.0,
        frequencies: PerRow = 1.0,
        others: Mapping[str, Array] | None = None,
        extend: Callable[[Described], Described] = lambda encoder: encoder,
    ) -> None:
        self.model, data, self.notes = model, model.data, list[str]()
        endog = np.asarray(data.endog, dtype=float).reshape(len(data.endog), -1)
        if endog.shape[1] > 1 + (type(getattr(model, "family", None)).__name__ == "Binomial"):
            raise FitqError("This model has several responses. Fit one model for each.")
        weights, frequencies = _unless_ones(weights), _unless_ones(frequencies)
        self._kept = self._with_weight(weights * frequencies * (endog.sum(1) if endog.shape[1] == 2 else 1.0))
        self.response = _response(data, endog.shape[1])
        self.values = self.own(endog[:, : len(self.response.expressions)])
        self._auxiliary = {"weights": self.own(weights), "freq_weights": self.own(frequencies)} | {
            name: self.own(getattr(model, name))
            for name in ("offset", "exposure")
            if getattr(model, name, None) is not None
        }
        self._read_design(self.own(np.reshape(data.exog, (len(endog), -1))), others or {}, extend)

    def own(self, values: Any, dtype: Any = float) -> PerRow:
        """A copy of one of the model's arrays, on the rows that have weight."""
        if not np.ndim(values):
            return float(values)
        return np.array(values, dtype) if self._kept is None else np.asarray(values, dtype)[self._kept]

    def predictor(self, link: Link, offset: bool = True) -> PredictorReader:
        """The model's main linear predictor. statsmodels keeps an exposure as its log."""
        offsets = [self._traced(name) for name in ("offset", "exposure") if offset and name in self._auxiliary]
        return PredictorReader(self.design, link, self.encoder, offsets)

    def second_predictor(self, dense: Array, names: Sequence[str], link: Link) -> PredictorReader:
        """A predictor that was given as a matrix, such as that of the zeros in a zero-inflated model."""
        dense = self.own(dense)
        columns = [
            Auxiliary.covariate(name, values, self.rows).column for name, values in zip(names, dense.T, strict=True)
        ]
        if len(set(known := [column or name for column, name in zip(columns, names, strict=True)])) == len(names):
            names = known
        encoder = ByValue(dense, names, self.rows, self.design, self.encoder)
        return PredictorReader(Design(Matrix.of(dense), tuple(names), plain_terms(names, dense)), link, encoder)

    def spec(
        self,
        family: Family,
        *readers: PredictorReader,
        hold: Mapping[str, float] | None = None,
        latent: Sequence[LatentTerm] = (),
    ) -> Spec:
        weights, frequencies = self._traced("weights"), self._traced("freq_weights")
        observed, notes = self.response.observe(self.values, family, weights.values, frequencies.values, strict=False)
        predictors = tuple(reader.fitted(latent) for reader in readers)
        formula = " + ".join([self.formula, *(term.name for term in latent)])
        spec = Spec(formula, family, observed, self.rows, predictors, hold or {}, notes=(*self.notes, *notes))
        if self.rows.caveat:
            return replace(spec, reader=Refusal(self.rows.caveat))
        strict = not family.outside(observed.y, observed.weights).any()
        return replace(spec, reader=TableReader(spec, self.response, weights, frequencies, readers, strict=strict))

    def _traced(self, name: str) -> Auxiliary:
        """A Series keeps its name through a log or a division, so the name only chooses among columns that match."""
        kept = getattr(self.model, "_var_weights_name" if name == "weights" else f"_{name}_name", None)
        return Auxiliary.traced(name, self._auxiliary[name], self.rows, kept if has_formula(self.model) else name)

    def _with_weight(self, weights: PerRow) -> Array | None:
        if np.all(weights > 0):
            return None
        if np.any(weights < 0) or not np.any(weights):
            raise FitqError("This model has negative weights or trials, or only zeros. Correct them and fit it again.")
        self.notes.append(f"Dropped {plural(np.sum(weights == 0), 'row')} with no weight or no trials.")
        return np.flatnonzero(weights)

    def _read_design(self, dense: Array, others: Mapping[str, Array], extend: Callable[[Described], Described]) -> None:
        data, recipe = self.model.data, _recipe(self.model)
        names, table = column_names(data.orig_exog, dense), None if recipe is None else snapshot(data)
        is_gee = hasattr(self.model, "cov_struct") and table is not None  # it keeps no list of the rows that it dropped
        if (missing := len(data.frame) - len(data.endog) if is_gee else len(getattr(data, "missing_row_idx", []))) > 0:
            self.notes.insert(0, f"Dropped {plural(missing, 'row')} with a missing value.")
        self.encoder = extend(ByName() if table is None else ByFormula(recipe))
        terms = self.encoder.describe(names, dense, table)
        if table is None:  # a lag of the response, say, may have kept its name
            distinct = (f"{each}_response" if each in names else each for each in self.response.expressions)
            self.response = replace(self.response, expressions=tuple(distinct))
            self.rows = self._made_rows(names, dense, others)
        elif rows := self._found_rows(table, names, dense, terms):
            self.rows = rows
        else:
            terms = self.encoder.describe(names, dense, None)
            self.rows = replace(self._made_rows(names, dense, others), caveat=_CHANGED)
            self.notes.append(_CHANGED)
        self.design = Design(Matrix.of(dense), names, terms)
        written = getattr(data, "formula", None)
        sides = self.response.name, " + ".join(term.name for term in terms if term.factors) or "1"
        self.formula = " ".join(written.split()) if isinstance(written, str) else " ~ ".join(sides)
        self.notes += _slips(self.formula, [factor for term in terms for factor in term.factors])

    def _found_rows(
        self, table: pd.DataFrame, names: Sequence[str], dense: Array, terms: Sequence[Term]
    ) -> Rows | None:
        used = [*variables_in(self.response.expressions, table), *(name for term in terms for name in term.variables)]
        for positions in placements(self.model.data, table, used):
            rows = Rows(table, positions if self._kept is None else positions[self._kept])
            plain_response = () if self.response.levels else self.response.expressions
            if columns_agree(rows, names, dense) and columns_agree(rows, plain_response, self.values):
                verdicts = [encodes_to(rows, *each) for each in ((self.response, self.values), (self.encoder, dense))]
                if False not in verdicts and True in verdicts:
                    return rows
        return None

    def _made_rows(self, names: Sequence[str], dense: Array, others: Mapping[str, Array]) -> Rows:
        """A table that shares the design's memory."""
        data = self.model.data
        index, missing = data.row_labels, getattr(data, "missing_row_idx", [])
        if index is None:
            index = pd.RangeIndex(len(data.endog) + len(missing)).delete(missing)
        table = pd.DataFrame(dense, index if self._kept is None else index[self._kept], list(names), copy=False)
        columns = dict(zip(self.response.expressions, self.values.T, strict=True))
        if self.response.levels:
            columns[self.response.name] = pd.Categorical.from_codes(
                1 - self.values[:, 0].astype(int), self.response.levels
            )
        for name, values in self._auxiliary.items():
            if np.ndim(values):
                columns[name] = np.exp(values) if name == "exposure" else values
        for name, values in (columns | {name: self.own(values, None) for name, values in others.items()}).items():
            if name not in table.columns:
                table[name] = values
        return Rows.all_of(table)


def has_formula(model: Any) -> bool:
    return getattr(model.data, "frame", None) is not None


def _recipe(model: Any) -> Any:
    """patsy's or formulaic's record of the design. statsmodels renamed it in 0.15, and a GAM keeps it apart."""
    places = [(model.data, "model_spec"), (model.data, "design_info")]
    places += [(model, f"{name}_linear") for _, name in places]
    return next((found for owner, name in places if (found := getattr(owner, name, None)) is not None), None)


def column_names(given: Any, dense: Array) -> tuple[str, ...]:
    """Distinct names for a matrix's columns: its own, or those that statsmodels would show."""
    if isinstance(given, pd.DataFrame | pd.Series):
        names = pd.Series([str(name) for name in pd.DataFrame(given).columns])
        repeats = names.groupby(names).cumcount()
        return tuple(f"{name}.{k}" if k else name for name, k in zip(names, repeats, strict=True))
    if hasattr(given, "design_info"):
        return tuple(given.design_info.column_names)
    numbers = iter(range(1, dense.shape[1] + 1))
    return tuple(
        f"x{next(numbers)}" if term.factors else "const" for term in plain_terms(["x"] * dense.shape[1], dense)
    )


def _response(data: Any, columns: int) -> Response:
    names = data.ynames if isinstance(data.ynames, list) else [data.ynames]
    response, frame = Response.named([str(name) for name in names]), getattr(data, "frame", None)
    given = frame.get(response.name) if isinstance(frame, pd.DataFrame) else data.orig_endog
    is_logical = columns == 1 and getattr(getattr(given, "dtype", None), "kind", "") == "b"
    return replace(response, levels=("True", "False")) if is_logical else response


def _unless_ones(weights: PerRow) -> PerRow:
    return 1.0 if weights is None or np.all(np.asarray(weights) == 1) else np.asarray(weights, dtype=float)


def _slips(formula: str, factors: Sequence[str]) -> list[str]:
    """Habits from R that statsmodels accepts with another meaning."""
    notes = [
        f"statsmodels read ({factor}) as a bitwise OR of two numbers, not as a random effect, so this is not the model "
        "that was meant. Fit it with nbfitq.fit."
        for factor in dict.fromkeys(factors)
        if re.fullmatch(r"\w+ ?\| ?\w+", factor)
    ]
    return notes + [
        f"statsmodels did not read {match[0]} as a power, so this is not the model that was meant. "
        f"Write I({match[1]}**{match[2]})."
        for match in re.finditer(r"(?<![\w(])([^\W\d]\w*) ?(?:\*\*|\^) ?(\d+)(?![^(]*\))", formula)
    ]
