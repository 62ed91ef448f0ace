import numpy as np
import pandas as pd
import pytest

import nbfitq as fq
from tests import simulate

GROUPED = simulate.table("gaussian", 240, group_sd=1.0)


@pytest.mark.parametrize("family", simulate.EVERY)
def test_simulated_responses_have_the_fitted_mean_and_variance(family):
    model = simulate.fit("y ~ x + f", simulate.table(family, 400), family, hold=simulate.shape_of(family))
    scores = (model.simulate(100).to_numpy().T - model.fitted.to_numpy()) / np.sqrt(model.distribution.variance)
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.05)


def test_the_seed_decides():
    model = fq.fit("y ~ x", GROUPED.set_axis(GROUPED.index + 5))
    assert model.simulate(2).equals(model.simulate(2)) and not model.simulate(seed=1).equals(model.simulate())
    assert model.simulate().index.equals(model.fitted.index)


@pytest.mark.parametrize(("groups", "random"), [([0, 0, 1], "new"), ([77, 77, 88], True)])
def test_rows_of_one_group_share_a_drawn_effect(groups, random):
    model = fq.fit("y ~ 1 + (1 | g)", GROUPED)
    noise, between = model.components["estimate"] ** 2
    wanted = noise * np.eye(3) + between * np.equal.outer(groups, groups)
    assert np.cov(model.simulate(4000, {"g": groups}, random=random)) == pytest.approx(wanted, abs=0.1 * between)


def test_fitted_effects_are_kept_by_default_and_smooths_always():
    model = fq.fit("y ~ s(x) + (1 | g)", GROUPED.assign(y=GROUPED["y"] + GROUPED["x"] ** 2))
    assert model.simulate(400).mean(axis=1).to_numpy() == pytest.approx(model.fitted.to_numpy(), abs=0.2)
    fresh = model.simulate(400, random="new").mean(axis=1)
    assert fresh.to_numpy() == pytest.approx(model.predict(random=False).to_numpy(), abs=0.3)


def test_bad_requests_are_refused():
    model = fq.fit("y ~ x", pd.DataFrame({"x": [1, 2, 3, 4.0], "y": [1, 3, 4, 9]}), "poisson", link="identity")
    for arguments, message in [((0,), "from 1 up"), ((1, None, -1), "from 0 up"), ((1, {"x": -50}), "cannot have")]:
        with pytest.raises(fq.FitqError, match=message):
            model.simulate(*arguments)
