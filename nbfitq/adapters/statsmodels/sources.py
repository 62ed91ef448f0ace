"""Which columns of new data give a statsmodels model's offset, exposure and weights."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...errors import FitqError
from ...model import Model
from ...spec import Rows
from ..shared.auxiliary import Auxiliary
from ..shared.reader import TableReader


def with_sources(model: Model, named: Mapping[str, str], from_arrays: bool) -> Model:
    """The model with the columns that the user `named`, and a note of those that were found by their values."""
    reader = model.spec.reader
    if not isinstance(reader, TableReader):
        return model
    parts = [reader.weights, reader.frequencies, *(each for one in reader.readers for each in one.offsets)]
    settled = {each.what: each for each in parts}
    for what, expression in named.items():
        if what not in settled:
            raise FitqError(f"This model was fitted without an {what}. Leave out `{what}`.")
        settled[what] = named_source(settled[what], expression, model.rows, from_arrays)
    readers = [replace(one, offsets=[settled[each.what] for each in one.offsets]) for one in reader.readers]
    reader = replace(reader, weights=settled["weights"], frequencies=settled["freq_weights"], readers=readers)
    notes = [note for each in settled.values() for note in each.notes]
    return replace(model, spec=replace(model.spec, reader=reader), remarks=(*model.remarks, *notes))


def named_source(auxiliary: Auxiliary, expression: str, rows: Rows, from_arrays: bool) -> Auxiliary:
    """A model of arrays has no frame to check the name against, so the table that was made for it gains the column."""
    if from_arrays and expression not in rows.table.columns:
        rows.table[expression] = np.exp(auxiliary.values) if auxiliary.what == "exposure" else auxiliary.values
    return auxiliary.read_from(expression, rows)
