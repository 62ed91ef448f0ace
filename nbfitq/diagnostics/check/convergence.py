"""Whether the estimates can be relied on at all."""

from collections.abc import Iterator

import numpy as np

from ...display.parts import Text
from .finding import Finding, Outcome
from .submodel import Submodel


def convergence(sub: Submodel) -> Iterator[Outcome]:
    if sub.model.estimate is None:
        return
    own = (each for each in sub.model.estimate.problems if each.part in ("", sub.name))
    if (found := next(own, None)) is None:
        yield Finding("convergence", "", np.nan, "", "The fit converged, with no sign of separation.")
        return
    size, _, remedy = found.text.rpartition(". ")
    terms = ", ".join(found.separated)
    problem = f"{terms} can predict some responses with certainty" if terms else "the fit did not converge"
    name, advice = "separation" if terms else "convergence", [Text(remedy)] if size else []
    yield Finding(name, terms, np.nan, problem, f"{size}." if size else remedy, advice=advice, failed=True)
