"""R² on the page."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from ...display.formats import percent
from ...display.parts import Column, KeyFigures, Part, Reading, Section, Stat, Table


class Panel(NamedTuple):
    name: str  # of the model's part, if it has several
    shares: pd.Series
    random: Mapping[str, float]
    method: str


def parts(panels: Sequence[Panel]) -> list[Part]:
    if len(panels) == 1:
        return _shown(panels[0])
    return [Section(f"{each.name.capitalize()} part", _shown(each)) for each in panels]


def _shown(panel: Panel) -> list[Part]:
    shares = panel.shares
    text = f"The fixed effects explain {percent(shares['marginal'])} of the variance"
    stats = [Stat("R²", shares["marginal"], "number", digits=3)]
    if panel.random:
        text += f", and with the random effects {percent(shares['conditional'])}"
        labels = {"marginal": "Marginal R²", "conditional": "Conditional R²", "icc": "ICC"}
        stats = [Stat(label, shares[key], "number", digits=3) for key, label in labels.items()]
    detail = f"That is on the scale of the link, with the residual variance by the {panel.method}." * bool(panel.method)
    variances = pd.Series({"Fixed effects": shares["fixed"], **panel.random, "Residual": shares["residual"]})
    frame = pd.DataFrame({"variance": variances, "share": variances / variances.sum()})
    columns = [Column("variance", "Variance", "number"), Column("share", "Share", "percent", bar="share")]
    return [Reading(f"{text}.", detail=detail), KeyFigures(stats), Table(frame, columns, index="Source")]
