import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import nbfitq as fq


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_net_benefit_is_each_persons_gain_less_their_harm(seed):
    rng = np.random.default_rng(seed)
    p, k = rng.random(80), rng.integers(1, 4, 80)
    y = rng.random(80) < p
    table = fq.decision_curve(risk=fq.from_predictions(y, p, family="binomial", freq_weights=k)).to_frame()
    for threshold in (0.1, 0.37):
        worth = np.where(y, 1, -threshold / (1 - threshold)).repeat(k)
        own, found = worth * (p > threshold).repeat(k), table.xs(threshold, level="threshold")
        assert found["net_benefit"].tolist() == approx([own.mean(), worth.mean(), 0])
        assert found.loc["risk", "upper"] - own.mean() == approx(1.959964 * stats.sem(own, ddof=0))
        assert found.loc["risk", "avoided"] == approx((own.mean() - worth.mean()) * (1 - threshold) / threshold)


def test_a_rare_event_gets_finer_thresholds_and_a_useless_model_is_called_so():
    rng = np.random.default_rng(0)
    y = rng.random(5000) < 0.005
    result = fq.decision_curve(fq.from_predictions(y, np.full(5000, y.mean()), family="binomial"))
    assert result.to_frame().index.unique("threshold")[0] == 0.001 and "At no threshold" in repr(result)


@pytest.mark.parametrize(
    ("y", "family", "thresholds", "words"),
    [
        ([0, 0, 0], "binomial", None, "only one class"),
        ([0, 1, 0], "binomial", [0.1, 1.0], "between 0 and 1"),
        ([0, 1, 0], "binomial", [], "no thresholds"),
        ([0, 1, 2], "poisson", None, "binomial family"),
    ],
)
def test_bad_input_is_refused_with_the_cause(y, family, thresholds, words):
    with pytest.raises(fq.FitqError, match=words):
        fq.decision_curve(fq.from_predictions(y, [0.1, 0.5, 0.7], family=family), thresholds=thresholds)
