"""Scoring and ranking models on rows that none of them was fitted to."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import plural
from ...latent import Groups
from ...model import Model
from ..shared.comparing.caveats import independence, separation
from ..shared.comparing.cells import Cells
from ..shared.comparing.leads import Leads
from ..shared.comparing.likelihoods import leave_criteria, scale_notes
from ..shared.comparing.lineup import Lineup
from ..shared.comparing.measures import Units, measures_of, repeats_of
from ..shared.comparing.pairing import fingerprints
from ..shared.comparing.ranking import Ranking
from ..shared.comparing.refits import at_maximum
from ..shared.comparing.scores import score_rows
from ..shared.comparing.shares import deviance_notes


def rank_held_out(
    cells: Cells, lineup: Lineup, groups: Sequence[Sequence[str]], step: Callable[[str], None]
) -> Ranking:
    measures = {}
    cells.notes += scale_notes(lineup)
    for names in groups:
        models = {name: lineup.models[name] for name in names}
        for name, scores in score_rows(models, step, lineup.paired).items():
            measures[name] = measures_of(lineup, name, scores)
            leave_criteria(cells, name)
        cells.notes += deviance_notes(models)
    separated = [name for name, model in lineup.models.items() if at_maximum(model) and not model.converged]
    cells.notes += [separation(name, "its training rows") for name in separated]
    units = units_of(lineup) if lineup.paired else None
    if units and len(measures) > 1:
        cells.notes.append(independence(plural(units.count, units.name)))
    return Leads(lineup.models, measures, groups, units).fill(cells)


def units_of(lineup: Lineup) -> Units:
    """The rows of a group that no model has seen share its unknown effect, so the largest such groups are the units."""
    repeats = repeats_of(lineup.base)
    repeats = np.ones(len(repeats)) if np.any(repeats % 1) else repeats
    clustered = [
        Units(f"{grouping} group", repeats, codes)
        for model in lineup.models.values()
        for grouping, codes in _new_groupings(model)
    ]
    return min(clustered, key=lambda units: (units.count, units.name), default=Units("observation", repeats))


def _new_groupings(model: Model) -> Iterator[tuple[str, Array]]:
    """The groupings in which most rows are of an unseen level, each with a code for every row."""
    for term in model.latent_terms:
        if isinstance(term, Groups) and np.ndim(term.novel) and term.novel.any(axis=1).mean() > 0.5:
            columns = [name for name in term.variables if name in term.grouping]
            yield term.grouping, pd.factorize(fingerprints(map(model.variable, columns)))[0]
