import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import nbfitq as fq


def moments(values, weights=None):
    mean = np.average(values, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))


@pytest.mark.parametrize(
    ("family", "sample", "chance_of_zero"),
    [
        ("binomial", lambda rng, eta: rng.binomial(1, special.expit(eta)), lambda eta: special.expit(-eta)),
        ("poisson", lambda rng, eta: rng.poisson(np.exp(eta)), lambda eta: np.exp(-np.exp(eta))),
        (
            "delta_gamma",
            lambda rng, eta: rng.binomial(1, special.expit(eta)) * rng.gamma(2, size=len(eta)),
            lambda eta: special.expit(-eta),
        ),
    ],
)
def test_draws_for_small_groups_without_events_match_quadrature(family, sample, chance_of_zero):
    rng, g = np.random.default_rng(0), np.arange(9000) // 3
    data = pd.DataFrame({"g": g, "y": sample(rng, -1 + 1.5 * rng.normal(size=3000)[g])})
    model = fq.fit("y ~ 1 + (1 | g)", data, family=family)
    estimate, empty = model.estimate, np.flatnonzero(np.bincount(g, data["y"]) == 0)
    centre, sd = model.coef.iloc[0], abs(estimate.posterior.hyperparameters[0])
    first = model.family.predicted[0].name
    grid = centre + sd * np.linspace(-8, 8, 801)
    exact = moments(grid, stats.norm.pdf(grid, centre, sd) * chance_of_zero(grid) ** 3)

    draws = np.concatenate([model.drawn(seed).estimate.etas[first][3 * empty] for seed in range(20)])
    assert moments(draws) == approx(exact, abs=0.04)
    assert estimate.etas[first][3 * empty[0]] > exact[0] + 0.1  # the mode, on which a normal draw would centre


def test_held_out_rows_share_the_draw_of_the_fitted_rows():
    rng, g = np.random.default_rng(0), np.arange(200) // 5
    data = pd.DataFrame({"g": g, "x": rng.normal(size=200), "y": rng.poisson(np.exp(rng.normal(size=40)[g]))})
    model = fq.fit("y ~ x + (x | g)", data, family="poisson")
    np.testing.assert_allclose(model.on(data[:20].assign(y=0)).drawn(3).fitted, model.drawn(3).fitted[:20])
