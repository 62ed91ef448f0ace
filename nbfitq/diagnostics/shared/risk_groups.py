"""Groups of rows by predicted probability, as they may be shown."""

import pandas as pd

from ...arrays import Array
from .grouping import Ordering, merge
from .labels import range_labels


def pool_risk_groups(totals: pd.DataFrame, ordering: Ordering, ends: Array) -> pd.DataFrame:
    """The totals of the groups with those ends, pooled where they are small, with a `label` in place of exact edges."""
    totals, pooled = totals.drop(columns=["p_lo", "p_hi"], errors="ignore"), ordering.pooled(ends)
    if not len(pooled):
        return totals.iloc[:0]
    columns = {name: merge(totals[name].to_numpy(), ends, pooled) for name in totals}
    labels = range_labels(*ordering.edges(pooled), percent=True)
    return pd.DataFrame({"label": labels, **columns}, pd.RangeIndex(1, len(pooled) + 1))
