import re

import pytest

import nbfitq as fq
from tests.diagnostics.logistic_data import birthwt, logistic, simulated

KINDS = [fq.hoslem_gof, fq.chisq_gof, fq.error_rate, fq.binned_resid, fq.calibration, fq.quantile_residuals, fq.check]


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_says_which_model_it_judges(kind):
    logit, probit = (logistic(birthwt(), "low ~ age + lwt", link=link) for link in ("logit", "probit"))
    assert kind(logit).title.endswith("of low ~ age + lwt (binomial)")
    assert kind(probit).title.endswith("of low ~ age + lwt (binomial, probit link)")
    assert kind(logit, new_data=birthwt().assign(lwt=lambda table: table.lwt + 1)).title.endswith(
        "(binomial, on new rows)"
    )


@pytest.mark.parametrize("kind", [fq.binned_resid, fq.hoslem_gof, fq.chisq_gof])
def test_percentages_are_neither_long_nor_empty(kind):
    assert not re.search(r"\d\.\d{2,}%<", kind(logistic(simulated()))._repr_html_())
    assert "0.0% to" not in kind(logistic(simulated(30_000, intercept=-7)))._repr_html_()


def test_an_interval_is_spelt_out():
    assert re.search(r"95% CI 0\.\d\d to 1\.\d\d", text := repr(fq.calibration(logistic(simulated()))))
    assert "±" not in text
