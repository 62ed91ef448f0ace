"""A quick version of the study in tests/benchmarks/error_rates.py, with limits that allow for its few data sets."""

import pandas as pd
import pytest
from scipy import stats

from tests.benchmarks.designs import FAULTY, TRUE
from tests.benchmarks.error_rates import TARGET, outcomes, rates


def test_true_models_are_seldom_flagged():
    """Pooled over the designs, so that each test runs often enough to show a level that is plainly wrong."""
    designs = [design for group in TRUE.values() for design in group if design.rows <= 2000]
    frame = pd.concat(
        outcomes(design, 2 if "spatial" in design.terms else 4, others=design.family == "binomial")
        for design in designs
    )
    runs = frame.count().groupby(frame.columns.str.partition("|").get_level_values(0)).sum()
    limits = stats.binom.ppf(0.99, runs, TARGET) / runs
    found = rates(frame)
    assert len(frame) > 250 and found["verdict"] <= TARGET
    assert found[found > limits].empty


def test_a_missing_square_is_named():
    found = rates(outcomes(FAULTY[0], 150))
    assert found["named"] >= 0.8
    assert found["hoslem_gof"] == pytest.approx(0.58, abs=0.12)
