"""Seeded data from each family, for tests that run over all of them."""

import numpy as np
import pandas as pd

import nbfitq as fq
from nbfitq.families import FAMILIES, Distribution, Inflated, PoissonLink
from nbfitq.families.delta import CountHurdle
from nbfitq.families.negative_binomial import NegativeBinomial

SHAPES = {
    "gaussian": {"phi": 0.7},
    "student": {"phi": 0.7, "df": 6.0},
    "binomial": {},
    "betabinomial": {"phi": 4.0},
    "poisson": {},
    "nbinom1": {"phi": 1.5},
    "nbinom2": {"phi": 2.0},
    "gamma": {"phi": 3.0},
    "lognormal": {"phi": 0.6},
    "gengamma": {"phi": 0.6, "Q": -0.4},
    "inverse_gaussian": {"phi": 0.2},
    "tweedie": {"phi": 1.2, "p": 1.4},
    "beta": {"phi": 8.0},
    "ordbeta": {"phi": 8.0, "cut0": -1.5, "cut1": 2.0},
}
SINGLE = [name for name, family in FAMILIES.items() if len(family.predicted) == 1]
TRIALS = 8
# The registry, and the families that are made from it or only read from other libraries.
EVERY = FAMILIES | {
    **{f"zero_inflated_{name}": Inflated(FAMILIES[name]) for name in SINGLE if FAMILIES[name].measure == "counts"},
    **{f"poisson_link_{name}": PoissonLink(FAMILIES[name]) for name in ("gamma", "lognormal", "gengamma")},
    "other_power_nbinom1": NegativeBinomial(1.5),
    "hurdle_nbinom2": CountHurdle(FAMILIES["nbinom2"], FAMILIES["truncated_nbinom2"]),
}


def shape_of(family):
    name = max((name for name in SHAPES if family.endswith(name)), key=len)
    return SHAPES[name] | ({"zero_phi": 1.5} if family.startswith("hurdle") else {})


def has_trials(family):
    """A single trial cannot show extra spread or extra zeros."""
    return EVERY[family].trials and family != "binomial"


def distribution(family, eta):
    """The family with each of its predictors at eta, except that the logit of an extra zero is eta - 1."""
    values = {each.name: each.link.mean(eta - (each.name == "zi")) for each in EVERY[family].predicted}
    return Distribution(EVERY[family], values | shape_of(family), float(TRIALS) if has_trials(family) else 1.0)


def fit(formula, frame, family, **options):
    """`fq.fit` for what `table` makes."""
    trials = {"weights": np.full(len(frame), TRIALS)} if has_trials(family) else {}
    return fq.fit(formula, frame, EVERY[family], **trials, **options)


def table(family, rows=200, seed=0, group_sd=0.0, groups=12):
    """y from 0.3 + 0.5 x + (0, 0.4, -0.3)[f] + an effect of g; also an idle z and h, coordinates and times."""
    rng = np.random.default_rng(seed)
    x, z, f, g = rng.normal(size=rows), rng.normal(size=rows), rng.integers(3, size=rows), np.arange(rows) % groups
    eta = 0.3 + 0.5 * x + np.array([0, 0.4, -0.3])[f] + group_sd * rng.normal(size=groups)[g]
    place = {"X": rng.random(rows), "Y": rng.random(rows), "t": rng.choice([1, 2, 4], rows)}
    columns = {"x": x, "z": z, "f": np.array(list("abc"))[f], "g": g, "h": rng.integers(5, size=rows), **place}
    return pd.DataFrame({"y": distribution(family, eta).sample(rng), **columns})
