import json
from base64 import b64decode
from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest
import vl_convert
from hypothesis import given
from hypothesis import strategies as st

from nbfitq.display import charts
from nbfitq.display.images import to_image
from tests.display.samples import AWKWARD, bins, every_chart

TITLES = {"x_title": "x", "y_title": "y"}


@pytest.mark.parametrize("kind", every_chart())
def test_a_spec_is_valid_for_altair_and_draws_its_text(kind):
    spec = every_chart(AWKWARD[2])[kind]
    json.dumps(spec, allow_nan=False)
    assert AWKWARD[2] in vl_convert.vegalite_to_svg(alt.Chart.from_dict(spec).to_dict())


@pytest.mark.parametrize("name", ["constructor", "__proto__", "bell\x07 null\x00", "two\nlines\u2028", "back\\"])
@pytest.mark.parametrize("kind", ["binned by level", "paired_bars", "raster_map by year"])
def test_any_name_gives_a_readable_image(kind, name):
    drawing = ElementTree.fromstring(b64decode(to_image(every_chart(name)[kind]).uri.partition(",")[2]))
    assert name[:3] in "".join(drawing.itertext())


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e6))
def test_rounding_moves_no_point_visibly(centre, spread):
    x = centre + spread * np.linspace(-1, 1, 7)
    drawn = pd.DataFrame(charts.binned(bins(7, x), **TITLES)["datasets"]["main"])
    assert np.abs(drawn["x"] - x).max() <= spread / 900


def test_what_is_not_finite_becomes_null():
    frame = bins(3).assign(y=[np.nan, np.inf, 1.0], upper=pd.array([None, 2, 3], dtype="Int64"))
    rows = charts.binned(frame, **TITLES)["datasets"]["main"]
    assert [(row["y"], row["upper"]) for row in rows] == [(None, None), (None, 2), (1, 3)]


def test_dates_keep_their_own_clock():
    days = pd.date_range("1970-01-02", periods=2, tz="Asia/Tokyo")
    rows = charts.binned(bins(2, days), **TITLES)["datasets"]["main"]
    assert [row["x"] for row in rows] == [86_400_000, 172_800_000]


@given(st.floats(0.01, 100))
def test_a_map_has_one_scale(stretch):
    frame = pd.DataFrame({"x": [0, 1.0], "y": [0, stretch], "value": [1, -1]})
    spec = charts.point_map(frame, value_title="v", **TITLES)
    across, up = (np.ptp(spec["encoding"][axis]["scale"]["domain"]) for axis in "xy")
    assert spec["width"] / across == pytest.approx(spec["height"] / up, rel=0.01)


def test_a_crowded_image_is_small_and_keeps_every_point():
    image = to_image(charts.binned(bins(1000), **TITLES))
    drawing = ElementTree.fromstring(b64decode(image.uri.removeprefix("data:image/svg+xml;base64,")))
    marked = [path.get("d") for path in drawing.iterfind(".//{*}path") if "marker" in path.get("style", "")]
    outside = bins(1000)["outside"].sum()
    assert sorted(len(places.split()) for places in marked) == [outside, 1000 - outside]
    assert len(image.uri) < 70_000


def test_only_the_columns_that_are_drawn_travel():
    spec = charts.binned(bins(3).assign(secret="unused"), **TITLES)
    assert "unused" not in json.dumps(spec)


def drawn_labels(spec, width):
    drawing = ElementTree.fromstring(vl_convert.vegalite_to_svg({**spec, "width": width}))
    return [text.text for text in drawing.iterfind(".//{*}text") if text.get("opacity") != "0"]


@pytest.mark.parametrize("width", [340, 900])
@pytest.mark.parametrize("count", [13, 40])
def test_every_level_keeps_its_label(count, width):
    names = [f"level {number}" for number in range(count)]
    assert set(names) <= set(drawn_labels(charts.binned(bins(count, names), **TITLES), width))


def test_long_labels_keep_the_part_that_differs():
    names = [f"Regional Health Authority of the {side} coast and islands" for side in ("east", "west")]
    assert {"…east…", "…west…"} <= set(drawn_labels(charts.binned(bins(2, names), **TITLES), 600))


def test_an_axis_of_years_has_no_comma():
    assert "1960" in drawn_labels(charts.binned(bins(12, np.linspace(1952, 2007, 12)), **TITLES), 600)
