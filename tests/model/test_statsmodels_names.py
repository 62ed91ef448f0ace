import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import nbfitq as fq
from tests import simulate

COUNTS = simulate.table("poisson").eval("days = 1 + 3 * X")


@pytest.mark.parametrize(
    "options",
    [
        {"family": sm.families.Poisson(), "exposure": COUNTS["days"]},
        {"family": sm.families.Poisson(), "offset": np.log(COUNTS["days"])},
        {"family": sm.families.Poisson(), "offset": COUNTS["z"].to_numpy() / 3, "exposure": COUNTS["days"]},
        {"family": sm.families.Poisson(sm.families.links.Sqrt())},
        {"family": sm.families.NegativeBinomial(alpha=0.5)},
    ],
)
@pytest.mark.filterwarnings("ignore:The Sqrt link")
def test_the_same_call_gives_the_same_answers(options):
    theirs = smf.glm("y ~ x", COUNTS, **options).fit(method="newton")
    ours = fq.fit("y ~ x", COUNTS, **options)
    for name in ("params", "bse", "tvalues", "pvalues", "llf", "fittedvalues", "resid_response"):
        assert np.asarray(getattr(ours, name)) == pytest.approx(np.asarray(getattr(theirs, name)), rel=1e-4, abs=1e-6)
    assert ours.conf_int(0.2).to_numpy() == pytest.approx(theirs.conf_int(0.2).to_numpy(), rel=1e-4)
    assert "Intercept" in str(ours.summary())


@pytest.mark.parametrize(
    "given", [{"exposure": "days"}, {"exposure": COUNTS["days"]}, {"offset": np.log(COUNTS["days"])}]
)
def test_an_offset_is_traced_to_its_column(given):
    assert fq.fit("y ~ x", COUNTS, "poisson", **given).formula == "y ~ x + offset(log(days))"


def test_of_two_formulas_the_amount_takes_the_offset():
    model = fq.fit(["y ~ x", "y ~ z"], COUNTS, "delta_poisson", exposure="days")
    assert model.formula == "y ~ x; y ~ z + offset(log(days))"


def test_other_names_say_what_to_type_and_stay_out_of_completion():
    model = fq.fit("y ~ x", COUNTS)
    for name, advice in [("rsquared", r"r2\(model\)"), ("nothing", "no attribute 'nothing'$")]:
        with pytest.raises(AttributeError, match=advice):
            getattr(model, name)
    with pytest.raises(fq.FitqError, match="leave out"):
        model.fit(disp=0)
    assert not {"params", "pvalues", "summary"} & set(dir(model))
