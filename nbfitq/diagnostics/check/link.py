"""Whether the mean is right along the linear predictor, which it is not under a wrong link."""

from collections.abc import Iterator

import numpy as np

from ...display.parts import Text
from ...families import Link, get_link
from .advice import refit, written
from .finding import Finding, Outcome, Skipped
from .submodel import Submodel
from .trend import Trend

# For each family's own link, the links that are worth suggesting: a fit under one of them seldom meets a boundary.
_SAFE = {"logit": ("logit", "probit", "cloglog"), "log": ("log", "sqrt"), "identity": ("identity", "log", "sqrt")}
_UNREMARKABLE = 0.2  # a p-value above which no other link is sought


def link(sub: Submodel) -> Iterator[Outcome]:
    if sole_predictor(sub):
        return
    if (trend := _along_predictions(sub)).testable:
        yield _finding(sub, trend, trend.p_value, _better_link(sub, trend), weight=1.0)
    else:
        yield Skipped("link", "the model has too few distinct predictions")


def sole_predictor(sub: Submodel) -> bool:
    """Whether the model is a straight line in one number, so that a wrong link and a wrong shape are the same."""
    if sub.predictor is None or np.ndim(sub.predictor.offset) or len(sub.variables) != 1:
        return False
    name, columns = sub.variables[0], set(sub.predictor.design.names) - {"Intercept"}
    return columns in ({name}, {written(sub, name)})


def same_bend_from_link(sub: Submodel, p_value: float) -> Iterator[Outcome]:
    """The test along a sole predictor, offered as a finding about the link if another link would mend the bend."""
    if p_value < _UNREMARKABLE and (better := _better_link(sub, trend := _along_predictions(sub))):
        yield _finding(sub, trend, p_value, better, weight=0.0)
    else:
        yield Skipped("link", "with one predictor it is the same test as the mean")


def _along_predictions(sub: Submodel) -> Trend:
    eta, sign = sub.eta, -1 if sub.link.name.startswith("inverse") else 1  # so that the mean rises
    if sub.predictor and sub.predictor.latent:  # their draw is only approximate, and its errors follow them
        eta = sub.model.estimated.on(sub.model.spec.predictors, random=False).etas[sub.part.mu][sub.rows]
    return Trend(sub, sign * eta, fitted=True, shown=lambda values: sub.link.mean(sign * values))


def _finding(sub: Submodel, trend: Trend, p: float, better: str, weight: float) -> Finding:
    name = "the prediction without random effects" if sub.model.has_latent else "the prediction"
    other = Text("No other link would straighten this, so look for a missing interaction or transformation.")
    return Finding(
        "link",
        "",
        p,
        f"the {sub.link.name} link is wrong" if better else "the responses bend away from the predictions",
        trend.sentence(name),
        brief=trend.gap.brief(sub),
        local=True,
        tiny=trend.gap.tiny(sub),
        weight=weight,
        of_mean=True,
        advice=[refit(sub, f"The {better} link would straighten this:", link=better) if better else other],
        figure=trend.figure(name),
    )


def _better_link(sub: Submodel, trend: Trend) -> str:
    """The link that would remove most of the bend, if any removes half."""
    if sub.predictor is None or trend.p_value > _UNREMARKABLE:
        return ""
    own = sub.family.links[0]  # which is easier to read, and so wins a close call
    others = {name: _misfit(trend, get_link(name)) + 6 * (name != own) for name in _SAFE.get(own, ())}
    misfits = {"": _misfit(trend, sub.link) - 0.5 * trend.simple[0] - 1e-6} | others
    return min(misfits, key=misfits.__getitem__)


def _misfit(trend: Trend, link: Link) -> float:
    """The least chi-square of the groups' averages about a line under that link, by Gauss-Newton."""
    gaps, means, line = trend.gaps, np.asarray(trend.shown(trend.centres)), np.vander(trend.line, 2)
    root, seen = gaps.importance / np.sqrt(gaps.variance), means + (gaps.observed - gaps.expected) / gaps.importance
    eta = link.predictor(np.where(np.isfinite(link.predictor(means)), means, 0.01 * means.max()))
    for _ in range(8):
        slope = root * link.slopes(eta)[0]
        if not np.isfinite(working := slope * eta + root * (seen - link.mean(eta))).all():
            return np.inf
        eta = line @ np.linalg.lstsq(slope[:, None] * line, working)[0]
    return float(np.nan_to_num(np.sum((root * (seen - link.mean(eta))) ** 2), nan=np.inf))
