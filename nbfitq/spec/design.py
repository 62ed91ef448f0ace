"""The fixed effects of a model: a matrix whose columns have names and belong to terms."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from .basis import Basis, find_basis
from .matrix import Matrix

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class Term:
    """A term such as `log(x):f`. It contains every term whose `factors` are a subset of its own."""

    name: str
    columns: tuple[int, ...]
    factors: frozenset[str] = frozenset()  # empty for the intercept
    variables: tuple[str, ...] = ()  # the columns of the data that it is made from


@dataclass(frozen=True, eq=False)
class Design:
    matrix: Matrix
    names: tuple[str, ...]
    terms: tuple[Term, ...]

    @classmethod
    def intercept_only(cls, rows: int) -> "Design":
        return cls(Matrix.of(np.ones((rows, 1))), (INTERCEPT,), (Term(INTERCEPT, (0,)),))

    @cached_property
    def basis(self) -> Basis:
        return find_basis(self.matrix)

    @property
    def variables(self) -> list[str]:
        """The columns of the data that the terms are made from."""
        return list(
            dict.fromkeys(name for term in self.terms if term.factors for name in term.variables or [term.name])
        )

    @property
    def spans_intercept(self) -> bool:
        """Whether it has an intercept, or columns that add up to one, as those of `0 + f` do."""
        named = any(term.name == INTERCEPT for term in self.terms)
        return named or (bool(self.names) and self.basis.spans(np.ones(self.matrix.shape[0])))

    @property
    def aliased(self) -> list[str]:
        """The columns that earlier ones explain, which get no coefficient."""
        kept = set(self.basis.kept.tolist())
        return [name for number, name in enumerate(self.names) if number not in kept]

    def take(self, rows: Array | slice) -> "Design":
        return replace(self, matrix=self.matrix.take(rows))

    def keeping(self, names: Collection[str]) -> "Design":
        """The design with only the named terms, coded as they are here."""
        columns: list[int] = []
        terms = []
        for term in self.terms:
            if term.name in names:
                terms.append(replace(term, columns=tuple(range(len(columns), len(columns) + len(term.columns)))))
                columns += term.columns
        return Design(self.matrix.select(columns), tuple(self.names[number] for number in columns), tuple(terms))

    def inestimable(self, rows: Matrix) -> Array:
        """Which of some other rows break a relation between the columns here, and so have no prediction."""
        basis, broken = self.basis, np.zeros(rows.shape[0], dtype=bool)
        for number in np.setdiff1d(np.arange(len(self.names)), basis.kept):
            column = self.matrix.column(number)
            relation = basis.to_design(basis.regress(column))
            gap = np.abs(rows.column(number) - rows.select(basis.kept) @ relation)
            broken |= gap > 1e-5 * np.abs(column).max() + 1e-6 * np.abs(rows.column(number))
        return broken
