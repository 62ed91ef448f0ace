"""The frames of a cross-validation: by row and by fold."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...display.disclosure import FEWEST
from ...errors import plural
from ..shared.comparing.measures import Measure
from ..shared.comparing.ranking import HELD_OUT
from .totals import Totals

_COLUMNS = ["fold", "model", "nobs", *HELD_OUT, "failure"]


def by_row(totals: Totals) -> tuple[pd.DataFrame, pd.Series]:
    """Each held-out row's mean under each model, and its fold."""
    order = np.argsort(totals.rows, kind="stable")
    index = totals.lineup.base.rows.index[totals.rows[order]]
    labels = pd.Index(totals.folds.labels)[totals.folds.fold[totals.entries[order]]]
    means = {name: each.mean[order] for name, each in totals.scores.items()}
    return pd.DataFrame(means, index), pd.Series(labels, index, name="fold")


def by_fold(totals: Totals) -> pd.DataFrame:
    labels = totals.folds.labels
    rows = [row for number in totals.results for row in _rows(labels[number], totals.of([number]))]
    return pd.DataFrame(rows, columns=_COLUMNS)


def small_folds_pooled(totals: Totals, each_fold: pd.DataFrame) -> pd.DataFrame:
    """`each_fold`, with one row a model in place of the folds that are too small to show."""
    sizes = each_fold.drop_duplicates("fold")["nobs"].to_numpy()
    if not len(pool := _pool(sizes)):
        return each_fold
    kept = each_fold[~each_fold["fold"].isin([totals.folds.labels[number] for number in pool])]
    label = f"{plural(len(pool), 'small fold')}, pooled"
    pooled = list(_rows(label, totals.of(list(pool)))) if sizes[pool].sum() >= FEWEST else []
    return pd.DataFrame([*kept.to_dict("records"), *pooled], columns=_COLUMNS)


def _pool(sizes: Any) -> Sequence[int]:
    """The small folds, and the next smallest if they are too few together: the totals less the rest would show them."""
    order = np.argsort(sizes, kind="stable")
    small = np.count_nonzero(sizes < FEWEST)
    return order[: small + (0 < sizes[order[:small]].sum() < FEWEST)].tolist()


def _rows(label: Any, totals: Totals) -> Iterator[dict[str, Any]]:
    measures = totals.measures()
    for name, failures in totals.failures.items():
        values = {key: each.value for key, each in measures.get(name, {}).items() if isinstance(each, Measure)}
        failure = next(iter(failures.values()), "")
        yield {"fold": label, "model": name, "nobs": totals.nobs, **values, "failure": failure}
