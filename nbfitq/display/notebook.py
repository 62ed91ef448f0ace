"""Showing a result in a notebook: the static form first, and then a widget that hides it once it has drawn.

One bundle with both would go blank when the notebook is reopened or exported, because hosts prefer the widget.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, get_args

from ..errors import unknown
from . import kernel, text
from .parts import remembered

if TYPE_CHECKING:
    from .result import Result

Mode = Literal["auto", "static", "widget"]
_mode: Mode = "auto"

# A reopened notebook shows an error in place of a widget whose kernel has gone; the static form above it suffices.
# Lab marks every kind of output but a widget with its MIME type. A script adds the rule, because a sanitised export
# leaves scripts out but prints the source of a style sheet.
HIDE_DEAD_WIDGET = (
    'document.getElementById("fq-rules") || document.head.insertAdjacentHTML("beforeend", "<style id=fq-rules>'
    ".jp-OutputArea-child:has(+ * > * > .fq-first),"  # this script's own output
    ".jp-OutputArea-child:has(> * > .fq-last) + .jp-OutputArea-child"
    ':has(> .jp-OutputArea-output:not([data-mime-type])):not(:has(.fq-live)){display:none}</style>")'
)


def set_display(mode: Mode) -> None:
    """Choose how results show in a notebook from now on.

    "auto" (the default) shows widgets to a person, and static HTML under nbconvert, papermill or Quarto. "static"
    never makes a widget. "widget" always does, as Voilà needs. A saved notebook keeps the static form in every mode.

    >>> import nbfitq as fq
    >>> fq.set_display("static")
    >>> fq.set_display("auto")
    """
    global _mode
    if mode not in get_args(Mode):
        raise unknown("display mode", mode, get_args(Mode))
    _mode = mode


def show(result: Result, as_widget: bool = False) -> None:
    from IPython.display import display

    from .outputs import static_outputs

    parts = remembered(result.describe())
    if kernel.request() is None:
        display({"text/plain": text.render(result.title, parts, result.notes)}, raw=True)
        return
    outputs = static_outputs(result.title, parts, result.notes)
    live = as_widget or _mode == "widget" or (_mode == "auto" and kernel.watched())
    if live:
        display({"application/javascript": HIDE_DEAD_WIDGET, "text/plain": ""}, raw=True)
        _mark(outputs[0].data, "fq-first")
        _mark(outputs[-1].data, f"fq-last {stand_in_class(result)}")
    for data, metadata in outputs:
        display(data, metadata=metadata, raw=True)
    if live:
        from .widget import widget_of  # after the static form is on its way, since the first import is slow

        widget_of(result, parts).replace_static()


def stand_in_class(result: Result) -> str:
    """Marks the end of the static form that a view of this result's widget may hide."""
    return f"fq-{id(result):x}"


def _mark(data: dict[str, str], classes: str) -> None:
    data["text/html"] = f'<div class="fq-stand-in {classes}">{data["text/html"]}</div>'


def for_marimo(result: Result) -> Any:
    import marimo

    if _mode == "static":
        return marimo.Html(result._repr_html_())
    return marimo.ui.anywidget(result.widget())
