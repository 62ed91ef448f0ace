"""Random effects whose integral falls apart into a small one for each group, and so can be done by quadrature."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from ..latent import Groups, Layout

MOST_EFFECTS = 3


class Nesting(NamedTuple):
    """Inner groups within outer ones. With one grouping, each group is an outer one too, which has no effect."""

    inner_terms: list[int]
    outer_terms: list[int]
    order: Array  # the rows, sorted by group
    inner_starts: Array  # where each inner group begins among the sorted rows, and then their number
    outer_starts: Array  # where each outer group begins among the inner ones, and then their number

    @property
    def outer_of_inner(self) -> Array:
        return owners_of(self.outer_starts)


def find_nesting(layout: Layout) -> Nesting | None:
    """For one grouping with up to three effects, or two nested ones with one each."""
    terms = [term for term in layout.terms if isinstance(term, Groups)]
    if len(terms) < len(layout.terms) or sum(term.width for term in terms) > MOST_EFFECTS:
        return None
    if any(term.design.index.shape[1] > 1 for term in terms):
        return None
    codes = [pd.factorize(term.codes)[0] for term in terms]
    inner, outer = max(codes, key=np.max), min(codes, key=np.max)
    if not all(lies_within(inner, each) for each in codes):
        return None
    outer_terms = [number for number, each in enumerate(codes) if each.max() < inner.max()]
    if outer_terms and sum(term.width for term in terms) > 2:
        return None
    order = np.argsort(outer * (inner.max() + 1) + inner, kind="stable")
    inner_starts = _starts(inner[order])
    inner_terms = [number for number in range(len(terms)) if number not in outer_terms]
    return Nesting(inner_terms, outer_terms, order, inner_starts, _starts(outer[order[inner_starts[:-1]]]))


def lies_within(inner: Array, outer: Array) -> bool:
    """Whether all the rows of each inner group are in one outer group."""
    some = np.zeros(inner.max() + 1, dtype=outer.dtype)
    some[inner] = outer
    return bool(np.array_equal(some[inner], outer))


def owners_of(starts: Array) -> Array:
    """For runs that begin at those places, the run that each item is in."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _starts(codes: Array) -> Array:
    return np.concatenate([[0], np.flatnonzero(np.diff(codes)) + 1, [len(codes)]])
