"""Our family for one that a user names, or that another library defines by its variance."""

from typing import Any

from ...errors import FitqError, unknown
from ...families import FAMILIES, Family, get_family
from ...families.beta import Beta
from ...families.inverse_gaussian import InverseGaussian
from ...families.power_variance import PowerVariance


def family_named(name: Any) -> Family:
    """A family whose distribution follows from one mean a row."""
    known: dict[str, Family] = {each.name: each for each in (Beta(), InverseGaussian())} | FAMILIES
    if (family := known.get(str(name).lower())) is None:
        raise unknown("family", name, known)
    if len(family.parts) > 1:
        raise FitqError(f"A mean alone does not give the two parts of {family.name}. Use family='tweedie'.")
    return family


def power_family(power: float) -> tuple[Family, dict[str, float]]:
    """The family whose variance is the mean to that power, and the shape that this fixes."""
    named = {0: get_family("gaussian"), 1: get_family("poisson"), 2: get_family("gamma"), 3: InverseGaussian()}
    if power in named:
        return named[int(power)], {}
    tweedie = get_family("tweedie")
    is_compound = tweedie.parameters[1].lower <= power <= tweedie.parameters[1].upper
    return tweedie if is_compound else PowerVariance(power), {"p": float(power)}
