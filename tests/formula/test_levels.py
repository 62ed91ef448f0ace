import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nbfitq as fq
from nbfitq.formula import match_levels

RNG = np.random.default_rng(0)
K = pd.Series(np.tile(np.arange(1, 7), 10))
FRAME = pd.DataFrame({"x": RNG.normal(size=60), "X": RNG.random(60), "Y": RNG.random(60), "half": K.index // 30})
FRAME["y"] = 3 * np.sin(K) + FRAME.x + RNG.normal(size=60)
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(K, "D")
TERMS = ["C(g)", "x * C(g)", "C(g, contr.sum)", "relevel(factor(g), 2)", "(1 | g)", "(1 | half/g)"]
TERMS += ["spatiotemporal(X, Y, g, cutoff=0.4)"]
SAME = {
    "halves": (K / 2, K / 2),  # the later rows hold only whole numbers
    "floats": (K, K.astype(float)),
    "text": (K, K.astype(float).astype(str)),
    "numbers": (K.astype(str), K),
    "single": (K + 0.1, (K + 0.1).astype("float32")),
    "summed": (K / 10, K * 0.1),
    "category": (K.astype(float).astype("category"), K.astype("Int8")),
    "iso": (DAYS, DAYS.astype(str)),
    "parsed": (DAYS.astype(str), DAYS.dt.date),
    "seconds": (DAYS.astype("datetime64[ns]"), DAYS.astype("datetime64[s]")),
    "long": (10**17 + K, (10**17 + K).astype(str)),
    "unsigned": (K.astype("uint64") + np.uint64(2**63), K.astype(object) + 2**63),
}
CHANGED = {
    "unpadded": (K.map("{:03d}".format), K),
    "padded": (K.map("S{}".format), K.map("S{:02d}".format)),
    "capitals": (K.map("site {}".format), K.map("Site {} ".format)),
    "codes": (K.map("site {}".format), K),
    "local dates": (DAYS, DAYS.dt.strftime("%d/%m/%Y")),
    "rounded": (10**17 + K, (10**17 + K).astype(float)),
}


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize(("old", "new"), SAME.values(), ids=SAME)
def test_a_row_keeps_its_level_in_any_type_and_company(term, old, new):
    model, later = fq.fit(f"y ~ {term}", FRAME.assign(g=old)), K % 2 == 0
    assert_allclose(model.predict(FRAME.assign(g=new)[later]), model.fitted[later])


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize(("old", "new"), CHANGED.values(), ids=CHANGED)
def test_labels_in_another_form_are_refused(term, old, new):
    with pytest.raises(fq.FitqError, match=r"as they were then|long IDs"):
        fq.fit(f"y ~ {term}", FRAME.assign(g=old)).predict(FRAME.assign(g=new))


@given(st.sets(st.integers(-50, 50), min_size=1), st.lists(st.integers(-50, 50)), st.sampled_from([float, str, int]))
def test_positions_are_those_of_the_values(levels, values, kind):
    levels = sorted(levels)
    values = [levels[0], *values]
    expected = [levels.index(value) if value in levels else -1 for value in values]
    assert match_levels(pd.Index(levels), pd.Series(map(kind, values)), "g").tolist() == expected


@pytest.mark.parametrize(
    ("levels", "values", "expected"),
    [
        (["AA", "Aa"], ["aa", "Aa", None], [-1, 1, -1]),
        (["1.1", "1.2"], ["1.10", "1.2"], None),
        (["ab1", "aB1"], ["AB1"], [-1]),
        ([1, 2], ["new"], [-1]),
        ([1, 2], [None, None], [-1, -1]),
        ([False, True], ["TRUE", "FALSE"], [1, 0]),
    ],
)
def test_what_is_new_is_told_from_what_was_rewritten(levels, values, expected):
    if expected is None:
        with pytest.raises(fq.FitqError, match=r"'1\.10' where the model was fitted to '1\.1'"):
            match_levels(pd.Index(levels), pd.Series(values), "g")
    else:
        assert match_levels(pd.Index(levels), pd.Series(values), "g").tolist() == expected


@pytest.mark.parametrize(
    ("term", "note"),
    [
        ("(1 | g)", "2 groups of 'g', so there is no effect for 20 rows"),
        ("(1 | half:g)", "4 groups of 'half:g', so there is no effect for 20 rows"),
        (TERMS[-1], "2 times of"),
    ],
)
def test_unseen_groups_are_counted(term, note):
    frame = FRAME.assign(g=K)
    model = fq.fit(f"y ~ {term}", frame[K < 5])
    assert note in " ".join(model.on(frame).notes)
    assert "not seen" not in " ".join(model.on(frame[K < 3]).notes)


@pytest.mark.parametrize("term", ["(1 | g)", "C(g)"])
def test_ids_that_floats_have_merged_are_refused(term):
    with pytest.raises(fq.FitqError, match="long IDs as floats"):
        fq.fit(f"y ~ {term}", FRAME.assign(g=(10**17 + 8 * K).astype(float)))


def test_the_event_stays_the_same_in_new_data():
    event = FRAME.y > 0
    reversed_category = pd.Categorical(1 * event, [1, 0])
    for old, new, expected in [(event, event.astype(str), event), (reversed_category, 1.0 * event, ~event)]:
        model = fq.fit("e ~ x", FRAME.assign(e=old), "binomial")
        assert model.on(FRAME.assign(e=new)).observed.y.tolist() == expected.tolist()
    with pytest.raises(fq.FitqError, match="must be numbers"):
        fq.fit("e ~ x", FRAME.assign(e=1 * event), "binomial").on(FRAME.assign(e=np.where(event, "dead", "alive")))


def test_reading_a_formula_never_touches_the_warning_filters():
    frame, seen = FRAME.assign(g=K), []

    def watched(x):
        seen.append(list(warnings.filters))
        return x

    def run(_):
        return fq.fit("y ~ watched(x) * C(g)", frame, scope={"watched": watched}).predict(frame)

    run(0)  # which imports what it needs
    before, seen = list(warnings.filters), []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(40)))
    assert warnings.filters == before
    assert seen.count(before) == len(seen) > 0
