"""`from_predictions`: any model at all, by the means that it predicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..arrays import Array
from ..engine import one_thread
from ..frames import as_frame
from ..model import Model
from .shared.black_box import black_box, predictions_model
from .shared.columns import column_of
from .shared.dataset import Dataset
from .shared.encoders import numeric
from .shared.families import family_named

_CAUSE = "The model is known only by its predictions", "Use error sizes, bins or calibration, best on held-out rows."


def from_predictions(
    y: Any,
    predicted: Any,
    *,
    family: str,
    data: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    hold: Mapping[str, float] | None = None,
    event: Any = None,
    in_sample: bool = False,
) -> Model:
    """A model from its predicted means, such as those of boosted trees or scores from a database.

    y, predicted, weights, freq_weights: each one value a row, or the name of a column of `data`. Rows with a missing
        value are left out. `weights` are trials, exposure or precision, as in `fit`.
    family: any of `fit`'s but the delta families; or beta or inverse_gaussian.
    data: a table of the same rows, whose columns residuals can then be binned by.
    hold: shape parameters that are known, such as `{"p": 1.5}`. The rest are estimated from these rows.
    event: the level of y whose probability is predicted; by default the later one.
    in_sample: whether the predictions were fitted to these responses.

    >>> import nbfitq as fq
    >>> model = fq.from_predictions([0, 0, 1, 1], [0.2, 0.5, 0.5, 0.8], family="binomial")
    >>> round(model.deviance, 3), round(model.null().deviance, 3)
    (3.665, 5.545)
    """
    chosen, dataset = family_named(family), Dataset(None if data is None else as_frame(data))
    name, scores = dataset.add(y, "y"), dataset.add(predicted, "predicted")
    both = dataset.auxiliary(weights, "weights", 1.0), dataset.auxiliary(freq_weights, "freq_weights", 1.0)
    spec = dataset.spec(
        f"{name} ~ {scores}",
        chosen,
        dataset.response(name, chosen, event),
        both,
        _Column(scores),
        hold=chosen.checked_hold(hold),
        fitted_to_rows=bool(in_sample),
    )
    with one_thread():
        return predictions_model(spec, "predictions", black_box(in_sample, *_CAUSE))


@dataclass(frozen=True)
class _Column:
    name: str

    def __call__(self, table: pd.DataFrame) -> Array:
        return numeric(column_of(table, self.name), self.name).copy()
