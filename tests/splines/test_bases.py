import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nbfitq.splines import CURVES, Centred, Surface, Tensor


def values(seed, skew=1.0, rows=300):
    return np.sort(np.random.default_rng(seed).lognormal(0, skew, rows))


@pytest.mark.parametrize("kind", CURVES)
def test_the_penalty_is_the_integral_of_the_squared_second_derivative(kind):
    x = values(0, 0.4)
    basis, grid = CURVES[kind](x, 8), np.linspace(x[0], x[-1], 20_001)
    curvature = np.diff(basis(grid[:, None]), 2, axis=0)
    integrals = curvature.T @ curvature
    assert_allclose(integrals / integrals[-1, -1], np.diag(basis.penalties[0]), rtol=2e-3, atol=0.05)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(["tp", "cr"]), st.integers(0, 999), st.floats(0.1, 2.5), st.integers(3, 25))
def test_curves_sum_to_zero_and_extend_as_a_line(kind, seed, skew, size):
    x = values(seed, skew)
    basis = CURVES[kind](x, size)
    centred = Centred.over(basis, basis(x[:, None]), 1.0)
    straight, curved = centred.columns(basis(x[:, None]))
    assert_allclose(straight[:, 0], (x - x.mean()) / x.std(), atol=1e-6)
    assert_allclose(np.vstack([np.ones(300), straight.T]) @ curved / 300, 0, atol=1e-7)
    beyond = basis(x[-1] + np.ptp(x) * np.array([[-1e-5], [0], [1], [2]]))
    assert_allclose(beyond[3] - beyond[2], beyond[2] - beyond[1], atol=1e-7)
    assert_allclose((beyond[1] - beyond[0]) * 1e5, beyond[2] - beyond[1], atol=1e-3)


def test_a_cycle_repeats():
    basis, at = CURVES["cc"](np.arange(13.0), 7), np.array([[0.0], [0.3], [11.5]])
    assert_allclose(basis(at), basis(at + 24), atol=1e-12)
    assert_allclose(basis(at), basis(at - 12), atol=1e-12)


def test_a_surface_does_not_depend_on_the_unit_origin_or_direction():
    points = np.random.default_rng(0).random((150, 2))
    moved = 1e4 * points @ [[0.6, 0.8], [-0.8, 0.6]] + 5e6
    covariances = []
    for each in (points, moved):
        basis = Surface.over(each, 20)
        curved = Centred.over(basis, basis(each), 1.0).columns(basis(each))[1]
        covariances.append(curved @ curved.T)
    assert_allclose(*covariances, atol=1e-7)


def test_a_tensor_leaves_only_the_bilinear_functions_unpenalised():
    points = np.column_stack([values(1), np.random.default_rng(2).random(300)])
    basis = Tensor(*(CURVES["cr"](np.sort(each), 5) for each in points.T))
    flat = basis(points)[:, ~basis.penalties.any(0)]
    bilinear = np.column_stack([np.ones(300), points, points.prod(1)])
    assert flat.shape[1] == np.linalg.matrix_rank(np.hstack([flat, bilinear]), 1e-8) == 4
