"""How a cross-validation describes itself."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
from scipy import special

from ...display import charts
from ...display.formats import percent
from ...display.parts import Column, Figure, Note, Part, Reading, Section, Table, Tone
from ...errors import plural
from ..shared.comparing.caveats import joined, subtitles
from ..shared.comparing.ranking import BEST_LABELS, measure_text

if TYPE_CHECKING:
    from .result import CrossValidation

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


def describe(result: "CrossValidation") -> list[Part]:
    frame = result.to_frame()
    tones: dict[str, Tone] = dict.fromkeys(frame.index[frame["failed_folds"] > 0], "bad")
    table = Table(
        frame,
        _COLUMNS if len(frame) > 1 else _COLUMNS[::3],
        index="Model",
        best=result.best,
        best_label=BEST_LABELS[result.ranking.criterion],
        tones=tones,
        subtitles=subtitles(result.models),
        blanks=result.blanks,
        select=result.models.__getitem__,
    )
    folds = Section("Each fold", lambda: [_fold_table(result)], collapsed=True)
    return [_reading(result, frame), table, *_differences(result, frame), folds]


def _gaps(result: "CrossValidation", frame: pd.DataFrame) -> pd.DataFrame:
    """The ranked models' differences from the best, with 95% intervals."""
    criterion, names = result.ranking.criterion, list(result.ranking.orders[0])
    gap, error = frame.loc[names, f"delta_{criterion}"], frame.loc[names, f"se_{criterion}"]
    reach = error * special.stdtrit(max(result.units - 1, 1), 0.975)
    return pd.DataFrame({"label": names, "estimate": gap, "se": error, "lower": gap - reach, "upper": gap + reach})


def _reading(result: "CrossValidation", frame: pd.DataFrame) -> Reading:
    scope = f"{plural(frame['nobs'].iloc[0], 'observation')} held out in {result.scheme}."
    failed = frame.index[frame["failed_folds"] > 0]
    tone: Tone = "warning" if len(failed) else "neutral"
    scope += f" {joined(failed)} failed in some folds." if len(failed) else ""
    if result.ranking.criterion not in ("loglik", ""):
        scope += " The log-likelihood cannot rank them all."
    if result.best is not None:
        return Reading(_verdict(result, frame), tone, scope)
    scored = frame[frame["deviance"].notna()]
    if len(scored) == 1:
        share, name = percent(scored["deviance_explained"].iloc[0]), scored.index[0]
        return Reading(f"{name!r} explains {share} of the deviance of held-out rows.", tone, scope)
    if len(scored):
        return Reading("No one measure ranks these models.", "warning", scope)
    return Reading("No model could be scored in every fold.", "bad", scope)


def _verdict(result: "CrossValidation", frame: pd.DataFrame) -> str:
    criterion, others = result.ranking.criterion, _gaps(result, frame).iloc[1:]
    show = partial(measure_text, criterion)
    second = others.iloc[0]
    margin = show(abs(second["estimate"])) + (f" ± {show(second['se'])}" if pd.notna(second["se"]) else "")
    side = "below" if criterion == "rmse" else "above"
    lead = f"{result.best!r} predicts best: its {_NAMES[criterion]} is {margin} {side} that of {second['label']!r}."
    near = others.index[(others["lower"] <= 0) & (others["upper"] >= 0)]
    return f"{lead} Its lead over {joined(near)} is within the noise." if len(near) else lead


def _differences(result: "CrossValidation", frame: pd.DataFrame) -> Iterator[Part]:
    if result.best is not None and len(gaps := _gaps(result, frame).dropna()) > 1:
        title = f"Held-out {_NAMES[result.ranking.criterion]}, less that of {result.best!r}"
        yield Figure(
            lambda: charts.intervals(gaps, value_title="Difference", reference=0),
            title,
            caption="With 95% intervals. One that crosses the dashed line is within the noise.",
        )
    if len(frame) > 1:
        yield Note(f"Standard errors take the {plural(result.units, result.unit)} to be independent of one another.")


def _fold_table(result: "CrossValidation") -> Table:
    frame = result.by_fold.astype({"fold": str})
    columns = [
        Column("fold", "Fold", "text"),
        Column("model", "Model", "text"),
        Column("nobs", "n", "count"),
        *_COLUMNS[::3],
    ]
    failures = frame["failure"][frame["failure"] != ""]
    blanks = {(row, column.key): reason for row, reason in failures.items() for column in _COLUMNS[::3]}
    return Table(frame, columns, blanks=blanks)
