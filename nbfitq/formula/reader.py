"""From a formula and a table to a model's specification."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow
from ..errors import FitqError, plural, unknown
from ..families import Family, Link, Parameter
from ..latent import Field, LatentTerm
from ..limits import enforce
from ..mesh import Mesh
from ..spec import Observations, Predictor, Spec, Term
from .calls import CallEncoder, Context
from .columns import clean, numbers
from .evaluation import Columns
from .fixed import FixedEncoder
from .groups import GroupEncoder
from .kinds import KINDS
from .names import Names, aligned
from .response import ResponseEncoder, observe
from .sides import read_formulas
from .syntax import Group, Side, parse_side, parse_terms, split, with_python_operators


class SideEncoder:
    """One right-hand side, which becomes a predictor."""

    def __init__(self, side: Side, calls: Sequence[CallEncoder], columns: Columns) -> None:
        self.side, self.calls, self.state = side, calls, dict[str, Any]()
        implied = (code for call in calls for code in call.implied)
        codes = (code if re.fullmatch(r"[\w.]+(\([^()]*\))?", code) else f"I({code})" for code in implied)
        terms = dict.fromkeys([*side.fixed, *(parse_terms(code)[-1] for code in codes)])
        self.fixed = FixedEncoder(list(terms), columns)
        by_grouping: dict[frozenset[str], list[Group]] = {}
        for group in side.groups:
            by_grouping.setdefault(frozenset(group.grouping), []).append(group)
        self.groups = [GroupEncoder(groups, columns) for groups in by_grouping.values()]

    def encode(self, columns: Columns, links: Mapping[Parameter, Link]) -> Iterator[Predictor]:
        """One for each parameter that it serves. Of several, only one takes the offset."""
        offsets = (
            numbers(columns.evaluate(each, self.state), f"offset{columns.names.restore(each)}", len(columns))
            for each in self.side.offsets
        )
        latent: list[LatentTerm] = [encoder.encode(columns) for encoder in self.groups]
        others = []
        for call in self.calls:
            terms, fixed = call.encode(columns)
            latent += terms
            if fixed is not None:
                others.append((Term(call.name, (), frozenset([call.name]), call.variables), fixed))
        design, offset = self.fixed.encode(columns, others), sum(offsets, 0.0)
        taker = next((each for each in links if each.takes_offset), list(links)[-1])
        for each, link in links.items():
            yield Predictor(design, link, offset if each is taker else 0.0, tuple(latent), each.name)


class Reader:
    """Reads a first table, then any other in the same way. `weights` maps each kind to its column, if any."""

    def __init__(
        self, formula: str, family: Family, links: Mapping[str, Link], table: pd.DataFrame, scope: Mapping[str, Any]
    ) -> None:
        self.formula, self.links, self.names = formula, links, Names()
        enforce("characters in a formula", len(formula), "Use . for all the other columns.")
        self.family, written, sides, self.serves = read_formulas(formula.strip(), family)
        response, terms = split(self.names.protect(f"{written} ~ {'; '.join(sides)}", table, scope), "~")
        kinds = frozenset(KINDS.keys() - self.names.values.keys())  # a function of the user's own comes first
        try:
            self.sides = [parse_side(text, kinds) for text in split(terms, ";")]
        except FitqError as error:
            raise FitqError(self.names.restore(str(error))) from None
        self.response = ResponseEncoder(with_python_operators(response, in_code=True), self.family)
        meshes: dict[Any, Mesh] = {}
        self.calls = [_call_encoders(side, self.names, meshes) for side in self.sides]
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
        columns.counts = observed.counts
        return columns, replace(observed, event=event)

    def _columns(self, table: pd.DataFrame, with_response: bool, wanted: Array | None) -> Columns:
        expressions = [self.response.expression] if with_response else []
        expressions += [each for side in self.sides for each in side.expressions]
        labels = [*self.labels, *(each for side in self.sides for each in side.groupings)]
        labels += [each for calls in self.calls for call in calls for each in call.labels]
        columns = Columns(table, self.names, expressions, labels, wanted)
        if not len(columns):
            raise FitqError(" ".join(["There are no rows to use.", *columns.notes, "Check the data and any filter."]))
        if not self.encoders:
            self.labels = {alias for alias, values in columns.values.items() if isinstance(values, pd.Categorical)}
        return columns

    def _predictors(self, columns: Columns) -> tuple[Predictor, ...]:
        sides = zip(self.sides, self.calls, strict=True)
        self.encoders = self.encoders or [SideEncoder(side, calls, columns) for side, calls in sides]
        parameters, found = self.family.parameters, dict[str, Predictor]()
        for encoder, names in zip(self.encoders, self.serves, strict=True):
            links = {parameters[name]: self.links.get(name, parameters[name].link) for name in names}
            found |= {each.parameter: each for each in encoder.encode(columns, links)}
        return tuple(found[name] for name in parameters if name in found)


def _call_encoders(side: Side, names: Names, meshes: dict[Any, Mesh]) -> list[CallEncoder]:
    main_effects = frozenset(term.factors[0].expr for term in side.fixed if term.degree == 1)
    context = Context(names, main_effects, meshes, [])
    context.calls.extend(KINDS[call.partition("(")[0]](call, context) for call in side.calls)
    return sorted(context.calls, key=lambda each: each.turn)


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
