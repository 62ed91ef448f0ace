import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from nbfitq.families import functions
from nbfitq.families.taylor import Taylor, orders, piecewise


def variables(*values, wanted):
    return [Taylor.variable(value, number, wanted) for number, value in enumerate(values)]


def test_mixed_derivatives_of_a_known_function():
    a, b = np.array([0.3, -1.2]), 0.7
    x, y = variables(a, b, wanted=orders((0, 1), 3))
    found, value = (functions.exp(x * y) / y).terms, np.exp(a * b)  # each x brings down a y
    assert_allclose([found[0,], found[0, 0], found[0, 0, 0]], [value, b * value, b * b * value])
    assert_allclose([found[0, 1], found[0, 0, 1], found[0, 1, 1]], [a * value, (1 + a * b) * value, a * a * value])


def test_only_the_derivatives_that_are_wanted_and_not_zero_are_kept():
    x, y, z = variables(2.0, 3.0, 4.0, wanted=orders((0,), 3, (1, 2)))
    assert (x * x * y + y * z).terms == {(): 24, (0,): 12, (1,): 8, (2,): 3, (0, 0): 6, (0, 1): 4, (0, 0, 1): 2}


def test_a_later_piece_replaces_an_earlier_one_whole():
    x, y = variables(np.arange(3.0), 5.0, wanted=orders((0, 1), 1))
    found = piecewise(3, [(slice(None), x), (np.array([1]), y)]).terms
    assert_allclose([found[()], found[0,], found[1,]], [[0, 5, 2], [1, 0, 1], [0, 1, 0]])


@pytest.mark.parametrize("x", [np.array([1e-9, 0.3, 7.99, 8.0, 50.0]), 2.5, 30.0])
def test_stirling_gives_the_log_gamma_function_and_its_derivatives(x):
    (v,) = variables(x, wanted=orders((0,), 3))
    found = ((v - 0.5) * functions.log(v) - v + functions.HALF_LOG_2PI + functions.stirling(functions.log(v))).terms
    assert_allclose(list(found.values()), [special.gammaln(x), *(special.polygamma(k, x) for k in range(3))], rtol=1e-9)


@pytest.mark.parametrize("size", [1e-6, 0.4, 9.0, 1e4, 1e12])
def test_multisets_match_their_product(size):
    y, j = np.array([0.0, 1, 2, 7, 8, 40]), np.arange(40)[:, None]
    found = functions.log_multisets(*variables(np.log(size), wanted=orders((0,), 3)), y).terms
    share = size / (size + j)
    terms = np.log((size + j) / (j + 1)), share, share * (1 - share), share * (1 - share) * (1 - 2 * share)
    assert_allclose(list(found.values()), [(each * (j < y)).sum(0) for each in terms], rtol=1e-10, atol=1e-9)
