import numpy as np
import pytest

import nbfitq as fq
from nbfitq.display.parts import Figure, Table, children


@pytest.fixture
def fitted():
    """A design's model and data."""

    def fit(design, seed=0):
        data = design.data(np.random.default_rng(seed))
        return fq.fit(design.formula, data, design.family, link=design.fitted_link), data

    return fit


@pytest.fixture
def figures():
    """Every figure of a result, those behind a table's rows too."""

    def inside(parts):
        for part in parts:
            if isinstance(part, Figure):
                yield part
            if isinstance(part, Table) and part.details:
                yield from (figure for row in part.frame.index for figure in inside(part.details(row)))
            yield from inside(children(part))

    return lambda result: list(inside(result.describe()))
