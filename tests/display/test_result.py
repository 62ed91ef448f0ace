import gc
import gzip
import io
import json
import pickle
import subprocess
import sys
import weakref
from html.parser import HTMLParser

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import nbfitq as fq
from nbfitq.display.parts import Column, Figure, Note, Reading, Section, Switch, Table, Text
from tests.display.samples import AWKWARD, Sample, binned_parts, table_parts


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.texts.append(data)


def never():
    raise AssertionError("a lazy part was computed")


def test_repr():
    assert repr(Sample(table_parts, notes=("Two rows were dropped.",))).splitlines() == [
        "Sample",
        "d is best. b",
        "",
        "a  1,234",
        "",
        "Model      AIC   Share",
        "a      1,000.5   10.0%",
        "b         99.2   50.0%",
        "c          [a]   25.0%",
        "d         −5.0    0.0%  ← best",
        "e        200.0  100.0%",
        "a: b",
        "[a] It has no likelihood.",
        "",
        "Note: Two rows were dropped.",
    ]


def test_columns_in_one_unit_share_their_decimals():
    frame = pd.DataFrame({"estimate": [3.981], "se": [0.0708]})
    table = Table(frame, [Column("estimate", "Estimate", unit="link"), Column("se", "SE", unit="link")])
    assert repr(Sample(lambda: [table])).split()[-2:] == ["3.9810", "0.0708"]


def test_each_form_computes_only_what_it_shows():
    shown = [
        Switch("Term", {"other": never, "first": lambda: [Note("shown")]}, initial="first"),
        Table(pd.DataFrame({"a": [1]}), details=lambda row: never()),
    ]
    assert "shown" in Sample(lambda: shown)._repr_html_()
    assert "shown" in repr(Sample(lambda: [*shown, Figure(never, "chart"), Section("More", never, collapsed=True)]))


def test_a_table_shows_without_loading_any_chart_or_widget_library():
    code = (
        "import sys; from tests.display.samples import *; result = Sample(table_parts)\n"
        "repr(result), result._repr_html_(), repr(Sample(binned_parts))\n"
        "print({'altair', 'vl_convert', 'anywidget', 'IPython'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_static_form_needs_no_script_or_style_sheet():
    tags = {tag for tag, _ in Parsed(Sample(lambda: table_parts() + binned_parts())._repr_html_()).tags}
    assert "img" in tags
    assert not tags & {"script", "style", "svg", "button", "select"}


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1))
@example(AWKWARD[0])
@example('" class="fq-good" onclick="x')
def test_any_text_stays_text(name):
    def parsed(text):
        names = [text, text + "b", text + "c", text + "d", text + "e"]
        return Parsed(Sample(lambda: [*table_parts(names), Text(text, text)], text, (text,))._repr_html_())

    assert parsed(name).tags == parsed("plain").tags
    assert parsed(name).texts.count(name) == parsed("plain").texts.count("plain")


def test_a_long_table_says_how_much_is_left_out():
    result = Sample(lambda: [Table(pd.DataFrame({"n": range(100_000)}))])
    assert "99,960 more rows" in repr(result)
    assert "99,960 more rows" in result._repr_html_()


def test_an_alternative_that_cannot_be_computed_gives_its_reason():
    def refuse():
        raise fq.FitqError("It has one value.")

    widget = Sample(lambda: [Switch("Term", {"a": list, "b": refuse})]).widget()
    assert "It has one value." in json.loads(gzip.decompress(widget.rest))["views"]["0.1"]


def test_chart_is_the_first_figure_or_an_error():
    assert Sample(binned_parts).chart().to_dict()["layer"][0]["layer"][-1]["encoding"]["x"]["title"] == "fitted"
    with pytest.raises(fq.FitqError, match="no chart"):
        Sample(lambda: [Reading("Fine.")]).chart()


def test_a_result_has_one_widget_and_still_pickles():
    result = Sample(table_parts)
    first = result.widget()
    assert result.widget() is first
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    first.close()
    assert result.widget() is not first


def test_an_unknown_display_mode_is_refused():
    with pytest.raises(fq.FitqError, match="Did you mean 'static'"):
        fq.set_display("statik")


def test_outside_a_kernel_a_widget_lives_only_while_it_is_held():
    result = Sample(table_parts)
    widget, alive = result.widget(), weakref.ref(result)
    del result
    widget.chosen_row = {"table": "0", "row": 1}
    assert widget.selected == "B"
    del widget
    gc.collect()
    assert alive() is None


def test_print_needs_only_western_characters_and_still_lines_up():
    frame = pd.DataFrame({"ΔAIC": [-1.5, float("inf")], "χ²": [1, 2]}, index=["Δt", "b"])
    result = Sample(lambda: [Table(frame, index="Model", best="b", tones={"Δt": "bad"})])
    assert str(result).splitlines()[1:] == ["Model   dAIC  X²", "Δt     -1.50   1  x", "b        Inf   2  <- best"]


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_print_escapes_what_the_console_lacks(encoding, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    print(Sample(lambda: table_parts(AWKWARD)))
    assert rb"\u6df1" in console.buffer.getvalue()
