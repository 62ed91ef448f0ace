"""How a cross-validation describes itself."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from ...display import charts
from ...display.formats import percent
from ...display.parts import Column, Figure, Note, Part, Reading, Section, Table, Tone
from ...errors import plural
from ..shared.comparing.caveats import joined
from ..shared.comparing.ranking import BEST_LABELS, Ranking, measure_text

_NAMES = {"loglik": "log-likelihood", "deviance_explained": "share of deviance explained", "rmse": "RMSE"}
_FROM_BEST, _ERROR = "Less that of the best model", "Standard error of that difference"
_COLUMNS = [
    Column("loglik", "Log-lik.", "number", digits=1, hint="Log-likelihood of the held-out rows; higher is better"),
    Column("delta_loglik", "ΔLog-lik.", "signed", digits=1, hint=_FROM_BEST),
    Column("se_loglik", "± SE", "number", digits=1, hint=_ERROR),
    Column("deviance_explained", "Explained", "percent", hint="Held-out deviance explained, within a family"),
    Column("delta_deviance_explained", "ΔExpl.", "percent", hint=_FROM_BEST),
    Column("se_deviance_explained", "± SE", "percent", hint=_ERROR),
    Column("rmse", "RMSE", "number", hint="Held-out root mean squared error; lower is better"),
    Column("delta_rmse", "ΔRMSE", "signed", hint=_FROM_BEST),
    Column("se_rmse", "± SE", "number", hint=_ERROR),
]


def describe(
    frame: pd.DataFrame,
    ranking: Ranking,
    gaps: pd.DataFrame,
    by_fold: pd.DataFrame,
    scheme: str,
    units: str,
    **rows: Any,
) -> list[Part]:
    """`units` are what the standard errors take as independent. `rows` are the table's subtitles and blanks."""
    tones: dict[str, Tone] = dict.fromkeys(frame.index[frame["failed_folds"] > 0], "bad")
    columns, label = _COLUMNS if len(frame) > 1 else _COLUMNS[::3], BEST_LABELS[ranking.criterion]
    table = Table(frame, columns, index="Model", best=ranking.best, best_label=label, tones=tones, **rows)
    folds = Section("Each fold", lambda: [_fold_table(by_fold)], collapsed=True)
    return [_reading(frame, ranking, gaps, scheme), table, *_differences(frame, ranking, gaps, units), folds]


def _reading(frame: pd.DataFrame, ranking: Ranking, gaps: pd.DataFrame, scheme: str) -> Reading:
    scope = f"{plural(frame['nobs'].iloc[0], 'observation')} held out in {scheme}."
    failed = frame.index[frame["failed_folds"] > 0]
    tone: Tone = "warning" if len(failed) else "neutral"
    scope += f" {joined(failed)} failed in some folds." if len(failed) else ""
    if ranking.criterion not in ("loglik", ""):
        scope += " The log-likelihood cannot rank them all."
    if ranking.best is not None:
        return Reading(_verdict(ranking, gaps), tone, scope)
    scored = frame[frame["deviance"].notna()]
    if len(scored) == 1:
        share, name = percent(scored["deviance_explained"].iloc[0]), scored.index[0]
        return Reading(f"{name!r} explains {share} of the deviance of held-out rows.", tone, scope)
    if len(scored):
        return Reading("No one measure ranks these models.", "warning", scope)
    return Reading("No model could be scored in every fold.", "bad", scope)


def _verdict(ranking: Ranking, gaps: pd.DataFrame) -> str:
    criterion, others = ranking.criterion, gaps.iloc[1:]
    show = partial(measure_text, criterion)
    second = others.iloc[0]
    margin = show(abs(second["estimate"])) + (f" ± {show(second['se'])}" if pd.notna(second["se"]) else "")
    side = "below" if criterion == "rmse" else "above"
    lead = f"{ranking.best!r} predicts best: its {_NAMES[criterion]} is {margin} {side} that of {second['label']!r}."
    near = others.index[(others["lower"] <= 0) & (others["upper"] >= 0)]
    return f"{lead} Its lead over {joined(near)} is within the noise." if len(near) else lead


def _differences(frame: pd.DataFrame, ranking: Ranking, gaps: pd.DataFrame, units: str) -> Iterator[Part]:
    if ranking.best is not None and len(gaps := gaps.dropna()) > 1:
        title = f"Held-out {_NAMES[ranking.criterion]}, less that of {ranking.best!r}"
        yield Figure(
            lambda: charts.intervals(gaps, value_title="Difference", reference=0),
            title,
            caption="With 95% intervals. One that crosses the dashed line is within the noise.",
        )
    if len(frame) > 1:
        yield Note(f"Standard errors take the {units} to be independent of one another.")


def _fold_table(by_fold: pd.DataFrame) -> Table:
    frame = by_fold.astype({"fold": str})
    columns = [
        Column("fold", "Fold", "text"),
        Column("model", "Model", "text"),
        Column("nobs", "n", "count"),
        *_COLUMNS[::3],
    ]
    failures = frame["failure"][frame["failure"] != ""]
    blanks = {(row, column.key): reason for row, reason in failures.items() for column in _COLUMNS[::3]}
    return Table(frame, columns, blanks=blanks)
