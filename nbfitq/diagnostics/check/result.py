"""`check` and its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ...display.parts import Part
from ...display.result import Result
from ...errors import FitqError
from ...model import Model
from ..shared.arguments import checked_seed, model_on
from ..shared.labels import model_label
from ..shared.residuals import Residuals, drawn, find_coordinates
from ..shared.residuals.pictures import fitted_plot, qq_plot
from . import view
from .finding import Finding
from .run import CHECKS, run


@dataclass(frozen=True, eq=False)
class Check(Result):
    """Every check of a model. `ok` means that tests were run, and that none is significant and more than tiny."""

    model: Model
    findings: tuple[Finding, ...]
    residuals: Residuals | None
    alpha: float
    seed: int
    remarks: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"Check of {model_label(self.model)}"

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.remarks, *(note for note in self.model.notes if note not in self.model.problems))

    @property
    def ok(self) -> bool:
        tested = any(each.p_value >= 0 for each in self.findings)
        return tested and not any(each.flagged(self.alpha) for each in self.findings)

    def to_frame(self) -> pd.DataFrame:
        """A row for each check. `p_value` is its own, and `p_adjusted` allows for the others."""
        return view.findings_frame(self.findings, self.alpha)

    def provenance(self) -> Sequence[Mapping[str, object]]:
        return [{**each, "Seed": self.seed} for each in self.model.provenance()]

    def describe(self) -> Sequence[Part]:
        pictures = [qq_plot(self.residuals), fitted_plot(self.residuals)] if self.residuals else []
        return view.parts(self.findings, self.alpha, pictures)


def check(
    model: Any,
    columns: str | Sequence[str] = (),
    *,
    coords: Sequence[str] | None = None,
    new_data: Any = None,
    alpha: float = 0.05,
    seed: int = 0,
) -> Check:
    """Run every check that suits a model, and say what is wrong, how large it is, and what to try.

    columns: further columns of the data, or expressions, to check the mean against.
    coords: the two columns of coordinates. By default those of a field in the model, or a pair with usual names.
    new_data: held-out rows to check the predictions on.
    alpha: the chance of any false alarm on a model that is right, over all the checks together.
    seed: for the draw of any random effects, and for the pictures.

    >>> import numpy as np, nbfitq as fq
    >>> rng = np.random.default_rng(1)
    >>> x = rng.normal(size=500)
    >>> data = {"x": x, "y": rng.poisson(np.exp(1 + 0.5 * x - 0.2 * x**2))}
    >>> result = fq.check(fq.fit("y ~ x", data, family="poisson"))
    >>> result.ok, result.to_frame().query("flagged").iloc[0]["next_step"]
    (False, 'fq.fit("y ~ x + I(x**2)", data, family="poisson")')
    >>> fq.check(fq.fit("y ~ x + I(x**2)", data, family="poisson")).ok
    True
    """
    model = model_on(model, new_data)
    if isinstance(alpha, bool) or not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise FitqError(f"alpha is a chance between 0 and 1, such as 0.05, not {alpha!r}.")
    names = list(columns) if np.iterable(columns) and not isinstance(columns, str) else [columns]
    for name in names:
        if name == model.observed.name:
            raise FitqError(f"{name!r} is the response, which every model's residuals follow. Name other columns.")
        model.variable(name)
    seed, coordinates = checked_seed(seed), find_coordinates(model, coords)
    model = drawn(model, seed)
    findings, notes = run(model, CHECKS, seed, coordinates, [str(name) for name in names])
    residuals = None if model.why_not("distribution") else Residuals(model.observed, model.distribution, seed)
    return Check(model, findings, residuals, float(alpha), seed, tuple(notes))
