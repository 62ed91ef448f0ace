"""Models are compared on the observations that they share, however their tables were handled."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import nbfitq as fq

HANDLINGS = {
    "as it is": lambda table: table,
    "complete": lambda table: table.dropna(),
    "renumbered": lambda table: table.dropna().reset_index(drop=True),
    "sorted": lambda table: table.sort_values("Wind"),
    "sorted and renumbered": lambda table: table.sort_values("Wind").reset_index(drop=True),
    "one label": lambda table: table.sample(frac=1, random_state=1).set_axis([0] * len(table)),
    "multi-level": lambda table: table.set_index(["Month", "Day"]).iloc[::-1],
    "nullable": lambda table: table.convert_dtypes().iloc[::-1].reset_index(drop=True),
    "polars": lambda table: pl.from_pandas(table.sort_values("Temp")),
    "rescaled": lambda table: table.assign(Temp=(table.Temp - 32) / 1.8),
    "rescaled and renumbered": lambda table: table.assign(Temp=table.Temp / 10).dropna().reset_index(drop=True),
    "another column changed": lambda table: table.assign(Wind=-table.Wind).sort_values("Wind", ignore_index=True),
}


@pytest.mark.parametrize("handling", HANDLINGS)
def test_common_rows(air, handling):
    # AIC(lm(Ozone ~ Temp, na.omit(airquality)), lm(Ozone ~ Temp + Solar.R, airquality))
    small, large = fq.fit("Ozone ~ Temp", air), fq.fit("Ozone ~ Temp + Solar.R", HANDLINGS[handling](air))
    for result in (fq.compare(small=small, large=large), fq.compare(large=large, small=small)):
        assert dict(result.to_frame().aic) == approx({"small": 1023.775145, "large": 1020.819686})
        assert list(result.to_frame().nobs) == [111, 111]
        assert "'small' lost 5 rows" in result.notes[0]
        assert result["small"] is small


@settings(max_examples=40)
@given(st.integers(0, 10_000), st.sampled_from(["gaussian", "binomial"]), st.booleans(), st.booleans())
def test_two_filters_of_one_table_meet_on_their_overlap(seed, family, renumber, discrete):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.integers(0, 3, 200) if discrete else rng.normal(size=200)})
    table["g"], table["y"] = rng.integers(0, 5, 200), rng.normal(size=200)
    table["y"] = table.y > 0 if family == "binomial" else table.y
    parts = [table[table.g != left].sample(frac=1, random_state=seed + left) for left in (0, 1)]
    parts = [part.reset_index(drop=True) for part in parts] if renumber else parts
    formulas = ["y ~ x", "y ~ 1"]
    found = fq.compare([fq.fit(formula, part, family=family) for formula, part in zip(formulas, parts, strict=True)])
    expected = [fq.fit(formula, table[table.g > 1], family=family).aic for formula in formulas]
    assert list(found.to_frame().aic) == approx(expected)


@settings(max_examples=60)
@given(st.integers(0, 10_000), st.sampled_from([40, 300]), st.sampled_from([0, 1, 150]), st.booleans(), st.booleans())
def test_different_samples_are_refused(seed, rows, more, binary, discrete):
    rng = np.random.default_rng(seed)

    def model(rows):
        x, y = rng.integers(0, 3, rows) if discrete else rng.normal(size=rows), rng.normal(size=rows)
        return fq.fit("y ~ x", {"x": x, "y": y > 0 if binary else y}, family="binomial" if binary else "gaussian")

    with pytest.raises(fq.FitqError, match="different data"):
        fq.compare(model(rows), model(rows + more))


def test_two_case_control_studies_with_the_same_outcomes_are_refused():
    rng = np.random.default_rng(0)
    tables = ({"y": np.repeat([0, 1], 50), "x": rng.normal(size=100)} for _ in range(2))
    with pytest.raises(fq.FitqError, match="different data"):
        fq.compare([fq.fit("y ~ x", table, family="binomial") for table in tables])


def test_rows_filled_in_between_the_fits_are_kept(air):
    filled = air.fillna({"Solar.R": 200})
    result = fq.compare(fq.fit("Ozone ~ Temp", air), fq.fit("Ozone ~ Solar.R", filled))
    assert list(result.to_frame().nobs) == [116, 116]


def test_rounded_samples_that_share_a_few_rows_by_chance_are_refused():
    rng = np.random.default_rng(0)
    tables = (pd.DataFrame(rng.integers(0, 40, (60, 2)), columns=["x", "y"]) for _ in range(2))
    with pytest.raises(fq.FitqError, match="different data"):
        fq.compare([fq.fit("y ~ x", table) for table in tables])


def test_an_edited_response_is_refused(air):
    edited = air.assign(Ozone=air.Ozone.clip(upper=150))
    with pytest.raises(fq.FitqError, match="different data"):
        fq.compare(fq.fit("Ozone ~ Temp", air), fq.fit("Ozone ~ Temp", edited))


def test_different_responses_and_disjoint_rows_are_refused(air):
    with pytest.raises(fq.FitqError, match="different responses, 'Temp' and 'Wind'"):
        fq.compare(fq.fit("Temp ~ Day", air), fq.fit("Wind ~ Day", air))
    with pytest.raises(fq.FitqError, match="different data"):
        fq.compare(fq.fit("Temp ~ Day", air[:70]), fq.fit("Temp ~ Day", air[70:140]))


def test_different_frequency_weights_are_refused(air):
    with pytest.raises(fq.FitqError, match="different weights"):
        fq.compare(fq.fit("Temp ~ Wind", air), fq.fit("Temp ~ Wind", air, freq_weights="Month"))


@pytest.mark.parametrize(
    ("response", "aic"),
    [
        ("log(Ozone)", 956.5474188),  # AIC(lm(log(Ozone) ~ Temp, aq)) + 2 * sum(log(aq$Ozone)), aq complete
        ("log10(Ozone)", 956.5474188),
        ("sqrt(Ozone)", 960.8965277),  # AIC(lm(sqrt(Ozone) ~ Temp, aq)) + 2 * sum(log(2 * sqrt(aq$Ozone)))
        ("I(Ozone / 100)", 1023.775145),
        ("scale(Ozone)", 1023.775145),
        ("logged", 956.5474188),
    ],
)
def test_a_transformed_response_gets_its_jacobian(air, response, aic):
    air = air.dropna().assign(logged=lambda table: np.log(table.Ozone))
    models = {"other": fq.fit(f"{response} ~ Temp", air), "plain": fq.fit("Ozone ~ Temp", air)}
    result = fq.compare(models)
    frame = result.to_frame()
    assert list(frame.aic) == approx([aic, 1023.775145])
    assert "Jacobian" in " ".join(result.notes)
    if aic > 1000:
        assert list(frame.rmse) == approx([np.sqrt(62367.43765 / 111)] * 2)
    else:
        assert np.isnan(frame.rmse["other"])
        assert "transformed" in result.blanks["other", "rmse"]


def test_a_model_of_the_log_is_the_lognormal_model(air):
    frame = fq.compare(fq.fit("log(Ozone) ~ Temp", air), fq.fit("Ozone ~ Temp", air, family="lognormal")).to_frame()
    assert list(frame.delta_aic) == approx([0, 0], abs=1e-6)


def test_other_units_move_only_the_positive_part_of_a_tweedie(quine):
    models = (fq.fit(f"{response} ~ Eth", quine, family="tweedie") for response in ("Days", "I(Days / 7)"))
    assert list(fq.compare(*models).to_frame().delta_aic) == approx([0, 0], abs=1e-5)


def test_a_rate_is_its_count(cbpp):
    count = fq.fit("incidence ~ period + offset(log(size))", cbpp, family="poisson")
    rate = fq.fit("I(incidence / size) ~ period", cbpp, family="poisson", weights="size")
    frame = fq.compare(count, rate).to_frame()
    assert list(frame.aic) == approx([count.aic] * 2)
    assert frame.rmse["rate"] == approx(frame.rmse["count"])


def test_grouped_counted_and_expanded_rows_compare_as_single_observations(cbpp):
    counted = pd.concat([cbpp.assign(ill=1, n=cbpp.incidence), cbpp.assign(ill=0, n=cbpp["size"] - cbpp.incidence)])
    single = counted.iloc[np.repeat(np.arange(len(counted)), counted.n)]
    expanded = fq.fit("ill ~ period", single, family="binomial")
    grouped = fq.fit("cbind(incidence, size - incidence) ~ period", cbpp, family="binomial")
    frame = fq.compare(grouped, expanded, fq.fit("ill ~ period", counted, "binomial", freq_weights="n")).to_frame()
    for column in ("nobs", "aic", "bic", "deviance"):
        assert list(frame[column]) == approx([getattr(expanded, column)] * 3)
    assert frame.rmse.std() == approx(0, abs=1e-9)
    null = fq.fit("ill ~ 1", single, family="binomial")
    assert fq.compare_deviance(grouped, null).difference == approx(fq.compare_deviance(grouped).difference)
    with pytest.raises(fq.FitqError, match="different data"):
        fq.compare(grouped, fq.fit("ill ~ period", single[1:], family="binomial"))


def test_a_recoded_response_is_compared_and_said_to_differ(births):
    table = births.assign(normal=1 - births.low)
    result = fq.compare(a=fq.fit("low ~ lwt", table, "binomial"), b=fq.fit("normal ~ 1", table, "binomial"))
    assert result.to_frame().aic["b"] == approx(236.6719962)  # AIC(glm(low ~ 1, binomial, birthwt))
    assert "The responses differ: low in 'a'; normal in 'b'." in result.notes[0]


def test_weights_that_average_in_one_family_and_repeat_in_another_are_refused_for_that(air):
    def both(**weights):
        return {family: fq.fit("Ozone ~ Temp", air, family, **weights) for family in ("lognormal", "gamma")}

    with pytest.raises(fq.FitqError, match=r"In 'gamma' \(gamma\) a row is the average .* 'lognormal' .* repeated"):
        fq.compare(both(weights="Month"))
    assert fq.compare(both(freq_weights="Month")).to_frame().delta_aic.notna().all()
