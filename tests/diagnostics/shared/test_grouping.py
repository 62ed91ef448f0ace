import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbfitq import FitqError
from nbfitq.diagnostics.shared.grouping import Ordering, as_numbers, by_level, by_value, checked_bins, merge

numbers = st.lists(st.integers(-30, 30).map(lambda k: k**5 / 7), min_size=1, max_size=80).map(np.array)
bins = st.integers(1, 20)


def dense(codes):
    return np.unique(codes, return_inverse=True)[1].tolist()


@settings(max_examples=100)
@given(numbers, bins)
def test_groups_end_at_the_sorted_values_numbered_floor_nk_over_bins(values, count):
    ranks = [len(values) * k // count for k in range(1, count)]
    edges = np.sort(values)[[rank - 1 for rank in ranks if rank]]
    assert by_value(values, count).codes.tolist() == dense(np.searchsorted(edges, values))


@settings(max_examples=100)
@given(numbers, st.sampled_from([2, 4, 8, 16]))
def test_quantile_groups_follow_numpy(values, count):
    edges = np.quantile(values, np.arange(1, count) / count)
    assert by_value(values, count, rule="quantile").codes.tolist() == dense(np.searchsorted(edges, values))


@given(numbers, bins, st.sampled_from(["rank", "quantile"]), st.integers(0, 99))
def test_a_counted_row_is_that_many_rows_in_any_order(values, count, rule, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 6, len(values))
    order = rng.permutation(np.repeat(np.arange(len(values)), counts))
    counted, expanded = by_value(values, count, counts * 1.0, rule), by_value(values[order], count, rule=rule)
    assert counted.codes[order].tolist() == expanded.codes.tolist()


@given(bins, st.sampled_from([1e-9, 1.0, 1e9]))
def test_values_that_differ_in_their_last_bits_are_ties(count, scale):
    rng = np.random.default_rng(0)
    exact = scale * rng.integers(1, 9, 200) / 9
    noisy = exact * (1 + rng.integers(-4, 5, 200) * np.finfo(float).eps)
    assert by_value(noisy, count).codes.tolist() == by_value(exact, count).codes.tolist()


def test_values_far_from_zero_are_not_mistaken_for_ties():
    assert by_value(1e9 + np.arange(100) / 1000, 10).sum().tolist() == [10] * 10


def test_fractional_counts_are_shares():
    assert by_value(np.arange(100.0), 4, np.full(100, 0.01)).sum().tolist() == [25] * 4


def test_missing_and_infinite_values_are_in_no_group():
    groups = by_value(np.array([1, np.nan, 2, np.inf, 3, -np.inf, 4]), 2)
    assert groups.sum(np.arange(7.0)).tolist() == [0 + 2, 4 + 6]
    with pytest.raises(FitqError, match="missing"):
        by_value(np.full(3, np.nan), 2)


@given(numbers, bins, bins)
def test_sums_merge_into_coarser_groups(values, first, second):
    ranking = Ordering.of(values)
    coarse = ranking.ends(first)
    fine = np.union1d(coarse, ranking.ends(second))
    merged = merge(np.array(ranking.totals(fine)), fine, coarse)
    groups = ranking.groups(coarse)
    np.testing.assert_allclose(merged, [groups.sum(), groups.sum(values)], atol=1e-6)


def test_levels_keep_their_own_order_and_lose_the_unused():
    groups, levels = by_level(pd.Series(pd.Categorical(["high", "low", None, "low"], ["low", "mid", "high"])))
    assert (levels.tolist(), groups.sum().tolist()) == (["low", "high"], [2, 1])


def test_numbers_of_any_dtype_are_numbers_and_labels_are_not():
    np.testing.assert_array_equal(as_numbers(pd.Series([1, None], dtype="Int64")), [1, np.nan])
    np.testing.assert_array_equal(as_numbers(pd.Series(pd.to_datetime(["1970-01-03", None]))), [2, np.nan])
    assert as_numbers(pd.Series([True, False])) is None
    assert as_numbers(pd.Series(["a", "b"])) is None


@pytest.mark.parametrize("count", [0, -1, 2.5, "10", True, None, float("nan"), float("inf"), 10**9, 10**30])
def test_a_bad_number_of_bins_is_refused(count):
    with pytest.raises(FitqError, match="bins"):
        checked_bins(count)
