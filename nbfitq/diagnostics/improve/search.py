"""The path from a model to a better one."""

from dataclasses import dataclass
from time import monotonic

from ...engine import one_thread
from ...model import Model
from ...model.updating import updated_spec
from ..check import Check
from ..check.finding import Finding
from ..check.remedies import Remedy
from ..check.request import Request

MOST_STEPS = 12


@dataclass(frozen=True, eq=False)
class Step:
    remedy: Remedy
    check: Check  # of the model that it leads to

    @property
    def fault(self) -> Finding:
        return self.remedy.answers[0]


def own_equivalent(model: Model) -> Model:
    """Another library's model, fitted here."""
    if model.source == "nbfitq":
        return model
    with one_thread():
        return Model.fit(updated_spec(model, None, {}, {}))


def search(model: Model, request: Request, seed: int, seconds: float) -> tuple[Check, list[Step]]:
    """The first check, and the steps from it. Each lowers the AIC, so none comes back."""
    deadline, steps = monotonic() + seconds, list[Step]()
    first = last = Check.of(model, request, seed, seconds)
    while len(steps) < MOST_STEPS and last.trial.remedies:
        best = last.trial.remedies[0]
        last = Check.of(best.model, request, seed, max(deadline - monotonic(), 0))
        steps.append(Step(best, last))
    return first, steps
