"""Which of a family's parameters each of a model's formulas is for."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..errors import FitqError, listing
from ..families import Delta, Family, Inflated, Link, PoissonLink, get_link
from .syntax import split

NAMED = ("zi", "phi")
_OTHER_NAMES = {"ziformula": "zi", "disp": "phi", "dispformula": "phi", "sigma": "phi"}


class Formulas(NamedTuple):
    family: Family  # inflated, if there is a formula for zi
    response: str
    sides: list[str]
    serves: list[list[str]]  # for each side, its parameters


def read_formulas(text: str, family: Family) -> Formulas:
    """A formula without a name is for the next parameter that needs one, or if it is alone, for all of them."""
    formulas = [split(re.sub(r"[\r\n\t\xa0]", " ", each), "~") for each in split(text, ";")]
    if len(formulas[0]) != 2 or not formulas[0][0] or any(len(each) > 2 for each in formulas):
        raise FitqError("A formula is a response, one ~ and then the terms, as in 'y ~ x + z'.")
    response = formulas[0][0]
    names = [_name(each[0], response) if len(each) == 2 else "" for each in formulas]
    if repeated := [name for name in NAMED if names.count(name) > 1]:
        raise FitqError(f"There are two formulas for {repeated[0]}. Join their terms with +.")
    family = _with_parameters(family, names)
    needed = [each.name for each in family.predicted if each.name not in names]
    if names.count("") not in (1, len(needed)):
        raise FitqError(
            "Give one formula or, for a delta family, one for each of its two parts. Name any other, as in "
            "'y ~ x; zi ~ x; phi ~ f'."
        )
    unnamed = iter([needed] if names.count("") == 1 else [[each] for each in needed])
    serves = [[name] if name else next(unnamed) for name in names]
    return Formulas(family, response, [each[-1] for each in formulas], serves)


def with_links(family: Family, link: str | Sequence[str] | None) -> tuple[Family, Mapping[str, Link]]:
    """The link of each parameter that always has a predictor. A single name is for the last."""
    if link == "poisson":
        if not isinstance(family, Delta) or family.positive.links[0] != "log" or family.measure == "counts":
            raise FitqError("The poisson link is for delta_gamma, delta_lognormal and delta_gengamma.")
        return PoissonLink(family.positive), {}
    given: list[Any] = [] if link is None else list(link) if isinstance(link, list | tuple) else [link]
    if len(given) > len(family.predicted):
        raise FitqError(f"The {family.name} family takes {len(family.predicted)} link, not {len(given)}.")
    links = {}
    for parameter, part, name in zip(family.predicted[::-1], family.parts[::-1], given[::-1], strict=False):
        links[parameter.name] = get_link(name)
        if name not in parameter.links:
            raise FitqError(
                f"The {part.family.name} family has no {name} link. Choose from {listing(parameter.links)}."
            )
    return family, links


def _name(left: str, response: str) -> str:
    if left.replace("`", "") in ("", response.replace("`", "")):
        return ""
    if left in _OTHER_NAMES:
        raise FitqError(f"Write {_OTHER_NAMES[left]} ~ for {left} ~.")
    if left not in NAMED:
        raise FitqError(
            f"A model has one response, so a later formula cannot be for {left!r}. Write 'y ~ a; y ~ b' for the two "
            "parts of a delta model, or name a parameter: zi or phi."
        )
    return left


def _with_parameters(family: Family, names: Sequence[str]) -> Family:
    if "phi" in names and "phi" not in family.parameters:
        instead = "'betabinomial'" if family.trials else "a family with one, such as 'nbinom2'"
        raise FitqError(f"The {family.name} family has no phi to give a formula. Use {instead}.")
    if "zi" not in names or "zi" in family.parameters:
        return family
    if len(family.parts) > 1:
        raise FitqError(f"The {family.name} family already models its zeros, as in 'y ~ a; y ~ b'. Leave out zi ~.")
    if family.measure != "counts":
        raise FitqError(
            f"zi ~ is for counts and trials, not the {family.name} family. For amounts or proportions with zeros, use "
            "a delta family such as 'delta_gamma' or 'delta_beta'."
        )
    return Inflated(family)
