"""Bootstrap samples of a model's inputs: of its observations, or of whole groups of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import FitqError, listing, plural
from ...latent import Groups, LatentTerm
from ...latent.precision import Independent
from ...model import Model
from ...spec import Spec
from ..shared.grouping import repeats

_FEWEST_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Scheme:
    unit: str = "observation"
    groups: Array | None = None  # each row's, numbered from 0

    def sample(self, spec: Spec, rng: np.random.Generator) -> Spec:
        return _of_observations(spec, rng) if self.groups is None else _of_groups(spec, self.groups, rng)


def scheme_of(model: Model, group: Any) -> Scheme:
    """The named groups, or else the model's own clusters or outermost random effects."""
    terms = [term for term in model.latent_terms if term.is_random]
    if others := [term.name for term in terms if not isinstance(term, Groups)]:
        raise FitqError(
            f"Under {listing(others)} the rows depend on their neighbours, which resampling would undo. "
            "Use cross_validate, with blocks= or time=."
        )
    own = {term.grouping: term.codes for term in terms if isinstance(term, Groups)}
    offered = own | ({clusters.name: clusters.codes} if (clusters := model.spec.clusters) else {})
    offered = offered if group is None else {group: _named(model, group)}
    if not offered:
        return Scheme()
    name = min(offered, key=lambda name: len(np.unique(offered[name])))
    codes = pd.factorize(offered[name], sort=True)[0]
    _check(name, codes, own)
    return Scheme(f"{name} group", codes)


def _named(model: Model, group: Any) -> Array:
    if not isinstance(group, str):
        raise FitqError(f"`group` must be the name of a column, not {type(group).__name__}.")
    codes = pd.factorize(model.variable(group))[0]
    if codes.min() < 0:
        raise FitqError(f"{group!r} is missing in {plural((codes < 0).sum(), 'row')}. Give every row a group.")
    return codes


def _check(name: str, codes: Array, groupings: dict[str, Array]) -> None:
    if codes.max() + 1 < _FEWEST_GROUPS:
        raise FitqError(f"{name!r} has too few groups to resample. Use cross_validate(model, group={name!r}).")
    if crossed := [other for other, own in groupings.items() if pd.Series(codes).groupby(own).nunique().max() > 1]:
        raise FitqError(
            f"The groups of {listing(crossed)} cut across those of {name!r}, so neither can be resampled whole. "
            f"Use cross_validate(model, group={name!r})."
        )


def _of_observations(spec: Spec, rng: np.random.Generator) -> Spec:
    """A row that is drawn several times is counted that many times, and one with a frequency is that many rows."""
    size, each = len(spec.rows), repeats(spec.observed)
    if np.ndim(each):
        drawn = rng.multinomial(round(each.sum()), each / each.sum()) / each
    else:
        drawn = np.bincount(rng.integers(size, size=size), minlength=size).astype(float)
    rows = np.flatnonzero(drawn)
    taken = spec.take(rows)
    observed = taken.observed
    frequencies = None if observed.frequencies is None else observed.frequencies * drawn[rows]
    return replace(taken, observed=replace(observed, counts=observed.counts * drawn[rows], frequencies=frequencies))


def _of_groups(spec: Spec, groups: Array, rng: np.random.Generator) -> Spec:
    """A group that is drawn twice becomes two groups."""
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    drawn = [members[each] for each in rng.integers(len(members), size=len(members))]
    copies = np.repeat(np.arange(len(drawn)), [len(each) for each in drawn])
    taken = spec.take(np.concatenate(drawn))
    predictors = (
        replace(each, latent=tuple(_apart(term, copies) for term in each.latent)) for each in taken.predictors
    )
    return replace(taken, predictors=tuple(predictors))


def _apart(term: LatentTerm, copies: Array) -> LatentTerm:
    if not isinstance(term, Groups):
        return term
    codes, kinds = pd.factorize(copies * term.units + term.codes)
    design = replace(term.design, index=codes[:, None])
    return replace(term, design=design, structure=Independent(len(kinds)), levels=pd.RangeIndex(len(kinds)))
