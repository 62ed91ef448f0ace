"""How a comparison describes itself."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from ...display.formats import number, percent
from ...display.parts import Column, Part, Reading, Table, Text, Tone
from ...errors import plural
from ..shared.comparing.caveats import joined
from ..shared.comparing.ranking import AICS, CLOSE_AIC, Ranking
from ..shared.comparing.wording import BEST_LABELS, DIFFERENCES, deviance_digits, held_out_verdict, unranked_text

_HINTS = {
    "aic": "Lower is better",
    "caic": "Conditional AIC: with smooths, random effects and fields at their estimates and effective df",
    "smooth_aic": "AIC with each smooth at its estimate and effective df",
}


def describe(
    frame: pd.DataFrame,
    ranking: Ranking,
    kinds: Mapping[str, str],
    one_deviance: bool,
    failed: Sequence[str],
    **rows: Any,
) -> list[Part]:
    """`kinds` has each model's kind of response. `rows` are the table's subtitles, blanks and what a row opens to."""
    tones: dict[str, Tone] = {name: "bad" if name in failed else "warning" for name in frame.index[~frame["converged"]]}
    columns = list(_columns(frame, ranking.criterion, one_deviance))
    label = BEST_LABELS[ranking.criterion]
    table = Table(frame, columns, index="Model", best=ranking.winner, best_label=label, tones=tones, **rows)
    return [_reading(frame, ranking, kinds, one_deviance, failed), table, *_which_criterion(frame, ranking)]


def _columns(frame: pd.DataFrame, criterion: str, one_deviance: bool) -> Iterator[Column]:
    """The most telling first, since a narrow window hides the last."""
    held_out, latent = "delta_loglik" in frame, "caic" in frame
    hint = "The share of the intercept-only model's deviance that is explained"
    bar: Literal["share"] | None = "share" if one_deviance else None  # bars would invite a ranking across families
    yield Column("deviance_explained", "Explained", "percent", digits=2, bar=bar, hint=hint)
    if held_out:
        yield from DIFFERENCES[criterion or "loglik"]
        yield Column("loglik", "Log-lik.", "number", digits=1, hint="Log-likelihood of the held-out rows")
    else:
        ranked = criterion or "aic"
        label = AICS[ranked]
        yield Column(
            f"delta_{ranked}", f"Δ{label}", "number", digits=1, bar="relative", hint=f"{label} less the lowest"
        )
        shown = dict.fromkeys([ranked, "aic", *["caic"] * latent])
        yield from (Column(each, AICS[each], "number", digits=1, hint=_HINTS[each]) for each in shown)
    yield Column("deviance", "Deviance", "number", digits=deviance_digits(frame["deviance"].median()))
    yield Column("rmse", "RMSE", "number", hint="Root mean squared error, in the units of the response")
    if not held_out:
        yield Column("df", "df", "count", hint="Estimated parameters, with the shape and variances")
        if latent:
            yield Column("edf", "Eff. df", "number", digits=1, hint="df, plus what is left unshrunk of the rest")
        yield Column("loglik", "Log-lik.", "number", digits=1, hint="Maximised log-likelihood")
        yield Column("bic", "BIC", "number", digits=1, hint="Like AIC, with a heavier penalty for each parameter")


def _reading(
    frame: pd.DataFrame, ranking: Ranking, kinds: Mapping[str, str], one_deviance: bool, failed: Sequence[str]
) -> Reading:
    scope = _scope(frame, one_deviance, failed)
    tone: Tone = "neutral" if frame["converged"].all() and not ranking.overruled else "warning"
    if ranking.best is not None:
        text = _aic_verdict(frame, ranking, one_deviance) if ranking.criterion in AICS else held_out_verdict(ranking)
        return Reading(text, tone, scope + unranked_text(ranking, frame.index.drop(failed)))
    if ranking.orders:
        leaders = ", and to ".join(f"{order[0]!r} among models of {kinds[order[0]]}" for order in ranking.orders)
        text = f"There is no single ranking. The {BEST_LABELS[ranking.criterion]} belongs to {leaders}."
        return Reading(text, "warning", f"{scope} To rank them all, compare RMSE with cross_validate.")
    if len(frame) == 1:
        share = frame["deviance_explained"].iloc[0]
        text = "has no deviance to explain" if pd.isna(share) else f"explains {percent(share)} of the deviance"
        return Reading(f"{frame.index[0]!r} {text}.", tone, scope)
    if "delta_loglik" in frame:
        return Reading("No one measure ranks these models.", "warning", scope)
    advice = "The fit to their own rows favours the more complex: use cross_validate, or new_data= with held-out rows."
    return Reading("AIC cannot rank these models.", "warning", f"{scope} {advice}")


def _scope(frame: pd.DataFrame, one_deviance: bool, failed: Sequence[str]) -> str:
    families = frame["family"].unique()
    kind = f"{families[0]} model" if len(families) == 1 else "model"
    rows = plural(frame["nobs"].iloc[0], "held-out observation" if "delta_loglik" in frame else "observation")
    sentences = [f"{plural(len(frame), kind)} of {rows}."]
    if not one_deviance:
        sentences.append("The shares explained are not all on one scale.")
    if failed:
        sentences.append(f"{joined(failed)} did not converge.")
    if separated := list(frame.index[~frame["converged"]].drop(failed)):
        sentences.append(f"There is separation in {joined(separated)}, so some coefficients have no finite estimate.")
    return " ".join(sentences)


def _aic_verdict(frame: pd.DataFrame, ranking: Ranking, one_deviance: bool) -> str:
    best, second, *_ = ranking.orders[0]
    if ranking.overruled:
        start = f"{ranking.overruled} With shapes estimated, {best!r}"
    else:
        start = f"{best!r}{_explains(frame.loc[best], one_deviance)}"
    if not ranking.tied:
        return f"{start} has the {BEST_LABELS[ranking.criterion]}, {number(ranking.lead, 1)} better than {second!r}."
    verb = "is" if len(ranking.tied) == 1 else "are"
    doubt = f"{joined(ranking.tied)} {verb} within {CLOSE_AIC}"
    return f"{start} has the {BEST_LABELS[ranking.criterion]}, but {doubt}: too close to call."


def _explains(row: pd.Series, one_deviance: bool) -> str:
    share, family = row["deviance_explained"], "" if one_deviance else f"{row['family'].split()[0]} "
    return f" explains {percent(share)} of the {family}deviance and" if share > 5e-4 else ""


def _which_criterion(frame: pd.DataFrame, ranking: Ranking) -> Iterator[Text]:
    if "caic" not in frame or ranking.best is None:
        return
    label = AICS[ranking.criterion]
    if ranking.criterion != "aic":
        yield Text(
            f"The ranking is by {label}, which charges a smooth for its effective df, as AIC does a fixed term. The "
            "plain AIC integrates over every curve that a smooth could be, and so favours fixed terms."
        )
    if ranking.criterion == "caic":
        return
    by_caic = frame["caic"][list(ranking.orders[0])].idxmin()
    outcome = "Here they agree" if by_caic == ranking.best else f"Here they differ: cAIC prefers {by_caic!r}"
    yield Text(
        f"Choose by {label} to draw conclusions about the population or predict for new groups and areas, and by cAIC "
        f"to predict for these same groups and places. {outcome}."
    )
