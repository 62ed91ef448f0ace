"""How often the 95% interval of a slope holds the truth, under each kind of standard error.

python -m tests.benchmarks.coverage [SETS]
"""

import sys

import numpy as np
import pandas as pd

import nbfitq as fq

SLOPE = 0.3


def amounts(noise):
    return lambda rng, rows, mean: {"y": mean * noise(rng, rows)}


def premiums(severity):
    """Claims at a rate of 0.3 a year, over exposures of which many are tiny."""

    def make(rng, rows, mean):
        exposure = np.maximum(rng.random(rows), 1 / 365)
        claims = rng.poisson(0.3 * np.sqrt(mean) * exposure)
        costs = np.bincount(np.repeat(np.arange(rows), claims), severity(rng, claims.sum()), rows)
        return {"y": np.sqrt(mean) * costs / exposure, "exposure": exposure}

    return make


def lognormal(rng, size):
    return rng.lognormal(0, 1.3, size)


def gamma(rng, size):
    return rng.gamma(2, 0.5, size)


DESIGNS = [  # the data, the family, further terms, and the numbers of rows
    ("Lognormal amounts, SD 1.3", amounts(lognormal), "gamma", "", (60, 600, 3000)),
    ("Gamma amounts", amounts(gamma), "gamma", "", (30, 600)),
    ("Premiums, lognormal claims", premiums(lognormal), "tweedie", "", (600, 3000)),
    ("Premiums, gamma claims", premiums(gamma), "tweedie", "", (600, 3000)),
    ("Lognormal amounts in 30 groups", amounts(lognormal), "gamma", " + (1 | g)", (600,)),
    ("Premiums in 30 groups, lognormal claims", premiums(lognormal), "tweedie", " + (1 | g)", (1500,)),
]


def covers(seed, make, family, terms, rows):
    rng = np.random.default_rng(seed)
    table = {"x": rng.normal(size=rows), "f": rng.permutation(np.arange(rows) % 4), "g": np.arange(rows) % 30}
    effects = 0.4 * rng.normal(size=30)[table["g"]] if terms else 0
    table |= make(rng, rows, np.exp(SLOPE * table["x"] + 0.2 * table["f"] + effects))
    options = {"weights": "exposure"} if "exposure" in table else {}
    found = {}
    for cov in ("model", "auto", "robust"):
        slope = fq.fit(f"y ~ x + C(f){terms}", table, family, cov=cov, **options).to_frame().loc["x"]
        found[cov] = slope["lower"] < SLOPE < slope["upper"]
    return found


if __name__ == "__main__":
    sets = int(sys.argv[1]) if sys.argv[1:] else 2000
    for name, make, family, terms, sizes in DESIGNS:
        for rows in sizes:
            count = sets // 4 if terms else sets
            shares = pd.DataFrame([covers(seed, make, family, terms, rows) for seed in range(count)]).mean()
            print(f"| {name} | {family} | {rows:,} |", *(f"{share:.1%} |" for share in shares), flush=True)
