"""The Hosmer-Lemeshow test: do events happen as often as predicted, at each level of risk?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ...arrays import Array
from ...display.parts import Part
from ...display.result import Result
from ...errors import FitqError, plural
from ...model import Model
from ..shared.arguments import (
    binomial_model_on,
    certainty_notes,
    checked_seed,
    given_draw,
    lazy_notes,
    needs_draw,
    prediction_notes,
    seeded,
    spans_intercept,
)
from ..shared.bands import binomial_band
from ..shared.grouping import Ordering, checked_bins, merge
from ..shared.labels import model_label
from ..shared.rates import Rates
from ..shared.risk_groups import pool_risk_groups
from ..shared.sums import is_lazy, ordered
from ..shared.wording import counted
from . import view


@dataclass(frozen=True, eq=False)
class HosmerLemeshow(Result):
    """What `hoslem_gof` found."""

    chisq: float
    df: int
    p_value: float
    n_bins: int  # as asked for; ties can leave fewer
    model: Model
    notes: tuple[str, ...]
    _table: pd.DataFrame
    _shown: pd.DataFrame
    _tested: Model  # with any random effects drawn
    _seed: int
    _ready: "_Events | None"  # of a lazy table, which is not asked again

    @property
    def title(self) -> str:
        return f"Hosmer–Lemeshow test of {model_label(self.model)}"

    def to_frame(self) -> pd.DataFrame:
        """One row a group: its range of predictions, `n`, `observed` and `expected` events, and share of `chisq`."""
        return self._table.copy()

    def sensitivity(self, n_bins: Iterable[int] = range(6, 16)) -> pd.DataFrame:
        """The test with each of those numbers of groups, indexed by that number."""
        lost, tables = _lost(self._tested), (self._ready or _Events.of(self._tested)).tables(n_bins)
        found = {count: _test(table, lost, self._seed) for count, table in tables.items() if len(table) > lost}
        return pd.DataFrame(list(found.values()), pd.Index(list(found), name="n_bins"), ["chisq", "df", "p_value"])

    def describe(self) -> Sequence[Part]:
        test = view.Verdict(self.chisq, self.df, self.p_value, _typical_gap(self._table), len(self._table), self.n_bins)
        return view.parts(self._shown, test, self.sensitivity)

    def provenance(self) -> Sequence[Mapping[str, object]]:
        return seeded(self.model, self._seed if needs_draw(self.model) or _sparse(self._table).any() else None)


def hoslem_gof(model: Any, n_bins: int = 10, *, new_data: Any = None, seed: int = 0) -> HosmerLemeshow:
    """Compare observed with expected events in groups cut at the quantiles of a binomial model's predictions.

    Tied predictions stay together, and the degrees of freedom come from the groups formed. `seed` is for the draw of
    any random effects, and for the p-value when a group expects less than one event.

    >>> import nbfitq as fq, numpy as np
    >>> rng = np.random.default_rng(1)
    >>> x = rng.normal(size=2000)
    >>> data = {"x": x, "y": rng.random(2000) < 1 / (1 + np.exp(1 - x - x**2 / 2))}
    >>> result = fq.hoslem_gof(fq.fit("y ~ x", data, family="binomial"))
    >>> result.df, result.p_value < 0.001
    (8, True)
    """
    model = binomial_model_on(model, new_data, "hoslem_gof")
    n_bins, seed = checked_bins(n_bins, least=3), checked_seed(seed)
    model.require("distribution")
    tested = given_draw(model, seed, whole_design=False) if needs_draw(model) else model
    events = _Events.of(tested)
    ordering, table = events.ordering, events.tables([n_bins])[n_bins]
    _refuse_uninformative(table, tested)
    notes = (
        *model.notes,
        *certainty_notes(model),
        *prediction_notes(model, seed),
        *_notes(table, n_bins, seed),
        *lazy_notes(model),
    )
    shown = _with_band(pool_risk_groups(table, ordering, ordering.ends(n_bins, "quantile")))
    test, ready = _test(table, _lost(tested), seed), events if is_lazy(model) else None
    return HosmerLemeshow(*test, n_bins, model, notes, table, shown, tested, seed, ready)


class _Events(NamedTuple):
    """The order of the predictions, and the events at each."""

    ordering: Ordering
    events: Array

    @classmethod
    def of(cls, model: Model) -> "_Events":
        ordering, (events,) = ordered(model, model.distribution.mean, [Rates.of(model).observed])
        return cls(ordering, events)

    def tables(self, counts: Iterable[int]) -> dict[int, pd.DataFrame]:
        """The groups for each number of them, from one pass over the rows."""
        ordering = self.ordering
        cuts = {count: ordering.ends(count, "quantile") for count in (checked_bins(each, 2) for each in counts)}
        fine = np.unique(np.concatenate([ordering.ends(1), *cuts.values()]))
        sums = np.array([*ordering.totals(fine), ordering.groups(fine).sum(self.events)])
        return {count: _table(*ordering.span(ends), *merge(sums, fine, ends)) for count, ends in cuts.items()}


def _table(low: Array, high: Array, n: Array, expected: Array, observed: Array) -> pd.DataFrame:
    columns = {"p_lo": low, "p_hi": high, "n": counted(n), "observed": counted(observed), "expected": expected}
    columns["chisq"] = _contributions(observed, expected, n)
    return pd.DataFrame(columns, pd.RangeIndex(1, len(n) + 1, name="group"))


def _with_band(table: pd.DataFrame) -> pd.DataFrame:
    n, expected = table["n"].to_numpy(float), table["expected"].to_numpy()
    lower, upper = binomial_band(n, expected, np.maximum(expected * (1 - expected / n), 0))
    return table.assign(lower=lower, upper=upper)


def _typical_gap(table: pd.DataFrame) -> float:
    """The root mean square difference between observed and predicted risk."""
    return float(np.sqrt(((table["observed"] - table["expected"]) ** 2 / table["n"]).sum() / table["n"].sum()))


def _contributions(observed: Array, expected: Array, n: Array) -> Array:
    """A group whose predictions are all 0, or all 1, adds nothing if they were right and infinity if not."""
    gap = observed - expected
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(np.abs(gap) > 1e-12 * n, gap**2 / np.maximum(expected * (1 - expected / n), 0), 0)


def _lost(model: Model) -> int:
    """The degrees of freedom that fitting takes: the groups' level, by an intercept, and trend, unless by an offset."""
    if not model.in_sample or not model.has_coefficients:
        return 2 * model.in_sample
    return spans_intercept(model) + (not np.ptp(model.spec.predictor().offset))


def _sparse(table: pd.DataFrame) -> Array:
    expected = table["expected"].to_numpy()
    return np.minimum(expected, table["n"].to_numpy() - expected) < 1


def _test(table: pd.DataFrame, lost: int, seed: int) -> tuple[float, int, float]:
    chisq, df, sparse = float(table["chisq"].sum()), len(table) - lost, _sparse(table)
    if not sparse.any() or np.isinf(chisq):
        return chisq, df, float(special.chdtrc(df, chisq))
    # One event where 0.01 were expected adds 100, which no chi-squared distribution allows for.
    n, expected = (table[name].to_numpy(float)[sparse] for name in ("n", "expected"))
    draws, whole = min(4_999, 10_000_000 // len(n)), np.ceil(n).astype(np.int64)
    events = np.random.default_rng(seed).binomial(whole, np.clip(expected / whole, 0, 1), (draws, len(n)))
    left, dense_df = chisq * (1 - 1e-9) - _contributions(events, expected, n).sum(1), df - len(n)
    beyond = special.chdtrc(dense_df, np.maximum(left, 0)) if dense_df > 0 else left <= 0
    return chisq, df, float((1 + beyond.sum()) / (1 + draws))


def _refuse_uninformative(table: pd.DataFrame, model: Model) -> None:
    if len(table) < 3:
        cause = (
            f"the model makes only {plural(len(table), 'distinct prediction')}"
            if np.allclose(table["p_lo"], table["p_hi"], 1e-9, 0)
            else f"tied predictions leave only {plural(len(table), 'group')}"
        )
        raise FitqError(
            f"The Hosmer-Lemeshow test does not apply: {cause}, and it needs three groups. "
            "Use binned_resid(model, term) to look along a column that the model leaves out."
        )
    if model.in_sample and table["chisq"].sum() < 1e-4 and model.rank >= len(table):
        raise FitqError(
            "The model is saturated: it has a parameter for every group, so observed and expected must agree and the "
            "Hosmer-Lemeshow test has no information. Compare it with a simpler model instead."
        )


def _notes(table: pd.DataFrame, n_bins: int, seed: int) -> list[str]:
    notes = []
    if len(table) < n_bins:
        notes.append(f"Tied predictions stay together, which leaves {len(table):,} groups of the {n_bins:,} asked for.")
    if (sparse := int(_sparse(table).sum())) and np.isfinite(table["chisq"].sum()):
        notes.append(
            f"In {plural(sparse, 'group')}, less than one event or non-event is expected. The χ² distribution does not "
            f"hold there, so p comes from simulating such groups (seed={seed})."
        )
    return notes
