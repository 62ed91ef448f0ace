"""Whether neighbours err in the same direction, in the cells of grids from coarse to fine. Memory is linear in rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...arrays import Array
from ...display.disclosure import FEWEST
from ...display.parts import Figure, Text
from ...latent import Field
from ..shared.labels import range_labels
from ..shared.residuals import Coordinates
from ..shared.residuals.coordinates import Squares
from ..shared.residuals.pictures import MAP_CAPTION, cell_chart
from .advice import adding, refit, written
from .clusters import cluster_sums, cluster_test, cluster_tiny
from .finding import Finding, Outcome, Skipped
from .gaps import Gaps
from .submodel import Submodel

_COARSEST, _FINEST_SHOWN, _FINEST = 4, 32, 256  # cells along the longer side


def spatial(sub: Submodel) -> Iterator[Outcome]:
    if (coordinates := sub.coordinates) is None or not np.isfinite(coordinates.points.sum(1)).any():
        return
    finest = int(np.clip(2 ** np.floor(np.log2(sub.size) / 2), _COARSEST, _FINEST))
    grids = dict(_coarsened(cluster_sums(sub, coordinates.grid(finest), finest**2), finest))
    tests = {side: p for side, sums in grids.items() if (p := cluster_test(sums)) is not None}
    if not tests:
        yield Skipped("spatial", "no rows lie near one another")
        return
    side = min(tests, key=tests.__getitem__)
    squares = Squares.of(coordinates.points, min(side, _FINEST_SHOWN), sub.heads)
    gaps = Gaps.of(sub, squares.groups)
    cell, gap = gaps.worst_group()
    spans = range_labels(squares.corners[cell], squares.corners[cell] + squares.width)
    where = " and ".join(f"{name} is {span}" for name, span in zip(coordinates.names, spans, strict=True))
    z = np.sign(gaps.z) * gaps.strength
    chart = partial(cell_chart, coordinates.names, squares.corners, squares.width, z, gaps.heads)
    figure = Figure(chart, "Residuals in space, by cell", caption=MAP_CAPTION, private=coordinates.guessed)
    yield Finding(
        "spatial",
        ", ".join(coordinates.names),
        min(len(tests) * tests[side], 1.0),
        "neighbouring rows err in the same direction",
        gap.sentence(sub, "In one area" if coordinates.guessed else f"Where {where}"),
        brief=gap.brief(sub),
        local=True,
        tiny=cluster_tiny(sub, grids[side]),
        advice=[_mend(sub, coordinates, side)],
        figure=figure if gap.heads >= FEWEST else None,
    )


def _coarsened(sums: Array, side: int) -> Iterator[tuple[int, Array]]:
    while side >= _COARSEST:
        yield side, sums
        side //= 2
        sums = sums.reshape(-1, side, 2, side, 2).sum((2, 4)).reshape(len(sums), -1)


def _mend(sub: Submodel, coordinates: Coordinates, side: int) -> Text:
    fields = [term for term in sub.predictor.latent if isinstance(term, Field)] if sub.predictor else []
    if fields:
        return Text(
            f"The mesh of {fields[0].name} may be too coarse for this. Refit with a smaller cutoff or more knots."
        )
    x, y = (written(sub, name) for name in coordinates.names)
    knots = int(np.clip(round(min(4 * side * side, sub.size / 3), -1), 10, 300))
    return refit(sub, "Add a spatial field:", formula=adding(sub, f"spatial({x}, {y}, n_knots={knots})"))
