"""Reading the text of a `%%fitq` cell. Nothing here runs it."""

import keyword
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import FitqError, unknown

Expand = Callable[[str], str]

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`"""
_QUOTED_OR_COMMENT = re.compile(rf"{_QUOTED}|#.*")
_OPTION = re.compile(r"(?<!\S)(?:--|[–—])([A-Za-z][\w-]*)=?")  # word processors turn two hyphens into a dash
_WORD = re.compile(rf"{_QUOTED}|(?:\{{[^}}]*\}}|[^\s,])+")
# A model's name and its colon. In it, as in "Bob's" and "Model #1", ' opens no quote and # no comment.
_NAME = re.compile(r"""^\s*\w(?:[^:~#'"`()\[\]{}]|(?<=\w)['#]|(?<!\w)#(?=\d)|\([^():~'"`]*\))*:""")
_PARAMETER = re.compile(r"(zi|phi)\s*~")
_GOES_ON = tuple("+*~;,\\")


@dataclass(frozen=True)
class Option:
    """How many words an option takes, and what it makes of them. With `most` of None it takes its text as written."""

    example: str = ""
    least: int = 1
    most: int | None = 1
    convert: Callable[..., Any] = str


def _held(text: str) -> dict[str, float]:
    pairs = re.sub(r"\s*=\s*", "=", text).replace(",", " ").split()
    return {name: float(value) for name, value in (pair.split("=") for pair in pairs)}


def _variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(name)
    return name


_FLAG = Option(least=0, most=0, convert=lambda: True)
FIT_OPTIONS = {
    "family": Option("tweedie"),
    "link": Option("probit", most=2, convert=lambda *names: names if names[1:] else names[0]),
    "weights": Option("trials"),
    "freq-weights": Option("n"),
    "hold": Option("p=1.5", most=9, convert=lambda *words: _held(" ".join(words))),
    "reml": _FLAG,
    "integration": Option("quadrature"),
    "cov": Option("robust"),
    "cluster": Option("site"),
}
CELL_OPTIONS = {
    **FIT_OPTIONS,
    "out": Option("models", convert=_variable),
    "new-data": Option("test", most=None),
    "by": Option("region age", least=0, most=20, convert=lambda *names: list(names) or True),
    "check": _FLAG,
    "improve": Option("site", least=0, most=99, convert=lambda *columns: columns),
    "cv": Option("10", least=0, convert=lambda folds=None: folds and int(folds)),
    "cv-group": Option("site"),
    "cv-blocks": Option("X Y", least=2, most=2, convert=lambda *names: names),
    "cv-time": Option("year"),
    "cv-ahead": Option("2", convert=int),
    "report": Option("fit.html"),
}


@dataclass(frozen=True)
class Line:
    """One model: a formula, or an expression for a model fitted earlier."""

    name: str | None
    body: str
    is_formula: bool
    options: Mapping[str, Any]


def read_header(text: str, expand: Expand = str) -> tuple[str, dict[str, Any]]:
    """The expression for the data, and the options. The data may come before them, or last."""
    data, given = _split_options(_without_comment(text))
    options: dict[str, Any] = {}
    for name, value in given:
        option = _option(name, CELL_OPTIONS, options)
        if not data and name == given[-1][0]:
            value, data = _leftover(value, option)
        options[name] = _value(name, value, option, expand)
    return data, options


def read_line(text: str, expand: Expand = str) -> Line:
    model, given = _split_options(text)
    options: dict[str, Any] = {}
    for name, value in given:
        if name in CELL_OPTIONS and name not in FIT_OPTIONS:
            raise FitqError(f"--{name} is for the whole cell. Move it to the %%fitq line.")
        options[name] = _value(name, value, _option(name, FIT_OPTIONS, options), expand)
    outline = _outline(model)
    colon = outline.partition("~")[0].find(":")  # after the ~, a colon is an interaction
    label, body = _unquoted(model[:colon].strip()) if colon >= 0 else None, model[colon + 1 :].strip()
    if not body or label == "":
        raise FitqError("A line is an optional name and a formula, as in 'linear: y ~ x'.")
    return Line(label, body, "~" in outline, options)


def model_lines(cell: str) -> Iterator[tuple[int, str]]:
    """The text of each model without comments, and the number of its first line in the cell (%%fitq is line 1)."""
    start, pending = 0, ""
    for number, raw in enumerate(cell.splitlines(), 2):
        if not (text := raw[: len(_without_comment(_plain_name(raw)))].strip()):
            continue
        if pending and _is_parameter_of(pending, text):
            pending = _with_formula(pending, text)
            continue
        if pending and not _continues(pending, text):
            yield start, pending
            pending = ""
        start, pending = (start, f"{pending.removesuffix(chr(92)).rstrip()} {text}") if pending else (number, text)
    if pending:
        yield start, pending


def _is_parameter_of(before: str, text: str) -> bool:
    """`zi ~` or `phi ~`, unless that is also what the response is called."""
    found, response = _PARAMETER.match(text), _outline(before).partition("~")[0].rpartition(":")[2]
    return bool(found and "~" in _outline(before) and found[1] != response.strip())


def _with_formula(before: str, text: str) -> str:
    """The two as one line, with the options of both at its end."""
    (first, own), (second, more) = _split_off_options(before), _split_off_options(text)
    return " ".join(filter(None, [first.rstrip(";\\ ") + ";", second, own, more]))


def _split_off_options(text: str) -> tuple[str, str]:
    model = _split_options(text)[0]
    return model, text[len(model) :].strip()


def _continues(before: str, text: str) -> bool:
    """A line with a ~ of its own starts a new model, so that a stray + or bracket spoils only one."""
    if before.endswith((";", "\\")) or text.startswith("+") or _OPTION.match(text):
        return True
    is_open = _outline(f"{before} ?").endswith("_")
    return (is_open or before.endswith(_GOES_ON)) and "~" not in _outline(text)


def _without_comment(text: str) -> str:
    return _QUOTED_OR_COMMENT.sub(lambda match: "" if match[0].startswith("#") else match[0], text)


def _plain_name(text: str) -> str:
    """The text with the marks in its name blanked out, so that positions are kept."""
    return _NAME.sub(lambda name: re.sub("['#]", "_", name[0]), text)


def _outline(text: str) -> str:
    """The text with whatever is inside quotes or brackets blanked out, so that positions are kept."""
    depth, outline = 0, []
    text = _plain_name(text)
    for character in re.sub(_QUOTED, lambda match: "_" * len(match[0]), text):
        depth += character in "([{"
        outline.append("_" if depth else character)
        depth -= bool(depth) and character in ")]}"
    return "".join(outline)


def _split_options(text: str) -> tuple[str, list[tuple[str, str]]]:
    marks = list(_OPTION.finditer(_outline(text)))
    ends = [*(mark.start() for mark in marks), len(text)]
    given = [
        (mark[1].replace("_", "-"), text[mark.end() : end].strip()) for mark, end in zip(marks, ends[1:], strict=True)
    ]
    return text[: ends[0]].strip(), given


def _option(name: str, known: Mapping[str, Option], taken: Mapping[str, Any]) -> Option:
    if name not in known:
        raise unknown("option", f"--{name}", (f"--{each}" for each in known))
    if name in taken:
        raise FitqError(f"--{name} is given twice. Keep one.")
    return known[name]


def _leftover(value: str, option: Option) -> tuple[str, str]:
    """An option's own words, and whatever follows them."""
    words = list(_WORD.finditer(value))
    if option.least != option.most or len(words) <= option.least:
        return value, ""
    return value[: words[option.least].start()], value[words[option.least].start() :]


def _value(name: str, text: str, option: Option, expand: Expand) -> Any:
    if option.most is None and text:
        return text
    words = [_unquoted(word) if re.fullmatch(_QUOTED, word) else expand(word) for word in _WORD.findall(text)]
    try:
        if option.least <= len(words) <= (option.most or 0):
            return option.convert(*words)
    except ValueError:
        pass
    usage = f"is written as in --{name} {option.example}" if option.example else "takes no value"
    spaces = " Quote a value that has spaces." if len(words) > 1 == option.most else ""
    raise FitqError(f"--{name} {usage}, but was given {repr(text) if text else 'nothing'}.{spaces}")


def _unquoted(word: str) -> str:
    return word[1:-1] if re.fullmatch(_QUOTED, word) else word
