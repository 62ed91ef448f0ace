"""Whether there are enough rows for a pass to mean anything."""

import numpy as np

from ...errors import plural
from ...model import Model

# With fewer, the checks miss most curves as strong as the trend that they lie beside.
_FEWEST_DF, _FEWEST_EVENTS = 30, 20


def shortage(model: Model) -> str:
    """What there are too few of, such as "12 events", or an empty string."""
    observed, family = model.observed, model.family
    if family.measure != "continuous":
        events = observed.total(observed.y * observed.weights if family.measure == "counts" else observed.y > 0)
        others = observed.total(observed.weights) - events if family.trials else np.inf
        if min(events, others) < _FEWEST_EVENTS:
            noun = "non-event" if others < events else "event" if family.measure == "counts" else "positive value"
            return plural(round(min(events, others)), noun)
    trials = observed.total(observed.weights) if family.trials else 0
    rank = model.rank * model.in_sample
    if model.nobs - rank < _FEWEST_DF and trials < 10 * _FEWEST_DF:
        return plural(model.nobs, "row") + (f" for {plural(rank, 'coefficient')}" if rank > 1 else "")
    return ""
