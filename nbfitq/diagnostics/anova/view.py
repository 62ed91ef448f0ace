"""How an analysis of deviance describes itself."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...display.formats import number, p_value, percent
from ...display.parts import Column, Reading, Table, Tone
from ..shared.comparing.caveats import joined
from ..shared.comparing.wording import deviance_digits

Kind = Literal["dropped", "sequential", "nested"]
_WORDS: dict[Kind, tuple[str, str]] = {  # the table's caption, and the start of the reading
    "dropped": ("Each term dropped in turn", "Beyond the other terms, {} explains the most:"),
    "sequential": ("Each term added in order", "In this order, {} explains the most:"),
    "nested": ("Each model against the next smaller", "The step {} explains"),
}
_STATISTICS = {"F": "F", "Wald": "Wald F", "LRT": "LR χ²", "": ""}


def table(
    frame: pd.DataFrame,
    kind: Kind,
    test: str,
    blanks: Mapping[Any, str],
    formulas: Mapping[str, str],
    by_ratio: Sequence[str],
) -> Table:
    """The rows in `by_ratio` have the likelihood ratio in place of the table's test."""
    label = _STATISTICS[test] + (" or LR χ²" if by_ratio else "")
    columns = [
        Column("df", "df", "count", hint="Parameters that the term adds"),
        Column("deviance", "Deviance", "number", digits=deviance_digits(frame["deviance"].abs().max())),
        Column("deviance_explained", "Explained", "percent", digits=2, bar="share", hint="Of the null deviance"),
    ]
    tests = [
        Column("delta_aic", "ΔAIC", "signed", digits=1, hint="AIC without the term less AIC with it"),
        Column("statistic", label, "number", digits=2),
        Column("p_value", "p", "p"),
    ]
    shown = columns + tests if test else columns
    index = "Step" if kind == "nested" else "Term"
    return Table(frame, shown, index=index, caption=_WORDS[kind][0], blanks=blanks, subtitles=formulas)


def reading(frame: pd.DataFrame, kind: Kind, formula: str, share: float, *, held_out: bool, tone: Tone) -> Reading:
    """`formula` and `share` are those of the whole model."""
    whole = f"The whole model, {formula}, explains {percent(share)}."
    weak = frame.index[frame["p_value"] > 0.05]
    detail = whole + (f" The evidence for {joined(weak)} is weak (p > 0.05)." if len(weak) else "")
    if frame["deviance"].notna().any():
        top = frame.loc[frame["deviance"].idxmax()]
        share_of = f"{percent(top['deviance_explained'])} of the {'held-out ' if held_out else ''}deviance"
        text = f"{_WORDS[kind][1].format(repr(top.name))} {share_of}"
    elif frame["delta_aic"].notna().any():  # only the shape has terms
        top = frame.loc[frame["delta_aic"].idxmax()]
        change = "lowers" if top["delta_aic"] > 0 else "raises"
        text = f"{top.name!r} {change} the AIC by {number(abs(top['delta_aic']), 1)}"
    else:
        return Reading("No term could be judged.", "bad", whole)
    return Reading(text + ("." if np.isnan(top["p_value"]) else f" ({p_value(top['p_value'])})."), tone, detail)
