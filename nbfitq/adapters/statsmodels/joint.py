"""Maximum likelihood for the families that have only a density, such as zero-inflated ones, by differences.

It serves to refit their reduced models, and to check a fit that statsmodels doubts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag

from ...arrays import Array, PerRow
from ...engine import one_thread
from ...engine.findings import UNCONVERGED, on_design
from ...engine.search import Objective, Point, assess, covariance_at, maximise
from ...errors import FitqError
from ...families.joint import Joint
from ...model import Estimate, Model
from ...spec import Matrix, Predictor, Spec

_STEP = 1e-4


class JointObjective(Objective):
    """x is each predictor's coefficients in its basis, and then the log of each free shape parameter.

    A shape parameter is treated as one more predictor, with only an intercept.
    """

    flat = 1e-7

    def __init__(self, spec: Spec) -> None:
        assert isinstance(spec.family, Joint)
        if spec.has_latent:
            raise FitqError(f"nbfitq cannot fit random effects or fields in the {spec.family.name} family.")
        self.spec, self.free = spec, [each for each in spec.family.parameters if each.name not in spec.hold]
        widths = [len(each.design.basis.kept) for each in spec.predictors] + [1] * len(self.free)
        self.places = [slice(end - width, end) for width, end in zip(widths, np.cumsum(widths), strict=True)]
        limits = [(-np.inf, np.inf, np.inf)] * (sum(widths) - len(self.free))
        limits += [(each.working(each.lower), each.working(each.upper), each.stride) for each in self.free]
        self.lower, self.upper, self.stride = np.transpose(limits)

    @cached_property
    def matrices(self) -> list[Matrix]:
        ones = Matrix.of(np.ones((len(self.spec.rows), 1)))
        return [each.design.basis.matrix for each in self.spec.predictors] + [ones] * len(self.free)

    def pack(self, coefficients: Sequence[Array], shape: Mapping[str, float]) -> Array:
        pieces = [_in_basis(*pair) for pair in zip(self.spec.predictors, coefficients, strict=True)]
        logs = [each.working(np.clip(shape.get(each.name, 1.0), each.lower, each.upper)) for each in self.free]
        return np.concatenate([*pieces, logs])

    def predictors(self, x: Array) -> list[PerRow]:
        pairs = zip(self.spec.predictors, self.places, strict=False)
        return [*(p.design.basis.matrix @ x[place] + p.offset for p, place in pairs), *x[len(x) - len(self.free) :]]

    def shape(self, etas: Sequence[PerRow]) -> dict[str, float]:
        logs = etas[len(self.spec.predictors) :]
        return {each.name: each.natural(log) for each, log in zip(self.free, logs, strict=True)} | dict(self.spec.hold)

    def density(self, etas: Sequence[PerRow], moved: Sequence[int] = (), by: float = 0.0) -> Array:
        """Each row's log-likelihood, with some predictors moved."""
        etas, spec = [eta + by if k in moved else eta for k, eta in enumerate(etas)], self.spec
        means = [each.link.mean(eta) for each, eta in zip(spec.predictors, etas, strict=False)]
        mean, shape = spec.family.combine(means, self.shape(etas))
        return spec.observed.counts * spec.family.log_density(spec.observed.y, mean, shape, 1.0)

    def evaluate(self, x: Array, near: Point | None) -> Point | None:
        etas = self.predictors(x)
        if near and max(np.abs(new - old).max() for new, old in zip(etas, near.state[0], strict=True)) > 5:
            return None  # so long a step could strand rows where the likelihood is flat
        if not np.isfinite(value := (middle := self.density(etas)).sum()):
            return None
        sides = [(self.density(etas, [k], _STEP), self.density(etas, [k], -_STEP)) for k in range(len(etas))]
        slopes = [
            matrix.cross(up - down) / (2 * _STEP) for matrix, (up, down) in zip(self.matrices, sides, strict=True)
        ]
        return Point(x, value, np.concatenate(slopes), (etas, middle, [up + down - 2 * middle for up, down in sides]))

    def information(self, point: Point) -> Array:
        (etas, middle, bends), matrices, places = point.state, self.matrices, self.places
        hessian = block_diag(*(matrix.gram(bend) for matrix, bend in zip(matrices, bends, strict=True)))
        for a, b in combinations(range(len(etas)), 2):
            both = self.density(etas, [a, b], _STEP) + self.density(etas, [a, b], -_STEP) - 2 * middle
            twist = (both - bends[a] - bends[b]) / 2
            block = [matrices[a].cross(twist * matrices[b].column(k)) for k in range(matrices[b].shape[1])]
            hessian[places[b], places[a]], hessian[places[a], places[b]] = block, np.transpose(block)
        return -hessian / _STEP**2

    def model(self, x: Array, covariance: Array, converged: bool) -> Model:
        """The last part carries the shape, the likelihood and any problem, which belong to the whole."""
        etas, estimates = self.predictors(x), []
        for predictor, place, eta in zip(self.spec.predictors, self.places, etas, strict=False):
            values, square = on_design(predictor.design, x[place], covariance[place, place])
            estimates.append(Estimate(values, square, {}, {}, eta, 0.0, len(x[place]), len(x[place])))
        spreads = np.sqrt(covariance.diagonal()[len(x) - len(self.free) :])
        estimates[-1] = replace(
            estimates[-1],
            shape=self.shape(etas),
            shape_sd={each.name: spread for each, spread in zip(self.free, spreads, strict=True)},
            loglik=float(self.density(etas).sum()),
            df=estimates[-1].df + len(self.free),
            problem="" if converged else UNCONVERGED,
        )
        return Model.of(self.spec, tuple(estimates), fit_jointly)

    def point(self, x: Array) -> Point:
        if (point := self.evaluate(x, None)) is None:
            raise FitqError(f"The {self.spec.family.name} likelihood is not finite at these estimates. Fit it again.")
        return point


def fit_jointly(spec: Spec, start: Model | None, errors: bool) -> Model:
    """Fit a changed copy of a model, beginning as near as possible to that model's own predictors."""
    assert start is not None
    with one_thread(), np.errstate(all="ignore"):
        objective = JointObjective(spec)
        each = zip(spec.predictors, start.spec.predictors, start.estimates, strict=True)
        x = objective.pack([_first_guess(*triple) for triple in each], start.shape)
        summit = maximise(objective, objective.point(x), 1e-12 * max(spec.observed.nobs, 100))
        return objective.model(summit.point.x, covariance_at(summit, objective), summit.converged)


def adopt_jointly(
    spec: Spec, coefficients: Sequence[Array], shape: Mapping[str, float], covariance: Array | None, judge: bool
) -> Model:
    """A model from estimates made elsewhere, whose `covariance` is in the order and on the scale of x.

    With `judge`, the covariance is computed here, and so is whether the estimates are at a maximum.
    """
    with np.errstate(all="ignore"):
        objective = JointObjective(spec)
        x = objective.pack(coefficients, shape)
        if not judge:
            return objective.model(x, np.full((len(x), len(x)), np.nan) if covariance is None else covariance, True)
        summit = assess(objective, objective.point(x), 0.02)
        return objective.model(x, covariance_at(summit, objective), summit.converged)


def _in_basis(predictor: Predictor, coefficients: Array) -> Array:
    design = predictor.design
    if not design.aliased:
        return design.basis.from_design(coefficients)
    return design.basis.regress(design.matrix @ coefficients)


def _first_guess(new: Predictor, old: Predictor, estimate: Estimate) -> Array:
    if new.design.names == old.design.names:
        return np.nan_to_num(estimate.coefficients)
    # The typical level, kept away from the flat ends where a vanishing inflation leaves a logit.
    level = np.median(estimate.eta - old.offset)
    level = level if new.link.name in ("log", "identity") else np.clip(level, -2, 2)
    basis, guess = new.design.basis, np.zeros(len(new.design.names))
    guess[basis.kept] = basis.to_design(basis.regress(np.full(basis.matrix.shape[0], level)))
    return guess
