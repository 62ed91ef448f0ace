"""How a comparison describes itself."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import pandas as pd

from ...display.formats import percent
from ...display.parts import Column, Part, Reading, Table, Text, Tone
from ...errors import plural
from ..shared.comparing.caveats import joined
from ..shared.comparing.ranking import BEST_LABELS, Ranking, deviance_digits, measure_text

_CLOSE = 2  # a difference in AIC that the data cannot settle


def describe(
    frame: pd.DataFrame, ranking: Ranking, kinds: Mapping[str, str], one_deviance: bool, **rows: Any
) -> list[Part]:
    """`kinds` has each model's kind of response. `rows` are the table's subtitles, blanks and what a row opens to."""
    tones: dict[str, Tone] = dict.fromkeys(frame.index[~frame["converged"]], "bad")
    columns, label = list(_columns(frame, one_deviance)), BEST_LABELS[ranking.criterion]
    table = Table(frame, columns, index="Model", best=ranking.best, best_label=label, tones=tones, **rows)
    return [_reading(frame, ranking, kinds, one_deviance), table, *_which_criterion(frame, ranking)]


def _columns(frame: pd.DataFrame, one_deviance: bool) -> Iterator[Column]:
    """The most telling first, since a narrow window hides the last."""
    held_out, latent = "delta_loglik" in frame, "caic" in frame
    hint = "The share of the intercept-only model's deviance that is explained"
    bar: Literal["share"] | None = "share" if one_deviance else None  # bars would invite a ranking across families
    yield Column("deviance_explained", "Explained", "percent", digits=2, bar=bar, hint=hint)
    if held_out:
        yield Column("delta_loglik", "ΔLog-lik.", "number", digits=1, bar="relative", hint="Less the highest")
        yield Column("loglik", "Log-lik.", "number", digits=1, hint="Log-likelihood of the held-out rows")
    else:
        yield Column("delta_aic", "ΔAIC", "number", digits=1, bar="relative", hint="AIC less the lowest")
        yield Column("aic", "AIC", "number", digits=1, hint="Lower is better")
    if latent:
        yield Column("caic", "cAIC", "number", digits=1, hint="Conditional AIC: for these same groups and places")
    yield Column("deviance", "Deviance", "number", digits=deviance_digits(frame["deviance"].median()))
    yield Column("rmse", "RMSE", "number", hint="Root mean squared error, in the units of the response")
    if not held_out:
        yield Column("df", "df", "count", hint="Estimated parameters, with the shape and variances")
        if latent:
            yield Column("edf", "Eff. df", "number", digits=1, hint="df, plus the random effects as far as not shrunk")
        yield Column("loglik", "Log-lik.", "number", digits=1, hint="Maximised log-likelihood")
        yield Column("bic", "BIC", "number", digits=1, hint="Like AIC, with a heavier penalty for each parameter")


def _reading(frame: pd.DataFrame, ranking: Ranking, kinds: Mapping[str, str], one_deviance: bool) -> Reading:
    held_out, families = "delta_loglik" in frame, frame["family"].unique()
    kind = f"{families[0]} model" if len(families) == 1 else "model"
    rows = plural(frame["nobs"].iloc[0], "held-out observation" if held_out else "observation")
    scope = f"{plural(len(frame), kind)} of {rows}."
    failed = frame.index[~frame["converged"]]
    scope += "" if one_deviance else " The shares explained are not all on one scale."
    tone: Tone = "warning" if len(failed) else "neutral"
    if len(failed):
        scope += f" {joined(failed)} did not converge."
    if (best := ranking.best) is not None:
        left = [name for name in frame.index if name not in ranking.orders[0] and name not in failed]
        unranked = f" {joined(left)} could not be ranked with the rest." if left else ""
        return Reading(_verdict(frame, ranking, best, one_deviance), tone, scope + unranked)
    if ranking.orders:
        winners = (f"{names[0]!r} among models of {kinds[names[0]]}" for names in ranking.orders)
        label = BEST_LABELS[ranking.criterion]
        text = f"There is no single ranking. The {label} belongs to {', and to '.join(winners)}."
        return Reading(text, "warning", f"{scope} To rank them all, compare RMSE with cross_validate.")
    if len(frame) == 1:
        share = frame["deviance_explained"].iloc[0]
        text = "has no deviance to explain" if pd.isna(share) else f"explains {percent(share)} of the deviance"
        return Reading(f"{frame.index[0]!r} {text}.", tone, scope)
    advice = "The fit to their own rows favours the more complex: use cross_validate, or new_data= with held-out rows."
    return Reading("AIC cannot rank these models.", "warning", f"{scope} {advice}")


def _verdict(frame: pd.DataFrame, ranking: Ranking, best: str, one_deviance: bool) -> str:
    criterion, others = ranking.criterion, ranking.orders[0][1:]
    gaps, share = (frame[criterion] - frame.at[best, criterion]).abs(), frame.at[best, "deviance_explained"]
    family = "" if one_deviance else f"{frame.at[best, 'family'].split()[0]} "
    explains = f"explains {percent(share)} of the {family}deviance and " if share > 5e-4 else ""
    lead = f"{best!r} {explains}has the {BEST_LABELS[criterion]}"
    if criterion == "aic" and (near := [name for name in others if gaps[name] < _CLOSE]):
        return f"{lead}, but {joined(near)} {'is' if len(near) == 1 else 'are'} within {_CLOSE}: too close to call."
    return f"{lead}, {measure_text(criterion, gaps[others[0]])} better than {others[0]!r}."


def _which_criterion(frame: pd.DataFrame, ranking: Ranking) -> Iterator[Text]:
    if "caic" not in frame or ranking.best is None:
        return
    by_caic = frame["caic"][list(ranking.orders[0])].idxmin()
    outcome = "Here they agree" if by_caic == ranking.best else f"Here they differ: cAIC prefers {by_caic!r}"
    yield Text(
        "Choose by AIC to draw conclusions about the population or predict for new groups and areas, and by cAIC to "
        f"predict for these same groups and places. {outcome}."
    )
