import io
import warnings

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from IPython import InteractiveShell
from numpy.testing import assert_allclose

import nbfitq as fq
from nbfitq.formula import respecify
from tests.simulate import table

FRAME = table("poisson", 60).assign(k=lambda d: np.where(d.z > 0, "up", "down"), pos=lambda d: d.X + 1)
TERMS = ["x", "z", "f", "k", "C(h)", "x:f", "f:k", "x:z", "log(pos)", "poly(Y, 2)", "C(t, contr.sum)", "0"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(TERMS), min_size=2, max_size=5, unique=True), st.sampled_from([1, 300]))
def test_the_design_is_formulaics(terms, repeats):
    frame = pd.concat([FRAME] * repeats, ignore_index=True)
    design = fq.fit(f"X ~ {' + '.join(terms)}", frame).spec.predictors[0].design
    theirs = formulaic.model_matrix(" + ".join(terms), frame)
    assert list(design.names) == list(theirs.columns)
    assert_allclose(design.matrix.toarray(), theirs.to_numpy(float))


PIECES = ["x", "y", "f", "g", "X", "Y", "t", "nope", "1", "0", "2", "1e999", ".", "'a'", "`x`", "`", "'", " ", ",", ";"]
PIECES += [*"~+-*/:^|(){}[]=%\\#\n", "||", "**", "%in%", "cutoff=", "(1|g)", "é"]
PIECES += [f"{name}(" for name in ("log", "C", "I", "Q", "bs", "poly", "offset", "cbind", "spatial", "spatiotemporal")]


@settings(max_examples=1500)
@given(
    st.sampled_from(["", "y ~ ", "y ~ x + ", "y ~ (", "y ~ log("]),
    st.lists(st.sampled_from(PIECES), max_size=7),
    st.sampled_from(["", ")", " ~ x"]),
)
def test_any_text_gives_a_model_or_our_error(start, pieces, end):
    with warnings.catch_warnings(action="ignore"):
        try:
            assert fq.fit(start + "".join(pieces) + end, FRAME).nobs == 60
        except fq.FitqError as error:
            assert "_v0_" not in str(error)


@pytest.mark.parametrize(
    ("formula", "change", "options", "message"),
    [
        ("y ~ poss", {}, {}, "no column 'poss'. Did you mean 'pos'"),
        ("y ~ log(poss)", {}, {}, "Did you mean 'pos'"),
        ("yy ~ x", {}, {}, "Did you mean 'y'"),
        ("y ~ x + (1 | gg)", {}, {}, "Did you mean 'g'"),
        ("y ~ logg(x)", {}, {}, "no function 'logg'. Did you mean 'log'"),
        ("y ~ ti(x, z)", {}, {}, "use te"),
        ("y ~ x^2", {}, {}, r"I\(x\*\*2\)"),
        ("y ~ f + x**2", {}, {}, r"I\(x\*\*2\)"),
        ("y ~ x | g", {}, {}, "own brackets"),
        ("y ~ x * (1 | g)", {}, {}, "stand alone"),
        ("y ~ (x", {}, {}, "never closed"),
        ("x + z", {}, {}, "one ~"),
        ("y ~ log(x)", {}, {}, r"'log\(x\)' is infinite or undefined in \d+ rows"),
        ("y ~ x + offset(log(y))", {}, {}, "offset.* infinite"),
        ("y ~ x", {"x": [np.inf] + [1.0] * 59}, {}, "infinite or undefined in 1 row"),
        ("y ~ x", {"x": np.nan}, {}, "no rows.*missing value in 'x'"),
        ("y ~ x", {"x": [f"{n},5" for n in range(60)]}, {}, "stored as text, such as '0,5'"),
        ("y ~ x", {"x": ["12 ", "13", "n/a"] * 20}, {}, "'12 ', 'n/a'"),
        ("y ~ x", {"x": [1.5, "-", 2.5] * 20}, {}, "stored as text"),
        ("y ~ x", {"x": [f"id{n}" for n in range(60)]}, {}, "different value in nearly every row"),
        ("y ~ f", {"f": ["North", "north ", "South"] * 20}, {}, "differ only in case"),
        ("y ~ f", {"f": ["Sète", "Se\u0300te", "Nice"] * 20}, {}, "differ only in"),
        ("y ~ f", {"f": ["Nice.", "Nice", "Lyon"] * 20}, {}, "differ only in"),
        ("y ~ x", {"y": [1] * 59 + [59], "f": ["a"] * 59 + ["Total"]}, {}, "totals of the others"),
        ("y ~ f", {"f": "a"}, {}, "only the level 'a'"),
        ("y ~ (1 | g)", {"g": 1}, {}, "two levels"),
        ("y ~ (1 | z)", {}, {}, "a group for every row"),
        ("y ~ (1 | g) + (x | g)", {}, {}, "repeat one another"),
        ("k ~ x", {"k": ["Yes", "yes", "no "] * 20}, {"family": "binomial"}, "'Yes', 'yes'"),
        ("f ~ x", {}, {"family": "binomial"}, "two levels, but 'f' has 3"),
        ("k ~ x", {}, {}, "family='binomial'"),
        ("y ~ x", {"y": [1, 2] * 30}, {"family": "binomial"}, r"30 rows.*I\(y == 2\)"),
        ("X ~ x", {}, {"family": "binomial"}, "trials"),
        ("y ~ x", {"y": [0, 1.5, 3] * 20}, {"family": "gamma"}, "20 rows.*tweedie"),
        ("y ~ x", {"y": [0, 1.5, 3] * 20}, {"family": "poisson"}, "whole numbers.*20 rows"),
        ("y ~ x", {"y": [-9, 1, 3] * 20}, {"family": "nbinom2"}, "codes for missing"),
        ("y ~ x", {"y": 0}, {"family": "tweedie"}, "0 in every row"),
        ("y ~ x", {"y": 3.5}, {}, "3.5 in every row"),
        ("pos ~ x", {}, {"family": "delta_gamma"}, "no zeros"),
        ("cbind(y, 1 - y) ~ x", {}, {"family": "binomial"}, "failures"),
        ("y ~ x", {}, {"family": "poison"}, "Did you mean 'poisson'"),
        ("y ~ x", {}, {"family": "poisson", "link": "logit"}, "no logit link"),
        ("y ~ x", {}, {"family": "poisson", "reml": True}, "REML is for the gaussian"),
        ("y ~ x", {}, {"family": "tweedie", "hold": {"p": 2.5}}, "Hold p between"),
        ("y ~ x", {}, {"family": "tweedie", "hold": {"Q": 1}}, "no shape parameter"),
        ("y ~ x", {}, {"weights": "x"}, "negative"),
        ("y ~ x", {}, {"weights": [1, 2]}, "each of the 60 rows"),
        ("y ~ x", {"n": 1 / 60}, {"freq_weights": "n"}, "add up to 1 "),
        ("y ~ spatial(X)", {}, {}, "Write spatial"),
        ("y ~ spatial(X, X)", {}, {}, "line"),
        ("y ~ spatial(X, Y, mesh=3)", {}, {}, "make_mesh"),
        ("y ~ spatiotemporal(X, Y, t, process='ar')", {}, {}, "Did you mean 'ar1'"),
        ("y ~ spatiotemporal(X, Y, z, process='rw')", {}, {}, "whole steps"),
    ],
)
def test_bad_input_names_its_cause(formula, change, options, message):
    with pytest.raises(fq.FitqError, match=message):
        fq.fit(formula, FRAME.assign(**change), **options)


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("y ~ f", {"f": "new"}, "not fitted to: 'new'"),
        ("y ~ x * f", {"f": "new"}, "not fitted to: .*new"),
        ("y ~ x:C(h)", {"h": 9}, "not fitted to: .*9"),
        ("y ~ x", {"x": "low"}, "held numbers"),
        ("y ~ I(x - x.mean())", {}, "depends on the other rows"),
        ("y ~ x + offset(pos / pos.max())", {}, "depends on the other rows"),
    ],
)
def test_new_data_that_would_mislead_is_refused(formula, change, message):
    with pytest.raises(fq.FitqError, match=message):
        fq.fit(formula, FRAME).predict(FRAME.assign(**change))


def test_other_names_come_from_the_caller_as_they_were_at_the_fit():
    knots, scale, extra = [-0.5, 0.5], 10, FRAME.z[::-1]
    model = fq.fit("y ~ bs(x, knots=knots) + I(pos / scale)", FRAME)
    knots.append(0.7)
    assert_allclose(model.predict(FRAME), fq.fit("y ~ bs(x, knots=[-0.5, 0.5]) + pos", FRAME).fitted)
    assert_allclose(model.coef.iloc[-1], scale * fq.fit("y ~ bs(x, knots=[-0.5, 0.5]) + pos", FRAME).coef.iloc[-1])
    assert_allclose(fq.fit("y ~ extra", FRAME, scope={"extra": extra}).coef, fq.fit("y ~ z", FRAME).coef)


@pytest.mark.parametrize(("response", "event"), [("k", "up"), ("z > 0", "True")])
def test_the_later_level_is_the_event(response, event):
    model = fq.fit(f"{response} ~ x", FRAME, "binomial")
    assert model.observed.y.tolist() == (FRAME.z > 0).tolist()
    assert f"= '{event}'" in model.notes[0]
    assert model.on(FRAME[FRAME.z > 0]).observed.y.all()


def test_an_open_ended_last_class_makes_a_factor():
    assert list(fq.fit("y ~ n", FRAME.assign(n=["0", "1", "2+"] * 20)).coef.index) == ["Intercept", "n[T.1]", "n[T.2+]"]


def test_a_notebook_shows_the_users_line_and_the_message_alone(capsys):
    shell = InteractiveShell(user_ns={"__name__": "example", "fq": fq, "frame": FRAME})
    shell.run_cell("x = 1\nfq.fit('y ~ x', frame, 'normal')")
    line, message = capsys.readouterr().out.strip().splitlines()
    assert line == "----> fq.fit('y ~ x', frame, 'normal')"
    assert message.endswith("There is no family 'normal'. Use 'gaussian'.")


def test_case_does_not_choose_the_event():
    assert fq.fit("k ~ x", FRAME.assign(k=["Yes", "no"] * 30), "binomial").observed.event == "Yes"


@pytest.mark.parametrize(("text", "hint"), [("y;x\n1;2", "sep=';'"), ("Survey,,\ny,x,z\n1,2,3", "skiprows")])
def test_a_misread_file_is_recognised(text, hint):
    with pytest.raises(fq.FitqError, match=hint):
        fq.fit("y ~ x", pd.read_csv(io.StringIO(text)))


def test_dates_count_in_days_and_filled_gaps_are_kept():
    frame = FRAME.assign(
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME.g, "D"), gappy=FRAME.x.mask(FRAME.h == 0)
    )
    assert_allclose(fq.fit("y ~ day", frame).coef["day"], fq.fit("y ~ g", frame).coef["g"])
    assert fq.fit("y ~ I(gappy.fillna(0))", frame).nobs == 60


def test_another_formula_keeps_the_rows_and_weights():
    frame = FRAME.assign(x=FRAME.x.mask(FRAME.h == 0), z=FRAME.z.mask(FRAME.h == 1))
    model = fq.fit("y ~ x", frame, weights="pos")
    other, direct = model.refit(respecify(model.spec, "~ z", {})), fq.fit("y ~ z", frame[frame.h > 1], weights="pos")
    assert_allclose([other.loglik, other.on(frame).loglik], direct.loglik)
    with pytest.raises(fq.FitqError, match="one response"):
        respecify(model.spec, "pos ~ z", {})
