"""How an analysis of deviance describes itself."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...display.formats import p_value, percent
from ...display.parts import Column, Reading, Table, Tone
from ..shared.comparing.caveats import joined
from ..shared.comparing.wording import deviance_digits

Kind = Literal["dropped", "sequential", "nested"]
_WORDS: dict[Kind, tuple[str, str]] = {  # the table's caption, and the start of the reading
    "dropped": ("Each term dropped in turn", "Beyond the other terms, {} explains the most:"),
    "sequential": ("Each term added in order", "In this order, {} explains the most:"),
    "nested": ("Each model against the next smaller", "The step {} explains"),
}


def table(frame: pd.DataFrame, kind: Kind, test: str, blanks: Mapping[Any, str], formulas: Mapping[str, str]) -> Table:
    columns = [
        Column("df", "df", "count", hint="Parameters that the term adds"),
        Column("deviance", "Deviance", "number", digits=deviance_digits(frame["deviance"].abs().max())),
        Column("deviance_explained", "Explained", "percent", digits=2, bar="share", hint="Of the null deviance"),
    ]
    tests = [
        Column("delta_aic", "ΔAIC", "signed", digits=1, hint="AIC without the term less AIC with it"),
        Column("statistic", "F" if test == "F" else "LR χ²", "number", digits=2),
        Column("p_value", "p", "p"),
    ]
    shown = columns + tests if test else columns
    index = "Step" if kind == "nested" else "Term"
    return Table(frame, shown, index=index, caption=_WORDS[kind][0], blanks=blanks, subtitles=formulas)


def reading(frame: pd.DataFrame, kind: Kind, formula: str, share: float, *, held_out: bool, tone: Tone) -> Reading:
    """`formula` and `share` are those of the whole model."""
    whole = f"The whole model, {formula}, explains {percent(share)}."
    if frame["deviance"].isna().all():
        return Reading("No term could be judged.", "bad", whole)
    top = frame.loc[frame["deviance"].idxmax()]
    start = _WORDS[kind][1].format(repr(top.name))
    text = f"{start} {percent(top['deviance_explained'])} of the {'held-out ' if held_out else ''}deviance"
    end = "." if np.isnan(top["p_value"]) else f" ({p_value(top['p_value'])})."
    weak = frame.index[frame["p_value"] > 0.05]
    doubt = f" The evidence for {joined(weak)} is weak (p > 0.05)." if len(weak) else ""
    return Reading(text + end, tone, whole + doubt)
