"""What the engine needs of a model: its responses, its family, and a predictor or a value for each parameter."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, PerRow
from ..families import Family, Part
from ..latent import Layout
from ..spec import Observations, Predictor, Spec
from .fixed import Constant, FixedObjective
from .likelihood import Likelihood


@dataclass(frozen=True, eq=False)
class Regression:
    family: Family
    observed: Observations
    predictors: tuple[Predictor, ...]
    hold: Mapping[str, float]
    reml: bool = False

    @classmethod
    def of(cls, spec: Spec) -> "Regression":
        return cls(spec.family, spec.observed, spec.predictors, spec.hold, spec.reml)

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @cached_property
    def numbered(self) -> dict[int, Predictor]:
        """The predictors, by the number of their parameter in the family."""
        return {list(self.family.parameters).index(each.parameter): each for each in self.predictors}

    @cached_property
    def likelihood(self) -> Likelihood:
        each = enumerate(self.family.parameters.values())
        return Likelihood(self.family, tuple(self.numbered.get(n, own).link for n, own in each), self.observed)

    @cached_property
    def layout(self) -> Layout:
        return Layout({number: each.latent for number, each in self.numbered.items()})

    def objective(self, in_basis: bool = True) -> FixedObjective:
        """Without the latent terms. A search needs the basis, but a report needs the design's own columns."""
        return self._in_basis if in_basis else self._objective(in_basis=False)

    @cached_property
    def _in_basis(self) -> FixedObjective:
        return self._objective(in_basis=True)

    def _objective(self, in_basis: bool) -> FixedObjective:
        matrices, offsets = dict[int, object](), list[PerRow]()
        for number, parameter in enumerate(self.family.parameters.values()):
            if predictor := self.numbered.get(number):
                matrices[number] = predictor.design.basis.matrix if in_basis else predictor.design.matrix
                offsets.append(predictor.offset)
            elif parameter.name in self.hold:
                offsets.append(parameter.working(self.hold[parameter.name]))
            else:
                matrices[number] = Constant(len(self.observed.y))
                offsets.append(0.0)
        return FixedObjective(self.likelihood, matrices, offsets)

    def to_design(self, values: Array) -> Array:
        """Parameters, down the first axis, from the basis to the design's columns. An aliased column gets zero."""
        bases = [(each.design.basis, len(each.design.names)) for each in self.predictors]
        if all(basis.transform is None and len(basis.kept) == width for basis, width in bases):
            return values
        pieces, places = [], self.objective().places
        for number, place in places.items():
            own = values[place]
            if predictor := self.numbered.get(number):
                basis, own = predictor.design.basis, np.zeros((len(predictor.design.names), *values.shape[1:]))
                own[basis.kept] = basis.to_design(values[place])
            pieces.append(own)
        return np.concatenate([*pieces, values[max(place.stop for place in places.values()) :]])

    def from_design(self, x: Array) -> Array:
        """The reverse of `to_design`."""
        pieces, places = [], self.objective(in_basis=False).places
        for number, place in places.items():
            basis = self.numbered[number].design.basis if number in self.numbered else None
            pieces.append(basis.from_design(x[place][basis.kept]) if basis else x[place])
        return np.concatenate([*pieces, x[len(x) - self.layout.size :]])

    def subregressions(self) -> Iterator["Subregression"]:
        """The regressions that can be fitted apart, which is quicker than together."""
        if not self.family.factorises:
            yield Subregression(Part("", self.family), self, slice(None))
            return
        for part, (y, rows) in zip(self.family.parts, self.family.split(self.observed.y), strict=True):
            names = {part.whole_name(name): name for name in part.family.parameters}
            own = [
                replace(each, parameter=names[each.parameter]) for each in self.predictors if each.parameter in names
            ]
            if not isinstance(rows, slice):
                own = [each.take(rows) for each in own]
            hold = {name: value for name, value in self.hold.items() if name in names}
            yield Subregression(
                part, Regression(part.family, replace(self.observed, y=y).take(rows), tuple(own), hold), rows
            )


class Subregression(NamedTuple):
    part: Part
    regression: Regression
    rows: Array | slice
