"""Judging a model on `new_data`, which may turn out to hold the rows that it was fitted to."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import plural
from ...model import Model

_BEYOND_CHANCE = 10  # distinct rows that agree in their label, response and prediction


def on_rows(model: Model, new_data: Any) -> Model:
    judged, origin = model.on(new_data), model.training or model
    if not origin.in_sample:
        return judged
    if (places := _same_rows(origin, judged)) is not None:
        note = "new_data holds the very rows that the model was fitted to, so they are judged as such."
        spec = replace(origin.spec, rows=judged.rows.take(places))
        return replace(origin, spec=spec, remarks=(*origin.remarks, note))
    if not (seen := _shared_rows(origin, judged)):
        return judged
    note = f"The model was fitted to {seen:,} of these {plural(len(judged.rows), 'row')}, which flatters it."
    spec = replace(judged.spec, fitted_to_rows=False)
    return replace(judged, spec=spec, training=None, remarks=(*judged.remarks, note))


def _same_rows(origin: Model, judged: Model) -> Array | None:
    """Where each of the fitted rows is among the judged ones, if they are the same rows in any order."""
    if len(origin.rows) != len(judged.rows) or not np.isclose(origin.observed.y.sum(), judged.observed.y.sum()):
        return None
    ours, theirs = _marks(origin), _marks(judged)
    places = np.arange(len(origin.rows))
    if not _agree(ours, theirs).all():
        places[np.lexsort(ours.astype(np.float32))] = np.lexsort(theirs.astype(np.float32))
    return places if _agree(ours, theirs[:, places]).all() else None


def _shared_rows(origin: Model, judged: Model) -> int:
    """How many rows have a fitted row's label. They count only if nearly all also have its values."""
    if not origin.rows.index.is_unique or origin.rows.index.nlevels != judged.rows.index.nlevels:
        return 0
    places = origin.rows.index.get_indexer(judged.rows.index)
    ours, theirs = _marks(origin)[:, places[places >= 0]], _marks(judged)[:, places >= 0]
    same = _agree(ours, theirs)
    changes = np.count_nonzero(np.diff(ours[:, same]).any(0))
    return int(same.sum()) if changes >= _BEYOND_CHANCE and same.mean() > 0.99 else 0


def _marks(model: Model) -> Array:
    return np.array([model.observed.importance, model.observed.y, model.distribution.mean])


def _agree(a: Array, b: Array) -> Any:
    return np.isclose(a, b, 1e-9, 0).all(0)
