"""The normal approximation to all that a fit is unsure of: its parameters, and the latent values given those."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ..arrays import Array, PerRow
from ..errors import FitqError
from ..families.taylor import orders
from ..latent import LatentTerm, Layout, Loadings, System
from ..linalg import make_plan
from ..spec import Predictor
from .covariance import square_root
from .draw import draw_shift
from .fixed import FixedObjective
from .laplace import LaplaceObjective
from .laplace_error import LaplaceError, laplace_error
from .mode import Guess, shifted
from .regression import Regression
from .search import Point
from .threads import quietly

_STEP = 1e-4  # in standard errors


@dataclass(frozen=True, eq=False)
class Posterior:
    """It answers for variances and draws, on the fitted rows or any others. Its sparse algebra is made on demand.

    `x` has the coefficients of the designs' own columns, and is otherwise as in the search.
    """

    regression: Regression
    x: Array
    root: Array  # root @ root.T is the covariance of x; its columns are the independent sources of error
    mode: Array  # of the standard latent values

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @property
    def layout(self) -> Layout:
        return self.regression.layout

    @cached_property
    def fixed(self) -> FixedObjective:
        return self.regression.objective(in_basis=False)

    @property
    def hyperparameters(self) -> Array:
        return self.x[self.fixed.size :]

    def components(self) -> list[tuple[int, str, list[float]]]:
        own = self.root[self.fixed.size :]
        return self.layout.summary(self.hyperparameters, own @ own.T) if self.layout.terms else []

    def effects(self, v: Array, x: Array | None = None) -> list[Array]:
        """Each term's effects (units × width) at those standard values."""
        ends = np.cumsum([term.units * term.width for term in self.layout.terms], dtype=int)
        loadings = self.layout.loadings((self.x if x is None else x)[self.fixed.size :])
        return [own.reshape(-1, len(each)) @ each.T for own, each in zip(np.split(v, ends), loadings, strict=False)]

    def predict(self, predictors: Sequence[Predictor], effects: Sequence[Array], random: bool) -> dict[str, Array]:
        """The linear predictors, with or without the random terms."""
        etas = {
            each.parameter: each.design.matrix @ self.x[self.fixed.places[number]] + each.offset
            for number, each in zip(self.regression.numbered, predictors, strict=True)
        }
        for name, values in self._contributions(predictors, effects, self.x, random):
            etas[name] += values
        return etas

    def slopes(self, predictors: Sequence[Predictor], random: bool = True) -> dict[str, Array]:
        """How each source of error moves each parameter's predictor, the mode following: rows (or 1) × sources."""
        names = list(self.regression.family.parameters)
        result = {names[number]: self.root[self.fixed.places[number]] for number in self.fixed.matrices}
        for each in predictors:
            result[each.parameter] = each.design.matrix @ result[each.parameter]
        if self.layout.terms:
            for sign, x, effects, columns in self._moved_effects:
                for name, values in self._contributions(predictors, effects, x, random):
                    result[name][:, columns] += sign / _STEP * values[:, None]
        return result

    def variance(self, predictors: Sequence[Predictor], gradient: Mapping[str, PerRow], random: bool = True) -> Array:
        """In each row, of a function with that gradient in the parameters' predictors."""
        slopes = self.slopes(predictors, random)
        moves = sum(np.reshape(gradient[name], (-1, 1)) * slopes[name] for name in gradient if name in slopes)
        result = np.square(moves).sum(1)
        for (a, b), covariance in (self.latent_covariance(predictors) if random else {}).items():
            result = result + (1 + (a != b)) * gradient.get(a, 0.0) * gradient.get(b, 0.0) * covariance
        return result

    def latent_covariance(self, predictors: Sequence[Predictor]) -> dict[tuple[str, str], Array]:
        """Of the predictors in each row, with the parameters as known. An unseen group has its prior variance."""
        if not self.layout.terms:
            return {}
        terms, names = list(self._terms(predictors, self.x)), list(self.regression.family.parameters)
        system = System(
            Layout({n: [term for own, term, _ in terms if own == names[n]] for n in self.regression.numbered})
        )
        loadings = Loadings(system, self._at_mode.state.loadings.each)
        with quietly():
            by_pair = system.on_rows(loadings.sandwich(self._inverse_on(system) * system.multiplicity, outward=True))
        result = {(names[a], names[b]): each / (1 + (a != b)) for (a, b), each in by_pair.items()}
        own = zip((term for each in predictors for term in each.latent), terms, loadings.each, strict=True)
        for term, (name, _, correlations), loading in own:
            result[name, name] = np.maximum(result[name, name], 0) + term.novel_variance(loading, correlations)
        return result

    def draw(self, rng: np.random.Generator, skewed: bool = True) -> list[Array]:
        """How far one draw of each term's effects, given the data and the parameters, lies from the mode."""
        with quietly():
            return self.effects(draw_shift(self._objective, self._at_mode.state, rng, skewed))

    @cached_property
    def laplace_error(self) -> LaplaceError:
        with quietly():
            return laplace_error(self._objective, self._at_mode, self.root)

    def with_covariance(self, covariance: Array) -> "Posterior":
        """With that one for the coefficients, which are then taken as independent of the other parameters."""
        indices = self.fixed.indices(self.fixed.designs)
        others = self.root.copy()
        others[indices] = 0
        own = np.zeros((len(self.x), len(indices)))
        root = square_root(np.where(np.isnan(covariance).all() | np.isfinite(covariance), covariance, 0))
        own[indices, : root.shape[1]] = root
        return replace(self, root=np.hstack([own, others]))

    @classmethod
    def joined(cls, regression: Regression, parts: Sequence["Posterior"]) -> "Posterior":
        """Of independent parts."""
        is_latent = np.concatenate([np.arange(len(each.x)) >= each.fixed.size for each in parts])
        order = np.argsort(is_latent, kind="stable")
        x, root = np.concatenate([each.x for each in parts]), block_diag(*(each.root for each in parts))
        return cls(regression, x[order], root[order], np.concatenate([each.mode for each in parts]))

    @cached_property
    def _objective(self) -> LaplaceObjective:
        return LaplaceObjective(self.fixed, self.layout, [1.0] * len(self.layout.terms), reml=False)

    @cached_property
    def _at_mode(self) -> Point:
        with quietly():
            point = self._objective.evaluate_from(self.x, self.fixed.predictors(self.x), Guess(self.mode), 1e-10)
        if point is None:
            raise FitqError("The random effects have no mode at these estimates. Fit a simpler model.")
        return point

    @cached_property
    def _moved_effects(self) -> list[tuple[int, Array, list[Array], slice]]:
        """For difference quotients: a sign, parameters, the mode's effects there, and the sources that it serves."""
        mode, start = self._at_mode.state.mode, self._pull(self.x)
        result = [(-1, self.x, self.effects(mode.v), slice(None))]
        for number, x in enumerate(self.x + _STEP * self.root.T):
            v = mode.v + mode.factor.solve(self._pull(x) - start)
            result.append((1, x, self.effects(v, x), slice(number, number + 1)))
        return result

    def _pull(self, x: Array) -> Array:
        """The gradient that the mode makes zero, at other parameters."""
        system, v, hyperparameters = self._objective.system, self._at_mode.state.mode.v, x[self.fixed.size :]
        loadings = Loadings(system, self.layout.loadings(hyperparameters))
        with quietly():
            etas = shifted(self.fixed.predictors(x), loadings.to_rows(v))
            found = self.regression.likelihood.changing_with(system.owners)(etas, orders(system.owners, 1))
        prior = system.prior(self.layout.precisions(hyperparameters))
        return loadings.from_rows({a: found[a,] for a in system.owners}) - system.times_prior(prior, v)

    def _inverse_on(self, other: System) -> Array:
        """The entries of H⁻¹ on the pattern of other rows, by factorising H on both patterns together."""
        own, state = self._objective.system, self._at_mode.state
        rows, columns = np.concatenate([own.rows, other.rows]), np.concatenate([own.columns, other.columns])
        place, keys = pd.factorize(np.maximum(rows, columns) * own.size + np.minimum(rows, columns))
        entries = np.zeros(len(keys))
        prior = own.prior(self.layout.precisions(self.hyperparameters))
        entries[place[: len(own.rows)]] = state.loadings.sandwich(state.mode.cross) + prior
        plan = make_plan(keys // own.size, keys % own.size, own.size, own.largest_grouping())
        return plan.factor(entries).inverse_entries()[place[len(own.rows) :]]

    def _terms(self, predictors: Sequence[Predictor], x: Array) -> Iterator[tuple[str, LatentTerm, Array]]:
        """Each latent term's parameter, the term as it reaches those rows, and its correlations."""
        named = [(each.parameter, term) for each in predictors for term in each.latent]
        for (name, term), place in zip(named, self.layout.correlation_places, strict=True):
            correlations = x[self.fixed.size :][place]
            yield name, term.reaching(correlations), correlations

    def _contributions(
        self, predictors: Sequence[Predictor], effects: Sequence[Array], x: Array, random: bool
    ) -> Iterator[tuple[str, Array]]:
        for (name, term, _), own in zip(self._terms(predictors, x), effects, strict=True):
            if random or not term.is_random:
                yield name, term.design.times(own)
