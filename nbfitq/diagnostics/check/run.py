"""Running every check that suits a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ...engine import one_thread
from ...model import Model
from ..shared.arguments import prediction_notes
from ..shared.residuals import Coordinates
from .convergence import convergence
from .dispersion import dispersion
from .distribution import distribution
from .finding import Finding, Outcome, Skipped, adjust
from .interaction import interaction
from .level import level
from .link import link
from .mean import mean
from .outliers import outliers
from .spatial import spatial
from .spread import spread
from .submodel import Submodel, submodels
from .zeros import zeros

Checker: TypeAlias = Callable[[Submodel], Iterator[Outcome]]
# In the order in which to mend them: a fault that is earlier here can cause the later ones.
RESIDUAL_CHECKS: tuple[Checker, ...] = (spatial, dispersion, zeros, spread, distribution, outliers)
CHECKS: tuple[Checker, ...] = (convergence, level, mean, link, interaction, *RESIDUAL_CHECKS)
_FEWEST_DF = 3


def run(
    model: Model, checks: Sequence[Checker], seed: int, coordinates: Coordinates | None, columns: Sequence[str] = ()
) -> tuple[tuple[Finding, ...], list[str]]:
    """The findings on a model whose latent values have been drawn, and notes on what was skipped or assumed."""
    findings, skipped, notes = [], dict[tuple[str, str], list[str]](), list(_assumptions(model, seed))
    with one_thread(), np.errstate(all="ignore"):
        for sub in submodels(model, seed, coordinates, columns):
            suited, reason = _suited(sub)
            notes += [f"{sub.name.capitalize()} part: {reason}" if sub.name else reason] if reason else []
            for outcome in (each for one in checks if one in suited for each in one(sub)):
                if isinstance(outcome, Skipped):
                    skipped.setdefault((sub.name, outcome.reason), []).append(outcome.check)
                else:
                    findings.append(replace(outcome, part=sub.name))
    for (part, reason), names in skipped.items():
        notes.append(f"Skipped {', '.join(names)}{f' in the {part} part' if part else ''}: {reason}.")
    return tuple(adjust(findings)), notes


def _suited(sub: Submodel) -> tuple[Sequence[Checker], str]:
    """The checks that can be trusted on this model, and why the others cannot."""
    model, untested = sub.model, (convergence,)
    if model.exact or (model.in_sample and sub.size - sub.rank < _FEWEST_DF):
        return untested, "The model is saturated, or nearly so, which leaves nothing to test. Use fewer terms."
    if model.has_latent and not model.in_sample:
        return untested, "No test holds, since new rows share the errors of the random effects. Use cross_validate."
    if sub.size < 2 * _FEWEST_DF:
        return untested, "There are too few rows to test."
    if reason := model.why_not("distribution"):  # quasi-likelihood leaves the rows independent and the mean testable
        return untested if model.why_not("refit") else (convergence, level, mean, link, interaction, spatial), reason
    return CHECKS, ""


def _assumptions(model: Model, seed: int) -> Iterator[str]:
    if model.in_sample:
        yield from prediction_notes(model, seed)
    if model.in_sample and not model.estimate:
        yield "A flexible model can follow the noise in its own rows, and so hide faults. Check it on held-out rows."
    if np.any(model.observed.counts % 1):
        yield "The weights are not whole numbers, so the tests use Kish's effective number of rows."
