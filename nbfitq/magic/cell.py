"""Running a `%%fitq` cell: fit, compare, show, store and report."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd
from IPython.display import display

import nbfitq

from ..diagnostics.compare.result import Comparison, compare
from ..display.result import Result
from ..errors import FitqError, plural
from ..families import get_family
from ..frames import as_frame
from ..limits import enforce
from ..model import Model
from .models import Batch, evaluate
from .syntax import model_lines, read_header

_FOLDS = {"cv": "folds", "cv-group": "group", "cv-blocks": "blocks", "cv-time": "time", "cv-ahead": "ahead"}
_NOT_REFITTED = "Interrupted while comparing, so no model was refitted for the table."
_NOT_IMPROVED = "Interrupted while improving, so the table has only the cell's own models."
_IN_SAMPLE = "--new-data could not be used, so the table is of the rows that the models were fitted to."


class CellError(FitqError):
    """A mistake in the cell, which IPython shows without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [f"%%fitq: {self}"]


class CellInterrupt(KeyboardInterrupt):
    """Stops the cells that are queued, as any interrupt does, and says what was kept."""

    def _render_traceback_(self) -> list[str]:
        return [f"%%fitq: {self}"]


def run(shell: Any, header: str, cell: str) -> None:
    try:
        _run(shell, header, cell)
    except FitqError as error:
        raise CellError(str(error)) from None
    except KeyboardInterrupt as interrupt:
        raise CellInterrupt(str(interrupt) or "Interrupted.") from None


def _run(shell: Any, header: str, cell: str) -> None:
    scope, lines = shell.user_ns, list(model_lines(cell))
    source, options = read_header(header, shell.var_expand)
    _refuse_bad_cell(source, options, len(lines))
    data, new_data = (_table(text, scope) for text in (source, options.get("new-data")))
    batch = Batch(data, options, scope, shell.var_expand)
    try:
        batch.fit_lines(lines)
    except KeyboardInterrupt:
        stopped = f"Interrupted after {len(batch.models)} of {plural(len(lines), 'model')}."
        if batch.models:
            _show(batch, new_data, stopped)
        raise KeyboardInterrupt(stopped) from None
    if not batch.models:
        raise FitqError("\n".join(["No model could be fitted.", *batch.failures]))
    improvements = _improve(batch, new_data) if "improve" in options else []
    _follow_up(_show(batch, new_data), improvements, options)


def _refuse_bad_cell(source: str, options: Mapping[str, Any], lines: int) -> None:
    """Mistakes that would spoil every model, or show only after the wait for them."""
    if not lines:
        raise FitqError("The cell has no models. Write one a line below %%fitq, as in 'linear: y ~ x'.")
    enforce("models", lines + 1, "Split them over several cells.")
    get_family(options.get("family", "gaussian"))
    tables = {re.split(r"\W", text)[0] for text in (source, options.get("new-data", ""))}
    if options.get("out") in tables:
        raise FitqError(f"--out {options['out']} would replace your data. Choose another name.")
    if not options.get("report", ".html").lower().endswith((".html", ".htm")):
        raise FitqError(f"--report writes a web page, so {options['report']!r} must end in .html. Choose another name.")


def _table(expression: str | None, scope: dict[str, Any]) -> pd.DataFrame | None:
    return as_frame(evaluate(expression, scope, "table")) if expression else None


def _improve(batch: Batch, new_data: pd.DataFrame | None) -> list[Result]:
    """If that is refused or stopped, the table is shown without it."""
    try:
        return [batch.add_improved()]
    except FitqError as error:
        batch.failures.append(f"--improve could not be used. {error}")
        return []
    except KeyboardInterrupt:
        _show(batch, new_data, _NOT_IMPROVED)
        raise KeyboardInterrupt(_NOT_IMPROVED) from None


def _show(batch: Batch, new_data: pd.DataFrame | None, *notes: str) -> Comparison:
    """Show and store the table. If that is stopped, the fits are kept in a lesser table."""
    try:
        comparison = _compared(batch, new_data, partial(_by_segment, by=batch.options.get("by")))
    except KeyboardInterrupt:
        _publish(batch, _compared(batch, new_data, _without_refits), *notes, _NOT_REFITTED)
        raise KeyboardInterrupt(_NOT_REFITTED) from None
    except FitqError as error:
        if new_data is None:
            raise FitqError("\n".join([str(error), *batch.failures])) from None
        _show(batch, None, *notes, _IN_SAMPLE)
        raise FitqError(f"{_IN_SAMPLE} {error}") from None
    return _publish(batch, comparison, *notes)


def _publish(batch: Batch, comparison: Comparison, *notes: str) -> Comparison:
    for failure in batch.failures:
        print(failure, file=sys.stderr)
    left_out = ("Left out. " + failure.replace("\n  ", " — ") for failure in batch.failures)
    comparison = replace(comparison, notes=(*notes, *left_out, *comparison.notes))
    if out := batch.options.get("out"):
        batch.scope[out] = comparison
    display(comparison)
    return comparison


def _compared(batch: Batch, new_data: pd.DataFrame | None, tabulate: Callable[..., Comparison]) -> Comparison:
    batch.add_null()
    try:
        return tabulate(batch.models, new_data=new_data)
    except FitqError:
        unreadable = new_data is not None and batch.drop_unable_to_read(new_data)
        if not (unreadable or batch.drop_mismatched()):
            raise
    return _compared(batch, new_data, tabulate)


def _by_segment(models: Mapping[str, Model], new_data: pd.DataFrame | None, by: Any) -> Comparison:
    """A mistake in --by must not lose the fits."""
    try:
        return compare(models, new_data=new_data, by=by)
    except FitqError as error:
        if by is None:
            raise
        table = compare(models, new_data=new_data)
        return replace(table, notes=(f"--by could not be used. {error}", *table.notes))


def _without_refits(models: Mapping[str, Model], new_data: pd.DataFrame | None) -> Comparison:
    """The refits are what takes time. Cells that need one are left blank, or use the predictions as they are."""
    frozen = {name: replace(model, lacks={**model.lacks, "refit": _NOT_REFITTED}) for name, model in models.items()}
    return replace(compare(frozen, new_data=new_data), models=dict(models))


def _follow_up(comparison: Comparison, improvements: Sequence[Result], options: Mapping[str, Any]) -> None:
    results: list[Result] = [comparison]
    try:
        for result in chain(improvements, _further_results(comparison, options)):
            display(result)
            results.append(result)
    except FitqError as error:
        raise FitqError(f"{error}{' The report was not written.' if 'report' in options else ''}") from None
    if "report" in options:
        print(f"Wrote {nbfitq.report(*results, path=options['report'])}")


def _further_results(comparison: Comparison, options: Mapping[str, Any]) -> Iterator[Result]:
    if folding := {keyword: options[name] for name, keyword in _FOLDS.items() if name in options}:
        yield nbfitq.cross_validate(comparison, **folding)
    if "check" in options:
        yield nbfitq.check(comparison.compared[comparison.best or next(iter(comparison))])
