"""Turning the lines of a cell into models."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..adapters import as_model
from ..diagnostics.improve import Improvement, improve
from ..diagnostics.shared.comparing.lineup import line_up
from ..diagnostics.shared.comparing.refits import has_offset, is_intercept_only
from ..diagnostics.shared.comparing.shares import ranked_by_likelihood
from ..display.progress import progress
from ..errors import FitqError, FitqWarning, unknown
from ..families import Family, get_family
from ..fitting import fit
from ..model import Model
from .syntax import FIT_OPTIONS, Expand, Line, read_line

_FAMILY_BOUND = ("link", "hold", "reml")  # a line with a family of its own does not inherit these
_ERRORS = {"cov", "cluster"}  # one choice, which a line makes wholly or not at all


@dataclass
class Batch:
    """The models of one cell, and what went wrong with the others."""

    data: pd.DataFrame | None
    options: Mapping[str, Any]
    scope: dict[str, Any]
    expand: Expand
    models: dict[str, Model] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    places: dict[str, tuple[int, str]] = field(default_factory=dict)  # each model's line number and text

    def fit_lines(self, lines: list[tuple[int, str]]) -> None:
        # The table says which fits did not converge, so a warning would only repeat it.
        with progress(len(lines), "Fitting") as step, warnings.catch_warnings(action="ignore", category=FitqWarning):
            for count, (number, text) in enumerate(lines, 1):
                try:
                    line = read_line(text, self.expand)
                    step(name := self._name(line, count))
                    self.models[name], self.places[name] = self._model(line), (number, text)
                except Exception as error:  # whatever one line does, the others are kept
                    self._fail(number, text, error)

    def add_null(self) -> None:
        """Add the intercept-only model of the cell's family, unless there is one."""
        family = self._null_family()
        kin = [model for model in self.models.values() if model.family == family]
        if any(map(is_intercept_only, kin)):
            return
        source = min(kin, key=lambda model: (not has_offset(model), not model.has_coefficients, len(model.rows)))
        name = self._unused("null")
        try:
            self.models[name] = source.baseline()
        except FitqError as error:
            self.failures.append(f"The intercept-only model could not be added. {error}")

    def add_improved(self) -> Improvement:
        """Improve the model with the lowest AIC, and add the result if it differs."""
        judged = [each for each in self.models.values() if each.in_sample and not each.why_not("likelihood", "df")]
        start = min(judged, key=lambda each: (not each.converged, each.aic), default=next(iter(self.models.values())))
        improvement = improve(start, self.options["improve"])
        if improvement.steps:
            self.models[self._unused("improved")] = improvement.model
        return improvement

    def _unused(self, name: str) -> str:
        while name in self.models:
            name += " (added)"
        return name

    def _null_family(self) -> Family:
        """The cell's or, if no model has that, the likeliest model's. The order of the lines decides nothing."""
        own = get_family(self.options.get("family", "gaussian"))
        if any(model.family == own for model in self.models.values()):
            return own
        return self.models[ranked_by_likelihood(self.models)[0]].family

    def drop_unable_to_read(self, new_data: pd.DataFrame) -> bool:
        """Leave out the models that cannot be judged on the new data, unless none can. Says whether any were."""
        errors = {}
        for name, model in self.models.items():
            try:
                model.on(new_data)
            except FitqError as error:
                errors[name] = FitqError(f"It cannot be judged on --new-data. {error}")
        if len(errors) == len(self.models):
            return False
        for name, reason in errors.items():
            self._drop(name, reason)
        return bool(errors)

    def drop_mismatched(self) -> bool:
        """Leave out the models that are not of the response and data of most. Says whether there were any."""
        responses = Counter(model.observed.name for model in self.models.values())
        anchor = max(self.models, key=lambda name: responses[self.models[name].observed.name])
        before = len(self.models)
        for name in [name for name in self.models if name != anchor]:
            try:
                line_up({anchor: self.models[anchor], name: self.models[name]})
            except FitqError as error:
                self._drop(name, error)
        return len(self.models) < before

    def _drop(self, name: str, error: FitqError) -> None:
        del self.models[name]
        if name in self.places:
            self._fail(*self.places[name], error)

    def _name(self, line: Line, count: int) -> str:
        name = line.name or (f"model {count}" if line.is_formula else line.body)
        if name in self.models:
            raise FitqError(f"There is already a model called {name!r}. Give this one another name.")
        return name

    def _model(self, line: Line) -> Model:
        found = line.body if line.is_formula else evaluate(line.body, self.scope, "formula (it has no ~) or model")
        if isinstance(found, str):
            return self._fit(found, line.options)
        if line.options:
            raise FitqError("This model is already fitted, so options cannot change it. Write its formula instead.")
        return as_model(found)

    def _fit(self, formula: str, own: Mapping[str, Any]) -> Model:
        if self.data is None:
            raise FitqError("A formula needs data. Name the table on the first line, as in %%fitq pcod.")
        shared = {name: value for name, value in self.options.items() if name in FIT_OPTIONS}
        if own.get("family", "").lower() not in ("", shared.get("family", "gaussian").lower()):
            shared = {name: value for name, value in shared.items() if name not in _FAMILY_BOUND}
        if own.keys() & _ERRORS:
            shared = {name: value for name, value in shared.items() if name not in _ERRORS}
        keywords = {name.replace("-", "_"): value for name, value in {**shared, **own}.items()}
        for kind in {"weights", "freq_weights"} & set(keywords):
            if keywords[kind] not in self.data.columns:
                keywords[kind] = self.scope.get(keywords[kind], keywords[kind])
        return fit(formula, self.data, scope=self.scope, **keywords)

    def _fail(self, number: int, text: str, error: Exception) -> None:
        reason = str(error) if isinstance(error, FitqError) else f"Unexpected {type(error).__name__}: {error}"
        self.failures.append(f"Line {number}: {text[:200]}\n  {reason}")


def evaluate(expression: str, scope: dict[str, Any], kind: str) -> Any:
    """The value of an expression in the notebook."""
    if expression.isidentifier() and expression not in scope:
        names = [name for name, value in scope.items() if not name.startswith("_") and _is_table_or_model(value)]
        raise unknown("variable", expression, names)
    try:
        return eval(expression, scope)
    except Exception as error:  # it is the user's own code
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise FitqError(f"{expression!r} is not a {kind}. {type(error).__name__}: {reason}") from None


def _is_table_or_model(value: object) -> bool:
    kind = type(value)
    return hasattr(kind, "columns") or hasattr(kind, "predict") or "Results" in kind.__name__
