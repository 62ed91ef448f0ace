"""Everything that a fit starts from."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from ..arrays import Array, PerRow, Values, take
from ..errors import FitqError, listing
from ..families import Family, Link, Parameter
from ..latent import LatentTerm
from .design import INTERCEPT, Design
from .matrix import Matrix
from .observations import Observations, Rows
from .pickling import rows_to_pickle

_METHOD = re.compile(r"\.\w+\(")  # as in x.mean() or np.median(x), which may look across the rows


@runtime_checkable
class ByRow(Protocol):
    """A parameter that another model gives to each row."""

    def on(self, spec: "Spec") -> Array:
        """Its values on rows that may be that model's own."""

    def read(self, rows: Rows) -> Array:
        """Its values on any rows, from their columns."""


class _OnlyFitted:
    """Values that were given for the fitted rows, and so for no others."""

    def on(self, spec: "Spec") -> Array:
        return self.read(spec.rows)

    def read(self, rows: Rows) -> Array:
        raise FitqError("A shape was held at a value for each fitted row, so other rows have none.")


@dataclass(frozen=True, eq=False)
class Predictor:
    """link(parameter) = design @ coefficients + offset + the latent terms (random effects and fields)."""

    design: Design
    link: Link
    offset: PerRow = 0.0
    latent: tuple[LatentTerm, ...] = ()
    parameter: str = "mu"
    source: ByRow | None = None  # of the values, if they are held

    @classmethod
    def held(cls, parameter: Parameter, values: Array, source: ByRow | None = None) -> "Predictor":
        """One that gives the parameter those values, with nothing to estimate."""
        nothing = Design(Matrix.of(np.empty((len(values), 0))), (), ())
        return cls(
            nothing, parameter.link, parameter.working(values), parameter=parameter.name, source=source or _OnlyFitted()
        )

    @property
    def is_held(self) -> bool:
        return self.parameter != "mu" and not self.design.names and not self.latent

    @property
    def is_constant(self) -> bool:
        return self.term_names == [INTERCEPT] and not np.any(self.offset)

    @property
    def term_names(self) -> list[str]:
        return [term.name for term in self.design.terms] + [term.name for term in self.latent]

    def take(self, rows: Array | slice) -> "Predictor":
        latent = tuple(term.take(rows) for term in self.latent)
        return replace(self, design=self.design.take(rows), offset=take(self.offset, rows), latent=latent)

    def keeping(self, names: Collection[str]) -> "Predictor":
        """The predictor with only the named fixed and latent terms. An intercept is added if that is all of them."""
        alone = Design.intercept_only(self.design.matrix.shape[0]) if set(names) == {INTERCEPT} else None
        latent = tuple(term for term in self.latent if term.name in names)
        return replace(self, design=alone or self.design.keeping(names), latent=latent)


class Clusters(NamedTuple):
    """Sets of rows whose errors may be correlated in any way."""

    name: str
    codes: Array

    def take(self, rows: Array | slice) -> "Clusters":
        return Clusters(self.name, self.codes[rows])


@dataclass(frozen=True, eq=False)
class Spec:
    """A model's inputs on a set of rows. Related models are fitted from changed copies of it."""

    formula: str
    family: Family
    observed: Observations
    rows: Rows
    predictors: tuple[Predictor, ...]  # in the order of the family's parameters; none for a model known only by `given`
    hold: Mapping[str, float] = field(default_factory=dict)  # shape parameters that are not estimated
    reml: bool = False
    integration: str = "auto"
    cov: str = "auto"
    clusters: Clusters | None = None
    given: Array | None = None  # the means of a model that has no coefficients to read
    inputs: tuple[str, ...] = ()  # the columns that those means were made from
    fitted_to_rows: bool = True  # false if those means were not fitted to these responses
    # Makes the same inputs from another table. If its second argument is false, the response is not needed (NaN).
    reader: Callable[[pd.DataFrame, bool], "Spec"] | None = None
    notes: tuple[str, ...] = ()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"rows": rows_to_pickle(self)}

    @property
    def has_latent(self) -> bool:
        return any(predictor.latent for predictor in self.predictors)

    @property
    def family_label(self) -> str:
        return self.family.label([each.link.name for each in self.predictors if not self.is_shape(each)])

    def predictor(self, parameter: str = "mu") -> Predictor:
        return next(each for each in self.predictors if each.parameter == parameter)

    def is_shape(self, predictor: Predictor) -> bool:
        return any(each.name == predictor.parameter for each in self.family.shapes)

    def label_of(self, predictor: Predictor) -> str:
        """The name before the ~ of its formula, as in `zi ~`; nothing where that is the response."""
        is_named = self.is_shape(predictor) or self.family.parameters[predictor.parameter].may_vanish
        return predictor.parameter if is_named else ""

    def take(self, rows: Array | slice) -> "Spec":
        """The same model on some of its rows, given by position."""
        return replace(
            self,
            observed=self.observed.take(rows),
            rows=self.rows.take(rows),
            predictors=tuple(predictor.take(rows) for predictor in self.predictors),
            given=take(self.given, rows),
            clusters=self.clusters and self.clusters.take(rows),
        )

    def holding(self, shape: Values) -> "Spec":
        """The model with those shapes fixed, each at one value, at one for each row, or by a `ByRow`."""
        by_row = {name: each for name, each in shape.items() if isinstance(each, ByRow) or np.ndim(each)}
        predictors = {each.parameter: each for each in self.predictors if each.parameter not in shape}
        predictors |= {name: self._held(name, each) for name, each in by_row.items()}
        return replace(
            self,
            predictors=tuple(predictors[name] for name in self.family.parameters if name in predictors),
            hold={name: value for name, value in {**self.hold, **shape}.items() if name not in by_row},
        )

    def _held(self, name: str, values: Array | ByRow) -> Predictor:
        if isinstance(values, ByRow):
            return Predictor.held(self.family.parameters[name], values.on(self), values)
        return Predictor.held(self.family.parameters[name], values)

    def keeping(self, names: Collection[str], **by_parameter: Collection[str]) -> "Spec":
        """The model with only the named terms, and its offset. A parameter may be given names of its own."""
        predictors = tuple(
            each if each.is_held else each.keeping(by_parameter.get(each.parameter, names)) for each in self.predictors
        )
        sides = [self._written(each) for each in predictors if not each.is_held]
        offset = " + offset" if any(np.any(each.offset) for each in predictors if not each.is_held) else ""
        first, *rest = sorted(dict.fromkeys(sides), key=lambda side: not side.startswith("~"))
        return replace(self, formula="; ".join([f"{self.observed.name} {first}{offset}", *rest]), predictors=predictors)

    def _written(self, predictor: Predictor) -> str:
        terms = " + ".join(name for name in predictor.term_names if name != INTERCEPT) or "1"
        return f"{self.label_of(predictor)} ~ {terms}".strip()

    def as_fitted(self, fitted: "Spec") -> "Spec":
        """These rows with the predictors of a fit, which may have held a shape or dropped a term that it had."""
        return replace(self, predictors=tuple(self._as_fitted(each) for each in fitted.predictors))

    def _as_fitted(self, fitted: Predictor) -> Predictor:
        if fitted.source and all(each.source is not fitted.source for each in self.predictors):
            return self._held(fitted.parameter, fitted.source)
        own = self.predictor(fitted.parameter)
        return replace(own, latent=tuple(term for term in own.latent if term.name in fitted.term_names))

    def null(self) -> "Spec":
        """The intercept-only model, with the same rows, weights, link and offset."""
        alone = Design.intercept_only(len(self.rows))
        usual = tuple(Predictor(alone, each.link, parameter=each.name) for each in self.family.predicted)
        predictors = tuple(each for each in self.predictors if not self.is_shape(each)) or usual
        return replace(self, predictors=predictors, given=None, fitted_to_rows=True, reml=False).keeping({INTERCEPT})

    def at(self, table: pd.DataFrame, observed: bool) -> "Spec":
        """The same model's inputs on another table."""
        fresh = self._read(table, observed)
        for rows in _probes(self.predictors):
            few = self.take(rows)
            _refuse_if_changed(few.predictors, self._read(few.rows.frame(), observed=False).predictors)
        if observed and _METHOD.search(self.observed.name):
            for few in map(self.take, _ends(self.observed.y)):
                _refuse_unequal({few.observed.name: (few.observed.y, self._read(few.rows.frame(), True).observed.y)})
        return fresh

    def _read(self, table: pd.DataFrame, observed: bool) -> "Spec":
        if self.reader is None:
            raise FitqError("This model cannot read new data, because it was not made from named columns.")
        fresh = self.reader(table, observed)
        if self.given is not None:
            return fresh
        fresh = fresh if fresh.predictors else fresh.null()
        predictors = tuple(self._on_new_rows(own, fresh) for own in self.predictors)
        return replace(fresh, formula=self.formula, predictors=predictors, hold=self.hold)

    def _on_new_rows(self, own: Predictor, fresh: "Spec") -> Predictor:
        if own.source:  # from the columns, since new rows may have the responses of the fitted ones
            return Predictor.held(self.family.parameters[own.parameter], own.source.read(fresh.rows), own.source)
        return fresh.predictor(own.parameter).keeping(own.term_names)


def _probes(predictors: Sequence[Predictor]) -> Iterator[Array | slice]:
    """Sets of rows to read again by themselves.

    Any few may happen to keep their side of a split such as x > x.median(), but those from one side will not.
    """
    if predictors:
        yield slice(5)
    for design in (predictor.design for predictor in predictors):
        for term in design.terms:
            if term.columns and _METHOD.search(term.name):
                yield from _ends(design.matrix.column(term.columns[-1]))


def _ends(values: Array) -> list[Array]:
    return [np.flatnonzero(values == end)[:20] for end in (values.min(), values.max())]


def _refuse_if_changed(fitted: Sequence[Predictor], again: Sequence[Predictor]) -> None:
    """A term such as I(x - x.mean()) gives a row different values in different company, and so a wrong prediction."""
    for old, new in zip(fitted, again, strict=True):
        pairs = {
            name: (old.design.matrix.column(k), new.design.matrix.column(k)) for k, name in enumerate(old.design.names)
        }
        pairs |= {a.name: (a.design.values, b.design.values) for a, b in zip(old.latent, new.latent, strict=True)}
        pairs["the offset"] = old.offset, new.offset
        _refuse_unequal(pairs)


def _refuse_unequal(pairs: Mapping[str, tuple[PerRow, PerRow]]) -> None:
    if changed := [
        name for name, (a, b) in pairs.items() if not np.allclose(a, b, 1e-7, 1e-9 * np.abs(a).max() + 1e-14)
    ]:
        raise FitqError(
            f"The value of {listing(changed, 3)} depends on the other rows, so it would be wrong on new data. "
            "Use center(x) or scale(x), which remember the fitted rows, or compute the column beforehand."
        )
