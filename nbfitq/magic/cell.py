"""Running a `%%fitq` cell: fit, compare, show, store and report."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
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
from .models import Batch, evaluate
from .syntax import model_lines, read_header

_FOLDS = {"cv": "folds", "cv-group": "group", "cv-blocks": "blocks", "cv-time": "time"}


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
    _follow_up(_show(batch, new_data), options)


def _refuse_bad_cell(source: str, options: Mapping[str, Any], lines: int) -> None:
    """Mistakes that would spoil every model, or show only after the wait for them."""
    if not lines:
        raise FitqError("The cell has no models. Write one a line below %%fitq, as in 'linear: y ~ x'.")
    enforce("models", lines + 1, "Split them over several cells.")
    get_family(options.get("family", "gaussian"))
    tables = {re.split(r"\W", text)[0] for text in (source, options.get("new-data", ""))}
    if options.get("out") in tables:
        raise FitqError(f"--out {options['out']} would replace your data. Choose another name.")


def _table(expression: str | None, scope: dict[str, Any]) -> pd.DataFrame | None:
    return as_frame(evaluate(expression, scope, "table")) if expression else None


def _show(batch: Batch, new_data: pd.DataFrame | None, *more_notes: str) -> Comparison:
    out = batch.options.get("out")
    if out:
        batch.scope[out] = dict(batch.models)  # so that the fits outlive a failure or an interrupt in what follows
    try:
        comparison = _compared(batch, new_data)
    finally:
        for failure in batch.failures:
            print(failure, file=sys.stderr)
    left_out = ("Left out. " + failure.replace("\n  ", " — ") for failure in batch.failures)
    comparison = replace(comparison, notes=(*more_notes, *left_out, *comparison.notes))
    if out:
        batch.scope[out] = comparison
    display(comparison)
    return comparison


def _compared(batch: Batch, new_data: pd.DataFrame | None) -> Comparison:
    batch.add_null()
    try:
        return compare(batch.models, new_data=new_data)
    except FitqError:
        if not batch.drop_mismatched():
            raise
    return _compared(batch, new_data)


def _follow_up(comparison: Comparison, options: Mapping[str, Any]) -> None:
    results: list[Result] = [comparison]
    try:
        for result in _further_results(comparison, options):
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
