import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbfitq import FitqError
from nbfitq.magic.syntax import model_lines, read_header, read_line


@pytest.mark.parametrize(
    ("text", "name", "body", "options"),
    [
        ("y ~ a:b", None, "y ~ a:b", {}),
        ("both: y ~ a:b", "both", "y ~ a:b", {}),
        ("with depth :y~x", "with depth", "y~x", {}),
        ("'a: b ~ c': y ~ x", "a: b ~ c", "y ~ x", {}),
        ("`mass: kg` ~ x", None, "`mass: kg` ~ x", {}),
        ("I(y[0:9]) ~ x", None, "I(y[0:9]) ~ x", {}),
        ("y ~ `a --b` + I(f == ' --x') --reml", None, "y ~ `a --b` + I(f == ' --x')", {"reml": True}),
        ("y ~ I(a --b) - 1", None, "y ~ I(a --b) - 1", {}),
        ("y ~ {x + 1} + `a$b`", None, "y ~ {x + 1} + `a$b`", {}),
        ("h: y ~ a; y ~ b --family=delta_gamma", "h", "y ~ a; y ~ b", {"family": "delta_gamma"}),
        ("y ~ x —link probit, log", None, "y ~ x", {"link": ("probit", "log")}),
        ("y ~ x --hold phi = 2, Q=-0.5", None, "y ~ x", {"hold": {"phi": 2, "Q": -0.5}}),
        ("y ~ x --freq_weights `how many`", None, "y ~ x", {"freq-weights": "how many"}),
        ("old: fits['a:~']", "old", "fits['a:~']", {}),
    ],
)
def test_a_line(text, name, body, options):
    line = read_line(text)
    assert (line.name, line.body, line.options) == (name, body, options)
    assert line.is_formula == (name != "old")


@pytest.mark.parametrize(
    ("text", "data", "options"),
    [
        ("", "", {}),
        ("pcod --cv --check # it's --not read", "pcod", {"cv": None, "check": True}),
        ("d.query('a -- b > 0 # c') --cv 5", "d.query('a -- b > 0 # c')", {"cv": 5}),
        ("--family gamma d[d.y > 0]", "d[d.y > 0]", {"family": "gamma"}),
        ("--reml d", "d", {"reml": True}),
        ("d --new-data d[d.x > 1] --cv-blocks X Y", "d", {"new-data": "d[d.x > 1]", "cv-blocks": ("X", "Y")}),
        (r'd --report "C:\my files\fit.html"', "d", {"report": r"C:\my files\fit.html"}),
    ],
)
def test_a_header(text, data, options):
    assert read_header(text) == (data, options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("d --famly gamma", "Did you mean '--family'"),
        ("d --family", "given nothing"),
        ("d --family a --family b", "twice"),
        ("d --reml yes", "takes no value"),
        ("d --hold p", "as in --hold p=1.5"),
        ("d --out 2nd", "as in --out models"),
        ("d --cv many", "as in --cv 10"),
        ("d --report my fit.html", "Quote a value"),
    ],
)
def test_a_bad_header(text, message):
    with pytest.raises(FitqError, match=message):
        read_header(text)


def test_lines_lose_comments_and_go_on_where_they_are_unfinished():
    cell = """# it's a comment
a: y ~ x +  # more to come
   `no. #`

b: y ~ bs(x,
   df=4)
   + z
   --family gamma
c: y ~ a;
   y ~ b
d: y ~ log(x +
e: y ~ x \\
   - 1"""
    assert list(model_lines(cell)) == [
        (3, "a: y ~ x + `no. #`"),
        (6, "b: y ~ bs(x, df=4) + z --family gamma"),
        (10, "c: y ~ a; y ~ b"),
        (12, "d: y ~ log(x +"),
        (13, "e: y ~ x - 1"),
    ]


@settings(max_examples=300)
@given(
    st.text() | st.lists(st.sampled_from([*"'\"`\\#:~;=,{}[]() \n", "--", "--hold ", "--cv ", "p", "1"])).map("".join)
)
def test_any_text_is_read_or_refused(text):
    """Reading runs nothing, so any text is safe here."""
    for read, piece in [(read_header, text), *((read_line, line) for _, line in model_lines(text))]:
        try:
            assert read(piece)
        except FitqError as error:
            assert str(error).endswith((".", "?"))


@pytest.mark.parametrize("name", ["Model #1", "Bob's", "Bob's #2 (new)", "m#3", "the Joneses'"])
@pytest.mark.parametrize("body", ["y ~ x", "y ~ I(f == 'a:b')", "fits['a']"])
@pytest.mark.parametrize("comment", ["", " # it's #1: the best"])
def test_names_may_hold_apostrophes_and_numbers(name, body, comment):
    ((_, text),) = model_lines(f"{name}: {body} --reml{comment}")
    line = read_line(text)
    assert (line.name, line.body, line.options) == (name, body, {"reml": True})


def test_a_comment_with_a_colon_is_no_name():
    assert [text for _, text in model_lines("old # note: y ~ x\n#1: y ~ x\nnew #why: so")] == ["old", "new"]
