"""The test of one term in an analysis of deviance."""

import numpy as np
from scipy import special

from ...model import Model
from ..shared.comparing.cells import Cells
from ..shared.comparing.refits import deviance_shape
from .submodels import FitSummary, Step, Submodels

_TEST = ("statistic", "p_value")
_HALVED = "A variance of zero is on the boundary, so the p-value of a single variance is half the chi-squared one."
_CAUTIOUS = "Variances of zero are on the boundary, so a p-value for a variance and other parameters is an upper bound."
_NO_NULL = "Without the field its range means nothing, so the ratio has no known null distribution. Use ΔAIC."


def dispersion_of(model: Model) -> float | None:
    """What scales the deviance in an F test; None where the likelihood ratio is the test."""
    family, observed = model.family, model.observed
    scaled = family.normal_noise or (family.shapes and not family.deviance_depends_on)
    estimated = scaled and "phi" not in model.spec.hold and len(family.parts) == 1
    if model.has_latent or not (estimated or "likelihood" in model.lacks):
        return None
    if model.why_not("df") or model.df_resid <= 0 or model.exact:
        return np.nan
    if family.normal_noise:
        return model.deviance / model.df_resid
    unit = model.distribution.at(**{"phi": 1.0} | deviance_shape(model))
    return observed.total((observed.y - unit.mean) ** 2 / unit.variance) / model.df_resid  # Pearson's


def fill_test(cells: Cells, step: Step, fits: Submodels, dispersion: float | None) -> None:
    model, df = fits.model, cells.values["df"][step.term]
    if df <= 0:
        cells.leave(step.term, "The other terms already contain it, so it adds nothing to test.", "delta_aic", *_TEST)
        return
    if reason := model.why_not("likelihood", "df"):
        cells.leave(step.term, reason, "delta_aic", *_TEST)
    else:
        larger, smaller = fits.free(step.larger), fits.free(step.smaller)
        ratio = max(2 * (larger.loglik - smaller.loglik), 0.0)
        cells.put(step.term, "delta_aic", ratio - 2 * df)
        if dispersion is None:
            _fill_ratio(cells, step.term, ratio, larger, smaller)
    if dispersion is not None and dispersion > 0:
        statistic = max(cells.values["deviance"][step.term], 0.0) / df / dispersion
        cells.put(step.term, "statistic", statistic)
        cells.put(step.term, "p_value", special.fdtrc(df, model.df_resid, statistic))


def _fill_ratio(cells: Cells, term: str, ratio: float, larger: FitSummary, smaller: FitSummary) -> None:
    cells.put(term, "statistic", ratio)
    if larger.fields > smaller.fields:
        cells.leave(term, _NO_NULL, "p_value")
        return
    df, on_boundary = larger.size - smaller.size, larger.variances > smaller.variances
    halved = on_boundary and df == 1 and ratio > 1e-6
    cells.put(term, "p_value", special.chdtrc(df, ratio) / (2 if halved else 1))
    if on_boundary:
        cells.notes.append(_HALVED if df == 1 else _CAUTIOUS)
