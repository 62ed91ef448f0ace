"""The static form as notebook outputs: text in HTML, Markdown and plain, and each chart as an image between.

Every export keeps an image that is an output of its own. One inside HTML is lost in Word, and JupyterLab's default
export prints its source.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..errors import FitqError
from . import html, markdown, text
from .images import to_png
from .parts import Figure, Note, Part, Section, SideBySide, Switch, Text, children


class Output(NamedTuple):
    data: dict[str, Any]
    metadata: dict[str, Any]


def static_outputs(title: str, parts: Sequence[Part], notes: Sequence[str]) -> list[Output]:
    """The first and the last are text."""
    outputs: list[Output] = []
    run: list[Part] = []
    for piece in _in_sequence(parts):
        if isinstance(piece, Output):
            outputs += [_words(title, run, ()), piece]
            title, run = "", []
        else:
            run.append(piece)
    return [*outputs, _words(title, run, notes)]


def _words(title: str, parts: Sequence[Part], notes: Sequence[str]) -> Output:
    forms = {"text/html": html.static, "text/markdown": markdown.render, "text/plain": text.render}
    return Output({kind: render(title, parts, notes) for kind, render in forms.items()}, {})


def _in_sequence(parts: Sequence[Part]) -> Iterator[Part | Output]:
    """The parts with nothing nested: a section becomes its heading, and then what it held."""
    for part in parts:
        match part:
            case Figure():
                yield from _figure(part)
            case Section():
                yield Section(part.title, ())
                yield from _inside(part)
            case Switch():
                yield Text(f"{part.label}: {part.chosen}")
                yield from _inside(part)
            case SideBySide():
                yield from _inside(part)
            case _:
                yield part


def _inside(part: Part) -> list[Part | Output]:
    try:
        return list(_in_sequence(children(part)))
    except FitqError as error:
        return [Note(str(error))]


def _figure(figure: Figure) -> list[Part | Output]:
    heading, spec = Section(figure.title, ()), figure.spec()
    try:
        png, width = to_png(spec)
    except FitqError as error:
        return [heading, Note(str(error))]
    # An unconfined image scrolls in a narrow pane, where shrinking would make its text too small to read.
    about = {"width": width, "unconfined": True, "alt": figure.title}
    image = Output({"image/png": png, "text/plain": ""}, {"image/png": about})
    return [heading, image, Note(figure.caption)] if figure.caption else [heading, image]
