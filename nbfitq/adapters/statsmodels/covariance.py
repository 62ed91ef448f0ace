"""The covariance that a result's owner asked for, unless statsmodels is known to compute it wrongly."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ...arrays import Array
from ...model import Model
from ...spec import Design, Spec
from ..shared.adoption import with_covariance

QUASI_LIKELIHOOD = "quasi-likelihood"
_SANDWICHES = {
    "cluster": "clustered",
    "cluster-crv3": "clustered (CRV3)",
    "cluster-jk": "clustered (jackknife)",
    "hac": "HAC",
    "hac-panel": "HAC (panel)",
    "hac-groupsum": "HAC (Driscoll-Kraay)",
    "robust": "clustered (GEE)",
    "bias_reduced": "clustered (GEE, bias-reduced)",
}
_REPAIRED = (
    "The standard errors are corrected: statsmodels' sandwich leaves out how the two parts depend on each other."
)
_OTHERS = {"naive": "working correlation (GEE)", "fixed scale": "fixed scale", "fixed_scale": "fixed scale"}


def requested(results: Any) -> str:
    """The `cov_type` that was passed to `fit`, in lower case, or nothing for the default of a likelihood."""
    kind = getattr(results, "cov_type", "nonrobust").lower()
    return "" if kind in ("nonrobust", "eim", "oim") else kind


def has_fixed_scale(results: Any) -> bool:
    """The model's `scaletype` is that of its latest fit, but a result keeps a scale that was given as an array."""
    return isinstance(getattr(results, "scale", None), np.ndarray)


def with_their_covariance(model: Model, results: Any, default: str, places: Array) -> Model:
    """The model with the result's covariance. `default` names it if no `cov_type` was asked for."""
    cov_type = _name(results) or default
    if fault := _fault(model, results):
        return _noted(with_covariance(model, None, cov_type), f"There are no standard errors, because {fault}")
    covariance = np.array(results.cov_params(), dtype=float)
    if (repair := _hessian_repair(results)) is not None:
        model, covariance = _noted(model, _REPAIRED), repair @ covariance @ repair.T
    covariance = _without_aliased(covariance[np.ix_(places, places)], model.spec)
    if cov_type == QUASI_LIKELIHOOD:
        factor = _dispersion_correction(results)
        covariance *= factor
        cov_type += _other_scale(results)
        model = model if np.isclose(factor, 1) else _noted(model, _corrected(float(results.scale), factor))
    if _is_only_hc0(results):
        model = _noted(model, f"statsmodels gives this kind of model HC0 errors when asked for {results.cov_type}.")
    if model.estimated.separated:  # a sandwich looks precise where there is no estimate at all
        ours = model.estimated.covariance
        covariance = np.where(np.isfinite(ours), covariance, ours)
    df = getattr(results, "df_resid_inference", results.df_resid) if results.use_t else np.inf
    return with_covariance(model, covariance, cov_type, df)


def _name(results: Any) -> str:
    kind = requested(results)
    if kind in ("hc0", "hc1", "hc2", "hc3"):
        return f"robust ({'HC0' if _is_only_hc0(results) else kind.upper()})"
    return (_SANDWICHES | _OTHERS).get(kind, kind)


def _is_sandwich(results: Any) -> bool:
    return requested(results).startswith("hc") or requested(results) in _SANDWICHES


def _hessian_repair(results: Any) -> Array | None:
    """What swaps the bread of a zero-inflated model's sandwich for the true one, if it is not that already."""
    if not (hasattr(results.model, "model_infl") and _is_sandwich(results)):
        return None
    from statsmodels.tools.numdiff import approx_hess

    at = np.array(results.params, dtype=float)
    theirs, true = results.model.hessian(at), approx_hess(at, results.model.loglike)
    scale = np.sqrt(np.abs(np.outer(true.diagonal(), true.diagonal())))
    return np.linalg.solve(true, theirs) if np.any(np.abs(true - theirs) > 1e-3 * scale) else None


def _is_least_squares(results: Any) -> bool:
    return hasattr(type(results), "cov_HC3")


def _is_only_hc0(results: Any) -> bool:
    return requested(results) in ("hc1", "hc2", "hc3") and not _is_least_squares(results)


def _fault(model: Model, results: Any) -> str:
    """Why statsmodels' covariance is wrong, and the remedy, if it is."""
    kind, theirs = requested(results), results.model
    is_sandwich = _is_sandwich(results)
    if kind.startswith("hac") and np.any(getattr(theirs, "freq_weights", 1) != 1):
        return "statsmodels' HAC covariance is wrong with freq_weights. Repeat the rows, and fit again."
    if kind == "naive" and has_trials(results):
        return "statsmodels' naive GEE covariance ignores the trials. Use cov_type='robust'."
    if is_sandwich and _has_aliased(model.spec) and not _is_least_squares(results):
        return "statsmodels' sandwich inverts a singular matrix here. Remove the redundant columns, and fit again."
    if is_sandwich and np.isnan(results.cov_params()).all():
        return "statsmodels could not compute its sandwich. Remove any rows of zero weight, and fit again."
    return ""


def has_trials(results: Any) -> bool:
    return bool(np.any(results.model.n_trials != 1))


def _dispersion_correction(results: Any) -> float:
    """statsmodels leaves the trials out of Pearson's dispersion, and counts rows of no weight in its df."""
    empty = results.model.freq_weights[results.model.var_weights == 0].sum()
    if has_fixed_scale(results) or not (empty or has_trials(results)):
        return 1.0
    statistic = results.deviance if _is_by_deviance(results) else results.pearson_chi2
    return float(statistic / (results.df_resid - empty) / results.scale)


def _is_by_deviance(results: Any) -> bool:
    return bool(np.isclose(results.scale * results.df_resid, results.deviance, rtol=1e-7, atol=0))


def _other_scale(results: Any) -> str:
    """Words for a dispersion that is not Pearson's."""
    return " (fixed scale)" if has_fixed_scale(results) else " (deviance)" if _is_by_deviance(results) else ""


def _corrected(scale: float, factor: float) -> str:
    return (
        f"The standard errors use a dispersion of {scale * factor:.4g}. statsmodels' {scale:.4g} is wrong, since it "
        "ignores trials and counts rows of zero weight."
    )


def _has_aliased(spec: Spec) -> bool:
    return any(each.design.aliased for each in spec.predictors)


def _without_aliased(covariance: Array, spec: Spec) -> Array:
    """statsmodels shares a coefficient among columns that explain each other, and we give it to the first."""
    if not _has_aliased(spec):
        return covariance
    passed = block_diag(*(_passed_on(each.design) for each in spec.predictors))
    return passed @ covariance @ passed.T


def _passed_on(design: Design) -> Array:
    basis, size = design.basis, len(design.names)
    passed = np.full((size, size), np.nan)
    passed[basis.kept] = np.transpose([basis.to_design(basis.regress(design.matrix.column(k))) for k in range(size)])
    return passed


def _noted(model: Model, note: str) -> Model:
    return replace(model, remarks=(*model.remarks, note))
