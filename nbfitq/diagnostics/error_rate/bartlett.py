"""By how much a binomial likelihood ratio exceeds its degrees of freedom, on average, when events are few."""

import numpy as np
from scipy import special

from ...arrays import Array
from ...engine import one_thread
from ...model import Model
from ..shared.family_traits import is_binomial

_PLENTY = 100  # events for each degree of freedom, past which the excess is not worth computing


def bartlett_factor(model: Model, null: Model, df: float) -> float:
    """What to divide the statistic by; 1 where the plain test at 5% would reject under 6.5% of true null models."""
    observed, p = model.observed, null.distribution.mean
    variance = observed.importance * p * (1 - p)
    if model.has_latent or not is_binomial(model.family) or variance.sum() > _PLENTY * df:
        return 1.0
    with one_thread():
        factor = 1 + (_excess(model, p, variance) - _excess(null, p, variance)) / df
    return factor if factor > 1 and special.chdtrc(df, special.chdtri(df, 0.05) / factor) > 0.065 else 1.0


def _excess(model: Model, p: Array, variance: Array) -> float:
    """The second-order term of the mean, for the logit link.

    With Z = X (X'VX)⁻¹ X', its sum over pairs of Z_ij³ would cost a cube of the columns. Z_ii Z_ij Z_jj stands in,
    which is the same for a single factor and otherwise tends to be larger.
    """
    design = model.spec.predictors[0].design.basis.matrix
    inverse = np.linalg.pinv(design.gram(variance), hermitian=True)
    own = design.quadratic(inverse)
    skew = design.cross(variance * (1 - 2 * p) * own)
    return float(5 / 12 * skew @ inverse @ skew - (variance * (1 - 6 * p * (1 - p))) @ own**2 / 4)
