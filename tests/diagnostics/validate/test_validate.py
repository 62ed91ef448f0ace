import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special

import nbfitq as fq
from nbfitq.diagnostics.validate.resampling import scheme_of
from tests import simulate


def test_against_rms(births):
    # rms::validate(lrm(low ~ age + lwt + smoke + ht + ui + ptl + ftv, birthwt, x = TRUE, y = TRUE), B = 2000)
    model = fq.fit("low ~ age + lwt + smoke + ht + ui + ptl + ftv", births, "binomial")
    found = fq.validate(model).to_frame().loc[["gini", "slope", "brier"]]
    assert found["apparent"].tolist() == approx([0.4766623207, 1, 0.1866981043], rel=1e-6)
    assert np.all(np.abs(found["optimism"] - [0.0907, 0.2553, -0.0191]) < [0.016, 0.045, 0.003])  # 3 SE of 200 samples
    assert (found["apparent"] - found["optimism"]).equals(found["corrected"])


def test_a_model_of_noise_loses_its_apparent_skill():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 13)), columns=list("yabcdefghijkl"))
    result = fq.validate(fq.fit("y ~ " + " + ".join("abcdefghijkl"), data), 50)
    explained = result.to_frame().loc["deviance_explained"]
    assert explained["optimism"] == approx(2 * 12 / 200, rel=0.25) and explained["corrected"] < 0.02  # Mallows' penalty


def test_workers_and_grouping_do_not_change_what_is_resampled():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame({"x": np.arange(4.0), "s": rng.binomial(50, special.expit(np.arange(4) / 3))})
    model = fq.fit("cbind(s, 50 - s) ~ x", cells, "binomial")
    alone, shared = (fq.validate(model, 40, n_jobs=jobs).to_frame() for jobs in (None, 2))
    pd.testing.assert_frame_equal(alone, shared)
    assert abs(alone.loc["auc", "optimism"]) < 0.02  # four rows, but 200 trials


def test_a_group_drawn_twice_is_two_groups(sleep):
    model = fq.fit("Reaction ~ Days + (1 | Subject)", sleep)
    spec = scheme_of(model, None).sample(model.spec, np.random.default_rng(0))
    rows = spec.rows.frame().assign(copy=np.arange(180) // 10)
    assert rows["Subject"].nunique() < 18 and (rows.groupby("copy")["Subject"].nunique() == 1).all()
    assert model.refit(spec).loglik == approx(fq.fit("Reaction ~ Days + (1 | copy)", rows).loglik)
    population = fq.fit("Reaction ~ Days", sleep)  # the same line, since the design is balanced
    assert fq.validate(model, 10).to_frame()["apparent"].to_dict() == approx(
        fq.validate(population, 10).to_frame()["apparent"].to_dict(), abs=1e-5
    )


@pytest.mark.parametrize("family", ["student", "tweedie", "zero_inflated_poisson", "delta_gamma", "betabinomial"])
def test_a_small_true_model_has_little_optimism(family):
    found = fq.validate(simulate.fit("y ~ x", simulate.table(family, 400), family), 10).to_frame()
    assert found.loc["slope", "optimism"] == approx(0, abs=0.25)


def test_samples_without_a_rare_level_are_counted(births):
    rare = births.assign(f=["b"] * 2 + ["a"] * 187)
    result = fq.validate(fq.fit("bwt ~ age + f", rare), 40)
    assert 20 < result.samples < 40 and f"{40 - result.samples} of the 40 samples" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {"bootstrap": 1}, "from 10"),
        ("y ~ x", {"group": "f"}, "too few groups"),
        ("y ~ x + (1 | g) + (1 | h)", {}, "cut across"),
        ("y ~ x + spatial(X, Y, cutoff=0.3)", {}, "neighbours"),
    ],
)
def test_what_cannot_be_resampled_is_refused(formula, options, words):
    with pytest.raises(fq.FitqError, match=words):
        fq.validate(fq.fit(formula, simulate.table("gaussian")), **options)


def test_plain_predictions_cannot_be_refitted():
    with pytest.raises(fq.FitqError, match="fits the model again"):
        fq.validate(fq.from_predictions([0, 1], [0.2, 0.7], family="binomial"))
