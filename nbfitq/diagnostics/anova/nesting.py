"""Whether one model is a special case of another, which a likelihood-ratio or F test needs."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ...errors import FitqError
from ...latent import Groups, LatentTerm
from ...model import Model
from ...spec import Predictor
from ..shared.comparing.lineup import line_up
from ..shared.comparing.refits import by_ml
from ..shared.comparing.shares import deviance_groups
from .submodels import size_of

_INSTEAD = "Rank them by AIC with compare()."


def nested(models: Mapping[str, Model]) -> tuple[dict[str, Model], tuple[str, ...]]:
    """The models on their common rows, by ML, from the smallest to the largest; and notes on that."""
    lineup = line_up(models).map(by_ml)
    kinds = {(model.spec.family_label, *sorted(model.spec.hold.items())) for model in lineup.models.values()}
    if len(kinds) > 1 or len(deviance_groups(lineup)) > 1 or not lineup.paired:
        raise FitqError(f"A test needs one family, link, held shape, response and weighting for all. {_INSTEAD}")
    ordered = dict(sorted(lineup.models.items(), key=lambda item: size_of(item[1])))
    for (small, a), (large, b) in pairwise(ordered.items()):
        if not all(map(_within, a.spec.predictors, b.spec.predictors)):
            raise FitqError(f"{small!r} is not a special case of {large!r}, so no test applies. {_INSTEAD}")
    return ordered, lineup.notes


def _within(small: Predictor, large: Predictor) -> bool:
    """By the columns and not their names, so that x lies within a spline of x, and offset(x) within x."""
    own = small.design.basis
    mixture = np.random.default_rng(0).uniform(1, 2, len(own.kept)) / np.sqrt(own.gram.diagonal())
    gap = np.broadcast_to(small.offset - large.offset, own.matrix.shape[:1])
    spanned = all(large.design.basis.spans(values) for values in (own.matrix @ mixture, gap))
    return spanned and all(any(_covers(term, each) for term in large.latent) for each in small.latent)


def _covers(large: LatentTerm, small: LatentTerm) -> bool:
    if not (isinstance(large, Groups) and isinstance(small, Groups)):
        return (large.name, large.units) == (small.name, small.units)
    if large.grouping != small.grouping or not set(small.effect_names) <= set(large.effect_names):
        return False
    places = [large.effect_names.index(name) for name in small.effect_names]
    return bool(np.all((large.free | large.free.T)[np.ix_(places, places)] >= small.free))
