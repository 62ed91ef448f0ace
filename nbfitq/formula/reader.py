"""From a formula and a table to a model's specification."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow
from ..errors import FitqError, plural, unknown
from ..families import Family, Link
from ..latent import Field
from ..limits import enforce
from ..mesh import Mesh
from ..spec import Observations, Predictor, Spec
from .columns import clean, numbers
from .evaluation import Columns
from .fixed import FixedEncoder
from .latent import FieldEncoder, GroupEncoder
from .names import Names, aligned
from .response import ResponseEncoder, observe
from .syntax import Group, Side, parse_side, split, with_python_operators


class SideEncoder:
    """One right-hand side, which becomes a predictor."""

    def __init__(self, side: Side, columns: Columns, meshes: dict[Any, Mesh]) -> None:
        self.side, self.state = side, dict[str, Any]()
        self.fixed = FixedEncoder(side.fixed, columns)
        by_grouping: dict[frozenset[str], list[Group]] = {}
        for group in side.groups:
            by_grouping.setdefault(frozenset(group.grouping), []).append(group)
        self.groups = [GroupEncoder(groups, columns) for groups in by_grouping.values()]
        sized_first = sorted(side.fields, key=lambda call: not re.search(r"mesh=|cutoff=|n_knots=", call))
        self.fields = [FieldEncoder(call, meshes) for call in sized_first]

    def encode(self, columns: Columns, link: Link) -> Predictor:
        offsets = (
            numbers(columns.evaluate(each, self.state), f"offset{columns.names.restore(each)}", len(columns))
            for each in self.side.offsets
        )
        latent = [
            *(encoder.encode(columns) for encoder in self.groups),
            *(encoder.encode(columns) for encoder in self.fields),
        ]
        return Predictor(self.fixed.encode(columns), link, sum(offsets, 0.0), tuple(latent))


class Reader:
    """Reads a first table, then any other in the same way. `weights` maps each kind to its column, if any."""

    def __init__(
        self, formula: str, family: Family, links: Sequence[Link], table: pd.DataFrame, scope: Mapping[str, Any]
    ) -> None:
        self.formula, self.family, self.links, self.names = formula, family, links, Names()
        enforce("characters in a formula", len(formula), "Use . for all the other columns.")
        response, texts = _pieces(self.names.protect(formula.strip(), table, scope), len(links))
        try:
            self.sides = [parse_side(text) for text in texts]
        except FitqError as error:
            raise FitqError(self.names.restore(str(error))) from None
        self.response = ResponseEncoder(with_python_operators(response, in_code=True), family)
        self.encoders: list[SideEncoder] = []
        self.weights: dict[str, Any] = {}
        self.labels: set[str] = set()  # columns once read as labels, even if later ones such as '>35' look like numbers

    def __call__(self, table: pd.DataFrame, observed: bool) -> Spec:
        if observed and None in self.weights.values():
            raise FitqError("The weights were given as values, so new data have none. Fit with the name of a column.")
        return self.read(table, self.weights if observed else None)

    def read(self, table: pd.DataFrame, weights: Mapping[str, Any] | None, wanted: Array | None = None) -> Spec:
        """With `weights` of None, the response is not read, and `wanted` may mark the rows to use."""
        notes = [f"{name!r} is not a column, so the variable of that name was used." for name in self.names.borrowed]
        table = self._with_borrowed(table)
        if weights is None:
            columns = self._columns(table, False, wanted)
            observations = Observations(np.full(len(columns), np.nan))
        else:
            columns, observations = self._observed(table, weights, notes)
        predictors = self._predictors(columns)
        fields = (term for each in predictors for term in each.latent if isinstance(term, Field))
        notes = [*columns.notes, *notes, *(note for field in fields for note in field.mesh.notes)]
        return Spec(self.formula, self.family, observations, columns.rows, predictors, reader=self, notes=tuple(notes))

    def _with_borrowed(self, table: pd.DataFrame) -> pd.DataFrame:
        """The first table gains the caller's variables that serve as columns. Later ones must bring their own."""
        while self.names.borrowed:
            name, values = self.names.borrowed.popitem()
            table = table.assign(**{name: aligned(values, table, repr(name)).array})
        return table

    def _observed(
        self, table: pd.DataFrame, weights: Mapping[str, Any], notes: list[str]
    ) -> tuple[Columns, Observations]:
        """The rows that have weight and trials, and their response. It adds to the notes."""
        given = {kind: _weights(source, table, kind) for kind, source in weights.items()}
        usable = np.ones(len(table), dtype=bool)
        for values in given.values():
            usable &= values > 0
        if not (all_usable := usable.all()):
            notes.append(f"Dropped {plural((~usable).sum(), 'row')} with a zero or missing weight.")
        columns = self._columns(table, True, None if all_usable else usable)
        y, trials, event = self.response.encode(columns)
        if trials is not None and not trials.all():
            notes.append(f"Dropped {plural((trials == 0).sum(), 'row')} with no trials.")
            usable[columns.rows.positions[trials == 0]] = False
            columns = self._columns(table, True, usable)
            y, trials = y[trials > 0], trials[trials > 0]
        used: dict[str, PerRow] = {kind: values[columns.rows.positions] for kind, values in given.items()}
        name = self.names.restore(self.response.expression, quote=False)
        observed, more = observe(y, name, self.family, used.get("weights", 1.0), used.get("freq_weights", 1.0), trials)
        notes += more if event is None else [*more, f"The event is {name} = {event!r}."]
        return columns, replace(observed, event=event)

    def _columns(self, table: pd.DataFrame, with_response: bool, wanted: Array | None) -> Columns:
        expressions = [self.response.expression] if with_response else []
        expressions += [each for side in self.sides for each in side.expressions]
        labels = [*self.labels, *(each for side in self.sides for each in (*side.groupings, *side.times))]
        columns = Columns(table, self.names, expressions, labels, wanted)
        if not len(columns):
            raise FitqError(" ".join(["There are no rows to use.", *columns.notes, "Check the data and any filter."]))
        if not self.encoders:
            self.labels = {alias for alias, values in columns.values.items() if isinstance(values, pd.Categorical)}
        return columns

    def _predictors(self, columns: Columns) -> tuple[Predictor, ...]:
        meshes: dict[Any, Mesh] = {}
        self.encoders = self.encoders or [SideEncoder(side, columns, meshes) for side in self.sides]
        links = self.links[-len(self.encoders) :]
        predictors = [encoder.encode(columns, link) for encoder, link in zip(self.encoders, links, strict=True)]
        if len(predictors) < len(self.links):  # one formula serves both parts, and its offset only the last
            predictors.insert(0, replace(predictors[0], link=self.links[0], offset=0.0))
        return tuple(predictors)


def _pieces(text: str, parts: int) -> tuple[str, list[str]]:
    """The response, and the right-hand side of each formula."""
    formulas = [split(re.sub(r"[\r\n\t\xa0]", " ", each), "~") for each in split(text, ";")]
    if len(formulas[0]) != 2 or not formulas[0][0] or any(len(each) > 2 for each in formulas):
        raise FitqError("A formula is a response, one ~ and then the terms, as in 'y ~ x + z'.")
    if len(formulas) not in (1, parts):
        raise FitqError("Give one formula or, for a delta family, one for each of its two parts.")
    if any(len(each) == 2 and each[0] not in ("", formulas[0][0]) for each in formulas):
        raise FitqError("The two parts of a delta model have one response. Write 'y ~ a; y ~ b'.")
    return formulas[0][0], [each[-1] for each in formulas]


def _weights(source: Any, table: pd.DataFrame, kind: str) -> Array:
    """A weight for each row of the table, with zero for a missing one."""
    if isinstance(source, str) and source not in table.columns:
        raise unknown("column", source, table.columns)
    name = source if isinstance(source, str) else kind
    values, missing = clean(table[source] if isinstance(source, str) else aligned(source, table, kind), name)
    if missing is not None and not isinstance(values, pd.Categorical):
        values = np.where(missing, 0, values)
    values = numbers(values, repr(name), len(table))
    if negative := np.count_nonzero(values < 0):
        raise FitqError(f"{name!r} is negative in {plural(int(negative), 'row')}. Weights must be zero or more.")
    return values
