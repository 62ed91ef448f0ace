"""Whether one model is a special case of another, which a likelihood-ratio or F test needs."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ...arrays import close
from ...errors import FitqError
from ...families import Inflated
from ...latent import Groups, LatentTerm
from ...model import Model
from ...spec import Design, Predictor, Spec
from ..shared.comparing.integration import in_one_way
from ..shared.comparing.lineup import line_up
from ..shared.comparing.refits import by_ml

_INSTEAD = "Rank them by AIC with compare()."


def nested(models: Mapping[str, Model]) -> tuple[dict[str, Model], tuple[str, ...]]:
    """The models on their common rows, by ML, from the smallest to the largest; and notes on that."""
    lineup = line_up(models).map(by_ml)
    if not lineup.paired or not all(_alike(a, b) for a, b in pairwise(lineup.models.values())):
        raise FitqError(f"A test needs one family, link, held shape, response and weighting for all. {_INSTEAD}")
    lineup = in_one_way(lineup)
    ordered = dict(sorted(lineup.models.items(), key=lambda item: item[1].estimated.df))
    for (small, a), (large, b) in pairwise(ordered.items()):
        if not _is_special_case(a.spec, b.spec):
            raise FitqError(f"{small!r} is not a special case of {large!r}, so no test applies. {_INSTEAD}")
    return ordered, lineup.notes


def predictor_or_constant(spec: Spec, like: Predictor) -> Predictor:
    """The spec's predictor of the same parameter. A shape without a formula has only an intercept."""
    constant = Predictor(Design.intercept_only(len(spec.rows)), like.link, parameter=like.parameter)
    return next((each for each in spec.predictors if each.parameter == like.parameter), constant)


def _alike(a: Model, b: Model) -> bool:
    """A count is the case of its inflated form in which there are no extra zeros."""
    families = {each.family.count if isinstance(each.family, Inflated) else each.family for each in (a, b)}
    ours, theirs = ({each.parameter: each.link.name for each in model.spec.predictors} for model in (a, b))
    links_agree = all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
    same_form = links_agree and a.family.factorises == b.family.factorises and a.spec.hold == b.spec.hold
    same_data = close(a.observed.y, b.observed.y) and close(a.observed.weights, b.observed.weights)
    return len(families) == 1 and same_form and same_data


def _is_special_case(small: Spec, large: Spec) -> bool:
    if not small.family.parameters.keys() <= large.family.parameters.keys():
        return False
    shared = [each for each in (*small.predictors, *large.predictors) if each.parameter in small.family.parameters]
    by_parameter = {each.parameter: each for each in shared}.values()
    return all(_within(predictor_or_constant(small, each), predictor_or_constant(large, each)) for each in by_parameter)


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
