"""Link functions, and how a family works under a link other than its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ..arrays import Array, PerRow
from ..errors import unknown
from .functions import log
from .taylor import Smooth, smooth

Slopes = tuple[PerRow, PerRow, PerRow]


@dataclass(frozen=True, eq=False)
class Link:
    """eta = predictor(mu) and mu = mean(eta); `slopes` are the first three derivatives of the mean in eta."""

    name: str
    predictor: Callable[[Array], Array]
    mean: Callable[[Array], Array]
    slopes: Callable[[Array], Slopes]
    complement: Callable[[Array], Array] | None = None  # 1 - mean, where subtracting would lose the tail
    limits: tuple[float, float] = (-np.inf, np.inf)  # past these the mean or its complement underflows

    @property
    def saturates(self) -> bool:
        """Whether eta has no units, and the likelihood can flatten as it runs away."""
        return self.name in ("log", "logit", "probit", "cloglog", "loglog")

    def __reduce__(self) -> tuple[Any, ...]:
        return get_link, (self.name,)

    def __repr__(self) -> str:
        return f"Link({self.name!r})"


def _logit_slopes(eta: Array) -> Slopes:
    p = special.expit(eta)
    spread = p * special.expit(-eta)
    return spread, spread * (1 - 2 * p), spread * (1 - 6 * spread)


def _probit_slopes(eta: Array) -> Slopes:
    density = np.exp(-0.5 * eta * eta) / np.sqrt(2 * np.pi)
    return density, -eta * density, (eta * eta - 1) * density


def _cloglog_slopes(eta: Array) -> Slopes:
    hazard = np.exp(eta)
    density = np.exp(eta - hazard)
    return density, density * (1 - hazard), density * (1 - 3 * hazard + hazard * hazard)


def _loglog_slopes(eta: Array) -> Slopes:
    first, second, third = _cloglog_slopes(-eta)
    return first, -second, third


def _cauchit_slopes(eta: Array) -> Slopes:
    spread = 1 / (1 + eta * eta)
    density = spread / np.pi
    return density, -2 * eta * spread * density, (6 * eta * eta - 2) * spread * spread * density


def _log_slopes(eta: Array) -> Slopes:
    mean = np.exp(eta)
    return mean, mean, mean


LINKS = {
    link.name: link
    for link in (
        Link("identity", lambda mu: mu, lambda eta: eta, lambda eta: (1.0, 0.0, 0.0)),
        Link("log", np.log, np.exp, _log_slopes),
        Link("logit", special.logit, special.expit, _logit_slopes),
        Link("probit", special.ndtri, special.ndtr, _probit_slopes, lambda eta: special.ndtr(-eta), (-35, 35)),
        Link(
            "cloglog",
            lambda mu: np.log(-np.log1p(-mu)),
            lambda eta: -np.expm1(-np.exp(eta)),
            _cloglog_slopes,
            lambda eta: np.exp(-np.exp(eta)),
            (-600, 6.4),
        ),
        Link("inverse", lambda mu: 1 / mu, lambda eta: 1 / eta, lambda eta: (-(eta**-2), 2 * eta**-3, -6 * eta**-4)),
        Link(
            "loglog",
            lambda mu: -np.log(-np.log(mu)),
            lambda eta: np.exp(-np.exp(-eta)),
            _loglog_slopes,
            lambda eta: -np.expm1(-np.exp(-eta)),
            (-6.4, 600),
        ),
        Link(
            "cauchit",
            lambda mu: np.tan(np.pi * (mu - 0.5)),
            lambda eta: np.arctan2(1, -eta) / np.pi,
            _cauchit_slopes,
            lambda eta: np.arctan2(1, eta) / np.pi,
        ),
        Link("logc", lambda mu: np.log1p(-mu), lambda eta: -np.expm1(eta), lambda eta: (-np.exp(eta),) * 3, np.exp),
        Link(
            "inverse_squared",
            lambda mu: mu**-2.0,
            lambda eta: eta**-0.5,
            lambda eta: (-0.5 * eta**-1.5, 0.75 * eta**-2.5, -1.875 * eta**-3.5),
        ),
        Link("sqrt", np.sqrt, np.square, lambda eta: (2 * eta, 2.0, 0.0)),
    )
}


def get_link(name: str) -> Link:
    """The link of that name."""
    if not isinstance(name, str) or name not in LINKS:
        raise unknown("link", name, LINKS)
    return LINKS[name]


def relink(eta: Smooth, link: Link, own: Link) -> Smooth:
    """The predictor under a family's `own` link that gives the same mean as eta under `link`."""
    if link is own:
        return eta
    mean = _mean(eta, link)
    if own.name == "identity":
        return mean
    if own.name == "log":
        return log(mean)
    return log(mean) - log(_complement(eta, link) if link.complement else 1 - mean)


@smooth
def _mean(eta: Array, link: Link) -> Iterator[PerRow]:
    eta = np.clip(eta, *link.limits)
    yield link.mean(eta)
    yield from link.slopes(eta)


@smooth
def _complement(eta: Array, link: Link) -> Iterator[PerRow]:
    assert link.complement
    eta = np.clip(eta, *link.limits)
    yield link.complement(eta)
    yield from (-slope for slope in link.slopes(eta))
