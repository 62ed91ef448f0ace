"""The deviance of a model whose dispersion may vary by row."""

import numpy as np

from ..arrays import Array, PerRow
from ..families import Distribution


def deviance_by_part(distribution: Distribution, y: Array) -> Array:
    """The unit deviances, as parts × rows. Where phi varies, each is over its own dispersion, as in the likelihood."""
    found = np.zeros((len(distribution.family.parts), len(y)))
    for own, (_, part, response, rows) in zip(found, distribution.parts(y), strict=True):
        part = part.take(rows)
        own[rows] = part.deviance(response[rows]) / (dispersion(part) if phi_varies(part) else 1.0)
    return found


def phi_varies(distribution: Distribution) -> bool:
    return bool(np.ndim(distribution.values.get("phi", 0)))


def dispersion(part: Distribution) -> PerRow:
    """The ratio of a one-part family's unit deviance to twice the log-likelihood that is lost."""
    family = part.family
    if family.measure == "counts" or family.links[0] == "logit":
        return 1.0
    if "phi" in family.deviance_depends_on:  # a scale, of the response or of its log
        return part.values["phi"] ** 2
    return family.variance({**part.values, "mu": 1.0}, 1.0)
