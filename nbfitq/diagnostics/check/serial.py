"""Whether rows that are close in time err in the same direction."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from ...arrays import Array
from ...display.formats import number
from ...display.parts import Text
from ...latent import Groups
from ..shared.grouping import Partition, by_level
from .changes import adding, grouping_of, written
from .clusters import bounded_residuals, cluster_sd, cluster_sums, cluster_test, cluster_tiny
from .finding import Finding, Outcome, Skipped
from .random_effects import groupings_of
from .submodel import Submodel

_FEWEST_PAIRS = 8


def serial(sub: Submodel) -> Iterator[Outcome]:
    if (name := sub.request.time) is None:
        return
    times = by_level(sub.variable(name).values)[0]
    groupings = [term for term in groupings_of(sub) if name not in term.variables]
    found = [_shared(sub, name, times), *(_successive(sub, name, times, term) for term in (None, *groupings))]
    yield from filter(None, found)
    if not any(found):
        yield Skipped(f"serial ({name})", "it has too few values")


def _shared(sub: Submodel, name: str, times: Partition) -> Finding | None:
    """Among the rows of one time."""
    sums = cluster_sums(sub, times.codes, times.size)
    if times.size < _FEWEST_PAIRS or sub.variable(name).numbers is None or (p := cluster_test(sums)) is None:
        return None  # the check of the mean compares a few times, or the levels of a factor
    t, sd = written(sub, name), number(cluster_sd(sums), 2)
    return Finding(
        "time",
        name,
        p,
        f"rows with the same {name} err in the same direction",
        f"What they share has an SD of about {sd} of a row's own.",
        brief=f"SD × {sd}",
        local=True,
        tiny=cluster_tiny(sub, sums),
        weight=0.5,
        changes=[adding(sub, f"(1 | {t})"), adding(sub, f"ar1({t})")],
    )


def _successive(sub: Submodel, name: str, times: Partition, term: Groups | None) -> Finding | None:
    """Between each time and the next, in all the rows or within each group."""
    before, after = _pairs(sub, times, term.codes[sub.rows] if term else 0)
    products = before * after
    if np.count_nonzero(products) < _FEWEST_PAIRS:
        return None
    correlation = products.sum() / np.sqrt((before @ before) * (after @ after))
    t, within = written(sub, name), f" within each {term.grouping}" if term else ""
    terms = [f"ar1({t} | {grouping_of(term)})"] if term else [f"ar1({t})", f"rw({t})"]
    return Finding(
        "serial",
        f"{name} | {term.grouping}" if term else name,
        float(special.ndtr(-products.sum() / np.linalg.norm(products))),
        f"the errors carry over from one {name} to the next{within}",
        f"Successive residuals have a correlation of {number(correlation, 2)}.",
        brief=f"correlation {number(correlation, 2)}",
        tiny=bool(correlation < 2 * sub.request.tiny),
        weight=0.5,
        changes=[adding(sub, each) for each in terms],
        advice=[Text("The standard errors are too small. Look for a missing predictor that changes slowly.")],
    )


def _pairs(sub: Submodel, times: Partition, groups: Array | int) -> tuple[Array, Array]:
    """The total residuals at successive times of the same group, each scaled by its number of rows."""
    known = times.codes < times.size
    cells, keys = pd.factorize((groups * times.size + times.codes.astype(np.int64))[known], sort=True)
    counts = np.broadcast_to(sub.observed.counts, known.shape)[known]
    totals = np.bincount(cells, counts * bounded_residuals(sub)[known]) / np.sqrt(np.bincount(cells, counts))
    follows = np.diff(keys // max(times.size, 1)) == 0
    return totals[:-1][follows], totals[1:][follows]
