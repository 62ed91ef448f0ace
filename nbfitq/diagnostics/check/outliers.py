"""Whether any row is more extreme than the most extreme of so many should be."""

from collections.abc import Iterator

import numpy as np

from ...display.parts import Text
from ...errors import plural
from ..shared.residuals.pictures import qq_plot
from .changes import OTHER_FAMILIES
from .finding import Finding, Outcome
from .submodel import Submodel

_TINY = 0.2  # times `tiny`, of the sum of the squared residuals


def outliers(sub: Submodel) -> Iterator[Outcome]:
    chance, far, below = sub.residuals.rarity, sub.residuals.far_out, sub.residuals.range[0]
    seen, high = (sub.observed.take(rows).nobs for rows in (far, far & (below > 0.5)))
    # One row's exact chance would give away its response.
    odds = 10 ** int(-np.log10(max(chance.min(), 1e-13)))
    rarest = "almost never" if odds > 1e11 else f"once in {odds:,} to {10 * odds:,} rows"
    size = f"A response like the most extreme here is expected {rarest}."
    if seen:
        size = f"Far from the predictions: {plural(seen, 'row')} ({high:,.0f} high, {seen - high:,.0f} low). {size}"
    squares = sub.standardised**2 if sub.scores.pearson else sub.squares
    new_data = ", new_data=new_data" if sub.model.training else ""
    yield Finding(
        "outliers",
        "",
        min(float(chance.min()) * sub.residuals.chances, 1.0),
        "one row is far from its prediction" if seen <= 1 else "some rows are far from their predictions",
        size,
        brief=plural(seen, "row") if seen else "none",
        tiny=bool(sub.observed.total(far * squares) < _TINY * sub.request.tiny * sub.observed.total(squares) and seen),
        of_one_row=True,
        weight=0.1 if sub.binary else 0.25,
        changes=[OTHER_FAMILIES] if seen > 1 else [],  # one row is more likely a slip than a tail
        advice=[Text("Look for errors in those rows:", f"fq.quantile_residuals(model{new_data}).outliers()")],
        figure=qq_plot(sub.residuals),
    )
