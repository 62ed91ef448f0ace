"""Another library's random effects as latent terms, on the fitted rows and on new ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from ...arrays import Array, PerRow
from ...errors import FitqError
from ...formula import match_levels
from ...latent import Groups
from ...latent.design import Indexed
from ...latent.precision import Independent
from ...spec import Rows
from ..shared.auxiliary import Auxiliary
from ..shared.columns import column_of, plain
from ..shared.encoders import Encoder, variables_in


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """Reads the effects that each group has in a MixedLM."""

    term: Groups
    groups: Auxiliary
    covariates: Encoder

    def __call__(self, table: pd.DataFrame) -> tuple[Groups, Array]:
        labels, covariates = self.groups.on(table), self.covariates(table)
        missing = pd.isna(labels) | np.isnan(covariates).any(axis=1)
        return self.term.at(match_levels(self.term.levels, labels, self.term.grouping), covariates), missing


@dataclass(frozen=True, eq=False)
class VarianceComponent:
    """Reads a variance component whose rows each have one effect, chosen by the `factors` within any `groups`."""

    term: Groups
    factors: Sequence[str]
    groups: Auxiliary | None
    lookup: pd.Series  # each effect's number, by its group and factors
    covariate: Auxiliary

    def __call__(self, table: pd.DataFrame) -> tuple[Groups, Array]:
        lookup = self.lookup
        if self.term.design.index.shape[1] > 1 or not lookup.index.is_unique:
            raise FitqError(
                f"statsmodels did not keep the formula of {self.term.name}, so it cannot be applied to new data. "
                "Fit the model with nbfitq.fit."
            )
        keys = _keys(self.groups.on(table) if self.groups else 0.0, self.factors, table)
        places = self._places(lookup.index, keys)
        values = self.covariate.on(table).astype(float)
        term = self.term.at(np.where(places < 0, -1, lookup.to_numpy()[places]), values[:, None])
        return term, keys.isna().any(axis=1).to_numpy() | np.isnan(values)

    def _places(self, fitted: pd.MultiIndex, keys: pd.DataFrame) -> Array:
        names = ["groups", *self.factors]
        codes = [match_levels(levels, keys[k], names[k]) for k, levels in enumerate(fitted.levels)]
        return pd.MultiIndex.from_arrays(fitted.codes).get_indexer(pd.MultiIndex.from_arrays(codes))


def _keys(groups: PerRow, factors: Sequence[str], table: pd.DataFrame) -> pd.DataFrame:
    columns = [np.broadcast_to(groups, len(table)), *(plain(column_of(table, name)) for name in factors)]
    return pd.DataFrame(dict(enumerate(columns)))


def component(
    name: str, matrix: sparse.csr_array, columns: Sequence[str], groups: Auxiliary | None, rows: Rows
) -> VarianceComponent:
    """Independent effects with one variance, from their design and the names of its columns."""
    matrix = sparse.csr_array(matrix, dtype=float, copy=True)
    matrix.eliminate_zeros()
    filled = np.diff(matrix.indptr)
    used = np.arange(max(filled.max(), 1)) < filled[:, None]
    index, values = np.zeros(used.shape, dtype=np.intp), np.zeros(used.shape)
    index[used], values[used] = matrix.indices, matrix.data
    pieces = {piece.partition("[")[0] for column in columns for piece in column.split(":") if "[" in piece}
    factors = variables_in(sorted(pieces), rows.table)
    design, structure = Indexed(index, values[..., None]), Independent(len(columns))
    term = Groups(f"(1 | {name})", factors, design, structure, name, pd.Index(columns), ("Intercept",), (1,), np.eye(1))
    if (values[used] != 1).any():
        term = replace(term, name=f"(slope | {name})", effect_names=("slope",))
    known = _keys(groups.values if groups else 0.0, factors, rows.frame())
    firsts = ~known.assign(code=term.codes).duplicated().to_numpy()
    lookup = pd.Series(term.codes[firsts], pd.MultiIndex.from_frame(known[firsts]).remove_unused_levels())
    return VarianceComponent(term, factors, groups, lookup, Auxiliary.covariate(term.name, values[:, 0], rows))
