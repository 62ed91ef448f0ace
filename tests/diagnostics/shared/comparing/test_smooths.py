import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

import nbfitq as fq
from nbfitq.diagnostics.anova.smooth_test import smooth_p_value
from nbfitq.diagnostics.shared.comparing.smooths import smooth_aic


@pytest.fixture(scope="module")
def wave():
    rng, g = np.random.default_rng(0), np.arange(150) % 15
    x, z = rng.uniform(-1, 1, (2, 150))
    noise = rng.normal(size=150) + 0.7 * rng.normal(size=15)[g]
    return pd.DataFrame({"x": x, "z": z, "g": g, "y": 2 * np.sin(5 * x) + noise})


def test_smooths_alone_rank_by_caic_and_are_not_mixed(wave):
    smooth, line = fq.fit("y ~ s(x)", wave), fq.fit("y ~ x", wave)
    table = fq.compare(smooth, line)
    loglik = stats.norm.logpdf(wave.y, smooth.fitted, smooth.shape["phi"]).sum()
    assert table.ranking.criterion == "caic" and "ranking is by cAIC" in repr(table)
    assert table.ranking.lead == approx(line.aic + 2 * loglik - 2 * smooth.edf)
    results = table, fq.compare_deviance(smooth), fq.anova(smooth), fq.cross_validate(smooth, line, folds=2)
    assert not any("random effects" in note for result in results for note in result.notes)


def test_beside_random_effects_only_the_smooths_are_at_their_estimates(wave):
    model = fq.fit("y ~ s(x) + (1 | g)", wave)
    rest = fq.fit("y ~ x + offset(curve) + (1 | g)", wave.assign(curve=model.predict(random=False)))
    curved = model.estimate.effective_df[[term.name for term in model.latent_terms].index("s(x)")]
    assert smooth_aic(model) == approx(-2 * rest.loglik + 2 * (5 + curved), abs=1e-3)
    assert fq.compare(model, fq.fit("y ~ x + (1 | g)", wave)).ranking.criterion == "smooth_aic"


def test_a_smooth_is_one_row_in_the_place_of_a_fixed_term(wave):
    frame = fq.anova(fq.fit("y ~ z + s(x) + (1 | g)", wave), sequential=True).to_frame()
    assert list(frame.index) == ["(1 | g)", "z", "s(x)"] and frame.p_value["s(x)"] < 1e-10


def test_the_null_distribution_of_a_smooth_is_that_of_its_likelihood_ratio(wave):
    """Against the ratio itself, maximised for each of many responses of pure noise with a known variance."""
    line, smooth = (fq.fit(f"y ~ {term}", wave).spec for term in ("x", "s(x)"))
    curved, fixed = smooth.predictor().latent[0].design.values, np.c_[np.ones(150), wave.x]
    values, axes = np.linalg.eigh(curved @ curved.T)
    noise, fixed = np.random.default_rng(1).normal(size=(150, 20_000)), axes.T @ fixed

    def deviances(variance):
        root = (1 + variance * np.maximum(values, 0) / values[-1]) ** -0.5
        basis, scaled = np.linalg.qr(fixed * root[:, None])[0], noise * root[:, None]
        return (scaled**2).sum(0) - ((basis.T @ scaled) ** 2).sum(0) - 2 * np.log(root).sum()

    ratios = deviances(0) - np.min([deviances(each) for each in np.geomspace(0.05, 1e3, 16)], axis=0)
    critical = optimize.brentq(lambda ratio: smooth_p_value(ratio, 1, smooth, line) - 0.05, 0.01, 9)
    assert np.mean(ratios > critical) == approx(0.05, abs=0.01)
