"""The families that `fit` offers. A new one is a file beside these and a line below."""

import re

from ..errors import FitqError, unknown
from .base import Family, Parameter, Part
from .beta import Beta
from .betabinomial import BetaBinomial
from .binomial import Binomial
from .delta import Delta, PoissonLink
from .distribution import Distribution
from .gamma import Gamma
from .gaussian import Gaussian
from .gengamma import Gengamma
from .inflated import Inflated
from .inverse_gaussian import InverseGaussian
from .links import Link, get_link
from .lognormal import Lognormal
from .negative_binomial import Nbinom2, NegativeBinomial
from .ordbeta import OrdBeta
from .poisson import Poisson
from .student import Student
from .truncated import Truncated
from .tweedie import Tweedie

__all__ = [
    "FAMILIES",
    "Delta",
    "Distribution",
    "Family",
    "Inflated",
    "Link",
    "Parameter",
    "Part",
    "PoissonLink",
    "get_family",
    "get_link",
]

_COUNTS = Poisson(), NegativeBinomial(1), Nbinom2()
FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Gaussian(),
        Student(),
        Binomial(),
        BetaBinomial(),
        *_COUNTS,
        *map(Truncated, _COUNTS),
        Gamma(),
        Lognormal(),
        Gengamma(),
        InverseGaussian(),
        Tweedie(),
        Beta(),
        OrdBeta(),
        *map(Delta, (Gamma(), Lognormal(), Gengamma(), Beta(), *map(Truncated, _COUNTS))),
    )
}
# Where the nearest spelling would be the wrong advice.
_OTHER_NAMES = {
    "normal": "gaussian",
    "logistic": "binomial",
    "bernoulli": "binomial",
    "negativebinomial": "nbinom2",
    "quasipoisson": "nbinom1",
    "quasibinomial": "betabinomial",
    "t": "student",
    "tfamily": "student",
}


def get_family(name: str | Family) -> Family:
    """The family of that name, in any case."""
    if isinstance(name, Family):
        return name
    if known_as := _OTHER_NAMES.get(re.sub(r"[\W_]", "", str(name).lower())):
        raise FitqError(f"There is no family {name!r}. Use {known_as!r}.")
    if not isinstance(name, str) or name.lower() not in FAMILIES:
        raise unknown("family", name, FAMILIES)
    return FAMILIES[name.lower()]
