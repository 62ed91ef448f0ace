"""Our family for one that a user names, or that another library defines by its variance."""

from typing import Any

from ...errors import FitqError, unknown
from ...families import FAMILIES, Family, get_family
from ...families.power_variance import PowerVariance


def family_named(name: Any) -> Family:
    """A family whose distribution follows from one mean a row."""
    if (family := FAMILIES.get(str(name).lower())) is None:
        raise unknown("family", name, FAMILIES)
    if not family.mu_is_mean:
        instead = "nbinom2" if family.measure == "counts" else "tweedie"
        raise FitqError(f"A mean alone does not give the parts of {family.name}. Use family={instead!r}.")
    return family


def power_family(power: float) -> tuple[Family, dict[str, float]]:
    """The family whose variance is the mean to that power, and the shape that this fixes."""
    named = {0: "gaussian", 1: "poisson", 2: "gamma", 3: "inverse_gaussian"}
    if power in named:
        return get_family(named[int(power)]), {}
    tweedie = get_family("tweedie")
    is_compound = tweedie.parameters["p"].lower <= power <= tweedie.parameters["p"].upper
    return tweedie if is_compound else PowerVariance(power), {"p": float(power)}
