"""Estimating one regression, or taking over estimates that were made elsewhere. This is the engine's whole story."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Array
from ..errors import FitqError
from ..spec import Clusters, Design
from .estimate import Estimate
from .fixed import FixedObjective
from .integration import integrate
from .laplace import LaplaceObjective
from .many_rows import quick_maximum
from .maxima import highest, laplace_objective
from .regression import Regression
from .search import Objective, Point, assess
from .start import fit_fixed, run_on, with_rough_shapes
from .summarise import summarise
from .wiggles import with_wiggles

_BY_QUADRATURE = "The random effects are integrated by adaptive quadrature, as Laplace's approximation is off here."


@dataclass(frozen=True)
class Known:
    """Estimates from elsewhere: by parameter, a coefficient for every column; and a loading for every latent term."""

    coefficients: Mapping[str, Array] = field(default_factory=dict)
    shape: Mapping[str, float] = field(default_factory=dict)
    loadings: Sequence[Array] = ()
    correlations: Sequence[float] = ()


def fit(regression: Regression, start: Known, integration: str, cov: str | None, clusters: Clusters | None) -> Estimate:
    """Maximise the likelihood: first without the latent terms, then by Laplace, and then perhaps by quadrature."""
    fixed, layout, tolerance = regression.objective(), regression.layout, _tolerance(regression)
    is_warm = all(each.parameter in start.coefficients for each in regression.predictors)
    warm = _parameters(regression, fixed, start) if is_warm else None
    base = fit_fixed(fixed, 1e-3 if layout.terms else tolerance, warm, thorough=not layout.terms)
    base = run_on(fixed, base, tolerance)
    if not layout.terms:
        estimate = summarise(regression, fixed, base, base.step, cov, clusters)
        return _restricted(regression, estimate) if regression.reml and not estimate.exact else estimate
    if fixed.fits_exactly(base.point.state.etas):
        raise FitqError("The fixed effects fit the response exactly, so remove the smooths, random effects and fields.")
    laplace = laplace_objective(fixed, layout, base.point, regression.reml)
    if optimum := quick_maximum(laplace, base):
        return summarise(regression, laplace, optimum, base.step, cov, clusters)
    if start.loadings:
        warm = np.concatenate([base.point.x if warm is None else warm, layout.pack(start.loadings, start.correlations)])
    rough = with_wiggles(laplace, highest(laplace, base, warm if start.loadings else None))
    if laplace.smooths_interpolate(rough.point):
        raise FitqError("The smooths pass through every row, which leaves no residual. Use a lower k or fewer terms.")
    if laplace.leaves_no_residual(rough.point):
        raise FitqError(
            f"The random effects fit {regression.observed.name!r} exactly, as when it is constant within each group, "
            "so no residual variance is left to estimate. Fit one row for each group, without the random effect."
        )
    objective, optimum, unchecked, error = integrate(laplace, rough, integration, cov is not None)
    estimate = summarise(regression, objective, optimum, base.step, cov, clusters)
    notes = [_BY_QUADRATURE] if integration == "auto" and estimate.integration == "quadrature" else []
    if error > 0.1 and not estimate.problems:
        notes.append(
            f"The variances are so large that quadrature may still be off by {error:.1f} in the log-likelihood."
        )
    return _on_own_columns(regression, replace(estimate, unchecked=unchecked, notes=(*estimate.notes, *notes)))


def adopt(regression: Regression, known: Known, at_maximum: bool) -> Estimate:
    """Take the coefficients as they are, and estimate only a shape that is not given."""
    fixed, layout = regression.objective(), regression.layout
    x = _parameters(regression, fixed, known)
    if missing := [n for n in fixed.constants if regression.likelihood.parameters[n].name not in known.shape]:
        alone, indices = fixed.only(missing, x), fixed.indices(missing)
        found = fit_fixed(alone, _tolerance(regression), _point(regression, alone, x[indices]).x)
        x[indices] = found.point.x + found.step
    objective: FixedObjective | LaplaceObjective = fixed
    point = _point(regression, fixed, x)
    if layout.terms:
        objective = laplace_objective(fixed, layout, point, regression.reml)
        point = _point(regression, objective, np.concatenate([x, layout.pack(known.loadings, known.correlations)]))
    optimum = assess(objective, point, 0.02 if at_maximum else np.inf)
    runaway = run_on(fixed, optimum, _tolerance(regression)).step if at_maximum and not layout.terms else 0 * x
    estimate = summarise(regression, objective, optimum._replace(step=0 * optimum.step), runaway, "auto")
    return _on_own_columns(regression, estimate)


def _tolerance(regression: Regression) -> float:
    return 1e-12 * max(regression.observed.total(1.0), 100)


def _parameters(regression: Regression, fixed: FixedObjective, known: Known) -> Array:
    """The fixed objective's x, with a rough value for any shape that is not known."""
    x = np.zeros(fixed.size)
    for number, predictor in regression.numbered.items():
        x[fixed.places[number]] = _in_basis(predictor.design, known.coefficients[predictor.parameter])
    constants = {number: regression.likelihood.parameters[number] for number in fixed.constants}
    rough = x if all(each.name in known.shape for each in constants.values()) else with_rough_shapes(fixed, x)
    for number, each in constants.items():
        place = fixed.places[number]
        x[place] = each.working(known.shape[each.name]) if each.name in known.shape else rough[place]
    return np.clip(x, fixed.lower, fixed.upper)


def _in_basis(design: Design, coefficients: Array) -> Array:
    """A coefficient on an aliased column passes to the columns that explain it."""
    given, basis = np.nan_to_num(coefficients), design.basis
    result = basis.from_design(given[basis.kept])
    given[basis.kept] = 0
    return result + basis.regress(design.matrix @ given) if given.any() else result


def _point(regression: Regression, objective: Objective, x: Array) -> Point:
    if (point := objective.evaluate(x, None)) is None:
        raise FitqError(
            f"The {regression.family.name} likelihood is not finite at these estimates. "
            "Look for extreme values in the response, offset or weights, or try another link."
        )
    return point


def _on_own_columns(regression: Regression, estimate: Estimate) -> Estimate:
    """The restricted likelihood depends on the basis, and is stated for the design's own columns."""
    if not regression.reml or not regression.layout.terms:
        return estimate
    basis = regression.predictors[0].design.basis
    return replace(estimate, loglik=estimate.loglik + np.linalg.slogdet(basis.to_design(np.eye(len(basis.kept))))[1])


def _restricted(regression: Regression, estimate: Estimate) -> Estimate:
    """REML has a closed form when there are no latent terms: the variance divides by n - p."""
    observed, basis = regression.observed, regression.predictors[0].design.basis
    size = observed.total(1.0)
    ratio = 1.0 if regression.hold else size / (size - estimate.rank)
    phi = estimate.shape["phi"] * np.sqrt(ratio)
    information = np.linalg.slogdet(basis.matrix.gram(observed.importance) / (2 * np.pi * phi**2))[1]
    spread = 2 * np.linalg.slogdet(basis.to_design(np.eye(len(basis.kept))))[1] - information
    if estimate.cov_type == "model":
        estimate = estimate.with_covariance(estimate.covariance * ratio, "model")
    return replace(
        estimate,
        shape={"phi": phi},
        shape_sd={name: sd * np.sqrt(ratio) for name, sd in estimate.shape_sd.items()},
        loglik=estimate.loglik + (spread + size * (1 - 1 / ratio - np.log(ratio))) / 2,
    )
