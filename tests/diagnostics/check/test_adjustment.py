import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from nbfitq.diagnostics.check.finding import Finding, adjust


def adjusted(p_values, weights):
    findings = [Finding("", "", p, "", "", weight=weight) for p, weight in zip(p_values, weights, strict=True)]
    return [each.adjusted for each in adjust(findings)]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_equal_weights_give_holms_method(p_values):
    np.testing.assert_allclose(adjusted(p_values, [1] * len(p_values)), multipletests(p_values, method="holm")[1])


def test_weights_share_out_the_level():
    np.testing.assert_allclose(adjusted([0.02, np.nan, 0.5], [1, 1, 0.25]), [0.025, np.nan, 0.5])
